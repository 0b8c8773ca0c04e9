// A small fabric for the checks, and its snapshot.
#pragma once

#include "analysis/routing.hpp"
#include "checks/diagnosis.hpp"
#include "query/discover/discovery.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {

// Node 0 is the local host. Three switches in a ring, 1 to 3, with ports 1 and 2 between them and hosts on 3 and 4.
struct Ring {
    FakeFabric fabric;
    Snapshot snapshot;

    Ring() {
        fabric.add(NodeType::adapter, 1, "node0 mlx5_0");
        for (int count = 1; count <= 3; ++count) fabric.add(NodeType::switch_node, 6, "sw" + std::to_string(count));
        for (NodeIndex node = 1; node <= 3; ++node) {
            fabric.link({node, 1}, {(node % 3) + 1, 2});
            for (const PortNumber port : {PortNumber{3}, PortNumber{4}})
                fabric.link({node, port},
                            {node == 1 && port == 3
                                 ? 0
                                 : fabric.add(NodeType::adapter, 1,
                                              "node" + std::to_string(fabric.truth.nodes.size()) + " mlx5_0"),
                             1});
        }
    }

    FabricSnapshot& walk() {
        Bench bench;
        bench.wire.script = std::ref(fabric);
        return snapshot.fabrics.emplace_back(FabricSnapshot{must(bench.session.run(discover(bench.session)))});
    }

    // `port_for(switch, the destination's switch)` routes between switches.
    void route(const std::function<PortNumber(NodeIndex, NodeIndex)>& port_for) {
        FabricSnapshot& seen = walk();
        const auto hosts = every_host_port(seen.topology);
        seen.tables.assign(seen.topology.nodes.size(), UnicastTable());
        for (NodeIndex node = 1; node <= 3; ++node) {
            seen.tables[node]->assign(10, ForwardingBlock::no_route);
            for (const auto& host : hosts) {
                const PortRef leaf = *seen.topology.port(host[0]).peer;
                (*seen.tables[node])[host[0].node + 1] = leaf.node == node ? leaf.port : port_for(node, leaf.node);
            }
        }
        seen.routes = analyse_routes(seen.topology, seen.tables, hosts);
    }

    // Each warning as "check name:port".
    [[nodiscard]] std::vector<std::string> warnings() const {
        std::vector<std::string> found;
        for (const Finding& finding : diagnose(snapshot).findings) {
            const End end = finding.places.empty() ? End() : finding.places[0][0];
            if (finding.severity != Severity::note)
                found.push_back(std::string(finding.check) + " " + end.name + ":" +
                                std::to_string(end.port.value_or(0)));
        }
        return found;
    }
};

using Words = std::vector<std::string>;

inline PortNumber shortest(NodeIndex from, NodeIndex to) { return (from % 3) + 1 == to ? 1 : 2; }

}  // namespace diag::test
