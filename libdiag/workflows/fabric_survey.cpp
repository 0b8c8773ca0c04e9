#include "workflows/fabric_survey.hpp"

#include <set>

#include <unistd.h>

#include "mad/perf.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/route/forwarding.hpp"

namespace diag {
namespace {

Task<> ask_manager(Session& session, const Topology& topology, std::optional<DirectedRoute> route, bool is_direct,
                   SubnetManager& manager) {
    Engine& engine = session.engine();
    if (is_direct) {
        const Address address{.route = route};
        auto info = co_await smp_get<SMInfo>(engine, address);
        // Much hangs on its state, and a garbled answer can have any.
        if (info && info->guid() != topology.nodes[manager.at.node].port_guid(manager.at.port))
            info = co_await smp_get<SMInfo>(engine, address);
        if (info) manager.info = *info;
        co_return;
    }
    const Lid lid = topology.nodes[manager.at.node].lid(manager.at.port);
    const auto record = co_await sa_get<SMInfoRecord>(engine, *session.sa_address(),
                                                      Selection().where(SMInfoRecord::by_lid, lid.value));
    if (record) manager.info = record->info();
}

Task<> note_if_alive(Session& session, const Topology& view, PortRef at, std::set<PortRef>& alive) {
    const Lid lid = view.nodes[at.node].lid(at.port);
    if (!lid.is_unicast()) co_return;
    const auto agent =
        co_await read_perf_capabilities(session.engine(), {.lid = lid}, session.engine().options().timeout);
    if (agent) alive.insert(at);
}

// Finds silent nodes that still answer for their counters. One may have a stuck agent; several suggest a key.
Task<> find_locked_nodes(Session& session, FabricSnapshot& fabric) {
    const Topology& view = fabric.remembered->topology;
    std::map<NodeIndex, PortRef> silent;
    for (const Gap& gap : fabric.topology.gaps) {
        const auto behind = gap.kind == Gap::Kind::silent_peer ? fabric.behind({gap.node, *gap.port}) : std::nullopt;
        if (behind) silent.emplace(behind->second.node, behind->second);
    }

    std::vector<PortRef> ports;
    for (const auto& entry : silent) ports.push_back(entry.second);
    std::set<PortRef> alive;
    co_await for_each_index(ports.size(), 256,
                            [&](std::size_t at) { return note_if_alive(session, view, ports[at], alive); });

    const bool is_common = alive.size() > 1 || std::ranges::none_of(fabric.topology.nodes, &Node::is_switch);
    for (const PortRef at : alive) {
        const std::optional<PortInfo>& info = view.end_port(at).info;
        if (is_common || (info && info->needs_m_key_to_read())) fabric.locked.push_back(view.nodes[at.node].guid());
    }
}

// The walk ends at a locked switch, so the subnet administrator's view is then the better one.
void look_past_locked_nodes(FabricSnapshot& fabric) {
    const Topology& view = fabric.remembered->topology;
    if (std::ranges::any_of(fabric.locked, [&](Guid guid) { return view.nodes[*view.find(guid)].is_switch(); })) {
        fabric.topology = std::move(fabric.remembered->topology);
        fabric.remembered.reset();
        return;
    }
    for (Gap& gap : fabric.topology.gaps) {
        const auto behind = gap.kind == Gap::Kind::silent_peer ? fabric.behind({gap.node, *gap.port}) : std::nullopt;
        if (behind && std::ranges::count(fabric.locked, view.nodes[behind->second.node].guid()) != 0)
            gap.error.cause = Cause::no_access;
    }
}

// It may be hung, or want a key.
bool has_silent_far_end(Session& session, const Topology& topology) {
    return !topology.port(*topology.origin).peer && !topology.gaps.empty() && session.port().state >= PortState::active;
}

// Two things about the local link cannot be judged alone: silence behind it, and a rate below what is enabled.
Task<> look_around_own_link(Session& session, Topology& topology, FabricSnapshot& fabric) {
    const PortRef here = *topology.origin;
    if (has_silent_far_end(session, topology)) {
        auto view = co_await ask_about_own_link(session);
        if (!view || !view->origin || !view->port(*view->origin).peer) co_return;

        const PortRef facing = *view->port(*view->origin).peer;
        std::set<PortRef> alive;
        co_await note_if_alive(session, *view, facing, alive);
        if (alive.empty()) co_return;

        fabric.locked.push_back(view->nodes[facing.node].guid());
        topology = std::move(*view);
    } else if (const auto headroom = headroom_of(topology, here, Ability::enabled);
               headroom && headroom->could_carry_more()) {
        const PortRef facing = *topology.port(here).peer;
        const Address address{.route = DirectedRoute().then(here.port)};
        for (PortNumber number = 1;
             topology.nodes[facing.node].is_switch() && number <= topology.nodes[facing.node].port_count(); ++number) {
            const auto info = co_await smp_get<PortInfo>(session.engine(), address, number);
            if (!info) co_return;
            if (number != facing.port) topology.nodes[facing.node].set_port_info(number, *info);
        }
    }
}

}  // namespace

Task<std::vector<SubnetManager>> find_managers(Session& session, const Topology& topology, bool always_direct) {
    const bool is_direct = always_direct || topology.source == Topology::Source::walk;
    const auto routes = routes_to_nodes(topology);
    std::vector<SubnetManager> managers;
    std::vector<std::optional<DirectedRoute>> ways;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            const Port& port = node.ports[number];
            if (!port.info || !port.info->capabilities().is_subnet_manager() || node.is_further_plane(number)) continue;
            managers.push_back({{index, number}, {}});

            // A manager listens on one port of its adapter.
            const auto via =
                port.peer && managers.back().at != topology.origin ? routes[port.peer->node] : std::nullopt;
            ways.push_back(via && !via->is_full() ? via->then(port.peer->port) : routes[index]);
        }
    }

    co_await for_each_index(managers.size(), 64, [&](std::size_t at) {
        return ask_manager(session, topology, ways[at], is_direct, managers[at]);
    });
    co_return managers;
}

