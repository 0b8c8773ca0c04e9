// A fabric over a stretch of time: what each port was, and what happened to it.
#pragma once

#include "model/partitions.hpp"
#include "model/routes.hpp"
#include "model/sample.hpp"

namespace diag {

struct TimeSpan {
    WallTime from{}, until{};

    [[nodiscard]] bool overlaps(const TimeSpan& other) const { return from <= other.until && other.from <= until; }
    [[nodiscard]] bool contains(WallTime time) const { return from <= time && time <= until; }
};

struct Incident {
    enum class Kind : std::uint8_t {
        down,
        silent,
        flap,
        errors,    // of the signal
        discards,  // for any reason but the next
        wrong_partition,
        reset,  // so that counts may be lost
    };

    Kind kind = Kind::down;
    TimeSpan span{};                   // from the sample before it to the one that saw it
    WallTime ended = WallTime::max();  // for the first two kinds: the sample that saw it over
    std::string counter{};
    std::uint64_t amount = 0;
};

// What the growth of this counter, a standard one or a driver's, says about the link. None if nothing.
std::optional<Incident::Kind> incident_kind_of(std::string_view counter);

struct PortLife {
    PortId id{};
    std::vector<std::pair<WallTime, PortFacts>> facts{};  // each from when it was first seen; at least one
    std::optional<TimeSpan> sampled{};                    // from its first sample to its last
    bool has_stuck_counter = false;
    std::vector<Incident> incidents{};

    [[nodiscard]] const PortFacts& facts_at(WallTime time) const;
};

struct FabricPast {
    enum class Source : std::uint8_t { none, present, history };  // of the cabling

    std::map<PortId, PortLife> ports{};
    Source source = Source::none;
    bool has_history = false;
    std::string host_pattern{};

    // Each table that a switch may have had in that time.
    std::function<std::vector<UnicastTable>(Guid, TimeSpan)> tables{};
    bool has_fixed_routes = false;  // it is known that each packet follows its table

    std::map<Gid, Guid> addresses{};  // IPoIB's, as last seen
    std::map<Guid, PKeys> pkeys{};    // of some adapters' ports, as they are now
};

}  // namespace diag
