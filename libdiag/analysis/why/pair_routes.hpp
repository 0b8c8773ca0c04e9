// The pairs whose transfers failed, and the cables that their packets may have crossed.
#pragma once

#include <unordered_map>

#include "analysis/why/fabric_then.hpp"

namespace diag::why {

struct FailedPair {
    TimedEvent line;
    Side from, to;
    bool is_a_transfer = true;  // if not, `from` is a host that has complained or has been missed, and there is no `to`
    bool is_primary = true;     // if not, its peer had already failed with another, and may just have ended
};

inline constexpr std::size_t max_pairs = 2000;

// The earliest, each once.
std::vector<FailedPair> failed_pairs(const FirstFailure& failure, const FabricThen& fabric, const JobLog& log);

enum class RouteUse : std::uint8_t {
    none,
    possible,  // if the peer used another rail than the likely one, or is not known
    likely,    // it is on a shortest path, and the switches may choose among those
    certain,   // it is an end's own, or their tables lead over it
};

class PairRoutes {
public:
    // `job` has the adapters of all hosts that the log knows.
    PairRoutes(const FabricThen& fabric, const FabricPast& past, TimeSpan time, Adapters job);

    // `cable` is either of its ends.
    RouteUse use_of(const PortThen& cable, const FailedPair& pair);

    // The ends of all cables between these adapters.
    [[nodiscard]] std::vector<const PortThen*> ports_among(const Adapters& adapters) const;
    [[nodiscard]] const Adapters& job() const { return job_; }

private:
    using Hops = std::unordered_map<Guid, unsigned>;
    using Ends = std::set<const PortThen*>;

    const Hops& hops_from(Guid leaf);
    bool is_on_a_shortest_path(const PortThen& cable, Guid one_leaf, Guid other_leaf);
    bool follow_tables(const PortThen& from, const PortThen& to, Ends& ends);
    const std::optional<Ends>& ends_by_tables(const PortThen& one, const PortThen& other);
    RouteUse use_between(const PortThen& cable, const PortThen& one, const PortThen& other);
    RouteUse use_toward_anyone(const PortThen& cable, const Side& side);

    const FabricThen& fabric_;
    const FabricPast& past_;
    TimeSpan time_;
    Adapters job_;
    std::set<Guid> job_leaves_;
    std::unordered_map<Guid, std::vector<Guid>> neighbours_;
    std::unordered_map<Guid, Hops> hops_;
    std::unordered_map<Guid, std::vector<UnicastTable>> tables_;
    std::map<std::pair<const PortThen*, const PortThen*>, std::optional<Ends>> traced_;
};

}  // namespace diag::why
