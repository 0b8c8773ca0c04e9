// The settings of the Ethernet device under a RoCE port. Whatever the kernel does not tell is absent.
#pragma once

#include <vector>
#include "core/error.hpp"
#include "core/ids.hpp"

#include "core/link.hpp"

namespace diag {

using IpAddress = Gid;  // IPv4 is mapped, as in a RoCE GID

struct DscpEntry {
    unsigned dscp = 0, priority = 0;
    bool operator==(const DscpEntry&) const = default;
};

constexpr void describe(auto& field, Type<DscpEntry> /*type*/) {
    field("dscp", &DscpEntry::dscp);
    field("priority", &DscpEntry::priority);
}

struct HealthReporter {
    std::string name{};
    bool in_error = false;
    std::uint64_t errors = 0;
};

constexpr void describe(auto& field, Type<HealthReporter> /*type*/) {
    field("name", &HealthReporter::name, Text::keyword);
    field("in_error", &HealthReporter::in_error);
    field("errors", &HealthReporter::errors);
}

struct EthernetSettings {
    std::optional<unsigned> pfc{};      // a bit for each lossless priority
    std::optional<bool> trusts_dscp{};  // or else the VLAN tag's priority
    std::vector<DscpEntry> dscp{};
    std::optional<bool> global_pause{};
    std::optional<std::string> fec{}, down_reason{};
    std::vector<HealthReporter> health{};
};

constexpr void describe(auto& field, Type<EthernetSettings> /*type*/) {
    field("pfc_mask", &EthernetSettings::pfc);
    field("trusts_dscp", &EthernetSettings::trusts_dscp);
    field("dscp", &EthernetSettings::dscp);
    field("global_pause", &EthernetSettings::global_pause);
    field("fec", &EthernetSettings::fec, Text::keyword);
    field("down_reason", &EthernetSettings::down_reason, Text::free);
    field("health", &EthernetSettings::health);
}

// How IP treats the first address of a network device that is not link-local.
struct IpSettings {
    std::optional<IpAddress> address{};
    unsigned prefix_bits = 0;       // of its IPv6 or mapped form
    std::string reply_leaves_by{};  // to a neighbour in that subnet
    std::optional<unsigned> arp_ignore{}, arp_filter{}, rp_filter{};
    std::string vrf{};
};

constexpr void describe(auto& field, Type<IpSettings> /*type*/) {
    field("address", &IpSettings::address);
    field("prefix_bits", &IpSettings::prefix_bits);
    field("reply_leaves_by", &IpSettings::reply_leaves_by, Text::netdev);
    field("arp_ignore", &IpSettings::arp_ignore);
    field("arp_filter", &IpSettings::arp_filter);
    field("rp_filter", &IpSettings::rp_filter);
    field("vrf", &IpSettings::vrf, Text::netdev);
}

struct LldpNeighbour {
    std::string name{}, port{}, description{}, address{};
    std::optional<std::uint64_t> max_frame{};
};

constexpr void describe(auto& field, Type<LldpNeighbour> /*type*/) {
    field("name", &LldpNeighbour::name, Text::neighbour);
    field("port", &LldpNeighbour::port, Text::port_label);
    field("description", &LldpNeighbour::description, Text::free);
    field("address", &LldpNeighbour::address, Text::address);
    field("max_frame_bytes", &LldpNeighbour::max_frame);
}

std::string mask_text(unsigned mask);  // "off", or "on for priority 3, 5"

}  // namespace diag
