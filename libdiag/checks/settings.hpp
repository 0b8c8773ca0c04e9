// What a user can change about the checks.
#pragma once

#include <set>

#include "analysis/port_roles.hpp"
#include "checks/finding.hpp"
#include "checks/optics/required_firmware.hpp"
#include "core/text.hpp"
#include "model/ber_limits.hpp"

namespace diag {

// A number that a check judges by. The tools make an option of each, and a bundle keeps those that were given.
struct Threshold {
    std::string_view name;
    std::string_view value_name;
    std::string_view help;
    std::optional<std::uint64_t> usual{};  // none: the check does without, unless it is given
    std::uint64_t least = 1;
    std::uint64_t most = UINT64_MAX;
};

// These serve several checks. Any other stands in its check's file.
inline constexpr Threshold least_errors{"least-errors", "N", "warn about a port that has at least N new errors", 1};
inline constexpr Threshold critical_errors{"critical-errors", "N", "make the finding critical at N new errors", 1000};
inline constexpr Threshold expected_rails{
    "ports", "N", "report a fault unless this host has N active rails (compute ports)", std::nullopt, 0, 4096};

struct Check;

// Checks that a user has asked for by name. If they judge nothing, the result is unknown.
struct CheckRequest {
    std::string name;  // as the user gave it
    std::vector<const Check*> checks;
    bool may_not_apply = false;  // it is one of a list that serves hosts of several kinds
};

struct CheckSettings {
    std::map<std::string_view, std::uint64_t> thresholds{};  // those that were given, by name
    std::vector<RoleRule> roles{};
    std::optional<BerLimits> ber_limits{};  // in place of a saved snapshot's, or the built-in ones
    std::set<std::string_view> skipped{};
    std::map<std::string_view, Severity> severities{};  // in place of a check's own, except for its notes
    std::vector<CheckRequest> requests{};
    std::size_t most_listed = 5;                // of the subjects that were not judged for one reason
    std::vector<RequiredFirmware> firmware{};   // of several for one PSID, any will do
    milliseconds hold = std::chrono::hours(1);  // how long a finding about an event stays raised

    [[nodiscard]] std::vector<RequiredFirmware> firmware_for(std::string_view psid) const {
        std::vector<RequiredFirmware> allowed = firmware;
        std::erase_if(allowed, [&](const RequiredFirmware& each) { return !equals_any_case(each.psid, psid); });
        return allowed;
    }

    [[nodiscard]] BerLimits ber_limits_for(const Snapshot& snapshot) const {
        return ber_limits.value_or(snapshot.ber_limits.value_or(default_ber_limits()));
    }

    [[nodiscard]] std::optional<std::uint64_t> find(const Threshold& threshold) const {
        const auto given = thresholds.find(threshold.name);
        return given == thresholds.end() ? threshold.usual : given->second;
    }
};

}  // namespace diag
