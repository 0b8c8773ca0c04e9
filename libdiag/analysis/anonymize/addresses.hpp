// Stand-ins for GUIDs, GIDs and IP addresses.
#pragma once

#include <map>
#include <random>
#include <set>

#include "core/ids.hpp"

namespace diag {

class AddressStandIns {
public:
    // The stand-ins of these keep their order, and so the findings keep theirs.
    explicit AddressStandIns(const std::set<Guid>& guids);

    Guid replace(Guid guid);
    Gid replace(const Gid& address);

private:
    std::map<Guid, Guid> guids_;
    std::map<std::pair<Gid, unsigned>, bool> flips_;  // for the bit after each prefix of an address
    std::random_device chance_;
};

}  // namespace diag
