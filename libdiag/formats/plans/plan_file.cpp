#include "formats/plans/plan_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "formats/plans/readers.hpp"

namespace diag {

Result<Plan> parse_plan(std::string_view content, std::string_view file, const PlanColumns& columns) {
    auto plan = capture([&] {
        if (content.starts_with("PK\x03\x04") || content.starts_with("\xD0\xCF\x11\xE0"))
            fail({Cause::bad_input, "it is a workbook or an archive, not text", "Save the plan's sheet as CSV"});
        if (content.size() > max_plan_size)
            fail({Cause::unsupported, fmt::format("a plan has at most {} MiB", max_plan_size / mebibyte)});
        const std::string text = normalize_pasted_text(std::string(content));
        if (std::cmp_greater(std::ranges::count(text, '\n'), max_plan_lines))
            fail({Cause::bad_input, fmt::format("past the limit of {} lines for a plan", max_plan_lines)});
        Plan read{std::string(file), is_topo_plan(text) ? rows_of_topo(text) : rows_of_spreadsheet(text, columns)};
        if (std::ranges::all_of(read.rows, [](const PlanRow& row) { return row.kind == PlanRow::Kind::remark; }))
            fail({Cause::bad_input, "the plan has no cable"});
        return read;
    });
    if (!plan) return plan.error().in(file);
    return plan;
}

}  // namespace diag
