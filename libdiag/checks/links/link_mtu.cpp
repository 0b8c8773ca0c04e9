#include "checks/check.hpp"

namespace diag::checks {
namespace {

constexpr std::uint64_t code_of_2048 = 4;

void judge_link_mtu(const FabricEvidence& fabric, Report& report) {
    for (const SeenPort& cable : fabric.cables()) {
        const PortInfo near = cable.near().info.value_or(PortInfo{});
        const PortInfo far = cable.far().info.value_or(PortInfo{});
        const std::uint64_t used = near.read(PortInfo::neighbour_mtu_field);
        const std::uint64_t possible =
            std::min({near.read(PortInfo::mtu_cap_field), far.read(PortInfo::mtu_cap_field), code_of_2048});

        // The subnet manager sets the MTU when it makes the link active.
        std::optional<Missing> why = unless(used != 0 && possible != 0, Missing::port_settings);
        if (!why && near.state() < PortState::active) why = Missing::other_finding;
        if (!report.judged_unless(cable, why) || used >= possible) continue;

        report.add(
            {.places = {cable.place()},
             .evidence = fmt::format("its MTU is {} bytes, but both ends can do {}", 128U << used, 128U << possible),
             .next_step = "Check the subnet manager's MTU settings",
             .facts = compared(128U << possible, 128U << used, "bytes")});
    }
}

}  // namespace

extern const Check link_mtu{
    .name = "link-mtu",
    .title = "link MTUs",
    .subjects = Subject::cables,
    .finds = "a link's MTU is below 2048 bytes and below what both ends can do",
    .trigger = "The link is active with such an MTU.",
    .causes = "A setting of the subnet manager.",
    .remedy = "Check the subnet manager's MTU settings.",
    .judge = judge_link_mtu,
};

}  // namespace diag::checks
