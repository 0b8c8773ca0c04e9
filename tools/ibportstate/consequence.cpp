#include "ibportstate/consequence.hpp"

#include "cli/host_options.hpp"
#include "cli/outage_report.hpp"
#include "core/text.hpp"
#include "mad/smp.hpp"
#include "model/panel.hpp"
#include "query/discover/discovery.hpp"
#include "query/route/trace.hpp"

namespace diag::cli {
namespace {

using Action = PortChange::Action;

std::string port_in_words(Tool& tool, const Address& address, const NodeInfo& info, PortNumber number) {
    Session& session = tool.session(Purpose::subnet);
    Node node{info};
    if (const auto name = session.run(read_description(session.engine(), address))) node.description = *name;
    return fmt::format("port {} of {}", port_text(panel_of(node), number), describe_place(node, {}, tool.names()));
}

struct FarEnd {
    NodeInfo node;
    Address address;
};

// None if there is no link, or its far end is silent. An adapter passes no SMP on, so its neighbour is the hop before.
std::optional<FarEnd> far_end_of(Tool& tool, const ChangedPort& port) {
    if (port.info.physical_state() != PhysicalState::link_up || (port.node.is_switch() && port.number == 0))
        return std::nullopt;

    Session& session = tool.session(Purpose::subnet);
    const auto here = session.run(route_onward(session.engine(), port.address, DirectedRoute()));
    if (!here || here->is_full()) return std::nullopt;

    const bool steps_back = !port.node.is_switch() && !here->hops().empty();
    if (steps_back && port.number != 0 && port.number != port.node.local_port()) return std::nullopt;

    const Address address{.route = steps_back ? here->without_last()
                                              : here->then(port.number == 0 ? port.node.local_port() : port.number)};
    auto node = session.run(smp_get<NodeInfo>(session.engine(), address, 0, session.engine().options().timeout));
    if (!node) return std::nullopt;

    if (steps_back) node->write(NodeInfo::local_port_field, here->hops().back());
    return FarEnd{*node, address};
}

// What would be cut off, in words. Empty for nothing.
Result<std::string> losses_behind(Tool& tool, const ChangedPort& port) {
    Session& session = tool.session(Purpose::subnet);
    auto topology = session.run(walk_fabric(session.engine(), {.ask_fdr10 = false}));
    if (!topology) return topology.error();

    const auto node = topology->find(port.node.guid());
    if (!node) return Error{Cause::not_found, "the sweep did not reach that switch"};

    // A link that is not active carries no job.
    const PortRef at{*node, port.number};
    for (NodeIndex index = 0; index < topology->nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology->nodes[index].port_count(); ++number) {
            if (topology->port({index, number}).is_stuck() && topology->nodes[index].is_switch() &&
                topology->switch_behind({index, number}))
                topology->disconnect({index, number});
        }
    }

    const OutageEffect effect = effect_of({.cables = {at}}, *topology, hosts_in(tool, *topology));
    const auto is_behind = [&](const Gap& gap) { return std::ranges::count(effect.switches, gap.node) != 0; };
    if (!effect.loses_adapters() && std::ranges::any_of(topology->gaps, is_behind))
        return Error{Cause::timeout, "some nodes behind it do not answer"};
    return losses_text(tool, *topology, effect);
}

std::string_view verb_for(Action action) {
    switch (action) {
        case Action::enable: return "enable, and so retrain,";
        case Action::enable_if_disabled: return "enable";
        case Action::disable: return "disable";
        case Action::down: return "take down, for the subnet manager to bring up again,";
        case Action::arm: return "arm";
        case Action::activate: return "activate";
        case Action::none: break;
    }
    return "change the settings of";
}

}  // namespace

Consequence consequence_of(Tool& tool, const ChangedPort& port, const PortChange& change) {
    const bool disables = change.action == Action::disable;
    const auto far = far_end_of(tool, port);

    Consequence consequence{fmt::format("This would {} {}", verb_for(change.action),
                                        port_in_words(tool, port.address, port.node, port.number))};
    if (!far) {
        if (port.info.physical_state() != PhysicalState::link_up) consequence.sentence += ", which has no link";
        consequence.sentence += '.';
        return consequence;
    }

    consequence.sentence += fmt::format(", {} {}", disables ? "and take down its cable to" : "whose cable leads to",
                                        port_in_words(tool, far->address, far->node, far->node.local_port()));
    if (disables && port.node.is_switch() && far->node.is_switch()) {
        const auto losses = losses_behind(tool, port);
        if (!losses)
            consequence.refusal = losses.error()
                                      .in("cannot tell whether that would cut off hosts")
                                      .with_hint("To do it anyway, use --force");
        if (losses && !losses->empty())
            consequence.refusal = {Cause::refused, "that would cut off " + *losses,
                                   "Drain them and use --force; ibtopo drain SWITCH PORT lists them"};
        if (losses) consequence.sentence += losses->empty() ? "; no host is cut off" : ", which cuts off " + *losses;
    }
    consequence.sentence += '.';
    return consequence;
}

}  // namespace diag::cli
