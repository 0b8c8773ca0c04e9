#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

void judge_device_unreadable(const HostEvidence& host, Report& report) {
    std::set<std::string> devices;
    for (const OwnPort& port : host.ports) {
        if (devices.insert(port.seen.port.device).second) report.judged(port);
    }

    for (const DeviceError& error : host.seen.unreadable) {
        if (devices.insert(error.device).second) report.judged(host);
        report.add({.severity = Severity::critical,
                    .places = {host.place()},
                    .evidence = error.message,
                    .next_step = look_at_kernel_log(host) + "; the adapter may need a reset",
                    .subject = host.snapshot.host_name + " " + error.message});
    }
}

}  // namespace

extern const Check device_unreadable{
    .name = "device-unreadable",
    .title = "devices' answers",
    .subjects = Subject::devices,
    .finds = "a local device does not answer",
    .trigger = "Reading its sysfs files does not finish.",
    .causes = "Its firmware has crashed, or it has fallen off the bus.",
    .remedy = "Look at dmesg. The adapter may need a reset.",
    .judge = judge_device_unreadable,
};

}  // namespace diag::checks
