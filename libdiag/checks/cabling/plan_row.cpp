#include "checks/cabling/planned_cables.hpp"

namespace diag::checks {
namespace {

// `rows` all have the same problem.
Finding about_rows(const PlannedCables& rows) {
    const PlanRow& row = *rows[0].row;
    const bool is_remark = row.kind == PlanRow::Kind::remark;
    Finding finding{.severity = is_remark ? Severity::note : Severity::warning,
                    .evidence = fmt::format("{} of the plan {} not compared{}: {}", counted(rows.size(), "row"),
                                            rows.size() == 1 ? "was" : "were",
                                            row.kind == PlanRow::Kind::cable ? " in full" : "", row.problem),
                    .next_step = is_remark ? "Nothing, if no InfiniBand cable is meant" : "Correct the plan",
                    .subject = rows[0].plan->file + row.problem};

    cite(finding, rows);
    return finding;
}

void judge_plan_row(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.plans.empty())
        return report.cannot_run(fabric.seen.expected ? Missing::plan : Missing::expected_fabric);

    for (const Plan& plan : fabric.seen.plans) {
        std::map<std::pair<PlanRow::Kind, std::string>, std::size_t> positions;
        std::vector<PlannedCables> groups;  // in the order of their first rows
        for (const PlanRow& row : plan.rows) {
            const PlannedCable cable{&plan, &row, &row.from, &row.to};
            report.judged(cable);
            if (row.problem.empty()) continue;

            const auto [position, is_new] = positions.try_emplace({row.kind, row.problem}, groups.size());
            (is_new ? groups.emplace_back() : groups[position->second]).push_back(cable);
        }

        for (const PlannedCables& rows : groups) report.add(about_rows(rows));
    }
}

}  // namespace

extern const Check plan_row{
    .name = "plan-row",
    .title = "rows of the plan",
    .subjects = Subject::plan_rows,
    .finds = "a row of a plan could not be compared",
    .trigger =
        "The row lacks a device, names a port that does not exist or that another row uses, gives a name that several "
        "nodes share, or has a speed that cannot be read. A row without a cable is a note.",
    .causes = "A typing mistake, or a spreadsheet that made a date of a label such as 1/17/2.",
    .remedy = "Correct the lines that the finding names.",
    .judge = judge_plan_row,
};

}  // namespace diag::checks
