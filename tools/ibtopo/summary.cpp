#include "analysis/summary.hpp"
#include "analysis/rail_layout.hpp"
#include "core/text.hpp"
#include "ibtopo/commands.hpp"
#include "render/finding_records.hpp"
#include "render/table.hpp"

namespace diag::cli::ibtopo {
namespace {

std::string ratio_text(std::optional<double> ratio) { return ratio ? fmt::format("{:.3g}:1", *ratio) : ""; }
std::string gbps_text(const TierSummary::Cables& cables) {
    return cables.gbps > 0 ? fmt::format("{:.0f}", *cables.gbps) : "";
}

void print_tiers(Tool& tool, const Topology& topology, const FabricSummary& all) {
    Table table({"TIER", ">SWITCHES", ">CABLES DOWN", ">Gb/s", ">CABLES UP", ">Gb/s", ">OVERSUBSCRIBED", "WORST"});
    Value::List records;
    std::size_t within = 0;
    for (auto at = all.tiers.rbegin(); at != all.tiers.rend(); ++at) {
        const auto& [number, tier] = *at;
        const End worst = tier.worst ? end_of(topology, tier.worst->first, tool.names()) : End();
        const bool stands_out = tier.worst && ratio_text(tier.worst->second) != ratio_text(tier.oversubscription());
        const std::string title = number == 1 ? "1 (leaves)" : std::to_string(number);
        within += tier.within;

        table.add({number == 0 ? "unknown" : title, std::to_string(tier.switches), std::to_string(tier.down.count),
                   gbps_text(tier.down), tier.up.count == 0 ? "" : std::to_string(tier.up.count), gbps_text(tier.up),
                   ratio_text(tier.oversubscription()),
                   stands_out ? ratio_text(tier.worst->second) + " at " + short_name(worst.name) : ""});
        records.emplace_back(Record{{"tier", unless_zero(number)},
                                    {"switches", tier.switches},
                                    {"cables_down", tier.down.count},
                                    {"down_gbps", tier.down.gbps},
                                    {"cables_up", tier.up.count},
                                    {"up_gbps", tier.up.gbps},
                                    {"cables_within", tier.within},
                                    {"oversubscription", tier.oversubscription()},
                                    {"worst_switch", tier.worst ? Value(record_of(worst)) : Value()},
                                    {"worst_oversubscription", tier.worst ? Value(tier.worst->second) : Value()}});
    }

    if (!table.empty()) tool.print("\n{}", table.text());
    if (within != 0)
        tool.print("Besides, {} switches of one tier.\n",
                   counted(within, "cable") + (within == 1 ? " joins" : " join"));
    tool.add("tiers", std::move(records));
}

void print_rates(Tool& tool, const FabricSummary& all) {
    Table table({"RATE", ">Gb/s", ">TO ADAPTERS", ">BETWEEN SWITCHES"});
    Value::List records;
    for (const auto& [rate, to_adapters, between] : all.rates) {
        table.add({rate.known() ? to_string(rate) : "unknown",
                   rate.known() ? fmt::format("{:.0f}", rate.data_gbps()) : "", std::to_string(to_adapters),
                   std::to_string(between)});
        records.emplace_back(diag::record_of(rate) +
                             Record{{"to_adapters", to_adapters}, {"between_switches", between}});
    }

    if (!table.empty()) tool.print("\n{}", table.text());
    tool.add("rates", std::move(records));
}

void print_rails(Tool& tool, const Topology& topology, const Hosts& hosts) {
    std::map<std::size_t, std::pair<std::size_t, std::size_t>, std::greater<>> by_rails;  // racks, and their hosts
    for (const Rack& rack : rail_layout(topology, hosts, tool.names()).racks) {
        auto& [racks, members] = by_rails[rack.leaves.size()];
        ++racks;
        members += rack.hosts.size();
    }

    Value::List records;
    for (const auto& [rails, counts] : by_rails) {
        tool.print("{} rails: {} in {} of leaves.\n", rails, counted(counts.second, "host"),
                   counted(counts.first, "group"));
        records.emplace_back(Record{{"rails", rails}, {"groups", counts.first}, {"hosts", counts.second}});
    }
    if (by_rails.empty()) tool.write("The hosts are not cabled in rails, as far as their names show.\n");
    tool.add("rails", std::move(records));
}

}  // namespace

void summary(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const FabricSummary all = summary_of(topology);
    std::size_t switches = 0;
    for (const auto& [number, tier] : all.tiers) switches += tier.switches;
    const std::size_t adapters = count_of(topology.nodes, &Node::is_host_adapter);

    tool.print("{}, and {} of {}{}.\n", counted(switches, "switch", "es"),
               counted(adapters - hosts.unidentified.size(), "adapter"), counted(hosts.all.size(), "host"),
               hosts.unidentified.empty()
                   ? ""
                   : fmt::format("; {} of unknown hosts", counted(hosts.unidentified.size(), "adapter")));
    tool.add("switches", switches);
    tool.add("adapters", adapters);
    tool.add("hosts", hosts.all.size());
    tool.add("unidentified_adapters", hosts.unidentified.size());

    print_rails(tool, topology, hosts);
    print_tiers(tool, topology, all);
    print_rates(tool, all);
}

}  // namespace diag::cli::ibtopo
