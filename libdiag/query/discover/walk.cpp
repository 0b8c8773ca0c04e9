// The topology from directed SMPs.
#include <algorithm>

#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/second_look.hpp"

namespace diag {
namespace {

// Nodes are named by index throughout: the vector grows while a coroutine waits.
class Walk {
public:
    Walk(Engine& engine, DiscoveryOptions options) : engine_(engine), options_(options) {}

    Task<Result<Topology>> run() {
        const DirectedRoute here = options_.start;
        const auto info = co_await smp_get<NodeInfo>(engine_, {.route = here});
        if (!info) co_return info.error();

        const PortRef origin{topology_.add_node(*info).first, info->local_port()};
        topology_.origin = origin;
        topology_.nodes[origin.node].ports[info->is_switch() ? 0 : origin.port].guid = info->port_guid();

        tasks_.add(read_description(origin.node, here));
        if (info->is_switch()) {
            tasks_.add(explore_switch(origin.node, here));
        } else {
            tasks_.add(here.hops().empty() ? explore_port(origin, here) : step_back(origin, here));
        }
        co_await tasks_.join();

        // A partial walk goes ring by ring, so that what it covers does not depend on which answer came first.
        for (unsigned distance = 1; !next_ring_.empty(); ++distance) {
            for (const auto& [node, route] : std::exchange(next_ring_, {})) {
                tasks_.add(distance <= *options_.reach ? explore_switch(node, route) : read_facing_ports(node, route));
            }
            co_await tasks_.join();
        }

        // A probe can fail from one side of a link and succeed from the other.
        std::erase_if(topology_.gaps, [&](const Gap& gap) {
            return gap.kind == Gap::Kind::silent_peer && topology_.port({gap.node, *gap.port}).peer;
        });
        topology_.sort();
        co_return std::move(topology_);
    }

    [[nodiscard]] const std::vector<Silence>& silences() const { return silences_; }

private:
    [[nodiscard]] bool wants_ports() const { return options_.detail == DiscoveryOptions::Detail::ports; }

    void note_missing(NodeIndex node, std::optional<PortNumber> port, const Error& error, const DirectedRoute& route,
                      Attribute attribute) {
        topology_.gaps.push_back({Gap::Kind::missing_detail, node, port, error});
        if (error.cause == Cause::timeout) silences_.push_back({route, attribute, port.value_or(0)});
    }

    void note_silent_peer(PortRef at, const Error& error) {
        topology_.gaps.push_back({Gap::Kind::silent_peer, at.node, at.port, error});
    }

    Task<> read_description(NodeIndex node, DirectedRoute route) {
        const auto description = co_await diag::read_description(engine_, {.route = route});
        if (description) {
            topology_.nodes[node].description = *description;
        } else {
            note_missing(node, std::nullopt, description.error(), route, NodeDescription::attribute);
        }
    }

    Task<> read_switch_info(NodeIndex node, DirectedRoute route) {
        const auto info = co_await smp_get<SwitchInfo>(engine_, {.route = route});
        if (info) {
            topology_.nodes[node].switch_info = *info;
        } else {
            note_missing(node, std::nullopt, info.error(), route, SwitchInfo::attribute);
        }
    }

    Task<> read_port(PortRef at, DirectedRoute route) {
        const auto info = co_await smp_get<PortInfo>(engine_, {.route = route}, at.port);
        if (!info) co_return note_missing(at.node, at.port, info.error(), route, PortInfo::attribute);
        topology_.nodes[at.node].ports[at.port].info = *info;
        if (!topology_.nodes[at.node].is_switch()) interpret(at, route);
    }

    void interpret(PortRef at, const DirectedRoute& route) {
        Node& node = topology_.nodes[at.node];
        const Port& port = node.ports[at.port];
        if (!port.info) return;
        node.set_port_info(at.port, *port.info);
        if (wants_ports() && options_.ask_fdr10 && at.port != 0 && port.info->state() > PortState::down &&
            port.rate.speed == Speed::qdr && MlnxExtPortInfo::is_known_to(node.info)) {
            tasks_.add(read_fdr10(at, route));
        }
    }

    // Older devices refuse this or ignore it, and those have no FDR10.
    Task<> read_fdr10(PortRef at, DirectedRoute route) {
        const auto info =
            co_await smp_get<MlnxExtPortInfo>(engine_, {.route = route}, at.port, engine_.options().timeout);
        if (!info) co_return;
        Port& port = topology_.port(at);
        if (info->runs_fdr10()) port.rate.speed = Speed::fdr10;
        port.fdr10_supported = info->read<bool>(MlnxExtPortInfo::fdr10_supported_field);
        port.fdr10_enabled = info->read<bool>(MlnxExtPortInfo::fdr10_enabled_field);
    }

