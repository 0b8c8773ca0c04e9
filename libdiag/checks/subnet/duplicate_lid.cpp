#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {
namespace {

void judge_duplicate_lid(const SubnetEvidence& fabric, Report& report) {
    AddressHolders holders;
    for (const SeenPort& each : addressed_ports(fabric)) {
        const Port& port = each.near();
        if (!report.judged_unless(each, unless(port.lid && port.lid->is_unicast(), Missing::address))) continue;

        for (unsigned path = 0; path < 1U << port.lmc.value_or(0); ++path)
            holders[port.lid->value + path].push_back(each.at);
    }

    for (const auto& [lid, places] : shared_addresses(fabric, holders))
        report.add({.severity = Severity::critical,
                    .places = places,
                    .evidence = fmt::format("{} ports have LID {}", places.size(), lid),
                    .next_step = "Make the subnet manager sweep; if it stays, remove its guid2lid file and restart it",
                    .facts = compared(1, places.size(), "ports")});
}

}  // namespace

extern const Check duplicate_lid{
    .name = "duplicate-lid",
    .title = "duplicate LIDs",
    .subjects = Subject::ports,
    .finds = "two ports share a LID",
    .trigger = "The LIDs of two ports overlap.",
    .causes = "A LID was set by hand, or two fabrics were joined.",
    .remedy =
        "Make the subnet manager sweep (for OpenSM, send it SIGHUP). If the LIDs still overlap, remove its guid2lid "
        "file and restart it.",
    .judge = judge_duplicate_lid,
};

}  // namespace diag::checks
