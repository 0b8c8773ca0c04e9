// The table of the formats in which a fabric can be saved or planned. A new one is a file and a row.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "formats/plans/plan_file.hpp"
#include "formats/saved_snapshot.hpp"

namespace diag {

using ParsedInput = std::variant<Saved, Plan>;

// Tells the format from the content. A plan is taken only if `plan_columns` is given, even an empty one.
Result<ParsedInput> parse_input(std::string content, const std::string& path,
                                const std::optional<PlanColumns>& plan_columns = {});

}  // namespace diag
