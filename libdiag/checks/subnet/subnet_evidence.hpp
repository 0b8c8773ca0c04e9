// What several checks of a subnet ask about it.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

// Why it is not known which subnet managers there are.
std::optional<Missing> missing_managers(const SubnetEvidence& fabric);

// The ports that have a GUID and a LID of their own.
std::vector<SeenPort> addressed_ports(const SubnetEvidence& fabric);

// The places of the ports that share an address, by address. Ports that share several are listed once.
using AddressHolders = std::map<std::uint64_t, std::vector<PortRef>>;
std::map<std::uint64_t, std::vector<Place>> shared_addresses(const SubnetEvidence& fabric,
                                                             const AddressHolders& holders);

// Whether one of the host's adapters is silent, behind a silent switch, just unplugged, or expected and missing.
// Another finding then says so.
bool has_a_known_loss(const SubnetEvidence& fabric, const std::string& host);

// The end of a sentence about missing adapters, if some that are there could be them.
std::string unidentified_text(const Hosts& hosts);

}  // namespace diag::checks
