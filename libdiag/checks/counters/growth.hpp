// What the checks of the standard counters share.
#pragma once

#include <functional>

#include "checks/check.hpp"

namespace diag::checks {

inline constexpr std::string_view carrier_losses = "eth_link_downs";

// Reports each port as judged, unless `why_not` has a reason for every look at it. A cabled port of the fabric of
// which there is no reading at all is not judged either.
using WhyNot = std::function<std::optional<Missing>(const Activity&)>;
void cover_ports(const Evidence& evidence, Report& report, const WhyNot& why_not);

// Why the values of the error counters are not all known.
std::optional<Missing> missing_error_counter(const Activity& each);
// Why the growth of the counters of `role` is not known.
std::optional<Missing> missing_growth(const Activity& each, CounterRole role);

// Whether the counters of `role` grow enough for a finding.
bool grows(const Evidence& evidence, const WatchedCable& cable, CounterRole role);
bool has_new_errors(const Evidence& evidence, const WatchedCable& cable);

// Whether `check` reports that growth. One that is skipped, or played down, must not hide another's finding.
extern const Check link_flap, link_errors;
inline bool explains(const Evidence& evidence, const Check& check, const WatchedCable& cable, CounterRole role) {
    const auto chosen = evidence.settings.severities.find(check.name);
    const bool is_played_down = chosen != evidence.settings.severities.end() && chosen->second != Severity::critical;
    return !evidence.settings.skipped.contains(check.name) && !is_played_down && grows(evidence, cable, role);
}

// A finding about that growth, without a next step. The end that counted most comes first.
Finding growth_finding(const Evidence& evidence, WatchedCable cable, CounterRole role, std::uint64_t critical);
// Adds the growth of further counters to it.
void add_growth(Finding& finding, const WatchedCable& cable, CounterRole role);

// A finding about the readings to which `severity_of` gives one, with their figures as its evidence.
using ReadingSeverity = std::optional<Severity> (*)(const CounterSpec&, Reading);
std::optional<Finding> reading_finding(WatchedCable cable, ReadingSeverity severity_of);

// The ports that are up and not active, and those that face them.
std::set<std::pair<Guid, std::optional<PortNumber>>> stuck_ports(const Snapshot& snapshot);

std::string port_name(const Activity& each);  // "leaf07" port 3
std::string period_of(const Activity& each);  // "in 2 hours of history"
Count growth_of(const Activity& each, std::string_view counter, std::uint64_t amount);
std::vector<Count> largest_first(std::vector<Count> counts);

}  // namespace diag::checks
