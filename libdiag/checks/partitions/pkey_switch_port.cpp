#include "checks/partitions/job_keys.hpp"

namespace diag::checks {
namespace {

// A manager that enforces no partitions leaves the switches' tables as they were.
bool are_switch_tables_kept(const std::vector<KeyedHost>& hosts) {
    return std::ranges::any_of(hosts, [](const KeyedHost& host) {
        return std::ranges::any_of(host.ports, [](const KeyedPort& port) {
            return port.at_switch != nullptr && !port.at_switch->empty() && *port.at_switch != PKeys{0xFFFF};
        });
    });
}

void judge_facing_port(const SubnetEvidence& fabric, const KeyedPort& port, bool are_kept, Report& report) {
    const SeenPort facing = fabric.port(*fabric.topology.port(port.at).peer);
    const Node& node = fabric.node(facing.at.node).node();
    if (!node.is_switch() || (node.switch_info && node.switch_info->read(SwitchInfo::partition_cap_field) == 0)) return;

    const auto why = facing.near().info ? unless(port.own != nullptr && port.at_switch != nullptr, Missing::partitions)
                                        : Missing::port_settings;
    if (!report.judged_unless(facing, why)) return;

    const bool enforces = facing.near().info->read(PortInfo::partition_enforcement_field) != 0;
    const PKeys lacking = keys_lacking_in(*port.at_switch, *port.own);
    if (lacking.empty() || (!enforces && !are_kept)) return;

    report.add({.severity = enforces ? Severity::critical : Severity::warning,
                .places = {facing.place()},
                .evidence = fmt::format(
                    "the switch port lacks its adapter's {}, and {}: it has {}", pkeys_text(lacking),
                    enforces ? "drops those packets" : "will drop those packets once it enforces partitions",
                    pkeys_text(*port.at_switch)),
                .next_step = "Make the subnet manager sweep, and read its log: the port's table may be full",
                .facts = compared(0, lacking.size(), "pkeys")});
}

void judge_pkey_switch_port(const SubnetEvidence& fabric, Report& report) {
    const std::vector<KeyedHost> hosts = keyed_hosts(fabric, report);
    const bool are_kept = are_switch_tables_kept(hosts);
    for (const KeyedHost& host : hosts) {
        for (const KeyedPort& port : host.ports) judge_facing_port(fabric, port, are_kept, report);
    }
}

}  // namespace

extern const Check pkey_switch_port{
    .name = "pkey-switch-port",
    .title = "switch ports' partitions",
    .subjects = Subject::cables,
    .finds = "a switch port lacks a P_Key of the adapter that it faces",
    .trigger =
        "The table of a switch port that faces one of the named hosts lacks a key of that adapter, twice in a row. It "
        "is "
        "critical if the port enforces partitions. Further keys at the switch are no fault: virtual functions need "
        "them.",
    .causes =
        "The subnet manager could not write the table, or the adapter has more keys than the switch port has room for.",
    .remedy = "Make the subnet manager sweep, and read its log.",
    .judge = judge_pkey_switch_port,
};

}  // namespace diag::checks
