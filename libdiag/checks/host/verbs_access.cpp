#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

Finding about_closed_rails(const HostEvidence& host, const OwnPorts& closed, std::size_t rails) {
    const Error& error = *closed[0]->seen.no_verbs;
    std::vector<std::string> devices;
    Finding finding{.severity = Severity::critical,
                    .next_step = error.hint,
                    .facts = compared(rails, rails - closed.size(), "usable_rails"),
                    .names_place = true,
                    .subject = host.snapshot.host_name + " verbs"};
    for (const OwnPort* port : closed) {
        finding.places.push_back(port->place());
        if (std::ranges::count(devices, port->seen.port.device) == 0) devices.push_back(port->seen.port.device);
    }

    finding.evidence =
        fmt::format("a job here cannot open {}: {}",
                    closed.size() == rails && rails > 1 ? "any rail" : join(devices, ", "), error.message);
    return finding;
}

void judge_verbs_access(const HostEvidence& host, Report& report) {
    if (!host.seen.device_files_tried) return report.cannot_run(Missing::device_files);

    if (!host.seen.withheld.empty())
        report.add(
            {.severity = Severity::note,
             .places = {host.place()},
             .evidence = fmt::format("this container or job was not given {}, so only the other devices are judged",
                                     join(host.seen.withheld, ", ")),
             .next_step = "To judge all devices, check the host itself",
             .subject = host.snapshot.host_name + " withheld"});

    std::size_t rails = 0;
    OwnPorts closed;
    for (const OwnPort& port : host.ports) {
        if (!port.is_rail()) continue;

        ++rails;
        report.judged(port);
        if (port.seen.no_verbs) closed.push_back(&port);
    }
    if (!closed.empty()) report.add(about_closed_rails(host, closed, rails));

    // Without any rail, it has the same cause or does not matter. NCCL can do without it.
    if (closed.size() < rails && host.seen.no_rdma_cm)
        report.add({.places = {host.place()},
                    .evidence = "a job here cannot open rdma_cm: " + host.seen.no_rdma_cm->message,
                    .next_step = host.seen.no_rdma_cm->hint,
                    .names_place = true,
                    .subject = host.snapshot.host_name + " rdma_cm"});
}

}  // namespace

extern const Check verbs_access{
    .name = "verbs-access",
    .title = "jobs' access to the devices",
    .subjects = Subject::rails,
    .finds = "a job could not open a rail's verbs device, or rdma_cm",
    .trigger =
        "This process cannot open a rail's /dev/infiniband/uverbs* file, which is critical, or rdma_cm, which is a "
        "warning. If a container was given only some devices, the others are left out, and a note lists them. "
        "It is checked only when this host alone is checked.",
    .causes = "A container was not given the devices, or ib_uverbs or rdma_ucm is not loaded.",
    .remedy = "Give the container the devices, or load those modules.",
    .judge = judge_verbs_access,
};

}  // namespace diag::checks
