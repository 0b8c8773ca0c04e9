#include "host/port_choice.hpp"
#include "host/device_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace diag {
namespace {

// Compared from the left; of equals, the first in natural order wins.
std::array<bool, 9> rank(const LocalPort& port, Purpose purpose) {
    const bool active = port.state >= PortState::active;
    return {!port.management,
            !port.smi_only,
            purpose == Purpose::subnet && port.has_subnet(),
            active,
            port.is_up(),
            port.has_subnet(),
            port.gsi.has_value(),
            static_cast<bool>(port.guid()),
            !port.virtual_function};
}

// A plane has neither addresses nor counters of its own: it stands for its data port, and carries the SMPs.
LocalPort through_plane(const Inventory& inventory, const LocalPort& plane) {
    for (LocalPort port : inventory.data_ports()) {
        if (!port.has_subnet() || port.guid() != plane.guid()) continue;
        port.smi = plane.smi;
        return port;
    }
    return plane;
}

}  // namespace

Result<LocalPort> choose_port(const Inventory& inventory, const PortSelector& selector, Purpose purpose) {
    const LocalPort* best = nullptr;
    for (const LocalDevice& device : inventory.devices) {
        if (!selector.device.empty() && device.name != selector.device) continue;
        for (const LocalPort& port : device.ports) {
            if (selector.number && port.number != *selector.number) continue;
            if (best == nullptr || rank(port, purpose) > rank(*best, purpose)) best = &port;
        }
    }

    if (best != nullptr && best->management && selector.device.empty()) {
        if (!inventory.errors.empty()) return inventory.errors.front();
        return Error{
            Cause::not_found, "there are only NVLink management ports, such as " + best->label(),
            Hint{"Check with lspci that the other adapters are there, or name this one", Advice::name_management_port}};
    }
    if (best != nullptr) return best->smi_only ? through_plane(inventory, *best) : *best;

    if (!inventory.errors.empty()) return inventory.errors.front();
    const std::string port = selector.number ? fmt::format("port {}", *selector.number) : "ports";
    return Error{
        Cause::not_found,
        selector.device.empty() ? "no RDMA device has " + port : fmt::format("{} has no {}", selector.device, port),
        Hint{"Choose one of the ports that exist", Advice::list_ports}};
}

Result<LocalPort> choose_port(Sysfs& sysfs, const PortSelector& selector, Purpose purpose) {
    auto inventory = read_inventory(sysfs, selector.device);
    if (!inventory) return inventory.error();

    if (inventory->devices.size() > 1) {
        for (const std::string& name : withheld_devices(sysfs))
            std::erase_if(inventory->devices, [&](const LocalDevice& device) { return device.name == name; });
    }
    return choose_port(*inventory, selector, purpose);
}

Result<std::vector<LocalPort>> ports_matching(const Inventory& inventory, const PortSelector& selector) {
    std::vector<LocalPort> ports = inventory.data_ports();
    std::erase_if(ports, [&](const LocalPort& port) {
        return (!selector.device.empty() && port.device != selector.device) ||
               (selector.number && port.number != *selector.number);
    });
    if (!ports.empty()) return ports;
    // A plane stands for its data port.
    const auto best = choose_port(inventory, selector, Purpose::local);
    if (!best) return best.error();
    if (!best->smi_only) ports.push_back(*best);
    return ports;
}

}  // namespace diag
