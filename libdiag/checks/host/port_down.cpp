#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

Finding about_inactive_port(const OwnPort& port, Severity severity, const std::string& remark) {
    const HostPort& seen = port.seen;
    const bool has_link = seen.port.is_up() && seen.port.has_subnet();
    std::string without_link = seen.switched_off ? "disabled" : "down";
    if (seen.roce && seen.roce->settings.down_reason) without_link += " (" + *seen.roce->settings.down_reason + ")";

    return {.severity = severity,
            .places = {port.place()},
            .evidence =
                fmt::format("{} is {}{}", seen.port.label(), has_link ? "up, but not active" : without_link, remark),
            .next_step = has_link ? "Check that a subnet manager is running"
                                  : Hint{"Check its cable and its switch port, or say that it is unused",
                                         port.is_rail() ? Advice::name_rails : Advice::none},
            .facts = {PortState::active, seen.port.state},
            .names_place = true};
}

std::string module_events_at(const HostEvidence& host, const OwnPort& port) {
    std::string text;
    for (const KernelEvent* event : kernel_events_at(host.seen, port.seen)) {
        if (spec_of(event->symptom).verdict == JobVerdict::link)
            text += "; the kernel has logged that " + event_text(*event);
    }
    return text;
}

// A rail that only its speed vouches for: no rule names it, it has no GPU of its own, and most rails are of another
// kind.
const OwnPort* doubtful_rail(const HostEvidence& host) {
    std::vector<std::pair<std::string, std::string>> kinds;
    for (const OwnPort& port : host.ports) {
        if (port.is_rail()) kinds.emplace_back(port.seen.model, port.seen.board);
    }
    const auto usual = majority_of(kinds);

    const auto found = std::ranges::find_if(host.ports, [&](const OwnPort& port) {
        const HostPort& seen = port.seen;
        return port.is_rail() && usual && std::pair(seen.model, seen.board) != usual->first &&
               !(seen.gpu && seen.gpu->is_near()) && !given_role(seen, host.settings.roles);
    });
    return found == host.ports.end() ? nullptr : &*found;
}

void note_doubtful_rail(const HostEvidence& host, Report& report) {
    const OwnPort* rail = doubtful_rail(host);
    if (rail == nullptr) return;

    report.not_judged(host, Missing::role);
    report.add(
        {.severity = Severity::note,
         .places = {rail->place()},
         .evidence = rail->seen.port.label() +
                     " is counted as a rail, but its card is of another kind; if it is for storage, a rail is missing",
         .next_step = {"Say which ports are rails", Advice::name_rails},
         .names_place = true});
}

// An active port that is as fast as a rail, and was not counted as one.
const OwnPort* uncounted_twin(const HostEvidence& host) {
    const auto rail = std::ranges::find_if(host.ports, &OwnPort::is_rail);
    const auto found = std::ranges::find_if(host.ports, [&](const OwnPort& port) {
        return rail != host.ports.end() && port.role == PortRole::auxiliary && port.is_active() &&
               !given_role(port.seen, host.settings.roles) && port.seen.port.technology == rail->seen.port.technology &&
               port.seen.port.rate_gbps >= rail->seen.port.rate_gbps;
    });
    return found == host.ports.end() ? nullptr : &*found;
}

void judge_port_down(const HostEvidence& host, Report& report) {
    const std::optional<std::uint64_t> wanted = host.settings.find(expected_rails);
    const std::size_t active =
        count_of(host.ports, [](const OwnPort& port) { return port.is_rail() && port.is_active(); });
    const auto carries_traffic = [](const OwnPort& port) {
        return port.is_active() && port.role <= PortRole::auxiliary;
    };

    // A port of unknown state may be a rail that works.
    const std::size_t unknown =
        count_of(host.ports, [](const OwnPort& port) { return port.seen.port.state == PortState::unknown; });
    const bool is_short =
        wanted ? active + unknown < *wanted : unknown == 0 && std::ranges::none_of(host.ports, carries_traffic);
    const std::string tally = wanted ? fmt::format("; {} of {} expected ports are active", active, *wanted) : "";

    bool has_inactive_rail = false;
    for (const OwnPort& port : host.ports) {
        const bool is_unknown = port.seen.port.state == PortState::unknown;
        has_inactive_rail = has_inactive_rail || (port.is_rail() && !port.is_active() && !is_unknown);

        // The checks of links know more about one that was read from the fabric.
        const bool is_explained = !port.is_active() && port.place().size() > 1 && !wanted;
        if (!report.judged_unless(port, is_unknown ? Missing::state : unless(!is_explained, Missing::other_finding)) ||
            port.is_active())
            continue;

        if (port.is_rail())
            report.add(about_inactive_port(port, is_short ? Severity::critical : Severity::warning,
                                           module_events_at(host, port) + tally));
        if (port.role == PortRole::auxiliary)
            report.add(about_inactive_port(port, Severity::note, "; it has had a link, but is no rail"));
    }

    if (wanted > active && !is_short) report.not_judged(host, Missing::state);
    if (wanted == active) note_doubtful_rail(host, report);

    const bool has_no_adapter =
        std::ranges::all_of(host.ports, [](const OwnPort& port) { return port.seen.port.management; });
    if (!is_short || has_inactive_rail || !(wanted || has_no_adapter)) return;

    const OwnPort* twin = uncounted_twin(host);
    const std::string look = host.seen.withheld.empty() ? look_at_kernel_log(host) + ", and look for it with lspci"
                                                        : "Give this container or job " +
                                                              join(host.seen.withheld, ", ") + " too, or expect fewer";
    report.judged(host);
    report.add({.severity = Severity::critical,
                .places = {host.place()},
                .evidence = "an adapter is missing" + tally +
                            (twin == nullptr ? "" : "; " + twin->seen.port.device + " is taken for a storage card"),
                .next_step =
                    twin == nullptr ? Hint{look} : Hint{look + ". If that card is a rail, say so", Advice::name_rails},
                .facts = compared(wanted.value_or(1), active, "active_ports")});
}

}  // namespace

extern const Check port_down{
    .name = "port-down",
    .title = "port states",
    .subjects = Subject::ports,
    .thresholds = {&expected_rails},
    .finds = "a rail is not active, or the host has fewer active rails than expected",
    .trigger =
        "A port that should carry the jobs' traffic is not active. It is critical if you said how many rails there "
        "should be, or if no port is active. A front-end or storage port that has lost its link is a note.",
    .causes = "A cable is out, no subnet manager runs, or the adapter is gone.",
    .remedy = "Check the cable and the switch port, or look for the adapter with lspci.",
    .judge = judge_port_down,
};

}  // namespace diag::checks
