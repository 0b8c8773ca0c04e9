// Reads every linked port of the subnet, and prints those that have counted symbol errors.
#include <diag/connection.hpp>
#include <iostream>

int main() try {
    diag::Connection connection;
    const diag::Fabric fabric = connection.discover();
    const std::vector<diag::PortReading> readings = connection.read_all_counters(fabric);
    for (const diag::PortReading& reading : readings) {
        const std::string place = fabric.nodes()[reading.node].description + " port " + std::to_string(reading.port);
        if (reading.failure) std::cout << place << ": " << diag::name_of(reading.failure->cause()) << '\n';
        for (const diag::PortCounter& counter : reading.counters) {
            if (counter.name == "symbol_error" && counter.value != 0)
                std::cout << place << ": " << counter.value << '\n';
        }
    }
    std::cout << readings.size() << " ports\n";
} catch (const diag::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
