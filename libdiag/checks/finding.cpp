#include "checks/finding.hpp"

#include <fmt/core.h>

namespace diag {

std::string_view name_of(Severity severity) {
    return std::array<std::string_view, 3>{"note", "warning", "critical"}.at(static_cast<std::size_t>(severity));
}

End end_of(const Topology& topology, NodeIndex node, const NameMap& names) {
    return {names.name_of(topology.nodes[node]), topology.nodes[node].guid(), topology.nodes[node].guid()};
}

End end_of(const Topology& topology, PortRef at, const NameMap& names) {
    End end = end_of(topology, at.node, names);
    end.port = at.port;
    if (const Guid guid = id_of(topology, at).guid) end.guid = guid;
    return end;
}

Place cable_at(const Topology& topology, PortRef at, const NameMap& names) {
    const auto peer = topology.port(at).peer;
    if (!peer) return {end_of(topology, at, names)};
    return {end_of(topology, at, names), end_of(topology, *peer, names)};
}

std::string to_string(const End& end) {
    return fmt::format("\"{}\"{}{}", end.name, end.guid ? " " + to_string(end.guid) : "",
                       end.port ? fmt::format(" port {}", *end.port) : "");
}

std::string to_string(const Place& place) {
    return to_string(place.front()) + (place.size() > 1 ? " <-> " + to_string(place.back()) : "");
}

Record record_of(const End& end) {
    return {{"name", unless_empty(end.name)},
            {"guid", unless_zero(end.guid)},
            {"node_guid", unless_zero(end.node_guid)},
            {"port", end.port},
            {"device", unless_empty(end.device)}};
}

Record record_of(const Finding& finding) {
    const auto ends = [](const Place& place) {
        return Value::list_of(place, [](const End& end) { return record_of(end); });
    };
    const std::span<const Place> places = finding.places;
    return {{"check", finding.check},
            {"severity", name_of(finding.severity)},
            {"place", ends(places.empty() ? Place() : places[0])},
            {"other_places", places.size() > 1 ? Value::list_of(places.subspan(1), ends) : Value()},
            {"evidence", finding.evidence},
            {"next_step", finding.next_step.text}};
}

}  // namespace diag
