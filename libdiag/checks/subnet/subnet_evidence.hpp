// What several checks of a subnet ask about it.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

struct FabricHost {
    const SubnetEvidence& fabric;
    const Host& host;

    [[nodiscard]] Place place() const {
        Place ends = host.ports.empty() ? Place(1) : fabric.node(host.ports[0].node).place();
        ends[0].name = host.name;
        return ends;
    }
    [[nodiscard]] bool is_in_scope() const { return host.ports.empty() || fabric.port(host.ports[0]).is_in_scope(); }
};

// Why it is not known which subnet managers there are.
std::optional<Missing> missing_managers(const SubnetEvidence& fabric);

// The host or the switch that a manager runs on.
std::string owner_of(const SubnetEvidence& fabric, const Node& node);

// The ports that have a GUID and a LID of their own.
std::vector<SeenPort> addressed_ports(const SubnetEvidence& fabric);

// The places of the ports that share an address, by address. Ports that share several are listed once.
using AddressHolders = std::map<std::uint64_t, std::vector<PortRef>>;
std::map<std::uint64_t, std::vector<Place>> shared_addresses(const SubnetEvidence& fabric,
                                                             const AddressHolders& holders);

// Whether one of the host's adapters is silent, behind a silent switch, just unplugged, isolated, or expected and
// missing. Another finding then says so.
bool has_a_known_loss(const SubnetEvidence& fabric, const std::string& host);

// The end of a sentence about missing adapters, if some that are there could be them.
std::string unidentified_text(const Hosts& hosts);

}  // namespace diag::checks
