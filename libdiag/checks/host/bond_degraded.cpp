#include "checks/check.hpp"

namespace diag::checks {
namespace {

bool is_working(const BondMember& member) { return !member.down && !member.left_out; }

void judge_bond_degraded(const HostEvidence& host, Report& report) {
    std::set<std::string> explained;  // by port-down
    for (const OwnPort& port : host.ports) {
        if (port.is_rail() && !port.is_active() && port.seen.port.state != PortState::unknown)
            explained.insert(port.seen.netdev);
    }

    std::set<std::string> listed;
    for (const OwnPort& port : host.ports) {
        const std::optional<Bond>& bond = port.seen.bond;
        if (!bond || port.role > PortRole::auxiliary || !listed.insert(bond->name).second) continue;
        if (!report.judged_unless(port, unless(!explained.contains(bond->name), Missing::other_finding))) continue;

        const std::size_t working = count_of(bond->members, is_working);
        for (const BondMember& member : bond->members) {
            if (is_working(member) || explained.contains(member.name)) continue;

            report.add({.places = {port.place()},
                        .evidence = fmt::format("{} is {}, so {} of {} works with {} of its {} members", member.name,
                                                member.down ? "down" : "not in the active LACP group", bond->name,
                                                port.seen.port.device, working, bond->members.size()),
                        .next_step = member.down
                                         ? "Check that member's cable and its switch port"
                                         : "Check that its switch port is in the same link aggregation as the others",
                        .facts = compared(bond->members.size(), working, "members"),
                        .names_place = true,
                        .subject = host.snapshot.host_name + " " + member.name});
        }
    }
}

}  // namespace

extern const Check bond_degraded{
    .name = "bond-degraded",
    .title = "bonds",
    .subjects = Subject::bonds,
    .finds = "a bond works without one of its members",
    .trigger = "A member is down, or is not in the active LACP group.",
    .causes = "Its cable is out, or its switch port is not in the link aggregation.",
    .remedy = "Check that member's cable and its switch port.",
    .judge = judge_bond_degraded,
};

}  // namespace diag::checks
