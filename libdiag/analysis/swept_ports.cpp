#include "analysis/swept_ports.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {

std::vector<NodeFailure> failures_by_node(const Topology& topology, const NameMap& names,
                                          const std::map<PortRef, Error>& failures) {
    std::vector<NodeFailure> grouped;
    std::map<Cause, std::vector<NodeFailure>> unasked;
    for (auto first = failures.begin(); first != failures.end();) {
        const auto& [at, error] = *first;
        const auto end = failures.lower_bound({at.node + 1, 0});
        const auto count = std::distance(std::exchange(first, end), end);
        const auto port = count == 1 && at.port != all_ports ? std::optional(at.port) : std::nullopt;
        const std::string place =
            describe_place(topology.nodes[at.node], port, names) + (count == 1 ? "" : fmt::format(", {} ports", count));
        (was_not_asked(error) ? unasked[error.cause] : grouped).push_back({at.node, port, error.in(place)});
    }

    for (auto& [cause, nodes] : unasked) {
        if (nodes.size() > 1) nodes[0].error.message += "; likewise for " + counted(nodes.size() - 1, "more node");
        grouped.push_back(nodes[0]);
    }
    return grouped;
}

}  // namespace diag
