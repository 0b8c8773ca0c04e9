#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

void judge_roce_gid(const HostEvidence& host, Report& report) {
    for (const OwnPort* port : active_ports(host, report, is_used_roce_port)) {
        if (!report.judged_unless(*port, unless(knows_its_gids(port->seen), Missing::gids)) ||
            !routable_gids(port->seen).empty())
            continue;

        report.add({.severity = severity_of_setting(*port),
                    .places = {port->place()},
                    .evidence = port->seen.port.label() + " has no RoCE v2 GID with a routable address",
                    .next_step = {"Give its network device an IP address", Advice::list_gids},
                    .names_place = true});
    }
}

}  // namespace

extern const Check roce_gid{
    .name = "roce-gid",
    .title = "RoCE GIDs",
    .subjects = Subject::ports,
    .finds = "a RoCE port has no routable v2 GID",
    .trigger = "An active rail has only link-local or v1 GIDs. For a front-end port it is a note.",
    .causes = "Its network device has no IP address.",
    .remedy = "Give the network device an address.",
    .judge = judge_roce_gid,
};

}  // namespace diag::checks
