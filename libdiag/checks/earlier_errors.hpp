// The flaps, errors and discards that earlier runs have counted at this host's links. They are kept as counts, so that
// each caller judges them by its own thresholds, and frequent runs do not cut one critical finding into several
// warnings.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/fields.hpp"

namespace diag {

struct Burst {
    std::string counter{};
    std::uint64_t amount = 0;
    WallTime from{}, to{};
};

constexpr void describe(auto& field, Type<Burst> /*type*/) {
    field("counter", &Burst::counter);
    field("amount", &Burst::amount);
    field("from", &Burst::from);
    field("to", &Burst::to);
}

struct PortErrors {
    PortId id{};
    PortFacts facts{};
    PortId own_port{};  // the local one, if this is an end of its cable
    std::vector<Burst> bursts{};
    std::string origin{};  // the sysfs tree, if it is not this machine's
};
using EarlierErrors = std::vector<PortErrors>;

constexpr void describe(auto& field, Type<PortErrors> /*type*/) {
    field("id", &PortErrors::id);
    field("facts", &PortErrors::facts);
    field("own_port", &PortErrors::own_port);
    field("bursts", &PortErrors::bursts);
    field("origin", &PortErrors::origin);
}

// Each caller may hold things for a time of its own, so they are kept for longer than any is likely to.
inline constexpr milliseconds kept_for = std::chrono::days(7);
inline bool is_within(WallTime time, WallTime now, milliseconds hold) { return now - std::min(time, now) < hold; }

// The local port that has this device's name or this GUID. Empty if there is none.
PortId own_port_of(const Snapshot& snapshot, const std::string& device, PortNumber number, Guid guid);

// What has grown between the snapshot's own readings.
EarlierErrors errors_in(const Snapshot& snapshot);
// Old bursts are joined, so that there are never many: their times then hold to a twentieth of their age.
void add_fresh(EarlierErrors& errors, const EarlierErrors& fresh, WallTime now, milliseconds hold);

// Adds those within `hold` to the snapshot, as a history would. If they end where its own readings begin, the two are
// summed.
enum class Continuity : bool { overlapping, adjoining };
void add_earlier_errors(Snapshot& snapshot, const EarlierErrors& errors, milliseconds hold, Continuity continuity);

// Says until when they stay raised, of the findings that rest on those alone.
void mark_as_held(Findings& findings, const EarlierErrors& errors, WallTime now, milliseconds hold);

}  // namespace diag
