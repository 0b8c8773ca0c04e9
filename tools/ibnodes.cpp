#include "cli/node_list.hpp"

int main(int argc, char** argv) {
    using diag::NodeType;
    return diag::cli::list_nodes(argc, argv, "ibnodes", "adapters and switches",
                                 {NodeType::adapter, NodeType::switch_node});
}
