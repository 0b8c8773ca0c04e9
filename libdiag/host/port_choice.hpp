// Which local port a command uses.
#pragma once

#include "host/inventory.hpp"

namespace diag {

// Which ports the caller means. Whatever is left open is chosen.
struct PortSelector {
    std::string device{};
    std::optional<PortNumber> number{};
};

enum class Purpose : std::uint8_t {
    local,   // the port's own address or counters: any working port, InfiniBand first
    subnet,  // other nodes of an InfiniBand subnet: such a port even if it is down, so that the error is about it
};

Result<LocalPort> choose_port(const Inventory& inventory, const PortSelector& selector, Purpose purpose);
Result<LocalPort> choose_port(Sysfs& sysfs, const PortSelector& selector, Purpose purpose);

// Every data port that the selector allows. It is an error if there is none.
Result<std::vector<LocalPort>> ports_matching(const Inventory& inventory, const PortSelector& selector);

}  // namespace diag
