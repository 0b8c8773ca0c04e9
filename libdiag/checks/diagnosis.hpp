// Runs the checks on a snapshot.
#pragma once

#include "checks/table.hpp"

namespace diag {

// In the order of the exit statuses.
enum class Status : std::uint8_t { ok, warning, critical, unknown };
std::string_view name_of(Status status);

struct Diagnosis {
    Findings findings;               // worst first
    std::vector<Coverage> coverage;  // of each check, in the table's order
    std::vector<PortRole> roles;     // of the host's ports
    std::vector<Problem> unknowns;   // why no finding does not mean that all is well

    [[nodiscard]] Status status() const;
    // Without those that are acknowledged.
    [[nodiscard]] std::size_t count(Severity severity) const;
    // The names of the checks that judged anything.
    [[nodiscard]] std::vector<std::string_view> checked() const;
    // Null for a name that is no check.
    [[nodiscard]] const Coverage* coverage_of(std::string_view check) const;
};

Diagnosis diagnose(const Snapshot& snapshot, const CheckSettings& settings = {}, const Checks& checks = all_checks());

// The ports at each finding's first place, worst first and each once.
std::vector<std::pair<PortId, End>> ports_to_look_at(const Snapshot& snapshot, const Diagnosis& diagnosis);

}  // namespace diag
