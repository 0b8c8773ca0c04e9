#include "cli/node_list.hpp"

int main(int argc, char** argv) {
    using diag::NodeType;
    return diag::cli::list_nodes(argc, argv, "ibrouters", "routers", {NodeType::router});
}
