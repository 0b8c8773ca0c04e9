#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_gpu_acs(const HostEvidence& host, Report& report) {
    if (std::ranges::none_of(host.ports, [](const OwnPort& port) { return port.seen.gpu.has_value(); })) return;

    Findings found;
    for (const OwnPort& rail : host.ports) {
        if (!rail.is_rail()) continue;

        const std::optional<NearestGpu>& gpu = rail.seen.gpu;
        const auto why = gpu ? unless(gpu->acs_known || !gpu->redirecting.empty(), Missing::acs) : Missing::pcie_link;
        if (!report.judged_unless(rail, why) || gpu->redirecting.empty()) continue;

        const bool is_needed = host.seen.is_virtual_machine;
        found.push_back({.severity = is_needed ? Severity::note : Severity::warning,
                         .places = {with_figure(rail.place(), "at the bridge " + gpu->redirecting[0])},
                         .evidence = fmt::format("ACS is on, so the bridge {} sends the traffic between {} and the GPU "
                                                 "{} by way of the processor, instead of directly",
                                                 gpu->redirecting[0], rail.seen.port.device, gpu->address),
                         .next_step = is_needed ? "Nothing: a virtual machine needs ACS"
                                                : "Turn ACS off in the BIOS, or with pci=disable_acs_redir",
                         .names_place = true});
    }

    // It is one setting of the BIOS or the kernel, so it is one finding.
    if (!found.empty()) report.add(merged(found, found[0].evidence));
}

}  // namespace

extern const Check gpu_acs{
    .name = "gpu-acs",
    .title = "ACS between rails and GPUs",
    .subjects = Subject::rails,
    .finds = "traffic between a rail and its GPU is sent by way of the processor",
    .trigger = "A PCIe switch between the adapter and the GPU has ACS redirection turned on. Only root can see that.",
    .causes = "The BIOS or the IOMMU has turned ACS on. A virtual machine needs ACS, so there the finding is a note.",
    .remedy = "Turn ACS off in the BIOS, or with pci=disable_acs_redir.",
    .judge = judge_gpu_acs,
};

}  // namespace diag::checks
