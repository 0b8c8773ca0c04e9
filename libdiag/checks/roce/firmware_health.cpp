#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

void judge_firmware_health(const HostEvidence& host, Report& report) {
    SettingFaults faults(host);
    for (const OwnPort& port : host.ports) {
        const std::vector<HealthReporter> reporters = port.seen.roce.value_or(RocePort{}).settings.health;
        if (reporters.empty() && !(port.is_roce() && is_on_a_card(port))) continue;
        report.judged_unless(port, unless(!reporters.empty(), Missing::health));

        for (const HealthReporter& reporter : reporters) {
            if (reporter.errors == 0 && !reporter.in_error) continue;

            const Severity if_in_error = reporter.name == "fw_fatal" ? Severity::critical : Severity::warning;
            faults.add(port.seen.port.device + " " + reporter.name, port,
                       {.severity = reporter.in_error ? if_in_error : Severity::note,
                        .evidence = fmt::format("its health reporter {} {} after {}", quote(reporter.name),
                                                reporter.in_error ? "is in error" : "has recovered",
                                                counted(reporter.errors, "error")),
                        .next_step = look_at_kernel_log(host) + ", and run devlink health diagnose",
                        .facts = compared(0, reporter.errors, "errors")});
        }
    }
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check firmware_health{
    .name = "firmware-health",
    .title = "firmware health",
    .subjects = Subject::ports,
    .is_held = true,
    .finds = "an adapter's firmware or driver reports an error",
    .trigger = "A devlink health reporter is in error; fw_fatal is critical. One that has recovered is a note.",
    .causes = "A firmware crash, overheating, or a queue that has stalled.",
    .remedy = "Look at dmesg, and at devlink health diagnose.",
    .judge = judge_firmware_health,
};

}  // namespace diag::checks
