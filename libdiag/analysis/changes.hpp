// What has changed on a subnet between two looks at it.
#pragma once

#include <functional>

#include "model/snapshot.hpp"

namespace diag {

void add_managers(Traits& traits, const Topology& topology, const std::vector<SubnetManager>& managers,
                  const NameMap& names);
void add_disabled_ports(Traits& traits, const Topology& topology, const NameMap& names,
                        const std::function<bool(Guid)>& is_wanted);
void add_firmware(Traits& traits, const Topology& topology, const CableSurvey& cables, const NameMap& names);

// Brings `last` up to `now`, and says what that has changed. The first look at a kind of trait is no change.
std::vector<Change> advance(Traits& last, const Traits& now);

// The entries of a table that lead out of another port than they did.
std::size_t count_moved_routes(const UnicastTable& before, const UnicastTable& after);

// Between their first fabrics, as far as both have the readings. Cabling and rates are left to the checks for those.
std::vector<Change> changes_between(const Snapshot& before, const Snapshot& after);

}  // namespace diag
