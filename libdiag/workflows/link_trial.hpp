// Watches a link that has just been enabled, before it is called good.
#pragma once

#include "mad/port_access.hpp"
#include "model/snapshot.hpp"

namespace diag {

struct TrialTimes {
    milliseconds training{60'000};  // at most, until the subnet manager has made it active
    milliseconds watching{60'000};
};

struct Trial {
    std::vector<std::string> faults{};  // with whatever could not be seen; none if it is good
    std::optional<LinkRate> rate{};
    std::optional<std::uint64_t> bytes{};  // that crossed it meanwhile, both ways
};

// `before` is the fabric as it was just before. It sends no Set.
Result<Trial> try_link(const PortAccess& access, Session& session, const Snapshot& before, const Isolation& entry,
                       TrialTimes times);

}  // namespace diag
