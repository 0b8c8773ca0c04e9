// The morning after: findings that are set aside, and what is new since an earlier run.
#pragma once

#include "cli/verdict.hpp"

namespace diag::cli {

void add_acknowledgements(Tool& tool, const Diagnosis& diagnosis, const std::vector<std::string>& ids);
void remove_acknowledgements(Tool& tool, const std::vector<std::string>& ids);
void list_acknowledgements(Tool& tool);

struct EarlierEnd {
    std::string name{};
    std::optional<PortNumber> port{};
};

struct EarlierFinding {
    std::string id{}, check{}, evidence{};
    Severity severity = Severity::note;
    std::vector<EarlierEnd> place{};
};
std::vector<EarlierFinding> load_earlier_findings(const std::string& path);
// Drops the findings that were there, unless they have become more severe. Returns those that have cleared, which
// needs a complete look by the same check.
std::vector<EarlierFinding> keep_only_new(Diagnosis& diagnosis, std::vector<EarlierFinding> earlier);
void print_cleared(Tool& tool, const std::vector<EarlierFinding>& cleared);

}  // namespace diag::cli
