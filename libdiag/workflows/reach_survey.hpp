// Finds out, for many addresses at once, whether their ports are on the fabric.
#pragma once

#include "mad/port_access.hpp"
#include "query/discover/reach.hpp"

namespace diag {

struct Question {
    Reach reach;
    bool asked = true;                                               // or only learned
    std::vector<std::pair<IpAddress, Reach::Evidence>> addresses{};  // of a GUID
    std::shared_ptr<const Topology> topology{};                      // that `reach` refers to
    std::optional<std::uint64_t> round_trip_us{};                    // of the fastest answer over RoCE
};

struct ReachOptions {
    std::vector<std::string> asked{};  // IP addresses, host names and port GUIDs
    bool learn = false;                // also look for every IPoIB neighbour
    LookupOptions lookup{};
    std::map<IpAddress, Sighting> memory{};
    bool ask_fdr10 = true;
};

struct ReachSurvey {
    std::vector<Question> questions{};
    std::vector<Sighting> sightings{};  // what is worth remembering
    std::vector<Error> errors{};        // of subnets that could not be swept, while others could
};

Result<ReachSurvey> survey_reach(const PortAccess& access, const NameMap& names, const ReachOptions& options);

}  // namespace diag
