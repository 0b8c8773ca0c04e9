// A snapshot as the checks see it: cable by cable, and port by port.
#pragma once

#include "analysis/planes.hpp"
#include "checks/coverage.hpp"
#include "checks/settings.hpp"

namespace diag {

// What was seen at one port: now, and perhaps in the history.
struct WatchedPort {
    std::vector<const Activity*> seen;
    bool counts_on_fabric = false;  // a local port whose standard counters stand under its GUID instead

    [[nodiscard]] const PortSample& port() const { return seen[0]->port; }
    [[nodiscard]] Place place() const { return {end_of(port())}; }
};

// The same at both ends of a cable.
struct WatchedCable {
    std::vector<const Activity*> seen;

    [[nodiscard]] Place place() const;  // it starts at the end that was seen first
};

struct Evidence {
    const Snapshot& snapshot;
    const CheckSettings& settings;
    std::span<const WatchedPort> watched_ports;  // in the order of their IDs, without idle ones that have no link
    std::span<const WatchedCable> watched_cables;

    [[nodiscard]] const NameMap& names() const { return snapshot.names; }
    [[nodiscard]] std::uint64_t limit(const Threshold& threshold) const { return settings.find(threshold).value(); }
};

struct FabricEvidence;

struct SeenPort {
    const FabricEvidence& fabric;
    PortRef at;

    [[nodiscard]] const Port& near() const;
    [[nodiscard]] const Port& far() const;  // it must have a peer
    [[nodiscard]] Place place() const;      // with the far end, if it has one
    [[nodiscard]] bool is_in_scope() const;
};

struct SeenNode {
    const FabricEvidence& fabric;
    NodeIndex index;

    [[nodiscard]] const Node& node() const;
    [[nodiscard]] Place place() const;
    [[nodiscard]] bool is_in_scope() const;
};

// One view of a fabric: all of it, or only the link of a local port.
struct FabricEvidence : Evidence {
    FabricEvidence(const Evidence& all, const FabricSnapshot& fabric);

    const FabricSnapshot& seen;
    const Topology& topology;
    Planes planes;
    std::set<PortRef> job_scope;  // both ends of each cable that the job uses, and port 0 of their nodes

    [[nodiscard]] static Place place() { return {{.name = "the subnet"}}; }
    [[nodiscard]] bool is_saved() const { return topology.source == Topology::Source::file; }
    [[nodiscard]] SeenPort port(PortRef at) const { return {*this, at}; }
    [[nodiscard]] SeenNode node(NodeIndex index) const { return {*this, index}; }
    [[nodiscard]] std::vector<SeenNode> nodes() const;
    // Each cable once for each plane, by its switch end if it has one. The links inside a switch are no cables.
    [[nodiscard]] std::vector<SeenPort> cables() const;
};

// A view of a whole fabric.
struct SubnetEvidence : FabricEvidence {
    using FabricEvidence::FabricEvidence;
};

// A port of this host, with what it is there for.
struct OwnPort {
    const HostPort& seen;
    PortRole role;
    Place ends;  // with the switch's port, if its link was read from the fabric

    [[nodiscard]] const Place& place() const { return ends; }
    [[nodiscard]] bool is_rail() const { return role == PortRole::rail; }
    [[nodiscard]] bool is_active() const { return seen.port.state >= PortState::active; }
    [[nodiscard]] bool is_roce() const { return seen.port.technology == Technology::roce; }
};

struct HostEvidence : Evidence {
    HostEvidence(const Evidence& all, std::span<const PortRole> roles);

    const HostSnapshot& seen;
    std::vector<OwnPort> ports;

    [[nodiscard]] Place place() const { return {{.name = snapshot.host_name}}; }
};

std::vector<WatchedPort> group_by_port(const Snapshot& snapshot);
std::vector<WatchedCable> group_by_cable(const Snapshot& snapshot);

}  // namespace diag
