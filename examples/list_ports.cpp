// Lists this machine's ports, each with its GID and the management traffic that it carries.
#include <diag/connection.hpp>
#include <iostream>

int main() try {
    for (const diag::RdmaPort& port : diag::list_ports()) {
        diag::Connection connection(port.device, port.number);
        std::cout << port.device << ' ' << port.number << ' ' << port.technology << ' '
                  << connection.resolve().gid.value_or("-") << (connection.has_smi() ? " SMI" : "")
                  << (connection.has_gsi() ? " GSI" : "") << '\n';
    }
} catch (const diag::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
