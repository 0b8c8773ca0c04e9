#include "collect/fabric_survey.hpp"

#include <unistd.h>

#include "fabric/discover/discovery.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

Task<> ask_manager(Session& session, const Topology& topology, std::optional<DirectedRoute> route,
                   SubnetManager& manager) {
    Engine& engine = session.engine();
    if (topology.source == Topology::Source::walk) {
        const Address address{.route = route};
        const auto info = co_await smp_get<SMInfo>(engine, address);
        if (info) manager.info = *info;
        co_return;
    }
    const Request request = Selection()
                                .where(SMInfoRecord::by_lid, topology.nodes[manager.at.node].lid(manager.at.port).value)
                                .request(*session.sa_address(), Method::get, SMInfoRecord::attribute);
    const Result<Reply> reply = co_await engine.ask(request);
    if (reply) manager.info = decode<SMInfoRecord>(reply->payload()).info();
}

// Asks each port that says it has a subnet manager.
Task<std::vector<SubnetManager>> find_managers(Session& session, const Topology& topology) {
    const auto routes = routes_to_nodes(topology);
    std::vector<SubnetManager> managers;
    std::vector<std::optional<DirectedRoute>> ways;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            const Port& port = node.ports[number];
            if (!port.info || !port.info->capabilities().is_subnet_manager()) continue;
            managers.push_back({{index, number}, {}});
            // A manager listens on one port of its adapter.
            const auto via =
                port.peer && managers.back().at != topology.origin ? routes[port.peer->node] : std::nullopt;
            ways.push_back(via && !via->is_full() ? via->then(port.peer->port) : routes[index]);
        }
    }
    co_await for_each_index(managers.size(), 64,
                            [&](std::size_t at) { return ask_manager(session, topology, ways[at], managers[at]); });
    co_return managers;
}

}  // namespace

Task<Result<FabricSnapshot>> survey_fabric(Session& session, bool ask_fdr10) {
    auto topology = co_await discover(session, {.ask_fdr10 = ask_fdr10});
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.managers = co_await find_managers(session, fabric.topology);
    if (fabric.topology.source == Topology::Source::walk && !fabric.topology.gaps.empty() && !fabric.lacks_master()) {
        auto view = co_await ask_subnet_administrator(session);
        if (view) fabric.remembered.emplace(Reference{std::move(*view)});
    }
    co_return fabric;
}

Task<Result<FabricSnapshot>> survey_link(Session& session, bool ask_fdr10) {
    const Result<void> smi = co_await session.check_smi();
    const DiscoveryOptions options{.ask_fdr10 = ask_fdr10, .reach = 0};
    Result<Topology> topology = Topology();
    if (smi) topology = co_await walk_fabric(session.engine(), options);
    if (!smi) topology = co_await ask_about_own_link(session);
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.whole = false;
    co_return fabric;
}

}  // namespace diag
