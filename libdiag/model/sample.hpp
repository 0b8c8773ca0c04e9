// One look at the counters of many ports, with what identifies each.
#pragma once

#include <memory>
#include <set>

#include "core/time_text.hpp"
#include "model/driver_counters.hpp"
#include "model/local_port.hpp"
#include "model/name_map.hpp"
#include "model/panel.hpp"
#include "model/traits.hpp"

namespace diag {

// What a port is known by, wherever its LID or its cable goes.
struct PortId {
    std::string host{}, device{};  // of a local port
    Guid guid{};                   // of a fabric port: a switch's node GUID, or an adapter's port GUID
    PortNumber number = 0;

    [[nodiscard]] bool is_local() const { return !device.empty(); }
    auto operator<=>(const PortId&) const = default;
};

constexpr void describe(auto& field, Type<PortId> /*type*/) {
    field("host", &PortId::host, Text::host);
    field("device", &PortId::device, Text::device);
    field("guid", &PortId::guid);
    field("port", &PortId::number);
}

// What can change about a port without making it another.
struct PortFacts {
    NodeType node_type = NodeType::unknown;
    Guid node_guid{};
    Guid guid{};
    std::string name{};
    Lid lid{};
    double rate_gbps = 0;  // for data; 0 if unknown
    Guid peer_guid{};
    PortNumber peer_port = 0;
    std::string peer_name{};
    Panel panel = Panel::unknown, peer_panel = Panel::unknown;

    [[nodiscard]] PortId peer() const { return {.guid = peer_guid, .number = peer_port}; }
    bool operator==(const PortFacts&) const = default;
};

constexpr void describe(auto& field, Type<PortFacts> /*type*/) {
    field("node_type", &PortFacts::node_type);
    field("node_guid", &PortFacts::node_guid);
    field("guid", &PortFacts::guid);
    field("name", &PortFacts::name, Text::node);
    field("lid", &PortFacts::lid);
    field("rate_gbps", &PortFacts::rate_gbps);
    field("peer_guid", &PortFacts::peer_guid);
    field("peer_port", &PortFacts::peer_port);
    field("peer_name", &PortFacts::peer_name, Text::node);
    field("panel", &PortFacts::panel);
    field("peer_panel", &PortFacts::peer_panel);
}

struct PortSample {
    enum class Outcome : std::uint8_t {
        read,
        silent,   // it was asked, in vain
        skipped,  // the deadline came first, or it could not be asked
    };

    PortId id{};
    PortFacts facts{};
    Outcome outcome = Outcome::skipped;
    CounterSet counters{};
    std::vector<NamedCounter> driver{};
    bool up = true;
    std::uint64_t epoch = 0;  // when it changes, the counters have begun again

    LinkRate rate{};
    NodeType peer_type = NodeType::unknown;
    Lid peer_lid{};
    std::shared_ptr<const LocalPort> local{};
    std::string netdev{};
    Driver driver_type = Driver::unknown;
    std::optional<milliseconds> since_boot{};  // when it was read, if not with the rest of its sample
    std::vector<NamedCounter> of_members{};    // of a bond: what the Ethernet counters in `driver` are the sums of
    std::size_t subnet = 0;                    // of a fabric port: its index among the sample's

    [[nodiscard]] bool has_counters() const { return !counters.empty() || !driver.empty(); }
};

constexpr void describe(auto& field, Type<PortSample> /*type*/) {
    field("id", &PortSample::id);
    field("facts", &PortSample::facts);
    field("outcome", &PortSample::outcome);
    field("counters", &PortSample::counters);
    field("driver_counters", &PortSample::driver);
    field("up", &PortSample::up);
    field("epoch", &PortSample::epoch);
    field("rate", &PortSample::rate);
    field("peer_type", &PortSample::peer_type);
    field("peer_lid", &PortSample::peer_lid);
    field("local_port", &PortSample::local);
    field("netdev", &PortSample::netdev, Text::netdev);
    field("driver", &PortSample::driver_type);
    field.unsaved(&PortSample::since_boot);
    field.unsaved(&PortSample::of_members);
    field.unsaved(&PortSample::subnet);
}

struct Problem {
    enum class Part : std::uint8_t { local, discovery, switches, adapters };

    Part part{};
    Error error{};
    Guid node_guid{};
    std::string node_name{};
    std::optional<PortNumber> port{};
    bool whole_part = false;  // nothing of that part could be read
};

constexpr void describe(auto& field, Type<Problem> /*type*/) {
    field("part", &Problem::part);
    field("error", &Problem::error);
    field("node_guid", &Problem::node_guid);
    field("node_name", &Problem::node_name, Text::node);
    field("port", &Problem::port);
    field("whole_part", &Problem::whole_part);
}

// What a sample has of one subnet, beside its ports.
struct SampledSubnet {
    std::string source{};  // as Sample's `local_source`
    std::string name{};
    bool is_named = false;    // by the user. Otherwise a history keeps the name that it has
    std::set<PortId> down{};  // the ports that are known to have no link

    Traits traits{};
    bool has_restarted_manager = false;
    std::map<Guid, std::vector<std::uint8_t>> packed_tables{};  // of its switches, if the routes were read this time
};

struct Sample {
    WallTime time{};
    std::string boot_id{};
    milliseconds since_boot{};
    milliseconds duration{};

    // Who looked, and at what. A port that the same source saw before and does not list now is gone. It is empty if
    // that look failed or was cut short.
    std::string local_source{};
    std::vector<SampledSubnet> subnets{};
    std::optional<WallTime> topology_time{};  // when the topology was found, if the last known one had to do
    std::vector<PortSample> ports{};
    std::vector<Problem> problems{};
};

// A port that was there, and is no longer.
struct Vanished {
    PortId id;
    PortFacts facts;  // with its last cable
    WallTime since;
    NodeType peer_type = NodeType::unknown;
    std::size_t subnet = 0;
    bool was_still_up = false;  // at `since`: no collector has seen it go
};

PortId id_of(const Topology& topology, PortRef at);

// What one port's narrow counters read just before they were cleared.
struct Clearing {
    PortId id;
    CounterSet last;
};

// All but its counters.
PortSample describe_fabric_port(const Topology& topology, PortRef at, const NameMap& names);

std::string_view name_of(PortSample::Outcome outcome);
constexpr PortSample::Outcome last_of(PortSample::Outcome /*any*/) { return PortSample::Outcome::skipped; }
std::string_view name_of(Problem::Part part);
constexpr Problem::Part last_of(Problem::Part /*any*/) { return Problem::Part::adapters; }

}  // namespace diag
