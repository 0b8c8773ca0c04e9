// Lists the switches of the subnet, or of a saved fabric, each with the number of its cables.
#include <algorithm>
#include <diag/connection.hpp>
#include <iomanip>
#include <iostream>

int main(int argc, char** argv) try {
    const diag::Fabric fabric = argc > 1 ? diag::Fabric::load(argv[1]) : diag::Connection().discover();
    for (const diag::FabricNode& node : fabric.nodes()) {
        if (node.type != diag::FabricNode::Type::switch_node) continue;
        const auto cables =
            std::count_if(node.ports.begin(), node.ports.end(), [](const auto& port) { return port.peer.has_value(); });
        std::cout << "0x" << std::hex << std::setw(16) << std::setfill('0') << node.guid << std::dec << ' '
                  << std::quoted(node.description) << ' ' << cables << " cables\n";
    }
    for (const diag::FabricGap& gap : fabric.gaps()) std::cerr << gap.failure.what() << '\n';
    return fabric.gaps().empty() ? 0 : 1;
} catch (const diag::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
