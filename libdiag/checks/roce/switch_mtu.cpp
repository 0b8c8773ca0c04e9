#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

constexpr std::uint64_t largest_rdma_packet = 4160;  // 4096 bytes and their headers, however large the MTU

void judge_switch_mtu(const HostEvidence& host, Report& report) {
    SettingFaults faults(host);
    for (const OwnPort* rail : active_ports(host, report, is_roce_rail)) {
        const std::optional<std::uint64_t> mtu = rail->seen.netdev_mtu;
        const LldpNeighbour far = rail->seen.roce.value_or(RocePort{}).neighbour.value_or(LldpNeighbour{});
        if (!report.judged_unless(*rail, mtu ? unless(far.max_frame.has_value(), Missing::neighbour) : Missing::mtu))
            continue;
        if (*far.max_frame >= std::min(*mtu, largest_rdma_packet)) continue;

        faults.add(rail->seen.port.device, *rail,
                   {.evidence = fmt::format("its MTU is {}, but {} port {} takes frames of only {} bytes", *mtu,
                                            far.name, far.port, *far.max_frame),
                    .next_step = "Raise that switch port's MTU",
                    .facts = compared(*mtu, *far.max_frame, "bytes")});
    }
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check switch_mtu{
    .name = "switch-mtu",
    .title = "switch ports' MTUs",
    .subjects = Subject::rails,
    .finds = "a rail's switch port takes smaller frames than the rail sends",
    .trigger = "The switch has announced its largest frame size to lldpd, and the rail's RDMA packets are larger.",
    .causes = "Jumbo frames are not set on that switch port.",
    .remedy = "Raise its MTU.",
    .judge = judge_switch_mtu,
};

}  // namespace diag::checks
