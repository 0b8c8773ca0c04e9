#include "analysis/summary.hpp"

#include <algorithm>

#include "analysis/planes.hpp"
#include "analysis/tiers.hpp"

namespace diag {
namespace {

void add_to(TierSummary::Cables& sum, const TierSummary::Cables& more) {
    sum.count += more.count;
    sum.gbps = sum.gbps && more.gbps ? std::optional(*sum.gbps + *more.gbps) : std::nullopt;
}

void count_rate(std::vector<RateSummary>& rates, LinkRate rate, bool is_between_switches) {
    if (!rate.known()) rate = {};

    auto entry = std::ranges::find(rates, rate, &RateSummary::rate);
    if (entry == rates.end()) entry = rates.insert(entry, {rate});
    ++(is_between_switches ? entry->between_switches : entry->to_adapters);
}

}  // namespace

std::optional<double> TierSummary::oversubscription() const {
    return down.gbps > 0 && up.gbps > 0 ? std::optional(*down.gbps / *up.gbps) : std::nullopt;
}

FabricSummary summary_of(const Topology& topology) {
    const std::vector<unsigned> tiers = tiers_of(topology);
    const Planes planes(topology);

    FabricSummary summary;
    std::map<NodeIndex, TierSummary> switches;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        if (!topology.nodes[index].is_switch()) continue;

        TierSummary& own = switches[planes.asics_with(index).front()];
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const PortRef at{index, number};
            const auto peer = topology.port(at).peer;
            if (!peer || topology.is_inner_link(at) || !planes.leads(at)) continue;

            const LinkRate rate = planes.cable_rate(at);
            const bool leads_to_a_switch = topology.nodes[peer->node].is_switch();
            if (!leads_to_a_switch || at < *peer) count_rate(summary.rates, rate, leads_to_a_switch);

            if (leads_to_a_switch && tiers[peer->node] == tiers[index]) {
                own.within += at < *peer ? 1U : 0U;
            } else {
                add_to(tiers[peer->node] > tiers[index] ? own.up : own.down,
                       {1, rate.known() ? std::optional(rate.data_gbps()) : std::nullopt});
            }
        }
    }

    for (const auto& [index, own] : switches) {
        TierSummary& tier = summary.tiers[tiers[index]];
        ++tier.switches;
        tier.within += own.within;
        add_to(tier.down, own.down);
        add_to(tier.up, own.up);

        const auto ratio = own.oversubscription();
        if (ratio && (!tier.worst || *ratio > tier.worst->second)) tier.worst = {index, *ratio};
    }

    std::ranges::stable_sort(summary.rates, std::greater(),
                             [](const RateSummary& each) { return each.rate.data_gbps(); });
    return summary;
}

}  // namespace diag
