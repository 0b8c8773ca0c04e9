#include "checks/counters/driver_growth.hpp"
#include "checks/optics/down_cause.hpp"

namespace diag::checks {
namespace {

constexpr Threshold critical_flaps{"critical-flaps", "N", "make the finding critical if a link has gone down N times",
                                   3};

std::optional<Missing> missing_flaps(const Activity& each) {
    // A card's InfiniBand counter stays 0 on Ethernet, where the carrier counts instead. Soft-RoCE keeps its own.
    const PortSample& port = each.port;
    const bool needs_carrier =
        is_roce(port) && port.driver_type != Driver::rxe && each.grown(Counter::link_downed) == 0;
    return needs_carrier && !value_in(port.driver, carrier_losses) ? Missing::counter
                                                                   : missing_growth(each, CounterRole::flap);
}

Finding about_flaps(const Evidence& evidence, const WatchedCable& cable) {
    Finding finding = growth_finding(evidence, cable, CounterRole::flap, evidence.limit(critical_flaps));
    add_growth(finding, cable, CounterRole::signal_error);
    if (grows(evidence, cable, CounterRole::discard)) add_growth(finding, cable, CounterRole::discard);

    // It stands for the errors' finding too, and more bad news must not lower the verdict.
    const Finding errors = growth_finding(evidence, cable, CounterRole::signal_error, evidence.limit(critical_errors));
    if (errors.severity > finding.severity && explains(evidence, link_errors, cable, CounterRole::signal_error))
        finding.severity = errors.severity;

    finding.next_step = "Unless a node there was restarted, reseat or replace this cable";

    add_down_cause(finding, evidence.snapshot);
    return finding;
}

// A switch or a host, with its links.
struct Flapper {
    std::string words;
    std::set<PortId> links{};
    std::map<std::size_t, PortId> flaps{};  // by the index of their finding
};

// Links that went down equally often, and are most of one node's, point at that node. A link that is worse stays apart.
void merge_by_node(Findings& findings, const std::map<std::string, Flapper>& nodes) {
    std::vector<bool> is_merged(findings.size());
    Findings together;
    for (const auto& [key, node] : nodes) {
        std::map<double, std::vector<std::size_t>> by_count;
        for (const auto& [at, link] : node.flaps) {
            if (!is_merged[at]) by_count[findings[at].weight].push_back(at);
        }
        if (by_count.empty()) continue;

        const double times = by_count.begin()->first;
        std::vector<std::size_t>& alike = by_count.begin()->second;
        Severity least = Severity::critical;
        for (const std::size_t at : alike) least = std::min(least, findings[at].severity);
        std::erase_if(alike, [&](std::size_t at) { return findings[at].severity != least; });

        std::set<PortId> links;
        for (const std::size_t at : alike) links.insert(node.flaps.at(at));
        if (links.size() < 3 || 4 * links.size() < 3 * node.links.size()) continue;

        Findings parts;
        for (const std::size_t at : alike) {
            parts.push_back(findings[at]);
            is_merged[at] = true;
        }

        Finding& all = together.emplace_back(
            merged(parts, fmt::format("{} of the {} links of {} went down {}", links.size(), node.links.size(),
                                      node.words, counted(static_cast<std::uint64_t>(times), "time"))));
        for (const Finding& part : std::span(parts).subspan(1))
            std::ranges::copy(part.facts.counts, std::back_inserter(all.facts.counts));
        all.next_step = "Unless it was restarted, check its power and its log";
    }

    for (std::size_t at = 0; at < findings.size(); ++at) {
        if (!is_merged[at]) together.push_back(std::move(findings[at]));
    }
    findings = std::move(together);
}

void judge_link_flap(const Evidence& evidence, Report& report) {
    cover_ports(evidence, report, missing_flaps);

    const auto has_flapped = [&](const WatchedCable& cable) { return grows(evidence, cable, CounterRole::flap); };
    if (std::ranges::none_of(evidence.watched_cables, has_flapped)) return;

    const HostNamer namer(evidence.snapshot.host_pattern);
    std::map<std::string, Flapper> nodes;  // switches first
    Findings findings;
    for (const WatchedCable& cable : evidence.watched_cables) {
        for (const Activity* each : cable.seen) {
            const auto& [id, facts] = std::tie(each->port.id, each->port.facts);
            const bool is_switch = facts.node_type == NodeType::switch_node;
            if (!is_switch && (id.is_local() || is_factory_name(facts.name))) continue;

            // The planes of an adapter's port are one link.
            const std::string words = is_switch ? "switch \"" + facts.name + '"' : "host " + namer.host_in(facts.name);
            const PortId link = is_switch ? id : PortId{.guid = id.guid};
            Flapper& node = nodes.try_emplace(is_switch ? to_string(id.guid) : words, Flapper{words}).first->second;
            node.links.insert(link);
            if (has_flapped(cable)) node.flaps.emplace(findings.size(), link);
        }
        if (has_flapped(cable)) findings.push_back(about_flaps(evidence, cable));
    }

    merge_by_node(findings, nodes);
    report.add(std::move(findings));
}

}  // namespace

extern const Check link_flap{
    .name = "link-flap",
    .title = "flaps",
    .subjects = Subject::ports,
    .thresholds = {&critical_flaps},
    .action = Action::reseat,
    .finds = "a link went down and came back",
    .trigger =
        "LinkDownedCounter grew, a RoCE port lost its carrier, or the history saw the link down and then up. It is "
        "critical once the number of flaps reaches the threshold critical-flaps, or the link's errors alone would be.",
    .causes = "A loose or failing cable or transceiver, or a node that was restarted.",
    .remedy = "Unless a node there was restarted, reseat or replace the cable.",
    .judge = judge_link_flap,
};

}  // namespace diag::checks
