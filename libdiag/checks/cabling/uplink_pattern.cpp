#include "analysis/host_layout.hpp"
#include "analysis/tiers.hpp"
#include "checks/check.hpp"
#include "checks/links/out_of_service.hpp"

namespace diag::checks {
namespace {

struct Uplinks {
    NodeIndex node;
    std::size_t cables = 0;
    std::size_t switches = 0;
    std::size_t hosts = 0;
    std::multiset<NodeIndex> above{};  // once for each cable
};

struct SwitchKind {
    unsigned tier;
    std::uint16_t device_id;
    PortNumber port_count;
    std::string director;
    bool is_shared_leaf;  // by several racks

    auto operator<=>(const SwitchKind&) const = default;
};

// The switches that have a link of which nothing is known, or that has just been lost.
std::set<NodeIndex> uncertain_switches(const Topology& topology) {
    std::set<NodeIndex> switches;
    for (const Gap& gap : topology.gaps) switches.insert(gap.node);
    for (const LostLink& link : topology.lost_links) {
        switches.insert(link.at.node);
        if (const auto peer = topology.find(link.peer_guid)) switches.insert(*peer);
    }
    return switches;
}

bool has_lost_a_plane(const SeenNode& each) {
    for (PortNumber number = 1; number <= each.node().port_count() && each.fabric.planes.exist(); ++number) {
        if (!each.node().ports[number].is_linked() && each.fabric.planes.joins_switches_in_part({each.index, number}))
            return true;
    }
    return false;
}

// An isolated cable is still there, and has a finding of its own.
std::vector<NodeIndex> switches_cabled_to(const SeenNode& each, const std::vector<const Isolation*>& isolated) {
    const Topology& topology = each.fabric.topology;
    std::vector<NodeIndex> others = switches_beside(topology, each.index);
    for (const Isolation* isolation : isolated) {
        for (const Isolation::Link& link : isolation->links) {
            const auto near = link.disabled.find_in(topology);
            const auto far = link.far.find_in(topology);
            if (near && far && !topology.port(*near).peer && (near->node == each.index || far->node == each.index))
                others.push_back(near->node == each.index ? far->node : near->node);
        }
    }
    return others;
}

std::map<SwitchKind, std::vector<Uplinks>> uplinks_by_kind(const SubnetEvidence& fabric,
                                                           const std::vector<unsigned>& tiers, Report& report) {
    const Topology& topology = fabric.topology;
    const std::set<NodeIndex> shared = shared_leaves(topology, fabric.seen.hosts);
    const std::set<NodeIndex> uncertain = uncertain_switches(topology);
    const std::vector<const Isolation*> isolated = isolations_in_force(fabric);

    std::map<SwitchKind, std::vector<Uplinks>> kinds;
    for (const SeenNode& each : fabric.nodes()) {
        const Node& node = each.node();
        const unsigned tier = tiers[each.index];
        if (!node.is_switch()) continue;
        if (has_lost_a_plane(each)) {
            report.not_judged(each, Missing::other_finding);
            continue;
        }
        if (tier == 0 || uncertain.contains(each.index)) {
            report.not_judged(each, tier == 0 ? Missing::tiers : Missing::uncertain_link);
            continue;
        }

        std::vector<NodeIndex> above = switches_cabled_to(each, isolated);
        std::erase_if(above, [&](NodeIndex other) { return tiers[other] <= tier; });
        kinds[{tier, node.info.device_id(), node.port_count(), director_of(node), shared.contains(each.index)}]
            .push_back({each.index,
                        above.size(),
                        std::set(above.begin(), above.end()).size(),
                        host_ports_beside(topology, each.index),
                        {above.begin(), above.end()}});
    }
    return kinds;
}

// How many uplinks the switches of a kind should have, and to how many switches. None if they show no pattern.
std::optional<Uplinks> usual_uplinks(const std::vector<Uplinks>& switches) {
    std::vector<std::size_t> counts;
    for (const Uplinks& each : switches) counts.push_back(each.cables);

    // Where a spine is off, most of the leaves may lack a cable. The larger count then is the pattern.
    const std::size_t most = std::ranges::max(counts);
    const auto have_most = std::ranges::count(counts, most);
    const std::size_t cables = have_most >= 2 && 3 * have_most >= std::ssize(counts)
                                   ? most
                                   : majority_of(counts).value_or(std::pair(0, 0)).first;

    std::vector<std::size_t> spreads;
    for (const Uplinks& each : switches) {
        if (each.cables == cables) spreads.push_back(each.switches);
    }
    if (cables == 0 || spreads.size() < 2) return std::nullopt;
    return Uplinks{0, cables, majority_of(spreads).value_or(std::pair(0, 0)).first,
                   std::ranges::max(switches, {}, &Uplinks::hosts).hosts};
}

struct Bandwidth {
    double up = 0, down = 0;

