// Asks every switch for its SwitchInfo in one batch, and prints the top of its forwarding table.
#include <diag/connection.hpp>
#include <iostream>

int main() try {
    constexpr std::uint8_t subnet_management = 0x01;
    constexpr std::uint16_t switch_info = 0x12;
    diag::Connection connection;
    const diag::Fabric fabric = connection.discover();
    std::vector<diag::RawGet> requests;
    for (const diag::FabricNode& node : fabric.nodes()) {
        if (node.type == diag::FabricNode::Type::switch_node && node.ports[0].lid)
            requests.push_back({diag::Target::lid(*node.ports[0].lid), subnet_management, switch_info});
    }
    const std::vector<diag::RawAnswer> answers = connection.get(requests);
    for (std::size_t at = 0; at < answers.size(); ++at) {
        const diag::RawAnswer& answer = answers[at];
        std::cout << "LID " << requests[at].to.number << ": ";
        if (answer.failure || answer.status != 0) {
            std::cout << (answer.failure ? answer.failure->what() : "refused") << '\n';
        } else {
            std::cout << "LinearFDBTop " << (answer.payload[6] << 8 | answer.payload[7]) << '\n';
        }
    }
} catch (const diag::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
