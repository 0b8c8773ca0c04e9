// Whether the port behind an address is on the fabric now.
#pragma once

#include "core/time_text.hpp"
#include "host/address_lookup.hpp"
#include "mad/session.hpp"
#include "model/name_map.hpp"

namespace diag {

// Where an address was when it was last seen.
struct Sighting {
    IpAddress address{};
    Guid guid{};
    WallTime time{};
    std::string name{};
    Guid switch_guid{};  // or whatever else it was cabled to; 0 if it was never found on the fabric
    std::string switch_name{};
    PortNumber switch_port = 0;
};

struct Reach {
    enum class Verdict : std::uint8_t { connected, not_answering_ip, not_connected, unknown, not_answering_rdma };
    enum class Evidence : std::uint8_t { none, given, own_address, neighbour_table, remembered, link_local_address };

    AddressFacts facts;
    Evidence evidence = Evidence::none;  // for `guid`
    Guid guid{};
    std::optional<Sighting> last{};
    Verdict verdict = Verdict::unknown;
    Hint reason{};
    std::optional<PortRef> port{};       // where it is now
    std::optional<PortRef> last_port{};  // the switch port of `last`, if that switch is still there
};

std::string_view name_of(Reach::Verdict verdict);
std::string_view name_of(Reach::Evidence evidence);

// Settles what needs no fabric. Otherwise it sets the GUID to look for.
Reach first_look(const AddressFacts& facts, const std::optional<Sighting>& last);

// Looks for the GUID in `topology`, which must be fresh, and gives the verdict.
Task<> find_on_fabric(Reach& reach, Session& session, Sysfs& sysfs, const Topology& topology, const NameMap& names);

// What to remember of it, if anything is new.
std::optional<Sighting> sighting_of(const Reach& reach, const Topology& topology, const NameMap& names, WallTime now);

}  // namespace diag
