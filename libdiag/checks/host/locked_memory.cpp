#include "checks/check.hpp"

namespace diag::checks {
namespace {

constexpr Threshold least_locked_mib{"locked-memory", "MIB",
                                     "report it if processes may lock fewer than this many MiB of memory", 1024};

void judge_locked_memory(const HostEvidence& host, Report& report) {
    if (!host.seen.limit_known) return report.cannot_run(Missing::job_limits);
    report.judged(host);

    const std::uint64_t least_mib = host.limit(least_locked_mib);
    const std::uint64_t kib = host.seen.locked_memory.value_or(0) / 1024;
    if (!host.seen.locked_memory || kib / 1024 >= least_mib) return;

    report.add(
        {.severity = host.seen.limit_binds ? Severity::warning : Severity::note,
         .places = {host.place()},
         .evidence = fmt::format(
             "the locked-memory limit here is {} KiB, where jobs need at least {} MiB to register their buffers", kib,
             least_mib),
         .next_step = "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for the scheduler's daemon",
         .facts = {.actual = kib, .unit = "kib", .limit = std::min(least_mib, UINT64_MAX / 1024) * 1024}});
}

}  // namespace

extern const Check locked_memory{
    .name = "locked-memory",
    .title = "locked memory",
    .subjects = Subject::hosts,
    .thresholds = {&least_locked_mib},
    .finds = "the locked-memory limit is low",
    .trigger =
        "This process may lock less than the threshold locked-memory. It is checked only when this host alone is "
        "checked, and not on another machine's sysfs tree. For root it is a note.",
    .causes = "The scheduler's daemon passes its own limit on to jobs.",
    .remedy = "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for that daemon.",
    .judge = judge_locked_memory,
};

}  // namespace diag::checks
