// Links that are down on purpose. link-disabled reports them, and other checks leave them to it.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

Place place_of(const Isolation& isolation, const NameMap& names);

// Whether an end of the cable is a port that is disabled. False if link-disabled is skipped.
bool is_left_to_link_disabled(const FabricEvidence& fabric, const Place& cable);

// The ledger's entries whose ports are disabled on this fabric. None if link-disabled is skipped.
std::vector<const Isolation*> isolations_in_force(const FabricEvidence& fabric);

// Drops what other checks have to say about the past of such cables: their entries stand for it.
void leave_to_isolations(Findings& findings, const FabricEvidence& fabric);

}  // namespace diag::checks
