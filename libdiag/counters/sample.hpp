// One look at the counters of many ports, with what identifies each.
#pragma once

#include <memory>
#include <set>

#include "core/time_text.hpp"
#include "counters/sysfs_source.hpp"
#include "fabric/name_map.hpp"
#include "fabric/panel.hpp"

namespace diag {

// What a port is known by, wherever its LID or its cable goes.
struct PortId {
    std::string host{}, device{};  // of a local port
    Guid guid{};                   // of a fabric port: a switch's node GUID, or an adapter's port GUID
    PortNumber number = 0;

    [[nodiscard]] bool is_local() const { return !device.empty(); }
    auto operator<=>(const PortId&) const = default;
};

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

struct PortSample {
    enum class Outcome : std::uint8_t {
        read,
        silent,   // it was asked, in vain
        skipped,  // the deadline came first, or a partition hides it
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

    [[nodiscard]] bool has_counters() const { return !counters.empty() || !driver.empty(); }
};

struct Problem {
    enum class Part : std::uint8_t { local, discovery, switches, adapters };

    Part part{};
    Error error{};
    Guid node_guid{};
    std::string node_name{};
    std::optional<PortNumber> port{};
    bool whole_part = false;  // nothing of that part could be read
};

struct Sample {
    WallTime time{};
    std::string boot_id{};
    milliseconds since_boot{};
    milliseconds duration{};

    // Who looked, and at what. A port that the same source saw before and does not list now is gone. Each is empty
    // if that look failed or was cut short.
    std::string local_source{}, fabric_source{};
    std::optional<WallTime> topology_time{};  // when the topology was found, if the last known one had to do
    std::vector<PortSample> ports{};
    std::set<PortId> down{};  // fabric ports that are known to have no link
    std::vector<Problem> problems{};
};

// A port that was there, and is no longer.
struct Vanished {
    PortId id;
    PortFacts facts;  // with its last cable
    WallTime since;
};

PortId id_of(const Topology& topology, PortRef at);

// What one port's narrow counters read just before they were cleared.
struct Clearing {
    PortId id;
    CounterSet last;
};

}  // namespace diag
