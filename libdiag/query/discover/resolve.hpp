// From what a user calls a port to where its MADs go, with or without SMI.
#pragma once

#include <variant>

#include "mad/session.hpp"
#include "model/attributes.hpp"

namespace diag {

struct ThisPort {};
using Destination = std::variant<ThisPort, Lid, Guid, Gid, DirectedRoute>;

enum class Notation : std::uint8_t { lid, guid, gid, route };
Result<Destination> parse_destination(std::string_view text, Notation notation);

// Whether it names the local port, as far as sysfs can tell.
bool is_local(const Destination& destination, const LocalPort& port);

// A GUID or a GID on InfiniBand goes through a path record, which also finds alias GUIDs. On RoCE it must be a GID,
// and `sysfs` gives the one to send from.
Task<Result<Address>> resolve(Session& session, Sysfs& sysfs, Destination destination);

// The address with a directed route added, if SMPs do not get there by LID, as on a fabric with planes.
Task<Address> smp_address(Session& session, Address address);

// Who is at an address.
struct EndPort {
    NodeInfo node;
    Lid lid;
    std::uint8_t lmc = 0;
    Gid gid;
};

// By SMP where that works, otherwise from the subnet administrator.
Task<Result<EndPort>> identify(Session& session, Address address);

struct PortAddresses {
    std::optional<Gid> gid;
    std::optional<Lid> lid;  // as reported: it may be 0
    std::uint8_t lmc = 0;
    PortNumber port = 0;
};

// The local port's come from sysfs, so they need no MAD.
Task<Result<PortAddresses>> find_addresses(Session& session, Sysfs& sysfs, Destination destination);

// The ports that have counters: all external ones, and a switch's port 0 if it is enhanced.
Task<Result<std::vector<PortNumber>>> counter_ports(Session& session, Address address);

}  // namespace diag
