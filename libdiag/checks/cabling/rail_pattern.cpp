#include "analysis/rail_layout.hpp"
#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

// One finding for each host. Two hosts that have each other's places share one.
class StrayPlugs {
public:
    StrayPlugs(const SubnetEvidence& fabric, std::vector<StrayPlug> strays)
        : fabric_(fabric), left_(std::move(strays)) {}

    Findings findings() && {
        Findings all;
        while (!left_.empty()) all.push_back(about(*left_.front().host));
        return all;
    }

private:
    [[nodiscard]] Place cable_of(const StrayPlug& plug) const { return fabric_.port(plug.adapter).place(); }
    [[nodiscard]] std::string leaf_name(NodeIndex leaf) const { return to_string(fabric_.node(leaf).place()[0]); }

    std::optional<StrayPlug> take(const auto& is_wanted) {
        const auto found = std::ranges::find_if(left_, is_wanted);
        if (found == left_.end()) return std::nullopt;

        const StrayPlug plug = *found;
        left_.erase(found);
        return plug;
    }

    // The plug that is where this one belongs, and belongs where this one is.
    std::optional<StrayPlug> take_partner(const StrayPlug& plug) {
        const auto fits = [&](const StrayPlug& other) {
            return other.leaf == plug.wanted && other.wanted == plug.leaf;
        };
        const auto own = take([&](const StrayPlug& other) { return fits(other) && other.host == plug.host; });
        return own ? own : take(fits);
    }

    void add_swap(const StrayPlug& one, const StrayPlug& other) {
        const Place first = cable_of(one);
        const Place second = cable_of(other);
        faults_.push_back(fmt::format("\"{}\" and \"{}\" are on each other's leaves", first[0].name, second[0].name));
        finding_.places.insert(finding_.places.end(), {first, second});

        // Within one host, its own two plugs are the nearer ones.
        const std::size_t end = one.host == other.host ? 0 : 1;
        steps_.push_back(fmt::format("Swap the plugs in {} and {}", to_string(first[end]), to_string(second[end])));
        finding_.moves.push_back({first[end], second[end], first[1 - end]});
        finding_.moves.push_back({second[end], first[end], second[1 - end]});
    }

    void add_move(const StrayPlug& plug) {
        const Place cable = cable_of(plug);
        faults_.push_back(fmt::format("\"{}\" is on {}, a leaf of another {}", cable[0].name, leaf_name(plug.leaf),
                                      plug.is_in_its_rack ? "rail" : "rack"));
        finding_.places.push_back(cable);

        steps_.push_back(fmt::format("Move the plug from {} to {}", to_string(cable[1]), leaf_name(plug.wanted)));
        finding_.moves.push_back({cable[1], fabric_.node(plug.wanted).place()[0], cable[0]});
    }

    Finding about(const Host& host) {
        const auto is_its = [&](const StrayPlug& plug) { return plug.host == &host; };
        const std::size_t within_rack =
            count_of(left_, [&](const StrayPlug& plug) { return is_its(plug) && plug.is_in_its_rack; });

        while (const auto plug = take(is_its)) {
            const auto partner = take_partner(*plug);
            partner ? add_swap(*plug, *partner) : add_move(*plug);
        }

        Finding finding = std::exchange(finding_, {});
        finding.evidence = join(std::exchange(faults_, {}), "; ") + ", unlike those of the other hosts there";
        finding.next_step = join(std::exchange(steps_, {}), ". ");
        finding.facts = compared(0, finding.places.size(), "cables");

        // So many mistakes at one host are less likely than another model of server.
        if (within_rack > 2 && 2 * within_rack > host.port_count && within_rack == finding.places.size()) {
            finding.severity = Severity::note;
            finding.evidence =
                fmt::format("{} has most of its adapters on other leaves than the other hosts there", host.name);
            finding.next_step =
                "Nothing, if it numbers its devices in another order. Otherwise compare its cables with a neighbour's";
            finding.moves.clear();
        }
        return finding;
    }

    const SubnetEvidence& fabric_;
    std::vector<StrayPlug> left_;
    Finding finding_;
    std::vector<std::string> faults_, steps_;
};

void judge_rail_pattern(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.has_expectations()) return report.cannot_run(Missing::pattern);

    RailLayout layout = rail_layout(fabric.topology, fabric.seen.hosts, fabric.names());
    if (layout.racks.empty()) return report.cannot_run(Missing::rail_pattern);

    for (const Rack& rack : layout.racks) {
        for (const Host* host : rack.hosts)
            report.judged_unless(FabricHost{fabric, *host}, unless(layout.judged.contains(host), Missing::peers));
    }
    for (const NodeIndex node : fabric.seen.hosts.unidentified) report.not_judged(fabric.node(node), Missing::name);
    report.add(StrayPlugs(fabric, std::move(layout.strays)).findings());
}

}  // namespace

extern const Check rail_pattern{
    .name = "rail-pattern",
    .title = "rails",
    .subjects = Subject::hosts,
    .action = Action::move,
    .finds = "a host's adapter is on the leaf of another rail, or of another rack",
    .trigger =
        "Most hosts have each adapter on the same leaf as their neighbours in the rack, and this one has not. Hosts "
        "are "
        "compared device by device only if they have the same device names. It is a note if most of a host's adapters "
        "differ. An expected fabric takes the place of this check.",
    .causes = "Two plugs were mixed up. Jobs then send that rail's traffic through the spines.",
    .remedy = "Swap or move the plugs that the finding names.",
    .judge = judge_rail_pattern,
};

}  // namespace diag::checks
