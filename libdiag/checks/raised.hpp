// What a check of this host leaves for later ones: reading a counter uses up its growth, and a reboot clears it.
#pragma once

#include "checks/earlier_errors.hpp"
#include "core/value.hpp"

namespace diag {

// Of a check that judges a rate or a log, which cannot be summed as errors are.
struct RaisedFinding {
    std::string id{}, check{};
    Severity severity = Severity::warning;
    std::vector<Place> places{};
    std::string evidence{};
    Hint next_step{};
    std::vector<Count> counts{};
    bool names_place = false;
    WallTime last_seen{};
    std::string origin{};  // the sysfs tree, if it is not this machine's
    PortId own_port{};     // empty if it is about the host as a whole
};
using RaisedFindings = std::vector<RaisedFinding>;

struct HostMemory {
    RaisedFindings raised{};
    EarlierErrors errors{};

    // Keeps what is about the ports for which `is_wanted` holds, also if they have vanished.
    void keep(const std::function<bool(const PortId& own_port, const std::string& origin)>& is_wanted);
};

// As members of the state file. What is empty is left out.
Record members_of(const HostMemory& memory);
Result<HostMemory> memory_in(const Value& document);

// The host's port at the first place, or an empty one. A link that was read from the fabric goes by its GUID.
PortId own_port_at(const Snapshot& snapshot, const std::vector<Place>& places);

// Those that a snapshot raises, also by the checks that `settings` skip or play down: they are for every caller.
RaisedFindings raised_by(const Snapshot& snapshot, const CheckSettings& settings);

// `fresh` ones take the place of older ones with their IDs, unless those are worse. The oldest are dropped.
void add_fresh(RaisedFindings& raised, RaisedFindings fresh, WallTime now, milliseconds hold);

// Adds the raised findings that have not expired, and marks all that only earlier runs have seen.
void add_held(Diagnosis& diagnosis, const Snapshot& snapshot, const CheckSettings& settings, const HostMemory& memory);

}  // namespace diag
