// This machine's RDMA devices and ports, and what each port can really do.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"
#include "host/sysfs.hpp"

namespace diag {

// What carries a port's traffic. It decides which management traffic can exist there.
enum class Technology : std::uint8_t { infiniband, omni_path, roce, iwarp, other };

std::string_view name_of(Technology technology);   // "roce", as in JSON
std::string_view title_of(Technology technology);  // "RoCE", as in a sentence

// A /dev/infiniband/umadN, and the port that it belongs to.
struct UmadNode {
    std::string name;
    std::string device;
    PortNumber port = 0;
};

struct LocalPort {
    std::string device;
    PortNumber number = 0;
    Technology technology = Technology::other;
    bool virtual_function = false;
    bool smi_only = false;  // a plane of an XDR adapter's SMI device: it carries no data

    PortState state = PortState::unknown;
    PhysicalState physical_state = PhysicalState::unknown;
    std::optional<double> rate_gbps{};
    LinkRate rate{};
    std::optional<Lid> lid{};
    std::optional<Lid> sm_lid{};
    std::optional<std::uint8_t> lmc{};
    std::uint8_t sm_sl = 0;
    std::optional<std::uint32_t> capability_mask{};
    std::optional<Gid> gid{};  // slot 0, unless that is empty
    std::uint16_t management_pkey_index = 0;
    bool limited_member = false;  // of the management partition: it can talk only to full members
    bool has_planes = false;      // it is an XDR port, whose SMPs travel on one plane
    bool management = false;      // it leads to the host's NVLink switches, and not to the cluster

    // The kernel's own words, which the stock tools repeat.
    struct Words {
        std::optional<std::string> state, physical_state, rate, link_layer, gid;
    } words{};

    // Where subnet management (SMI) and all other MADs (GSI) go. None if the port lacks it, or ib_umad is not loaded.
    std::optional<UmadNode> smi{};
    std::optional<UmadNode> gsi{};

    [[nodiscard]] std::string label() const;  // "mlx5_0 port 1"
    [[nodiscard]] bool is_up() const { return state >= PortState::init || physical_state == PhysicalState::link_up; }
    [[nodiscard]] bool has_subnet() const { return technology == Technology::infiniband; }
    [[nodiscard]] Guid guid() const { return gid && !gid->is_ipv4() ? gid->guid() : Guid{}; }
    [[nodiscard]] std::uint64_t subnet_prefix() const { return gid ? gid->prefix() : default_subnet_prefix; }
    // The LID, if it is safe to query: a down port may show a stale one.
    [[nodiscard]] std::optional<Lid> usable_lid() const;
};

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
    std::vector<Error> errors;         // one for each device that could not be read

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
