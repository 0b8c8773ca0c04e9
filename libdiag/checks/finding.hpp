// What a check finds.
#pragma once

#include "model/panel.hpp"
#include "model/snapshot.hpp"

namespace diag {

enum class Severity : std::uint8_t { note, warning, critical };
std::string_view name_of(Severity severity);
constexpr Severity last_of(Severity /*any*/) { return Severity::critical; }

// A port, a node, or this host.
struct End {
    std::string name{};
    Guid node_guid{};
    Guid guid{};  // as in PortId
    std::optional<PortNumber> port{};
    std::string device{};  // if it is local
    std::string figure{};  // at a place's first end: what was seen there, if the finding has several places
    Panel panel = Panel::unknown;
    std::string serial{};  // of the module in it, if the cables were read
    std::string label{};   // a plan's words for the port, if the fabric does not have it
};

using Place = std::vector<End>;  // one end, or both of a cable

End end_of(const PortSample& port);
End end_of(const Topology& topology, NodeIndex node, const NameMap& names);
End end_of(const Topology& topology, PortRef at, const NameMap& names);
Place cable_at(const Topology& topology, PortRef at, const NameMap& names);
Place lost_cable(const Topology& topology, const LostLink& link, const NameMap& names);
Place with_figure(Place place, std::string figure);

std::string to_string(const End& end);
std::string to_string(const Place& place);

// One counter at one port.
struct Count {
    std::string counter;  // its name in JSON
    End at;
    std::uint64_t amount = 0;
    std::optional<double> interval_seconds{};  // in which it grew by `amount`; none if that is all it has ever counted
    bool from_history = false;
};

using Measure = std::variant<std::uint64_t, double, LinkRate, PortState, End>;

struct PlanLine {
    std::string file;
    std::size_t line;
};

// What the evidence says, for programs.
struct Facts {
    std::optional<Measure> expected{}, actual{};
    std::string_view unit{};               // of those two and the limit, if they are numbers
    std::optional<std::uint64_t> limit{};  // the threshold that was reached
    std::vector<Count> counts{};           // the largest first
    std::vector<PlanLine> plan_lines{};
};

// For the usual case of two whole numbers.
inline Facts compared(std::uint64_t expected, std::uint64_t actual, std::string_view unit) {
    return {expected, actual, unit};
}

// Why a finding does not count for now.
struct SetAside {
    WallTime until{};
    std::string reason{};
};

constexpr void describe(auto& field, Type<SetAside> /*type*/) {
    field("until", &SetAside::until);
    field("reason", &SetAside::reason);
}

// A finding that an earlier run has raised, and this one has not seen again.
struct Held {
    WallTime last_seen{}, until{};
};

// What a technician does at the cables of a finding.
enum class Action : std::uint8_t { none, connect, move, remove, check, reseat, clean };
std::string_view name_of(Action action);

// A plug that is in the wrong port.
struct PlugMove {
    End from, to;
    End far;  // the other end of its cable, which stays
};

// A switch, or a host by its name alone, that has fewer cables than it should.
struct Shortage {
    End at;
    std::size_t cables;
};

struct Finding {
    Severity severity = Severity::warning;
    std::vector<Place> places{};  // the first is where to look; none for the subnet as a whole
    std::string evidence{};
    Hint next_step{};
    Facts facts{};
    double weight = 0;         // orders the findings of one check
    bool names_place = false;  // the evidence says where, so that a line with it need not
    std::string subject{};     // what the ID is made from, if the places can change while the fault stays the same
    std::vector<PlugMove> moves{};

    // A job that lacks adapters also needs to hear of a silent switch, wherever that is.
    bool lacks_adapters = false;
    bool may_hide_adapters = false;

    std::vector<Shortage> shortages{};  // if those are all that it is about

    // Set by `diagnose`.
    bool places_lack_links = false;
    std::string_view check{};
    Action action = Action::none;
    std::string id{};

    std::optional<SetAside> acknowledged{};  // set by `acknowledge`
    std::optional<Held> held{};
};
using Findings = std::vector<Finding>;

// The same for the same check and subject, whatever the figures, the severity and the order of the places.
std::string id_for(const Finding& finding);
std::string identity_of(const End& end);  // for a subject

// The first of several findings with one cause, with the others' places and with new evidence.
Finding merged(const Findings& findings, std::string evidence);

std::size_t count_of(const auto& range, const auto& is_one) {
    return static_cast<std::size_t>(std::ranges::count_if(range, is_one));
}

// The value that more than half of `values` have, and how many have it.
template <class T>
std::optional<std::pair<T, std::size_t>> majority_of(const std::vector<T>& values) {
    std::map<T, std::size_t> counts;
    for (const T& value : values) ++counts[value];
    for (const auto& entry : counts) {
        if (2 * entry.second > values.size()) return entry;
    }
    return std::nullopt;
}

}  // namespace diag
