#include "checks/optics/down_cause.hpp"

#include <fmt/format.h>

namespace diag::checks {

std::string DownCause::text() const {
    return fmt::format("the firmware of \"{}\" says that it last went down because {}", told_by.name, reason.text);
}

Hint DownCause::next_step() const {
    using enum LinkDownReason::Kind;
    switch (reason.kind) {
        case unplugged:
            return fmt::format("Unless someone pulled it on purpose, push the plug home in {}", to_string(told_by));
        case module: return fmt::format("Check the cooling, and replace the module in {}", to_string(told_by));
        case bad_signal: return "Clean and reseat this cable at both ends; if it happens again, replace it";
        case link_layer: return "Look at the node at the far end, and at its firmware, before the cable";
        case command: return "Find out who reset or disabled the port, before you touch the cable";
        case peer:
        case signal_lost: break;
    }
    return {};
}

std::optional<DownCause> down_cause_at(const Place& cable, const Snapshot& snapshot) {
    std::optional<DownCause> cause;
    for (const End& end : cable) {
        const CableEnd* told =
            snapshot.cables && end.port ? snapshot.cables->find(end.node_guid, "", *end.port) : nullptr;
        const auto reason = told == nullptr ? std::nullopt : link_down_reason(told->last_down);
        if (reason && (!cause || reason->kind > cause->reason.kind)) cause = {end, *reason};
    }
    return cause;
}

void add_down_cause(Finding& finding, const Snapshot& snapshot) {
    const auto cause = down_cause_at(finding.places.at(0), snapshot);
    if (!cause) return;

    finding.evidence += "; " + cause->text();
    if (!cause->next_step().empty()) finding.next_step = cause->next_step();
}

}  // namespace diag::checks
