// The checks: pure functions from a snapshot to findings.
#pragma once

#include <set>

#include "checks/finding.hpp"
#include "checks/port_roles.hpp"
#include "fabric/cable/ber_limits.hpp"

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
    std::vector<RoleRule> roles{};
    std::uint64_t paused_percent = 5;
    BerLimits ber_limits = default_ber_limits();
};

using Findings = std::vector<Finding>;

// What was seen at both ends of a cable, now and in the history.
struct WatchedCable {
    std::vector<const Activity*> seen;

    [[nodiscard]] Place place() const;
};
std::vector<WatchedCable> watched_cables(const Snapshot& snapshot);

End end_of(const PortSample& port);
std::string period_of(const Activity& each);  // "in 2 hours of history"
Count growth_of(const Activity& each, std::string_view counter, std::uint64_t amount);
std::vector<Count> largest_first(std::vector<Count> counts);

struct CheckInput {
    const Snapshot& snapshot;
    const Tuning& tuning;
    std::span<const WatchedCable> watched;
    const FabricSnapshot* fabric;     // for a check that needs one
    std::span<const PortRole> roles;  // of the host's ports

    [[nodiscard]] const Topology& topology() const { return fabric->topology; }
    [[nodiscard]] const NameMap& names() const { return snapshot.names; }
    [[nodiscard]] Place cable(PortRef at) const { return cable_at(topology(), at, names()); }
    [[nodiscard]] Place node(NodeIndex index) const { return {end_of(topology(), index, names())}; }
    // Each cable once, by its switch end if it has one. The links inside a switch are none.
    [[nodiscard]] std::vector<PortRef> cables() const;
};

// What a check cannot do without. Those before `counters` are about a fabric.
enum class Need : std::uint8_t {
    port_states,
    port_info,
    links,
    whole_fabric,
    managers,
    routes,
    expected,
    saved_fabric,
    plan,
    expected_rates,
    no_expected,
    every_node,
    static_routes,
    counters,
    growth,
    driver_counters,
    host,
    own_limits,
    roce,
    pause_counters,
    gpus,
    light,
    error_rates,
    temperatures,
    firmware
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
Findings congestion(const CheckInput& input);  // in congestion_check.cpp, for that family
// In driver_checks.cpp, for the family of counters.
Findings driver_errors(const CheckInput& input);
Findings retransmissions(const CheckInput& input);
Findings notifications(const CheckInput& input);
// In pause_checks.cpp, for the family of RoCE.
Findings time_paused(const CheckInput& input);
Findings pause_storms(const CheckInput& input);
Findings lossless_discards(const CheckInput& input);
std::span<const Check> route_checks();
std::span<const Check> cabling_checks();
// In pattern_checks.cpp, for that family.
Findings off_pattern(const CheckInput& input);
Findings stray_cables(const CheckInput& input);
std::span<const Check> host_checks();
// In pcie_checks.cpp, for that family.
Findings pcie_links(const CheckInput& input);
Findings pcie_errors(const CheckInput& input);
Findings gpu_redirection(const CheckInput& input);
std::span<const Check> roce_checks();
std::span<const Check> cable_checks();
Place place_of(const CheckInput& input, const HostPort& each);

struct CheckFamily {
    std::string_view name;
    std::span<const Check> checks;
};
std::vector<CheckFamily> check_families();

struct Diagnosis {
    Findings findings;  // worst first
    std::vector<std::string_view> checked;
    std::vector<std::pair<std::string_view, Hint>> not_checked;  // with the reason
    std::vector<PortRole> roles;                                 // of the host's ports

    // Without those that are acknowledged.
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
