#include "checks/host/own_ports.hpp"

#include <algorithm>

namespace diag::checks {

OwnPorts active_ports(const HostEvidence& host, Report& report, bool (*is_one)(const OwnPort&)) {
    OwnPorts ports;
    for (const OwnPort& port : host.ports) {
        if (!is_one(port)) continue;
        if (port.seen.port.state == PortState::unknown) report.not_judged(port, Missing::state);
        if (port.is_active()) ports.push_back(&port);
    }
    return ports;
}

bool is_on_a_card(const OwnPort& port) {
    const HostPort& seen = port.seen;
    return port.role != PortRole::representor && port.role != PortRole::virtual_function &&
           (seen.pci || !seen.slot.empty() || !seen.model.empty());
}

std::uint64_t payload_bytes(const HostPort& port) {
    std::uint64_t payload = 4096;
    while (payload > 256 && payload + header_room > *port.netdev_mtu) payload /= 2;
    return payload;
}

bool mtu_is_costly(const HostPort& port) {
    return payload_bytes(port) < 1024 || (payload_bytes(port) == 1024 && port.port.rate_gbps >= 25);
}

bool knows_its_gids(const HostPort& port) {
    const auto is_unclear = [](const GidEntry& entry) { return !entry.roce_version && !entry.gid.is_link_local(); };
    return port.gids && (!routable_gids(port).empty() || std::ranges::none_of(*port.gids, is_unclear));
}

std::set<unsigned> routable_gids(const HostPort& port) {
    std::set<unsigned> indexes;
    for (const GidEntry& entry : port.gids.value_or(std::vector<GidEntry>())) {
        if (entry.roce_version == 2U && !entry.gid.is_link_local()) indexes.insert(entry.index);
    }
    return indexes;
}

void SettingFaults::add(const std::string& setting, const OwnPort& port, Finding finding) {
    finding.places = {with_figure(port.place(), finding.evidence)};
    finding.evidence.insert(0, port.seen.port.device + ": ");
    finding.names_place = true;
    finding.subject = host_.snapshot.host_name + " " + setting;
    by_setting_[setting].push_back(std::move(finding));
}

Findings SettingFaults::findings() && {
    Findings all;
    for (const auto& [setting, found] : by_setting_) {
        const std::string others = found.size() > 1 ? "; likewise on " + counted(found.size() - 1, "more rail") : "";
        all.push_back(merged(found, found[0].evidence + others));
        all.back().severity = std::ranges::max(found, {}, &Finding::severity).severity;
    }
    return all;
}

}  // namespace diag::checks
