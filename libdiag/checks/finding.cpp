#include "checks/finding.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace diag {

std::string_view name_of(Severity severity) {
    return std::array<std::string_view, 3>{"note", "warning", "critical"}.at(static_cast<std::size_t>(severity));
}

std::string_view name_of(Action action) {
    constexpr auto names =
        std::to_array<std::string_view>({"", "connect", "move", "remove", "check", "reseat", "clean"});
    return names.at(static_cast<std::size_t>(action));
}

End end_of(const PortSample& port) {
    return {port.facts.name, port.facts.node_guid, port.facts.guid, port.id.number, port.id.device, "",
            port.facts.panel};
}

End end_of(const Topology& topology, NodeIndex node, const NameMap& names) {
    return {names.name_of(topology.nodes[node]), topology.nodes[node].guid(), topology.nodes[node].guid()};
}

End end_of(const Topology& topology, PortRef at, const NameMap& names) {
    End end = end_of(topology, at.node, names);
    end.port = at.port;
    end.panel = panel_of(topology.nodes[at.node]);
    if (const Guid guid = id_of(topology, at).guid) end.guid = guid;
    return end;
}

Place cable_at(const Topology& topology, PortRef at, const NameMap& names) {
    const auto peer = topology.port(at).peer;
    if (!peer) return {end_of(topology, at, names)};
    return {end_of(topology, at, names), end_of(topology, *peer, names)};
}

Place lost_cable(const Topology& topology, const LostLink& link, const NameMap& names) {
    Place place = cable_at(topology, link.at, names);
    if (link.peer_guid)
        place.push_back({names.find(link.peer_guid).value_or(link.peer_description), link.peer_guid, link.peer_guid,
                         link.peer_port});
    return place;
}

Place with_figure(Place place, std::string figure) {
    place[0].figure = std::move(figure);
    return place;
}

std::string to_string(const End& end) {
    return fmt::format("\"{}\"{}{}", end.name, end.guid ? " " + to_string(end.guid) : "",
                       end.port ? " port " + port_text(end.panel, *end.port) : "") +
           (end.label.empty() ? "" : " " + quote(end.label)) + (end.serial.empty() ? "" : " serial " + end.serial);
}

std::string to_string(const Place& place) {
    return to_string(place.front()) + (place.size() > 1 ? " <-> " + to_string(place.back()) : "");
}

std::string identity_of(const End& end) {
    const std::string port = end.port ? std::to_string(*end.port) : end.label;
    if (!end.device.empty()) return fmt::format("{}/{}", end.name, port);  // the host and the device
    return fmt::format("{}/{}", end.guid ? to_string(end.guid) : end.name, port);
}

std::string id_for(const Finding& finding) {
    std::set<std::string> ends;
    for (const Place& place : finding.places) {
        // The far end of a local port is known only if its link could be read.
        const bool is_local = !place[0].device.empty();
        for (const End& end : std::span(place).first(is_local ? 1 : place.size())) ends.insert(identity_of(end));
    }
    const std::string subject = finding.subject.empty() ? join({ends.begin(), ends.end()}, " ") : finding.subject;
    return fmt::format("{}-{:010x}", finding.check, stable_hash(subject) >> 24);
}

Finding merged(const Findings& findings, std::string evidence) {
    Finding all = findings.at(0);
    for (const Finding& other : std::span(findings).subspan(1)) {
        all.places.push_back(other.places[0]);
        std::ranges::copy(other.shortages, std::back_inserter(all.shortages));
    }
    all.evidence = std::move(evidence);
    return all;
}

}  // namespace diag
