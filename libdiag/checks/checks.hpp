// The checks: pure functions from a snapshot to findings.
#pragma once

#include <set>

#include "checks/finding.hpp"

namespace diag {

struct Tuning {
    std::uint64_t least_errors = 1;
    std::uint64_t critical_errors = 1000;
    std::uint64_t critical_flaps = 3;
    std::uint64_t wait_ticks_per_second = 1'000'000;
    std::uint64_t notifications_per_second = 1000;
    std::uint64_t locked_memory_mib = 1024;
    std::optional<std::uint64_t> ports{};
    std::optional<std::uint64_t> rate_gbps{};
};

using Findings = std::vector<Finding>;

// What was seen at both ends of a cable, now and in the history.
struct WatchedCable {
    std::vector<const Activity*> seen;

    [[nodiscard]] Place place() const;
};
std::vector<WatchedCable> watched_cables(const Snapshot& snapshot);

struct CheckInput {
    const Snapshot& snapshot;
    const Tuning& tuning;
    std::span<const WatchedCable> watched;
    const FabricSnapshot* fabric;  // for a check that needs one

    [[nodiscard]] const Topology& topology() const { return fabric->topology; }
    [[nodiscard]] const NameMap& names() const { return snapshot.names; }
    [[nodiscard]] Place cable(PortRef at) const { return cable_at(topology(), at, names()); }
    [[nodiscard]] Place node(NodeIndex index) const { return {end_of(topology(), index, names())}; }
    // Each cable once, by its switch end if it has one. The links inside a switch are none.
    [[nodiscard]] std::vector<PortRef> cables() const;
};

// What a check cannot do without.
enum class Need : std::uint8_t {
    port_info,
    links,
    whole_fabric,
    managers,
    routes,
    expected,
    no_expected,
    every_node,
    static_routes,
    counters,
    driver_counters,
    host
};

struct Check {
    std::string_view name;
    Need need;
    Findings (*run)(const CheckInput&);
};

std::span<const Check> link_checks();
// In rate_checks.cpp, for the family of links.
Findings degraded_links(const CheckInput& input);
Findings slow_links(const CheckInput& input);
std::span<const Check> subnet_checks();
std::span<const Check> counter_checks();
std::span<const Check> route_checks();
std::span<const Check> cabling_checks();
std::span<const Check> host_checks();

struct CheckFamily {
    std::string_view name;
    std::span<const Check> checks;
};
std::vector<CheckFamily> check_families();

struct Diagnosis {
    Findings findings;  // worst first
    std::vector<std::string_view> checked;
    std::vector<std::pair<std::string_view, Hint>> not_checked;  // with the reason

    [[nodiscard]] std::size_t count(Severity severity) const;
};

struct CheckChoice {
    std::set<std::string_view> skipped{};
    std::map<std::string_view, Severity> severities{};  // in place of a check's own, except for its notes
};

Diagnosis diagnose(const Snapshot& snapshot, const Tuning& tuning = {}, const CheckChoice& choice = {});

// The ports at each finding's first place, worst first and each once.
std::vector<std::pair<PortId, End>> ports_to_look_at(const Snapshot& snapshot, const Diagnosis& diagnosis);

}  // namespace diag
