#include "formats/plans/plan_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/lines.hpp"
#include "core/text.hpp"
#include "formats/plans/readers.hpp"

namespace diag {

namespace {

Result<Plan> plan_of(std::string_view file, const std::function<std::vector<PlanRow>()>& read_rows) {
    auto plan = capture([&] {
        Plan read{std::string(file), read_rows()};
        if (std::ranges::all_of(read.rows, [](const PlanRow& row) { return row.kind == PlanRow::Kind::remark; }))
            fail({Cause::bad_input, "the plan has no cable"});
        return read;
    });
    if (!plan) return plan.error().in(file);
    return plan;
}

}  // namespace

Result<Plan> parse_plan(std::string_view content, std::string_view file, const PlanColumns& columns) {
    return plan_of(file, [&] {
        if (content.starts_with("\xD0\xCF\x11\xE0"))
            fail({Cause::bad_input, "it is a workbook in Excel's old format, or has a password",
                  "Save the plan as .xlsx or as CSV"});
        if (content.size() > max_plan_size)
            fail({Cause::unsupported, fmt::format("a plan has at most {} MiB", max_plan_size / mebibyte)});

        const std::string text = normalize_pasted_text(std::string(content));
        if (!is_topo_plan(text)) return rows_of_spreadsheet(parse_csv(text, plan_limits).or_throw(), columns);

        std::size_t lines = 0;
        for (const std::string_view line : Lines(text)) lines += trim(line).empty() ? 0U : 1U;
        plan_limits.admit(lines, 0).or_throw();
        return rows_of_topo(text);
    });
}

Result<Plan> plan_of_sheet(const std::vector<CsvRow>& rows, std::string_view file, const PlanColumns& columns) {
    return plan_of(file, [&] { return rows_of_spreadsheet(rows, columns); });
}

}  // namespace diag
