#include "query/discover/second_look.hpp"

#include <algorithm>

#include "mad/smp.hpp"

namespace diag {
namespace {

Task<> look_again(Engine& engine, Silence silence, bool patient, bool& changed) {
    if (changed) co_return;
    Request again = smp_request({.route = silence.route}, silence.attribute, silence.modifier);
    again.insist = true;
    again.single = !patient;
    if (!patient) again.time_limit = Duration(engine.options().timeout) / 20;  // it has had its full time once
    auto retry = ask(engine, again);

    // For a node, the link before it must still be up. For a detail, the node must still answer.
    const bool is_node = silence.attribute.id == NodeInfo::attribute.id;
    Request control =
        is_node ? smp_request({.route = silence.route.without_last()}, PortInfo::attribute, silence.route.hops().back())
                : smp_request({.route = silence.route}, NodeInfo::attribute);
    control.insist = true;
    const Result<Reply> witness = co_await engine.ask(control);
    const Result<Reply> answer = co_await retry;
    if (!witness && witness.error().cause == Cause::deadline) co_return;
    if (answer || !witness ||
        (is_node && decode<PortInfo>(witness->payload()).physical_state() != PhysicalState::link_up))
        changed = true;
}

bool has_a_cable_that_is_down(const Node& node) {
    return std::ranges::any_of(node.ports, [](const Port& port) {
        return port.peer && port.info && port.info->state() == PortState::down &&
               port.info->physical_state() != PhysicalState::link_up;
    });
}

}  // namespace

Task<bool> has_changed(Engine& engine, const Topology& topology, const std::vector<Silence>& silences) {
    bool changed = std::ranges::any_of(topology.nodes, has_a_cable_that_is_down);
    // If nothing beyond this port has answered, a long pause would pass for a dead switch: that is worth a second
    // round.
    const bool patient = topology.nodes.size() == 1;
    co_await for_each_index(silences.size(), 64,
                            [&](std::size_t at) { return look_again(engine, silences[at], patient, changed); });
    co_return changed;
}

}  // namespace diag
