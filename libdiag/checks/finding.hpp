// What a check finds.
#pragma once

#include "collect/snapshot.hpp"
#include "core/value.hpp"

namespace diag {

enum class Severity : std::uint8_t { note, warning, critical };
std::string_view name_of(Severity severity);

// A port, a node, or this host.
struct End {
    std::string name{};
    Guid node_guid{};
    Guid guid{};  // as in PortId
    std::optional<PortNumber> port{};
    std::string device{};  // if it is local
};

using Place = std::vector<End>;  // one end, or both of a cable

End end_of(const Topology& topology, NodeIndex node, const NameMap& names);
End end_of(const Topology& topology, PortRef at, const NameMap& names);
Place cable_at(const Topology& topology, PortRef at, const NameMap& names);
std::string to_string(const End& end);
std::string to_string(const Place& place);
Record record_of(const End& end);

struct Finding {
    Severity severity;
    std::vector<Place> places;  // the first is where to look; none for the subnet as a whole
    std::string evidence;
    Hint next_step;
    double weight = 0;  // orders the findings of one check
    std::string_view check{};
};

Record record_of(const Finding& finding);

// The value that more than half of `values` have, and how many have it.
template <class T>
std::optional<std::pair<T, std::size_t>> majority_of(const std::vector<T>& values) {
    std::map<T, std::size_t> counts;
    for (const T& value : values) ++counts[value];
    for (const auto& entry : counts) {
        if (2 * entry.second > values.size()) return entry;
    }
    return std::nullopt;
}

}  // namespace diag