    Task<> explore_switch(NodeIndex node, DirectedRoute route) {
        tasks_.add(read_switch_info(node, route));
        Task<> port0 = read_port({node, 0}, route);
        const auto explore = [this, node, &route](std::size_t index) {
            return explore_port({node, static_cast<PortNumber>(index + 1)}, route);
        };
        co_await for_each_index(topology_.nodes[node].port_count(), lanes_for(MadClass::subnet_directed), explore);
        co_await port0;  // the others' speeds depend on it, but they must not wait for it: it may be silent
        for (PortNumber port = 0; port <= topology_.nodes[node].port_count(); ++port) interpret({node, port}, route);
    }

    void enter_switch(NodeIndex node, const DirectedRoute& route) {
        if (options_.reach) {
            next_ring_.emplace_back(node, route);
        } else {
            tasks_.add(explore_switch(node, route));
        }
    }

    Task<> read_facing_ports(NodeIndex node, DirectedRoute route) {
        for (PortNumber port = 0; port <= topology_.nodes[node].port_count(); ++port) {
            if (port != 0 && !topology_.port({node, port}).peer) continue;
            co_await read_port({node, port}, route);
            interpret({node, port}, route);
        }
    }

    // A remote adapter does not forward, so its neighbour is the hop before it.
    Task<> step_back(PortRef at, DirectedRoute route) {
        const DirectedRoute back = route.without_last();
        tasks_.add(read_port(at, route));
        const auto info = co_await smp_get<NodeInfo>(engine_, {.route = back});
        if (!info) co_return note_silent_peer(at, info.error());
        arrive(at, *info, route.hops().back(), back);
    }

    // A port that can forward: one of a switch, or the local one.
    Task<> explore_port(PortRef at, DirectedRoute route) {
        if (!wants_ports() && topology_.port(at).peer) co_return;
        co_await read_port(at, route);
        const Port& port = topology_.port(at);
        if (port.peer || !port.info || port.info->physical_state() != PhysicalState::link_up) co_return;
        if (route.is_full()) {
            co_return note_silent_peer(at, Error{Cause::unsupported, "it is more than 63 hops away"});
        }
        tasks_.add(probe(at, route.then(at.port)));
    }

    Task<> probe(PortRef from, DirectedRoute route) {
        const auto info = co_await smp_get<NodeInfo>(engine_, {.route = route});
        if (!info && info.error().cause == Cause::timeout) silences_.push_back({route, NodeInfo::attribute});
        if (!info) co_return note_silent_peer(from, info.error());
        arrive(from, *info, info->local_port(), route);
    }

    void arrive(PortRef from, const NodeInfo& info, PortNumber port, const DirectedRoute& route) {
        const auto [node, is_new] = topology_.add_node(info);
        const PortRef at{node, port};
        const NodeInfo& known = topology_.nodes[node].info;
        const bool already_linked = topology_.port(from).peer.has_value();
        if (known.type() != info.type() || known.port_count() != info.port_count() || !topology_.connect(from, at)) {
            const Error error{Cause::inconsistent, "it has GUID " + to_string(info.guid()) + ", as another node does",
                              "Give one of the two a GUID of its own"};
            return topology_.gaps.push_back({Gap::Kind::duplicate_guid, from.node, from.port, error, info.guid()});
        }
        topology_.nodes[node].ports[info.is_switch() ? 0 : at.port].guid = info.port_guid();
        if (is_new) tasks_.add(read_description(node, route));
        if (is_new && info.is_switch()) enter_switch(node, route);
        if (!info.is_switch() && wants_ports() && !already_linked) tasks_.add(read_port(at, route));
    }

    Engine& engine_;
    DiscoveryOptions options_;
    Topology topology_;
    std::vector<std::pair<NodeIndex, DirectedRoute>> next_ring_;
    std::vector<Silence> silences_;
    TaskGroup tasks_;  // last, so that its tasks go before what they use
};

}  // namespace

Task<Result<Topology>> walk_fabric(Engine& engine, DiscoveryOptions options) {
    constexpr int most_walks = 3;
    std::optional<Topology> before;
    for (int walks = 1;; ++walks) {
        Walk walk(engine, options);
        Result<Topology> found = co_await walk.run();
        if (!found && before) co_return std::move(*before);
        if (!found) co_return found;

        if (before) note_lost_links(*before, *found);
        const bool changed = co_await has_changed(engine, *found, walk.silences());
        if (!changed) co_return found;

        if (walks == most_walks) {
            for (Gap& gap : found->gaps) {
                if (gap.error.cause == Cause::timeout)
                    gap.error = {Cause::busy, gap.error.message + ", but the fabric kept changing", "Run this again"};
            }
            co_return found;
        }

        engine.options().log.verbose("the fabric changed during the walk; walking again");
        engine.forget_silent_agents();
        before = std::move(*found);
    }
}

}  // namespace diag
