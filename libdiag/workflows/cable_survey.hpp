// Reads the cables of a fabric and of this host. Nothing else sends these requests.
#pragma once

#include "model/snapshot.hpp"
#include "query/counters/port_samples.hpp"
#include "query/discover/port_keys.hpp"

namespace diag {

struct VendorKeys {
    std::uint64_t usual = 0;
    PortKeys by_port{};

    [[nodiscard]] std::uint64_t of(Guid port_guid) const {
        return by_port.contains(port_guid) ? by_port.at(port_guid) : usual;
    }
};

// The scope's linked ports, and those that are down on its switches.
Task<> add_fabric_cables(CableSurvey& survey, Session& session, const Topology& topology, const SubnetScope& scope,
                         const VendorKeys& keys);
// Only each node's firmware, product and serial number. A node that does not tell them is left out.
Task<CableSurvey> survey_identities(Session& session, const Topology& topology, const VendorKeys& keys);
void add_local_cables(CableSurvey& survey, const Sysfs& sysfs, const HostSnapshot& host);

// One for each node that could not be read in full, although it should have answered.
std::vector<Problem> problems_of(const CableSurvey& survey, const Topology* topology, const NameMap& names);

}  // namespace diag
