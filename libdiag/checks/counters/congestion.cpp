#include "analysis/congestion.hpp"
#include "checks/counters/growth.hpp"

namespace diag::checks {
namespace {

constexpr Threshold wait_ticks{"wait-ticks", "N", "report congestion if PortXmitWait grows by N a second", 1'000'000};

// The least that it can have been.
double least_rate(const Activity& each, Counter counter) {
    const auto rate = each.per_second(counter);
    return rate ? *rate * each.seconds / (each.seconds + each.slack_seconds) : 0;
}

double wait_of(const Activity& each) { return least_rate(each, Counter::xmit_wait); }

double share_of(const Activity& each) {
    const double gbps = each.port.facts.rate_gbps;
    return gbps > 0 ? least_rate(each, Counter::xmit_data) * 8 / (gbps * 1e9) : 0;
}

std::string wait_text(const Activity& each) {
    return fmt::format("waits {}{} {}", each.slack_seconds > 0 ? "at least " : "",
                       with_prefix(wait_of(each), "ticks/s"), period_of(each));
}

std::optional<Missing> missing_wait_rate(const Activity& each, double limit) {
    const auto why = missing_growth(each, CounterRole::wait);
    if (why || each.from_history) return why;

    // A counter that was reset or filled up meanwhile gives no rate.
    const auto most = each.per_second(Counter::xmit_wait);
    return most ? unless(*most < limit || wait_of(each) >= limit, Missing::interval) : Missing::second_reading;
}

struct WorstLook {
    const Activity* activity;
    const WatchedCable* cable;

    [[nodiscard]] Place place() const {
        WatchedCable turned = *cable;
        std::iter_swap(turned.seen.begin(), std::ranges::find(turned.seen, activity));
        return turned.place();
    }
};

// Each port once: as it is now or as the history has it, whichever is worse.
std::map<PortId, WorstLook> worst_looks(const Evidence& evidence) {
    const auto load_of = [](const Activity* each) { return std::pair(wait_of(*each), share_of(*each)); };

    std::map<PortId, WorstLook> worst;
    for (const WatchedCable& cable : evidence.watched_cables) {
        for (const Activity* each : cable.seen) {
            WorstLook& known = worst.try_emplace(each->port.id, each, &cable).first->second;
            if (load_of(each) > load_of(known.activity)) known = {each, &cable};
        }
    }
    return worst;
}

Finding about_root(Jam::Root kind, const Activity& root) {
    switch (kind) {
        case Jam::Root::slow_host:
            return {.evidence = fmt::format("\"{}\" is slow to receive: {} {}", root.port.facts.peer_name,
                                            port_name(root), wait_text(root)),
                    .next_step = {"Check that host's PCIe link, and whether its programs keep up",
                                  Advice::check_on_that_host}};
        case Jam::Root::full_link:
            return {.evidence = fmt::format("this link is overloaded: {} sends {:.0f}% of its rate {}", port_name(root),
                                            100 * share_of(root), period_of(root)),
                    .next_step = "Spread the traffic: look for many senders to one host, or for uneven routes"};
        default:
            return {.evidence = port_name(root) + " " + wait_text(root),
                    .next_step = {"The far end is slow to receive, or too many routes share this link",
                                  Advice::trace_congestion}};
    }
}

void judge_congestion(const Evidence& evidence, Report& report) {
    const auto limit = static_cast<double>(evidence.limit(wait_ticks));
    cover_ports(evidence, report, [&](const Activity& each) { return missing_wait_rate(each, limit); });

    const std::map<PortId, WorstLook> worst = worst_looks(evidence);
    std::vector<PortLoad> loads;
    for (const auto& [id, look] : worst)
        loads.push_back({&id, &look.activity->port.facts, wait_of(*look.activity), share_of(*look.activity)});

    for (const Jam& jam : trace_congestion(loads, limit)) {
        const WorstLook& root = worst.at(*loads[jam.root].id);
        Finding finding = about_root(jam.kind, *root.activity);
        finding.places = {with_figure(root.place(), jam.victims.empty() ? "" : "the root")};
        finding.subject = identity_of(finding.places[0][0]);
        finding.names_place = true;

        finding.weight = loads[jam.root].wait;
        for (const std::size_t at : jam.victims) {
            const WorstLook& victim = worst.at(*loads[at].id);
            finding.places.push_back(with_figure(victim.place(), wait_text(*victim.activity)));
            finding.weight = std::max(finding.weight, loads[at].wait);
        }

        if (!jam.victims.empty())
            finding.evidence += fmt::format("; behind it, {} {} to wait", counted(jam.victims.size(), "more port"),
                                            jam.victims.size() == 1 ? "has" : "have");
        finding.evidence += "; the limit is " + with_prefix(limit, "ticks/s");
        finding.facts = {.actual = finding.weight,
                         .unit = "ticks_per_second",
                         .limit = evidence.limit(wait_ticks),
                         .counts = {growth_of(*root.activity, spec_of(Counter::xmit_wait).name,
                                              root.activity->grown(Counter::xmit_wait))}};
        report.add(std::move(finding));
    }
}

}  // namespace

extern const Check congestion{
    .name = "congestion",
    .title = "congestion",
    .subjects = Subject::ports,
    .thresholds = {&wait_ticks},
    .is_held = true,
    .finds = "ports wait long to send, because of one slow host or one link",
    .trigger =
        "PortXmitWait grew by at least the threshold wait-ticks a second. A tick's length depends on the hardware, so "
        "you may have to adjust that limit. The first place in the finding is the bottleneck, and the other ports are "
        "queued up behind it.",
    .causes = "The receiver is slow, or too many routes share the link.",
    .remedy = "Watch the traffic there, and check the routes.",
    .judge = judge_congestion,
};

}  // namespace diag::checks
