// Finds the fabric: by walking it with directed SMPs, or by asking the subnet administrator.
#pragma once

#include "mad/session.hpp"
#include "model/topology.hpp"

namespace diag {

struct DiscoveryOptions {
    enum class Detail : std::uint8_t {
        nodes,  // every node with its name, and each switch's port 0
        ports,  // also every link, and every port's PortInfo
    };
    Detail detail = Detail::ports;
    bool ask_fdr10 = true;

    // For a partial walk: the node to start at, and how many cables from it nodes are still read in full. Of the
    // nodes just beyond, only the names and the facing ports are read.
    DirectedRoute start{};
    std::optional<unsigned> reach{};
};

// Fails only if the local node does not answer. Whatever else is silent becomes a gap. If the fabric changes meanwhile,
// it is walked again.
Task<Result<Topology>> walk_fabric(Engine& engine, DiscoveryOptions options = {});

// The subnet manager's view, as of its last sweep. Partitions can hide nodes from it, and it cannot tell FDR10 from
// QDR.
Task<Result<Topology>> ask_subnet_administrator(Session& session, DiscoveryOptions options = {});

// Its view of only the local port and the one that faces it: a few single records.
Task<Result<Topology>> ask_about_own_link(Session& session);

// Walks if the port has SMI; otherwise asks the subnet administrator, and logs a notice that it did.
Task<Result<Topology>> discover(Session& session, DiscoveryOptions options = {});

// The surroundings of the port with this GUID, which becomes the origin. It follows the forwarding tables there, and
// discovers everything if that fails. A node GUID will do too.
Task<Result<Topology>> discover_around(Session& session, Sysfs& sysfs, Guid guid, DiscoveryOptions options);

// Makes the port, or else the node, with this GUID the origin.
Result<void> move_origin(Topology& topology, Guid guid);

// The quick way round, for repeated sweeps: the subnet administrator's view, or a walk if that is missing or partial.
// It fails, without a walk, if the subnet administrator is busy.
Task<Result<Topology>> discover_quickly(Session& session, DiscoveryOptions options = {});

}  // namespace diag
