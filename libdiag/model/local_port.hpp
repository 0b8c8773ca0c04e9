// A port of this machine, and what it can really do.
#pragma once

#include <optional>
#include <string>

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"

namespace diag {

// What carries a port's traffic. It decides which management traffic can exist there.
enum class Technology : std::uint8_t { infiniband, omni_path, roce, iwarp, other };

std::string_view name_of(Technology technology);   // "roce", as in JSON
std::string_view title_of(Technology technology);  // "RoCE", as in a sentence
constexpr Technology last_of(Technology /*any*/) { return Technology::other; }

// A /dev/infiniband/umadN, and the port that it belongs to.
struct UmadNode {
    std::string name;
    std::string device;
    PortNumber port = 0;
};

constexpr void describe(auto& field, Type<UmadNode> /*type*/) {
    field("name", &UmadNode::name, Text::keyword);
    field("device", &UmadNode::device, Text::device);
    field("port", &UmadNode::port);
}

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

constexpr void describe(auto& field, Type<LocalPort::Words> /*type*/) {
    field("state", &LocalPort::Words::state, Text::free);
    field("physical_state", &LocalPort::Words::physical_state, Text::free);
    field("rate", &LocalPort::Words::rate, Text::free);
    field("link_layer", &LocalPort::Words::link_layer, Text::free);
    field("gid", &LocalPort::Words::gid, Text::free);
}

constexpr void describe(auto& field, Type<LocalPort> /*type*/) {
    field("device", &LocalPort::device, Text::device);
    field("port", &LocalPort::number);
    field("technology", &LocalPort::technology);
    field("virtual_function", &LocalPort::virtual_function);
    field("smi_only", &LocalPort::smi_only);
    field("state", &LocalPort::state);
    field("physical_state", &LocalPort::physical_state);
    field("rate_gbps", &LocalPort::rate_gbps);
    field("rate", &LocalPort::rate);
    field("lid", &LocalPort::lid);
    field("sm_lid", &LocalPort::sm_lid);
    field("lmc", &LocalPort::lmc);
    field("sm_sl", &LocalPort::sm_sl);
    field("capability_mask", &LocalPort::capability_mask);
    field("gid", &LocalPort::gid);
    field("management_pkey_index", &LocalPort::management_pkey_index);
    field("limited_member", &LocalPort::limited_member);
    field("has_planes", &LocalPort::has_planes);
    field("management", &LocalPort::management);
    field("words", &LocalPort::words);
    field("smi", &LocalPort::smi);
    field("gsi", &LocalPort::gsi);
}

// Why a local device could not be read.
struct DeviceError : Error {
    std::string device{};
};

constexpr void describe(auto& field, Type<DeviceError> /*type*/) {
    field.base(Type<Error>());
    field("device", &DeviceError::device, Text::device);
}

}  // namespace diag
