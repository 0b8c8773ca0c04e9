// Findings about events, which stay raised for later runs: reading a counter uses up its growth, and a reboot clears
// it.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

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
};
using RaisedFindings = std::vector<RaisedFinding>;

Value raised_to_value(const RaisedFindings& raised);
Result<RaisedFindings> raised_from_value(const Value& value);

// Those that a snapshot raises, also by the checks that `settings` skip or play down: they are for every caller.
RaisedFindings raised_by(const Snapshot& snapshot, const CheckSettings& settings);

// `fresh` ones take the place of older ones with their IDs, unless those are worse. The oldest are dropped.
void add_fresh(RaisedFindings& raised, RaisedFindings fresh, WallTime now, milliseconds hold);

// Adds the flaps and errors that are still raised to those that a port has now, so that frequent runs do not cut one
// critical finding into several warnings.
void add_earlier_counts(Snapshot& snapshot, const RaisedFindings& raised, milliseconds hold);

// Adds those that have not expired, and are about the snapshot's own ports.
void add_held(Diagnosis& diagnosis, const Snapshot& snapshot, const CheckSettings& settings,
              const RaisedFindings& raised);

}  // namespace diag
