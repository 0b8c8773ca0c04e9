#include "checks/subnet/subnet_evidence.hpp"
#include "checks/links/out_of_service.hpp"

#include <algorithm>

namespace diag::checks {
namespace {

bool is_planned_and_absent(const Plan& plan, const std::string& host) {
    const auto is_absent = [&](const PlanEnd& end) {
        return !end.node_guid && equals_any_case(host_in_name(end.device), host);
    };
    return std::ranges::any_of(plan.rows, [&](const PlanRow& row) {
        return row.kind == PlanRow::Kind::cable && (is_absent(row.from) || is_absent(row.to));
    });
}

bool has_lost_an_adapter(const Topology& now, const Reference& then, const std::string& name) {
    const Host* host = then.hosts.find(name);
    const auto is_gone = [&](PortRef at) { return !now.find(then.topology.nodes[at.node].guid()); };
    return host != nullptr && std::ranges::any_of(host->ports, is_gone);
}

}  // namespace

std::optional<Missing> missing_managers(const SubnetEvidence& fabric) {
    return unless(fabric.seen.managers.has_value(), fabric.is_saved() ? Missing::live_fabric : Missing::manager);
}

std::string owner_of(const SubnetEvidence& fabric, const Node& node) {
    return HostNamer(fabric.snapshot.host_pattern).owner_in(fabric.names().name_of(node), node.info.type());
}

std::vector<SeenPort> addressed_ports(const SubnetEvidence& fabric) {
    std::vector<SeenPort> ports;
    for (const SeenNode& each : fabric.nodes()) {
        const Node& node = each.node();
        for (PortNumber number = node.is_switch() ? 0 : 1; number <= node.last_end_port(); ++number) {
            if (node.knows_port(number) && !node.is_further_plane(number))
                ports.push_back(fabric.port({each.index, number}));
        }
    }
    return ports;
}

std::map<std::uint64_t, std::vector<Place>> shared_addresses(const SubnetEvidence& fabric,
                                                             const AddressHolders& holders) {
    std::map<std::uint64_t, std::vector<Place>> shared;
    std::set<std::vector<PortRef>> listed;
    for (const auto& [address, ports] : holders) {
        if (ports.size() < 2 || !listed.insert(ports).second) continue;
        for (const PortRef at : ports) shared[address].push_back(fabric.port(at).place());
    }
    return shared;
}

bool has_a_known_loss(const SubnetEvidence& fabric, const std::string& host) {
    const auto led_to_it = [&](const LostLink& link) {
        return name_matches(host, fabric.names().find(link.peer_guid).value_or(link.peer_description)) ||
               std::ranges::any_of(link.behind, [&](const std::string& name) { return name_matches(host, name); });
    };
    const auto plans_it = [&](const Plan& plan) { return is_planned_and_absent(plan, host); };
    const auto had_it = [&](const Reference* reference) {
        return has_lost_an_adapter(fabric.topology, *reference, host);
    };

    const auto was_isolated = [&](const Isolation* each) { return name_matches(host, each->links[0].far.name); };

    return std::ranges::any_of(fabric.topology.lost_links, led_to_it) ||
           std::ranges::any_of(isolations_in_force(fabric), was_isolated) ||
           std::ranges::any_of(fabric.seen.plans, plans_it) || std::ranges::any_of(fabric.seen.references(), had_it);
}

std::string unidentified_text(const Hosts& hosts) {
    return hosts.unidentified.empty() ? ""
                                      : fmt::format("; but see the {} of unknown hosts under node-names",
                                                    counted(hosts.unidentified.size(), "adapter"));
}

}  // namespace diag::checks
