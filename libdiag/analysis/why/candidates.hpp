// Each part that had trouble at the time, whether or not the failed pairs used it.
#pragma once

#include "analysis/why/suspects.hpp"

namespace diag::why {

struct Candidate {
    Suspect suspect;
    std::vector<const PortThen*> cables{};  // it explains the pairs that use one of these
    bool covers_its_host = false;           // and those that have the suspect's host and device at an end
    bool covers_its_peers = false;          // or those that waited for it
    std::uint64_t errors = 0;
};

void add_witnesses(std::vector<Candidate>& candidates, const FirstFailure& failure, FabricThen& fabric);
void add_switches(std::vector<Candidate>& candidates, const FabricThen& fabric);
void add_hosts(std::vector<Candidate>& candidates, const FabricThen& fabric, const JobLog& log);
void add_cables(std::vector<Candidate>& candidates, const FabricThen& fabric);
void add_missed_peer(std::vector<Candidate>& candidates, const std::vector<FailedPair>& pairs, const JobLog& log);

}  // namespace diag::why
