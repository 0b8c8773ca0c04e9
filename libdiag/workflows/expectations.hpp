// What a fabric should be like: saved fabrics, and plans.
#pragma once

#include "formats/plans/plan_file.hpp"
#include "model/snapshot.hpp"

namespace diag {

struct Expectations {
    std::optional<Topology> saved{};
    std::vector<Plan> plans{};
    std::optional<Snapshot> capture{};  // the last among the saved fabrics that has readings

    [[nodiscard]] bool empty() const { return !saved && plans.empty(); }
};

// Each file is one or the other. Saved fabrics are joined; where they differ, the later one counts.
Result<Expectations> load_expectations(const std::vector<std::string>& paths, const PlanColumns& columns = {});

// Puts them in place of those that the snapshot's fabric has, and ties them to its nodes.
Result<void> expect(Snapshot& snapshot, Expectations expectations);

}  // namespace diag
