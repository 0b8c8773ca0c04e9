#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_m_key(const FabricEvidence& fabric, Report& report) {
    if (fabric.is_saved()) return report.cannot_run(Missing::live_nodes);
    report.judged(fabric);

    const std::size_t locked = fabric.seen.locked.size();
    if (locked == 0) return;

    const bool is_walked = fabric.topology.source == Topology::Source::walk;
    report.add({.severity = Severity::note,
                .evidence = fmt::format(
                    "at least {} {} subnet management packets but not other ones, so an M_Key is probably needed{}",
                    counted(locked, "node"), locked == 1 ? "ignores" : "ignore",
                    is_walked ? "" : "; so this is the subnet administrator's view"),
                .next_step = {"Give the key", Advice::give_m_key}});
}

}  // namespace

extern const Check m_key{
    .name = "m-key",
    .title = "M_Keys",
    .subjects = Subject::subnets,
    .finds = "nodes ignore subnet management packets, as if we lacked their M_Key (a note)",
    .trigger = "Nodes answer for their counters, but not to subnet management packets.",
    .causes = "The subnet manager protects them with an M_Key.",
    .remedy = "Give the key, or OpenSM's guid2mkey file.",
    .judge = judge_m_key,
};

}  // namespace diag::checks
