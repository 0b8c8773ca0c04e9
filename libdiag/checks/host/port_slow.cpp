#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

constexpr Threshold expected_gbps{
    "rate", "GBPS", "report a fault if a rail of this host is slower than this many Gb/s", std::nullopt, 1, 100'000};

std::optional<double> rate_of_siblings(const OwnPort& rail, const OwnPorts& rails) {
    std::vector<double> rates;
    for (const OwnPort* other : rails) {
        const HostPort& seen = other->seen;
        if (other != &rail && seen.port.rate_gbps && seen.model == rail.seen.model &&
            seen.port.technology == rail.seen.port.technology)
            rates.push_back(*seen.port.rate_gbps);
    }

    // Siblings that disagree cannot say what is right, but a rail that is as fast as any is not slow.
    if (const auto usual = majority_of(rates)) return usual->first;
    return !rates.empty() && rail.seen.port.rate_gbps >= std::ranges::max(rates) ? rail.seen.port.rate_gbps
                                                                                 : std::nullopt;
}

void judge_port_slow(const HostEvidence& host, Report& report) {
    const std::optional<std::uint64_t> given = host.settings.find(expected_gbps);
    const OwnPorts rails = active_ports(host, report, is_rail);
    for (const OwnPort* rail : rails) {
        const std::optional<double> rate = rail->seen.port.rate_gbps;
        const std::optional<double> wanted = given ? static_cast<double>(*given) : rate_of_siblings(*rail, rails);
        if (!report.judged_unless(*rail, rate ? unless(wanted.has_value(), Missing::peers) : Missing::rate) ||
            *rate >= *wanted)
            continue;

        report.add(
            {.severity = given ? Severity::critical : Severity::warning,
             .places = {rail->place()},
             .evidence = fmt::format("{} runs at {:g} Gb/s, {} {:g}", rail->seen.port.label(), *rate,
                                     given ? "not the expected" : "while this host's other rails run at", *wanted),
             .next_step = "Reseat or replace its cable, and check the switch port's settings",
             .facts = {*wanted, *rate, "gbps"},
             .names_place = true});
    }
}

}  // namespace

extern const Check port_slow{
    .name = "port-slow",
    .title = "rails' rates",
    .subjects = Subject::rails,
    .thresholds = {&expected_gbps},
    .finds = "a rail is slower than expected, or than the other rails",
    .trigger =
        "A rail below the rate that you gave is critical. If you gave none, a rail that is slower than the others is a "
        "warning.",
    .causes = "The link has lost lanes, or the cable is of a slower type.",
    .remedy = "Reseat or replace the cable, and check the switch port's settings.",
    .judge = judge_port_slow,
};

}  // namespace diag::checks
