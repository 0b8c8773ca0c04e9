#include "checks/fold_losses.hpp"

#include <algorithm>

namespace diag {
namespace {

bool follows_from_a_loss(const Count& count) {
    if (!count.interval_seconds) return false;

    return count.counter == spec_of(Counter::xmit_discards).name ||
           (count.counter == spec_of(Counter::link_downed).name && count.amount == 1);
}

}  // namespace

void fold_losses(Findings& findings) {
    std::map<std::pair<Guid, PortNumber>, Severity> down;
    for (const Finding& finding : findings) {
        if (!finding.places_lack_links) continue;

        for (const Place& place : finding.places) {
            for (const End& end : place) {
                if (!end.node_guid || !end.port) continue;

                Severity& worst = down[{end.node_guid, *end.port}];
                worst = std::max(worst, finding.severity);
            }
        }
    }

    std::erase_if(findings, [&](const Finding& finding) {
        const auto is_reported_down = [&](const End& end) {
            const auto known = down.find({end.node_guid, end.port.value_or(0)});
            return known != down.end() && known->second >= finding.severity;
        };
        const auto lacks_its_link = [&](const Place& place) { return std::ranges::any_of(place, is_reported_down); };

        const std::vector<Count>& counts = finding.facts.counts;
        return !counts.empty() && std::ranges::all_of(counts, follows_from_a_loss) &&
               std::ranges::all_of(finding.places, lacks_its_link);
    });
}

}  // namespace diag
