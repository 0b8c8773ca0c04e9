// Prints the counters of LID and PORT; or else of the port that faces this one, or on RoCE of this one.
#include <diag/connection.hpp>
#include <iostream>

int main(int argc, char** argv) try {
    diag::Connection connection;
    diag::Target target;
    std::optional<unsigned> port;
    if (argc > 1) {
        target = diag::Target::lid(static_cast<std::uint16_t>(std::stoul(argv[1])));
        if (argc > 2) port = std::stoul(argv[2]);
    } else if (connection.has_smi()) {
        target = diag::Target::route("0," + std::to_string(connection.port().number));
    }
    for (const auto& each : connection.read_counters(target, port)) std::cout << each.name << ' ' << each.value << '\n';
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
