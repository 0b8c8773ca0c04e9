// The P_Keys of a job's hosts.
#pragma once

#include "checks/subnet/subnet_evidence.hpp"

namespace diag::checks {

struct KeyedPort {
    PortRef at;
    const PKeys* own;        // null if it was not read
    const PKeys* at_switch;  // likewise, of the port that faces it
};

struct KeyedHost : FabricHost {
    std::vector<KeyedPort> ports{};  // without further planes

    [[nodiscard]] bool was_read() const;  // at every port
};

// None, and the report says why, unless hosts were named.
std::vector<KeyedHost> keyed_hosts(const SubnetEvidence& fabric, Report& report);

inline Hint fix_partitions() {
    return {"Correct the subnet manager's partitions, and let it sweep", Advice::list_partitions};
}

}  // namespace diag::checks
