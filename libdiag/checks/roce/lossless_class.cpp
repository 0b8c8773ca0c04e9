#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

std::optional<Missing> missing_class(const std::optional<RocePort>& roce) {
    if (!roce || !roce->settings.pfc) return Missing::pfc;
    if (*roce->settings.pfc == 0) return std::nullopt;  // lossy by design

    const auto has_a_priority = [&](const SourcedValue& tos) {
        return roce->priority_of(tos.value).has_value() || (tos.is_default && tos.library == JobLibrary::ucx);
    };
    const bool is_unused = !roce->nccl_uses_it && !roce->ucx_uses_it;
    return unless((is_unused || !roce->classes.empty()) && std::ranges::all_of(roce->classes, has_a_priority),
                  Missing::traffic_class);
}

void judge_lossless_class(const HostEvidence& host, Report& report) {
    SettingFaults faults(host);
    for (const OwnPort* rail : active_ports(host, report, is_roce_rail)) {
        const std::optional<RocePort>& roce = rail->seen.roce;
        report.judged_unless(*rail, missing_class(roce));
        if (!roce || roce->settings.pfc.value_or(0) == 0) continue;

        for (const SourcedValue& tos : roce->classes) {
            const auto priority = roce->priority_of(tos.value);
            if (!priority || (*roce->settings.pfc >> *priority & 1) != 0) continue;

            const bool by_dscp = roce->settings.trusts_dscp.value_or(true);
            // A library that nobody has set up may not be in use, but GPUs mean NCCL.
            const bool matters = !tos.is_default || (tos.library == JobLibrary::nccl && host.seen.has_gpus());
            faults.add(tos.source, *rail,
                       {.severity = matters ? Severity::warning : Severity::note,
                        .evidence = fmt::format(
                            "TOS {} from {} lands on priority {}{}, but PFC is only {}", tos.value, tos.origin(),
                            *priority, by_dscp ? "" : " because the port ignores DSCP", mask_text(*roce->settings.pfc)),
                        .next_step = by_dscp ? Hint{"Use a TOS whose DSCP leads to the lossless priority",
                                                    Advice::show_roce_settings}
                                             : Hint{"Make the port trust DSCP"}});
        }
    }
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check lossless_class{
    .name = "lossless-class",
    .title = "lossless class",
    .subjects = Subject::rails,
    .finds = "RDMA traffic misses the priority that has PFC",
    .trigger =
        "The type of service (TOS) that is set by NCCL_IB_TC, NCCL_IB_FIFO_TC, UCX_IB_TRAFFIC_CLASS, rdma_cm or the "
        "driver maps to a "
        "priority without PFC, while another priority has PFC. If none has, the fabric is taken to be lossy by design, "
        "and nothing is reported. Unless its variable is set, NCCL uses 0 and UCX 106: that is a warning for NCCL on a "
        "host with GPUs, and otherwise a note.",
    .causes = "The wrong TOS, or a port that trusts the VLAN tag where there is none.",
    .remedy = "Use a TOS whose DSCP leads to the lossless priority, and make the port trust DSCP.",
    .judge = judge_lossless_class,
};

}  // namespace diag::checks
