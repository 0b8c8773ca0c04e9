#include "analysis/plan_matching.hpp"

#include <fmt/format.h>

#include "analysis/port_names.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

class Matcher {
public:
    Matcher(std::vector<Plan>& plans, const Topology& topology, const NameMap& names, const Hosts& hosts)
        : topology_(topology), names_(topology, names, hosts) {
        for (Plan& plan : plans) {
            for (PlanRow& row : plan.rows) {
                if (row.kind != PlanRow::Kind::cable) continue;
                ends_.push_back({&plan, &row, &row.from});
                ends_.push_back({&plan, &row, &row.to});
            }
        }
    }

    void run() {
        for (Loose& end : ends_) take(end, names_.find(end.end->device, end.end->port));
        follow_cables();
        while (find_renamed()) follow_cables();
        for (Loose& end : ends_) {
            if (!end.at && !end.choices.empty() && !end.end->any_adapter) settle(end, end.choices[0]);
        }
        for (Loose& end : ends_) {
            const auto free = std::ranges::find_if(end.choices, [&](PortRef at) { return !taken_.contains(at); });
            if (!end.at && free != end.choices.end()) settle(end, *free);
            if (!end.at) end.choices.clear();  // its host has fewer adapters than the plan
        }
        find_renamed();
        find_contradictions();
    }

private:
    struct Loose {
        const Plan* plan;
        PlanRow* row;
        PlanEnd* end;
        std::vector<PortRef> choices{};
        std::optional<PortRef> at{};
    };

    Loose& other(const Loose& end) { return ends_[static_cast<std::size_t>(&end - ends_.data()) ^ 1U]; }

    void settle(Loose& end, PortRef at) {
        end.at = at;
        end.end->node_guid = topology_.nodes[at.node].guid();
        end.end->number = at.port;
        for (const PortRef plane : names_.planes().plug_of(at)) taken_.insert(plane);
        if (topology_.nodes[at.node].is_switch() && !known_.contains(at.node))
            known_.insert({at.node, names_.chassis_of(at.node)});
    }

    static void give_up(const Loose& end, std::string problem) {
        if (end.row->kind == PlanRow::Kind::cable) end.row->problem = std::move(problem);
        end.row->kind = PlanRow::Kind::unclear;
    }

    void take(Loose& end, Result<std::vector<PortRef>> found) {
        if (!found) return give_up(end, found.error().message);
        end.choices = std::move(*found);
        end.end->any_adapter = std::ranges::any_of(end.choices, [&](PortRef at) {
            return names_.planes().lead_of(at) != names_.planes().lead_of(end.choices[0]);
        });
        if (end.choices.size() == 1) settle(end, end.choices[0]);
    }

    // Of several adapters, it is the one that has the planned cable.
    void follow_cables() {
        for (Loose& end : ends_) {
            Loose& far = other(end);
            for (const PortRef at : end.choices) {
                const auto peer = topology_.port(at).peer;
                if (end.at || !peer || std::ranges::count(far.choices, *peer) == 0) continue;
                if (!far.at && (taken_.contains(at) || taken_.contains(*peer))) continue;
                if (far.at && far.at != peer) continue;
                settle(end, at);
                settle(far, *peer);
            }
        }
    }

    // What is at the far end of the planned cable, if no row has claimed it.
    std::optional<PortRef> stranger_for(const Loose& end) {
        const Loose& far = other(end);
        const auto peer = far.at ? topology_.port(*far.at).peer : std::nullopt;
        if (!peer || taken_.contains(*peer) || !is_outside_cable(topology_, *peer)) return std::nullopt;
        if (!topology_.nodes[peer->node].is_switch()) return peer;
        const auto planned = names_.find_on_switch(peer->node, end.end->port);
        const bool fits = planned && *planned == std::vector{*peer} && !known_.contains(names_.chassis_of(peer->node));
        return fits ? peer : std::nullopt;
    }

    // A device that the fabric lacks has only another name if most of its cables lead to one that the plan lacks.
    bool find_renamed() {
        std::map<std::string, std::vector<Loose*>> devices;
        for (Loose& end : ends_) {
            if (end.choices.empty() && !end.at && !end.end->renamed && end.row->kind == PlanRow::Kind::cable)
                devices[lower_case(end.end->device)].push_back(&end);
        }
        bool found = false;
        for (const auto& device : devices) found |= rename(device.second);
        return found;
    }

