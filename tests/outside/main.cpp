// A program outside the project, built against an installed libdiag.
#include <diag/ports.hpp>
#include <iostream>

int main(int argc, char** argv) {
    const std::string sysfs = argc > 1 ? argv[1] : "/sys";
    try {
        for (const diag::RdmaPort& port : diag::list_ports(sysfs)) {
            for (const diag::PortCounter& counter : diag::read_counters(port.device, port.number, sysfs)) {
                std::cout << port.device << ' ' << port.number << ' ' << counter.name << ' ' << counter.value << '\n';
            }
        }
    } catch (const diag::Exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