    [[nodiscard]] bool carries_its_hosts() const { return down > 0 && up >= down; }
};

// None if a rate is not known.
std::optional<Bandwidth> bandwidth_of(const Topology& topology, NodeIndex leaf) {
    Bandwidth sums;
    for (const Port& port : topology.nodes[leaf].ports) {
        if (!port.peer || topology.is_inner_link(*port.peer)) continue;
        if (!port.rate.known()) return std::nullopt;
        (topology.nodes[port.peer->node].is_switch() ? sums.up : sums.down) += port.rate.data_gbps();
    }
    return sums;
}

bool reaches_all_alike(const Uplinks& each, const Uplinks& usual) {
    return each.switches == usual.switches && each.switches > 1 && each.cables % each.switches == 0;
}

// Whether a leaf has too few uplinks for its hosts, by the measure of one that has more.
bool falls_short_of(const Topology& topology, const Uplinks& each, const Uplinks& best) {
    const auto own = bandwidth_of(topology, each.node);
    const auto model = bandwidth_of(topology, best.node);
    return own && model && each.cables < best.cables && own->down > own->up && model->down > 0 &&
           (model->carries_its_hosts() || 2 * own->up * model->down <= model->up * own->down);
}

// Where a spine has lost its cables to most leaves, the few that carry their hosts show what all should have.
bool overrules_the_majority(const Topology& topology, const Uplinks& best, const std::vector<Uplinks>& leaves,
                            const Uplinks& usual) {
    const auto model = bandwidth_of(topology, best.node);
    return best.cables > usual.cables && model && model->carries_its_hosts() &&
           std::ranges::all_of(leaves, [&](const Uplinks& each) {
               return each.cables != usual.cables || (falls_short_of(topology, each, best) &&
                                                      each.hosts <= best.hosts && !reaches_all_alike(each, best));
           });
}

// Names the switches that many of the missing uplinks should lead to, as complete neighbours show.
void name_switches_above(const SubnetEvidence& fabric, const std::vector<Uplinks>& lacking,
                         const std::vector<Uplinks>& all, const Uplinks& usual, Finding& finding) {
    std::size_t missing = 0;
    std::map<NodeIndex, std::size_t> by_switch;
    for (const Uplinks& each : lacking) {
        missing += usual.cables - each.cables;
        const auto complete = std::ranges::find_if(all, [&](const Uplinks& other) {
            return other.cables == usual.cables && other.switches == usual.switches &&
                   std::ranges::includes(other.above, each.above);
        });
        if (complete == all.end() || each.above.empty()) continue;

        std::vector<NodeIndex> lacks;
        std::ranges::set_difference(complete->above, each.above, std::back_inserter(lacks));
        for (const NodeIndex above : lacks) ++by_switch[above];
    }

    for (const auto& [above, count] : by_switch) {
        if (lacking.size() < 3 || count < 3 || 4 * count < missing) continue;

        finding.evidence += fmt::format("; {} of the {} missing uplinks should lead to \"{}\"", count, missing,
                                        fabric.names().name_of(fabric.node(above).node()));
        const Place place = with_figure(fabric.node(above).place(), counted(count, "cable") + " missing");
        const bool is_the_cause = 2 * count > missing;
        finding.places.insert(is_the_cause ? finding.places.begin() : finding.places.end(), place);
        if (is_the_cause)
            finding.next_step = {
                "Look at the first switch, and its ports that are down. If it is meant, compare with a saved fabric",
                Advice::find_down_ports};
    }
}

// `switches` are those of `all` that may be blamed.
void compare_uplinks(const SubnetEvidence& fabric, unsigned tier, std::vector<Uplinks> switches,
                     const std::vector<Uplinks>& all, const Uplinks& usual, Report& report) {
    const auto share = [&](const Finding& finding) {
        return fmt::format("{} of {} {} {}", finding.places.size(), all.size(),
                           tier == 1 ? "leaves" : fmt::format("switches of tier {}", tier),
                           finding.places.size() == 1 ? "has" : "have");
    };

    // A leaf with half the uplinks, or fewer, and as few hosts was built that way.
    std::erase_if(switches, [&](const Uplinks& each) {
        return usual.hosts > 0 && 2 * each.cables <= usual.cables &&
               each.hosts * usual.cables <= usual.hosts * each.cables;
    });

    // So was one whose uplinks reach every spine alike, and are enough for its slower hosts.
    std::erase_if(switches, [&](const Uplinks& each) {
        return tier == 1 && reaches_all_alike(each, usual) &&
               bandwidth_of(fabric.topology, each.node).value_or(Bandwidth()).carries_its_hosts();
    });
    std::ranges::stable_sort(switches, {}, &Uplinks::cables);

    // A link that went down before its far end was seen may be anyone's.
    const std::size_t unplaced =
        count_of(fabric.topology.lost_links, [](const LostLink& link) { return !link.peer_guid; });
    Finding fewer{.next_step = {"Look for their ports that are down. If it is meant, compare with a saved fabric",
                                Advice::find_down_ports}};
    Finding narrower{.next_step = {"Compare their cables with a sibling's", Advice::compare_with_sibling}};
    std::vector<Uplinks> lacking;
    for (const Uplinks& each : switches) {
        const Place place = fabric.node(each.node).place();
        if (each.cables + unplaced < usual.cables) {
            lacking.push_back(each);
            fewer.shortages.push_back({place[0], usual.cables - each.cables});
            fewer.places.push_back(with_figure(place, fmt::format("{} of {} uplinks", each.cables, usual.cables)));
        }
        if (each.cables != usual.cables || each.switches >= usual.switches) continue;

        if (narrower.places.empty()) narrower.facts = compared(usual.switches, each.switches, "switches");
        narrower.places.push_back(with_figure(place, fmt::format("{} of {} switches", each.switches, usual.switches)));
    }

    if (!fewer.places.empty()) {
        fewer.evidence = fmt::format("{} too few uplinks: {}{}, where the others have {}", share(fewer),
                                     fewer.places.size() == 1 ? "" : "as few as ", switches[0].cables, usual.cables);
        fewer.facts = compared(usual.cables, switches[0].cables, "uplinks");
        name_switches_above(fabric, lacking, all, usual, fewer);
        if (const std::size_t disabled = count_of(fabric.node(lacking[0].node).node().ports, &Port::is_disabled))
            fewer.evidence += fmt::format("; \"{}\" has {}", fabric.node(lacking[0].node).place()[0].name,
                                          counted(disabled, "disabled port"));
        report.add(std::move(fewer));
    }
    if (!narrower.places.empty()) {
        narrower.evidence = fmt::format("{} uplinks that lead to too few switches, where those of the others reach {}",
                                        share(narrower), usual.switches);
        report.add(std::move(narrower));
    }
}

// Pods of different sizes are common, and look just like a leaf that is off.
void note_spines_with_fewer_leaves(const SubnetEvidence& fabric, const std::vector<unsigned>& tiers, Report& report) {
    const Topology& topology = fabric.topology;
    const std::vector<const Isolation*> isolated = isolations_in_force(fabric);
    std::map<std::size_t, std::vector<Place>, std::greater<>> by_count;
    for (const SeenNode& spine : fabric.nodes()) {
        if (tiers[spine.index] != 2 || !director_of(spine.node()).empty()) continue;

        std::set<NodeIndex> leaves;
        for (const NodeIndex other : switches_cabled_to(spine, isolated)) {
            if (tiers[other] == 1) leaves.insert(other);
        }

        // A lone switch that hangs off this one does not make it the spine of a pod.
        const auto leads_only_here = [&](NodeIndex leaf) {
            return std::ranges::all_of(switches_beside(topology, leaf),
                                       [&](NodeIndex other) { return other == spine.index; });
        };
        if (leaves.size() > 1 || !std::ranges::all_of(leaves, leads_only_here))
            by_count[leaves.size()].push_back(with_figure(
                spine.place(), fmt::format("{} {}", leaves.size(), leaves.size() == 1 ? "leaf" : "leaves")));
    }
    if (by_count.size() < 2) return;

    const std::size_t most = by_count.begin()->first;
    const auto& [fewest, places] = *by_count.rbegin();
    report.add({.severity = Severity::note,
                .places = places,
                .evidence = fmt::format(
                    "some spines reach {} leaves, but {} only {}: a leaf may be off, or the pods differ in size", most,
                    places.size() == 1 ? "one reaches" : fmt::format("{} reach", places.size()), fewest),
                .next_step = {"To be sure, compare with a saved fabric", Advice::give_expected_fabric},
                .facts = compared(most, fewest, "leaves")});
}

void judge_kind(const SubnetEvidence& fabric, unsigned tier, const std::vector<Uplinks>& switches, Report& report) {
    const Topology& topology = fabric.topology;
    const Uplinks best =
        std::ranges::max(switches, {}, [](const Uplinks& each) { return std::pair(each.cables, each.hosts); });
    if (best.cables == 0) return;  // the top of the tree

    if (auto usual = usual_uplinks(switches)) {
        if (tier == 1 && overrules_the_majority(topology, best, switches, *usual)) usual = best;
        for (const Uplinks& each : switches) report.judged(fabric.node(each.node));
        return compare_uplinks(fabric, tier, switches, switches, *usual, report);
    }

    // Without a pattern, only a leaf's own hosts tell what it needs.
    std::vector<Uplinks> too_few;
    for (const Uplinks& each : switches) {
        const bool is_enough = tier == 1 && bandwidth_of(topology, each.node).value_or(Bandwidth()).carries_its_hosts();
        const bool is_short = tier == 1 && falls_short_of(topology, each, best) && !reaches_all_alike(each, best);
        report.judged_unless(fabric.node(each.node), unless(is_enough || is_short, Missing::peers));
        if (is_short) too_few.push_back(each);
    }
    compare_uplinks(fabric, tier, too_few, switches, best, report);
}

void judge_uplink_pattern(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.has_expectations() || !fabric.seen.job.empty()) return report.cannot_run(Missing::pattern);
    if (fabric.seen.hides_nodes()) return report.cannot_run(Missing::view);

