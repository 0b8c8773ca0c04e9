// This machine's RDMA devices and their ports.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"
#include "host/sysfs.hpp"
#include "model/local_port.hpp"

namespace diag {

struct LocalDevice {
    std::string name;
    NodeType type = NodeType::unknown;
    std::optional<Guid> node_guid{};
    std::optional<Guid> system_image_guid{};
    std::optional<std::string> model{}, firmware{}, hardware_revision{}, board_id{}, description{};
    std::vector<LocalPort> ports{};
    std::string bridge_slot{};  // its PCI slot, if it could be a function of an NVLink bridge
};

struct Inventory {
    std::vector<LocalDevice> devices;  // in natural order
    std::vector<DeviceError> errors;   // one for each device that could not be read

    [[nodiscard]] const LocalDevice* find(std::string_view name) const;
    [[nodiscard]] std::vector<LocalPort> data_ports() const;
};

// Runs `reader(device's directory, port)` for each port, all at once.
template <class Reader>
auto read_for_each(Sysfs& sysfs, const std::vector<LocalPort>& ports, const Reader& reader) {
    std::vector<std::string> devices;
    std::ranges::transform(ports, std::back_inserter(devices), &LocalPort::device);
    return sysfs.read_devices(devices,
                              [&](const Directory& files, std::size_t index) { return reader(files, ports[index]); });
}

// The devices' names, without touching any. It is an error if there is none.
Result<std::vector<std::string>> device_names(const Sysfs& sysfs);

// Every device, or the one named and its XDR partner. It is an error if that one is missing or unreadable.
Result<Inventory> read_inventory(Sysfs& sysfs, const std::string& only = "");

// The same as the first of several reads: a stuck device leaves a third of the time to the deadline for the others.
Result<Inventory> read_inventory_first(Sysfs& sysfs, const std::string& only);

// Why MADs cannot be sent from a port that has no `gsi`, and the fix.
Error why_no_gsi(const LocalPort& port);
// The same for `smi`.
Error why_no_smi(const LocalPort& port);

// The index of a P_Key, of either membership, in a port's table.
std::optional<std::uint16_t> find_pkey_index(Sysfs& sysfs, const LocalPort& port, std::uint16_t pkey);
// That of the first P_Key with full membership, the management partition's before others.
std::optional<std::uint16_t> find_full_pkey_index(Sysfs& sysfs, const LocalPort& port);

}  // namespace diag
