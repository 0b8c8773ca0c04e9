#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_umad_access(const HostEvidence& host, Report& report) {
    const OwnPort* first = nullptr;  // the cause is the same for all
    for (const OwnPort& port : host.ports) {
        if (!host.seen.has_own_link(port.seen.port)) continue;
        if (!port.seen.port.is_up()) {
            if (port.seen.port.state == PortState::unknown) report.not_judged(port, Missing::state);
            continue;
        }

        report.judged(port);
        if (port.seen.no_mads && first == nullptr) first = &port;
    }
    if (first == nullptr) return;

    // The device nodes are closed to users by default, and jobs do not need them.
    const Error& error = *first->seen.no_mads;
    report.add({.severity = error.cause == Cause::no_access ? Severity::note : Severity::warning,
                .places = {first->place()},
                .evidence = error.message,
                .next_step = error.hint,
                .names_place = true});
}

}  // namespace

extern const Check umad_access{
    .name = "umad-access",
    .title = "access for management packets",
    .subjects = Subject::ports,
    .finds = "management packets cannot be sent from an InfiniBand port",
    .trigger = "The port has no /dev/infiniband/umad* file. If it has one that this user may not open, that is a note.",
    .causes = "The module ib_umad is not loaded, or only root may open the file.",
    .remedy = "Load ib_umad, or run as root.",
    .judge = judge_umad_access,
};

}  // namespace diag::checks
