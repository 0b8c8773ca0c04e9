#include "model/isolation.hpp"

#include <algorithm>

namespace diag {

bool Isolation::has_end(Guid node_guid, PortNumber port) const {
    const auto is_it = [&](const End& end) { return node_guid && end.node_guid == node_guid && end.port == port; };
    return std::ranges::any_of(links, [&](const Link& link) { return is_it(link.disabled) || is_it(link.far); });
}

std::optional<std::size_t> Isolation::count_disabled(const Topology& topology) const {
    std::size_t count = 0;
    for (const Link& link : links) {
        const auto at = link.disabled.find_in(topology);
        if (!at || !topology.port(*at).info) return std::nullopt;
        count += topology.port(*at).is_disabled() ? 1U : 0U;
    }
    return count;
}

// Ledgers store these words.
std::string_view name_of(Isolation::State state) {
    constexpr auto names = std::to_array<std::string_view>(
        {"disabling", "isolated", "enabling", "restored", "not_applied", "superseded", "forgotten"});
    return names.at(static_cast<std::size_t>(state));
}

std::string to_string(const Isolation::Act& act) {
    return (act.who.empty() ? "" : "by " + act.who + " ") + "at " + to_local_string(act.when) +
           (act.reason.empty() ? "" : ": " + act.reason) + (act.ticket.empty() ? "" : " (ticket " + act.ticket + ")");
}

}  // namespace diag
