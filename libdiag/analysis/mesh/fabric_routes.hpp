// The ports of an InfiniBand fabric that tests between hosts name, and the cables between them.
#pragma once

#include "model/mesh.hpp"
#include "model/snapshot.hpp"

namespace diag {

class FabricRoutes {
public:
    // Both must outlive it. `fabric` needs its hosts and its tables.
    FabricRoutes(const FabricSnapshot& fabric, const NameMap& names);

    [[nodiscard]] const Topology& topology() const { return fabric_.topology; }
    [[nodiscard]] const NameMap& names() const { return names_; }
    [[nodiscard]] const Hosts& hosts() const { return fabric_.hosts; }

    // By its GUID, by its host and device, or by a host that has only one.
    [[nodiscard]] Result<PortRef> find(const MeshEnd& end) const;

    // The ports that a packet leaves the switches by, without the last one's. False if it does not arrive.
    bool trace(PortRef from, PortRef to, std::vector<PortRef>& exits) const;

    // A dense number for each port, and one that both ends of a cable share.
    [[nodiscard]] std::size_t index_of(PortRef at) const { return first_port_[at.node] + at.port; }
    [[nodiscard]] std::size_t cable_of(PortRef at) const {
        return std::min(index_of(at), index_of(*topology().port(at).peer));
    }
    [[nodiscard]] std::size_t port_count() const { return first_port_.back(); }

    [[nodiscard]] std::string cable_name(PortRef at) const;
    [[nodiscard]] std::string node_name(NodeIndex node) const { return names_.name_of(topology().nodes[node]); }

private:
    const FabricSnapshot& fabric_;
    const NameMap& names_;
    std::vector<std::size_t> first_port_;
    std::unordered_map<Guid, PortRef> by_guid_;
};

// Why a fabric's tables do not tell which cables a pair uses, if they do not.
std::optional<std::string> why_routes_are_unknown(const FabricSnapshot& fabric);

}  // namespace diag