Task<Result<FabricSnapshot>> survey_fabric(Session& session, bool ask_fdr10) {
    auto topology = co_await discover(session, {.ask_fdr10 = ask_fdr10});
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.managers = co_await find_managers(session, fabric.topology);
    fabric.sa_answers = fabric.topology.source != Topology::Source::walk;
    if (fabric.sa_answers) co_return fabric;
    fabric.one_plane = session.port().has_planes;
    if (fabric.topology.gaps.empty() && !fabric.lacks_master()) co_return fabric;

    auto view = co_await ask_subnet_administrator(session);
    if (!view) {
        // The port has had a manager, which may be among what we cannot see.
        const bool may_be_hidden = !fabric.topology.gaps.empty() && is_busy(view.error());
        if (may_be_hidden && fabric.lacks_master()) fabric.managers.reset();
        co_return fabric;
    }
    fabric.sa_answers = true;
    fabric.remembered.emplace(Reference{std::move(*view)});
    co_await find_locked_nodes(session, fabric);
    look_past_locked_nodes(fabric);
    if (fabric.topology.source != Topology::Source::walk)
        fabric.managers = co_await find_managers(session, fabric.topology);
    co_return fabric;
}

Task<Result<FabricSnapshot>> survey_fabric_quickly(Session& session) {
    auto topology = co_await ask_subnet_administrator(session);
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.managers = co_await find_managers(session, fabric.topology);
    fabric.sa_answers = true;
    co_return fabric;
}

Task<Result<std::optional<FabricSnapshot>>> survey_link(Session& session, bool ask_fdr10, bool may_ask_sa) {
    const Result<void> smi = co_await session.check_smi();
    const DiscoveryOptions options{.ask_fdr10 = ask_fdr10, .reach = 0};
    Result<Topology> topology = Topology();
    if (smi) topology = co_await walk_fabric(session.engine(), options);
    if (!topology) co_return topology.error();

    if (!may_ask_sa && (!smi || has_silent_far_end(session, *topology))) co_return std::optional<FabricSnapshot>();
    if (!smi) topology = co_await ask_about_own_link(session);
    if (!topology) co_return topology.error();

    FabricSnapshot fabric;
    if (smi) co_await look_around_own_link(session, *topology, fabric);
    fabric.topology = std::move(*topology);
    fabric.whole = false;
    co_return std::optional(std::move(fabric));
}

}  // namespace diag