    const std::vector<unsigned> tiers = tiers_of(fabric.topology);
    const std::size_t findings_before = report.findings.size();
    for (const auto& [kind, switches] : uplinks_by_kind(fabric, tiers, report))
        judge_kind(fabric, kind.tier, switches, report);

    if (report.findings.size() == findings_before && uncertain_switches(fabric.topology).empty())
        note_spines_with_fewer_leaves(fabric, tiers, report);
}

}  // namespace

extern const Check uplink_pattern{
    .name = "uplink-pattern",
    .title = "uplinks",
    .subjects = Subject::switches,
    .finds = "a switch has fewer uplinks than similar ones, or they reach fewer switches",
    .trigger =
        "A switch has fewer uplinks, or reaches fewer switches, than most others of its tier and model. A leaf whose "
        "uplinks reach every spine alike and carry all that its hosts can send is no fault. Where few leaves are "
        "complete, those that carry their hosts set the measure. Leaves that "
        "several racks share, and the boards of one director, are compared only with each other. An expected fabric "
        "takes the place of this check.",
    .causes = "An uplink is down or in the wrong switch, or a spine is off.",
    .remedy =
        "List the ports that are down. If the cabling is as it should be, save the fabric, and compare with that file "
        "from then on.",
    .judge = judge_uplink_pattern,
};

}  // namespace diag::checks
