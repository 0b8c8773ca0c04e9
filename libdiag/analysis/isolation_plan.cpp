#include "analysis/isolation_plan.hpp"

#include <fmt/format.h>

#include "analysis/planes.hpp"
#include "analysis/tiers.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

class IsolationPlanner {
public:
    IsolationPlanner(const Snapshot& snapshot, const IsolationLimits& limits)
        : snapshot_(snapshot), limits_(limits), plan_{snapshot.fabrics.at(0).topology}, topology_(plan_.topology) {}

    IsolationPlan run(PortRef at) && {
        for (const PortRef plane : Planes(topology_).plug_of(at)) {
            if (topology_.port(plane).peer || put_back(plane)) plan_.outage.cables.insert(plane);
        }
        if (plan_.outage.cables.empty())
            fail({Cause::not_found,
                  place(at) + " has no link, and what it led to is not known",
                  {"If it flaps, try again, or name a history that has seen it", Advice::name_history}});
        if (topology_.is_inner_link(at))
            fail({Cause::bad_input, place(at) + " has no cable: that link is inside the switch"});

        leave_out_unreliable_links();
        plan_.hosts = Hosts::group(topology_, snapshot_.names, snapshot_.host_pattern).or_throw();
        plan_.effect = effect_of(plan_.outage, topology_, plan_.hosts);

        choose_ends();
        protect_nodes();
        apply_limits();
        return std::move(plan_);
    }

private:
    [[nodiscard]] std::string place(PortRef at) const {
        return describe_place(topology_.nodes[at.node], at.port, snapshot_.names);
    }
    [[nodiscard]] std::string name(NodeIndex node) const {
        return '"' + snapshot_.names.name_of(topology_.nodes[node]) + '"';
    }
    void refuse(std::string why, Hint hint = {}) {
        plan_.refusals.push_back({Cause::refused, std::move(why), std::move(hint)});
    }

    // A link that flaps may be down just now, and is judged as if it were up.
    bool put_back(PortRef at) {
        for (const LostLink& link : topology_.lost_links) {
            if (!link.peer_guid) continue;

            const auto far = topology_.find(link.peer_guid);
            if (far && PortRef{*far, link.peer_port} == at) return topology_.connect(at, link.at);
            if (link.at != at) continue;

            const NodeType type = link.peer_is_switch ? NodeType::switch_node : NodeType::adapter;
            const NodeIndex peer = topology_.add_node(NodeInfo::of(type, link.peer_port, link.peer_guid)).first;
            if (!far) topology_.nodes[peer].description = link.peer_description;
            return topology_.connect(at, {peer, link.peer_port});
        }
        return false;
    }

    [[nodiscard]] bool is_this_cable(PortRef at) const {
        const auto peer = topology_.port(at).peer;
        return plan_.outage.cables.contains(at) || (peer && plan_.outage.cables.contains(*peer));
    }

    void leave_out_unreliable_links() {
        for (const Isolation& each : snapshot_.isolations) {
            bool is_another = true;
            for (const Isolation::Link& link : each.links) {
                const auto at = link.disabled.find_in(topology_);
                is_another = is_another && !(at && is_this_cable(*at));
                if (at && is_another) topology_.disconnect(*at);
            }
            if (is_another) others_.push_back(&each);
        }

        for (NodeIndex node = 0; node < topology_.nodes.size(); ++node) {
            for (PortNumber number = 1; number <= topology_.nodes[node].port_count(); ++number) {
                if (topology_.port({node, number}).is_stuck() && !is_this_cable({node, number}))
                    topology_.disconnect({node, number});
            }
        }
    }

