#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

std::uint64_t errors_at(const PciLink& end) { return end.corrected + end.nonfatal + end.fatal; }

void judge_pcie_errors(const HostEvidence& host, Report& report) {
    std::set<std::string> listed;
    for (const OwnPort& port : host.ports) {
        if (!is_on_a_card(port)) continue;

        // Not every bridge counts errors, but the card must.
        const std::vector<PciLink> path = port.seen.pci_path();
        const bool has_errors = std::ranges::any_of(path, [](const PciLink& end) { return errors_at(end) != 0; });
        report.judged_unless(
            port, unless(has_errors || (port.seen.pci && port.seen.pci->counts_errors), Missing::pcie_errors));

        for (const PciLink& end : path) {
            if (errors_at(end) == 0 || !listed.insert(end.address).second) continue;

            // A bridge also counts what the kernel asks of empty slots at boot.
            const bool is_own = &end == path.data();
            const std::string& device = port.seen.port.device;
            report.add(
                {.severity = end.fatal != 0 || (is_own && end.nonfatal != 0) ? Severity::warning : Severity::note,
                 .places = {port.place()},
                 .evidence = fmt::format("{} has counted PCIe errors since the boot, where a sound link has none: {} "
                                         "fatal, {} not fatal and {} corrected",
                                         is_own ? device : fmt::format("above {}, the bridge {}", device, end.address),
                                         end.fatal, end.nonfatal, end.corrected),
                 .next_step = "Look for AER in dmesg; if they go on, reseat the card or its riser",
                 .facts = compared(0, errors_at(end), "errors"),
                 .names_place = true,
                 .subject = host.snapshot.host_name + " " + end.address});
        }
    }
}

}  // namespace

extern const Check pcie_errors{
    .name = "pcie-errors",
    .title = "PCIe errors",
    .subjects = Subject::ports,
    .is_held = true,
    .finds = "an adapter or a bridge above it has counted PCIe errors",
    .trigger =
        "Since the boot, PCIe's error reporting (AER) has counted fatal errors, or uncorrected ones at the adapter. "
        "Other PCIe errors are a note.",
    .causes = "A card or a riser that sits badly, or a failing slot.",
    .remedy = "Look for AER in dmesg. If they go on, reseat the card.",
    .judge = judge_pcie_errors,
};

}  // namespace diag::checks
