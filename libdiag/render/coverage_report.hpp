// What the checks have judged, in words and as records.
#pragma once

#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

// Whether evidence was lacking for any of its subjects.
inline bool is_partial(const Coverage& coverage) { return coverage.has(Reason::Kind::no_evidence); }

// "judged 510 of 542 link ends (32: no limit is known)"
std::string coverage_text(const Coverage& coverage);

// One line for the checks that are partial in the same way.
struct CoverageLine {
    Checks checks;
    std::string text;
    double share_judged;
    std::uint64_t not_judged = 0;  // subjects, summed over its checks
};
// The least judged first, and of those the largest.
std::vector<CoverageLine> partial_coverage(const Diagnosis& diagnosis);

Record record_of(const Coverage& coverage);

}  // namespace diag
