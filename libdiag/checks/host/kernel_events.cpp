#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

constexpr Threshold kernel_event_hours{
    "kernel-event-hours", "N", "warn about the kernel's events of the last N hours", 24, 1, 1'000'000};

bool is_about_a_module(Symptom symptom) { return spec_of(symptom).verdict == JobVerdict::link; }

const char* remedy_for(Symptom symptom) {
    switch (symptom) {
        case Symptom::module_unplugged: return "Unless somebody pulled it on purpose, reseat the module";
        case Symptom::module_error: return "Reseat the module; if the error comes back, replace it";
        case Symptom::slot_power: return "Move the adapter to a slot that gives 75 W, or update the BIOS";
        case Symptom::adapter_fault:
            return "Restart the host; if it happens again, update the firmware or replace the adapter";
        default: return "Check the fans, and the airflow over the adapter";
    }
}

// `port` is null for an adapter that has gone.
Finding about_event(const HostEvidence& host, const KernelEvent& event, const OwnPort* port) {
    const std::chrono::hours recent(host.limit(kernel_event_hours));
    const bool still_holds = event.symptom == Symptom::slot_power || host.snapshot.time - event.last <= recent;
    const bool matters = port == nullptr || port->role <= PortRole::auxiliary;

    const std::string subject = port == nullptr ? "the adapter at " + event.address : port->seen.port.device;
    const std::string card = is_about_a_module(event.symptom) ? event.address : slot_of(event.address);
    return {.severity = still_holds && matters ? Severity::warning : Severity::note,
            .places = {port == nullptr ? host.place() : port->place()},
            .evidence = fmt::format("the kernel has logged about {} that {}", subject, event_text(event)),
            .next_step = remedy_for(event.symptom),
            .facts = compared(0, event.count, "events"),
            .names_place = true,
            .subject = fmt::format("{} {} {}", host.snapshot.host_name, card, name_of(event.symptom))};
}

void judge_kernel_events(const HostEvidence& host, Report& report) {
    if (!host.seen.kernel_events && !host.seen.is_kernel_log_closed) return report.cannot_run(Missing::mlx5_log);

    // All functions of a card tell of its trouble, and a rail speaks for the card.
    OwnPorts ports;
    for (const OwnPort& port : host.ports) {
        if (is_on_a_card(port) && port.seen.model.starts_with("MT41")) ports.push_back(&port);
    }
    std::ranges::stable_sort(ports, {}, &OwnPort::role);

    std::set<const KernelEvent*> placed;
    std::map<std::string, Finding> findings;
    const auto add = [&](Finding finding) { findings.try_emplace(finding.subject, finding); };
    for (const OwnPort* port : ports) {
        if (!report.judged_unless(*port, unless(host.seen.kernel_events.has_value(), Missing::kernel_log))) continue;

        for (const KernelEvent* event : kernel_events_at(host.seen, port->seen)) {
            placed.insert(event);

            // port-down tells why a rail is down.
            const bool is_told = is_about_a_module(event->symptom) && port->is_rail() && !port->is_active() &&
                                 port->place().size() == 1 && port->seen.port.state != PortState::unknown &&
                                 !host.settings.skipped.contains("port-down");
            if (!is_told) add(about_event(host, *event, port));
        }
    }

    if (host.seen.kernel_events) {
        for (const KernelEvent& event : *host.seen.kernel_events) {
            // A card that was left out on purpose has no port here either, but only a dead one has this event.
            if (placed.contains(&event) || event.symptom != Symptom::adapter_fault) continue;

            report.judged(host);
            add(about_event(host, event, nullptr));
        }
    }
    report.add_all(findings);
}

}  // namespace

std::vector<const KernelEvent*> kernel_events_at(const HostSnapshot& host, const HostPort& port) {
    std::vector<const KernelEvent*> found;
    if (!host.kernel_events || port.slot.empty()) return found;

    for (const KernelEvent& event : *host.kernel_events) {
        const bool is_its_own = !is_about_a_module(event.symptom) || !port.pci || port.pci->address == event.address;
        if (slot_of(event.address) == port.slot && is_its_own) found.push_back(&event);
    }
    return found;
}

std::string event_text(const KernelEvent& event) {
    const std::string text(spec_of(event.symptom).text);
    if (event.count == 1) return text + ", at " + to_local_string(event.last);
    return fmt::format("{}, {} times from {} to {}", text, event.count, to_local_string(event.first),
                       to_local_string(event.last));
}

std::string look_at_kernel_log(const HostEvidence& host) {
    const auto is_a_fault = [](const KernelEvent& event) { return event.symptom == Symptom::adapter_fault; };
    const bool has_faults = host.seen.kernel_events && std::ranges::any_of(*host.seen.kernel_events, is_a_fault);
    return has_faults ? "See the firmware fault that kernel-events reports" : "Look at dmesg";
}

extern const Check kernel_events{
    .name = "kernel-events",
    .title = "the kernel's log",
    .subjects = Subject::ports,
    .thresholds = {&kernel_event_hours},
    .is_held = true,
    .finds = "the kernel has logged a fault of an mlx5 adapter or its module",
    .trigger =
        "The kernel's log tells of a module that was unplugged, is faulty or too hot, of a slot that gives too little "
        "power, or of a firmware fault. An event that is older than the threshold kernel-event-hours is a note. By "
        "default only root may read that log.",
    .causes = "A pulled or failing module, poor cooling, a weak slot, or a crash of the firmware.",
    .remedy = "Follow the finding's next step, which depends on the event.",
    .judge = judge_kernel_events,
};

}  // namespace diag::checks