    bool rename(const std::vector<Loose*>& ends) {
        std::map<std::optional<NodeIndex>, std::size_t> votes;  // for a switch, or else for being adapters
        std::map<Loose*, PortRef> adapters;
        std::size_t linked = 0;
        for (Loose* end : ends) {
            if (other(*end).at && topology_.port(*other(*end).at).peer) ++linked;
            const auto stranger = stranger_for(*end);
            if (!stranger) continue;
            const bool is_switch = topology_.nodes[stranger->node].is_switch();
            ++votes[is_switch ? std::optional(names_.chassis_of(stranger->node)) : std::nullopt];
            if (!is_switch) adapters.emplace(end, *stranger);
        }

        const auto winner = std::ranges::find_if(votes, [&](const auto& each) { return 2 * each.second > linked; });
        if (winner == votes.end()) return false;

        for (Loose* end : ends) {
            if (winner->first) take(*end, names_.find_on_switch(*winner->first, end->end->port));
            if (!winner->first && adapters.contains(end)) take(*end, std::vector{adapters.at(end)});
            end->end->renamed = winner->first || end->at;
        }
        return true;
    }

    // If two rows give a port different cables, keep the row that agrees with the fabric.
    void find_contradictions() {
        std::map<PortRef, const Loose*> claims;
        const auto is_the_same = [&](const Loose& one, const Loose& two) {
            return one.at == two.at && (one.at || equals_any_case(one.end->device, two.end->device));
        };

        for (const bool borne_out : {true, false}) {
            for (std::size_t first = 0; first < ends_.size(); first += 2) {
                const auto cable = std::span(ends_).subspan(first, 2);
                if (agrees(*cable[0].row, topology_) != borne_out) continue;
                if (cable[0].at && cable[0].at == cable[1].at) give_up(cable[0], "both of its ends are the same port");
                for (const Loose& end : cable) {
                    const auto claim = end.at ? claims.find(*end.at) : claims.end();
                    if (claim == claims.end() || is_the_same(other(*claim->second), other(end))) continue;
                    const Loose& rival = *claim->second;
                    give_up(end, fmt::format("{} {} has another cable in {}line {}{}", quote(end.end->device),
                                             quote(end.end->port), rival.plan == end.plan ? "" : rival.plan->file + " ",
                                             rival.row->line,
                                             agrees(*rival.row, topology_) ? ", which the fabric agrees with" : ""));
                }

                for (const Loose& end : cable) {
                    if (end.at && end.row->kind == PlanRow::Kind::cable) claims.emplace(*end.at, &end);
                }
            }
        }
    }

    const Topology& topology_;
    PortNames names_;
    std::vector<Loose> ends_;  // in pairs
    std::set<PortRef> taken_;
    std::set<NodeIndex> known_;  // the switches that rows have named, and their chassis
};

}  // namespace

void match_plans(std::vector<Plan>& plans, const Topology& topology, const NameMap& names, const Hosts& hosts) {
    Matcher(plans, topology, names, hosts).run();
}

bool agrees(const PlanRow& row, const Topology& topology) {
    const auto node = row.is_on_the_fabric() ? topology.find(row.from.node_guid) : std::nullopt;
    const auto peer = node ? topology.port({*node, row.from.number}).peer : std::nullopt;
    return peer && Socket{topology.nodes[peer->node].guid(), peer->port} == row.to.socket();
}

PlanTally tally_of(const Plan& plan, const Topology& topology) {
    PlanTally tally;
    for (const PlanRow& row : plan.rows) {
        if (row.kind != PlanRow::Kind::cable) {
            ++(row.kind == PlanRow::Kind::remark ? tally.remarks : tally.unclear);
        } else if (agrees(row, topology)) {
            ++tally.agree;
            if (row.from.any_adapter || row.to.any_adapter) ++tally.any_adapter;
        } else {
            ++(row.is_on_the_fabric() ? tally.differ : tally.not_on_fabric);
        }
    }
    return tally;
}

}  // namespace diag
