#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

void judge_roce_mtu(const HostEvidence& host, Report& report) {
    for (const OwnPort* port : active_ports(host, report, is_used_roce_port)) {
        const std::optional<std::uint64_t> mtu = port->seen.netdev_mtu;
        if (!report.judged_unless(*port, unless(mtu.has_value(), Missing::mtu)) || *mtu >= 4096 + header_room) continue;

        report.add({.severity = mtu_is_costly(port->seen) ? severity_of_setting(*port) : Severity::note,
                    .places = {port->place()},
                    .evidence = fmt::format("{} has MTU {}, so RDMA packets carry {} bytes instead of 4096",
                                            port->seen.netdev, *mtu, payload_bytes(port->seen)),
                    .next_step = "Raise the MTU to 4200 or more, here and on the switches",
                    .facts = compared(4096 + header_room, *mtu, "bytes")});
    }
}

}  // namespace

extern const Check roce_mtu{
    .name = "roce-mtu",
    .title = "RoCE MTUs",
    .subjects = Subject::ports,
    .finds = "a RoCE port's MTU wastes the link",
    .trigger =
        "The MTU is too small for RDMA packets of 4096 bytes. On a rail it is a warning if packets carry less than "
        "1024 bytes, or just 1024 on a link of 25 Gb/s or more. Otherwise it is a note.",
    .causes = "The network device has the default MTU of 1500.",
    .remedy = "Raise the MTU to 4200 or more, here and on the switches.",
    .judge = judge_roce_mtu,
};

}  // namespace diag::checks
