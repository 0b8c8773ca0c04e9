#include "analysis/swept_ports.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {

std::vector<NodeFailure> failures_by_node(const Topology& topology, const NameMap& names,
                                          const std::map<PortRef, Error>& failures) {
    std::vector<NodeFailure> grouped;
    std::vector<NodeFailure> hidden;
    for (auto first = failures.begin(); first != failures.end();) {
        const auto& [at, error] = *first;
        const auto end = failures.lower_bound({at.node + 1, 0});
        const auto count = std::distance(std::exchange(first, end), end);
        const auto port = count == 1 && at.port != all_ports ? std::optional(at.port) : std::nullopt;
        const std::string place =
            describe_place(topology.nodes[at.node], port, names) + (count == 1 ? "" : fmt::format(", {} ports", count));
        (error.cause == Cause::no_access ? hidden : grouped).push_back({at.node, port, error.in(place)});
    }
    if (hidden.size() > 1) hidden[0].error.message += "; likewise for " + counted(hidden.size() - 1, "more node");
    if (!hidden.empty()) grouped.push_back(hidden[0]);
    return grouped;
}

}  // namespace diag