    // The switch that is nearest without this cable, so that the port can be enabled again.
    void choose_ends() {
        Topology without = topology_;
        for (const PortRef at : plan_.outage.cables) without.disconnect(at);
        const auto distances = distances_from(without, without.origin.value_or(PortRef{}));
        const auto rank = [&](PortRef end) {
            return std::pair(!topology_.nodes[end.node].is_switch(), distances[end.node].value_or(~0U));
        };

        const PortRef first = *plan_.outage.cables.begin();
        const bool takes_far_end = rank(*topology_.port(first).peer) < rank(first);
        for (PortRef near : plan_.outage.cables) {
            PortRef far = *topology_.port(near).peer;
            if (takes_far_end) std::swap(near, far);

            plan_.entry.links.push_back(
                {isolation_end(topology_, near, snapshot_.names), isolation_end(topology_, far, snapshot_.names)});
            if (without.port(near).is_linked()) plan_.entry.rate = topology_.port(near).rate;
            is_reachable_ = is_reachable_ && topology_.nodes[near.node].is_switch() && distances[near.node];
        }
    }

    void protect_nodes() {
        const OutageEffect& effect = plan_.effect;
        if (!effect.cut_off.empty()) refuse("it would cut off " + to_host_list(effect.cut_off));
        if (!effect.unidentified.empty())
            refuse(fmt::format("it would cut off {} of unknown hosts", counted(effect.unidentified.size(), "adapter")));
        if (!effect.switches.empty()) refuse("it would cut off switch " + name(effect.switches[0]));

        const HostNamer namer(snapshot_.host_pattern);
        for (const PortRef at : effect.managers) {
            const Node& node = topology_.nodes[at.node];
            refuse("it would cut off the subnet manager on " +
                   namer.owner_in(snapshot_.names.name_of(node), node.info.type()));
        }
        if (plan_.refusals.empty() && (effect.loses_origin || !is_reachable_))
            refuse("this host could not reach the port afterwards, to enable it again", "Run this on another host");

        if (effect.leaves_apart)
            refuse(fmt::format("leaves {} and {} would have no switch above them in common, and perhaps no route",
                               name(effect.leaves_apart->first), name(effect.leaves_apart->second)));
        if (snapshot_.fabrics[0].lacks_master())
            refuse("no subnet manager is master, so nobody would route around this link", "Start one first");
    }

    void apply_limits() {
        const std::vector<unsigned> tiers = tiers_of(topology_);
        for (const OutageEffect::Uplinks& uplinks : plan_.effect.uplinks) {
            const auto leads_up = [&](const Isolation::End& near, const Isolation::End& far) {
                const auto above = topology_.find(far.node_guid);
                return near.node_guid == topology_.nodes[uplinks.node].guid() && above &&
                       topology_.nodes[*above].is_switch() && tiers[*above] >= tiers[uplinks.node];
            };
            const auto is_its_uplink = [&](const Isolation* each) {
                return std::ranges::any_of(each->links, [&](const Isolation::Link& link) {
                    return leads_up(link.disabled, link.far) || leads_up(link.far, link.disabled);
                });
            };

            const std::size_t all =
                uplinks.before + static_cast<std::size_t>(std::ranges::count_if(others_, is_its_uplink));
            if (100 * (all - uplinks.after) > limits_.percent_of_uplinks * all)
                refuse(fmt::format("{} of the {} uplinks of {} would be out of service, where {}% may be",
                                   all - uplinks.after, all, name(uplinks.node), limits_.percent_of_uplinks),
                       {"Restore another first, or raise the limit", Advice::raise_uplink_share});
        }

        if (others_.size() >= limits_.links)
            refuse(fmt::format("{} would be out of service, where {} may be", counted(others_.size() + 1, "link"),
                               limits_.links),
                   {"Restore another first, or raise the limit", Advice::raise_link_limit});
    }

    const Snapshot& snapshot_;
    const IsolationLimits& limits_;
    IsolationPlan plan_;
    Topology& topology_;
    std::vector<const Isolation*> others_;
    bool is_reachable_ = true;
};

}  // namespace

Result<IsolationPlan> plan_isolation(const Snapshot& snapshot, PortRef at, const IsolationLimits& limits) {
    return capture([&] { return IsolationPlanner(snapshot, limits).run(at); });
}

Isolation::End isolation_end(const Topology& topology, PortRef at, const NameMap& names) {
    const Node& node = topology.nodes[at.node];
    const Guid guid = id_of(topology, at).guid;
    return {node.guid(), guid ? guid : node.guid(), at.port, names.name_of(node), panel_of(node)};
}

}  // namespace diag
