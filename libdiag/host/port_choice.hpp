// Which local port a command uses.
#pragma once

#include "host/inventory.hpp"

namespace diag {

// What the user asked for. Whatever is left open is chosen.
struct PortWish {
    std::string device{};
    std::optional<PortNumber> number{};
};

enum class Purpose : std::uint8_t {
    local,   // the port's own address or counters: any working port, InfiniBand first
    subnet,  // other nodes of an InfiniBand subnet: such a port even if it is down, so that the error is about it
};

Result<LocalPort> choose_port(const Inventory& inventory, const PortWish& wish, Purpose purpose);
Result<LocalPort> choose_port(Sysfs& sysfs, const PortWish& wish, Purpose purpose);

// Every data port that the wish allows. It is an error if there is none.
Result<std::vector<LocalPort>> ports_matching(const Inventory& inventory, const PortWish& wish);

}  // namespace diag
