#include "ibdoctor/hand_over.hpp"

#include "checks/plan_checks.hpp"
#include "cli/verdict.hpp"
#include "collect/recall.hpp"
#include "collect/saved_snapshot.hpp"
#include "core/text.hpp"
#include "render/csv.hpp"
#include "render/html_page.hpp"
#include "render/work_list.hpp"

namespace diag::cli {
namespace {

// Only these travel: a bundle comes from a stranger, so it must name no file.
bool decides_findings(std::string_view option) {
    constexpr std::string_view names =
        "only skip severity ports rate role least-errors critical-errors critical-flaps "
        "wait-ticks notifications paused-percent locked-memory";
    return std::ranges::count(words_in(names), option) != 0;
}

void write_bundle_file(const Tool& tool, const std::string& path, Snapshot snapshot) {
    Bundle bundle{std::move(snapshot)};
    std::ranges::copy_if(tool.args.in_order(), std::back_inserter(bundle.settings),
                         [](const auto& option) { return decides_findings(option.first); });
    ReplacementFile file(path);
    write_bundle(std::move(bundle), tool.args.has("anonymize") ? Identities::replaced : Identities::kept,
                 [&](std::string_view bytes) { file.write(bytes); })
        .or_throw();
    file.commit().or_throw();
}

}  // namespace

void add_bundled_options(Tool& tool) {
    const Saved* saved = tool.saved();
    if (saved == nullptr || !saved->settings) return;
    for (auto next = saved->settings->rbegin(); next != saved->settings->rend(); ++next) {
        if (decides_findings(next->first)) tool.args.add_default(next->first, next->second);
    }
}

void write_files(Tool& tool, Snapshot snapshot, const Diagnosis& diagnosis,
                 const std::optional<SurveyOptions::HistorySpan>& span) {
    if (span && (tool.args.has("html") || tool.args.has("bundle"))) {
        History history = History::open(span->path, {span->since, span->until}).or_throw();
        std::vector<PortId> ports;
        for (const auto& [id, end] : ports_to_look_at(snapshot, diagnosis)) ports.push_back(id);
        add_timelines(snapshot, history, ports).or_throw();
    }
    if (const auto path = tool.args.value("html"))
        replace_file(*path, html_page(snapshot, diagnosis, summary_of(snapshot, diagnosis))).or_throw();
    if (const auto path = tool.args.value("bundle")) write_bundle_file(tool, *path, std::move(snapshot));
}

void print_work_list(Tool& tool, const Snapshot& snapshot, const Diagnosis& diagnosis) {
    const WorkList list = work_list(snapshot, diagnosis);
    tool.write(to_csv(list.rows, work_list_columns()));
    for (const Finding* finding : list.others)
        tool.log.notice(fmt::format("not in the list, since it is about no single cable: {}: {}", finding->check,
                                    printable(finding->evidence)));
}

void print_plans(Tool& tool, const Snapshot& snapshot) {
    if (snapshot.fabrics.empty() || snapshot.fabrics[0].plans.empty()) return;
    Value::List records;
    for (const Plan& plan : snapshot.fabrics[0].plans) {
        const PlanTally tally = tally_of(plan, snapshot.fabrics[0].topology);
        records.emplace_back(Record{{"file", plan.file},
                                    {"rows", plan.rows.size()},
                                    {"agree", tally.agree},
                                    {"differ", tally.differ},
                                    {"not_on_fabric", tally.not_on_fabric},
                                    {"unclear", tally.unclear},
                                    {"without_cable", tally.remarks},
                                    {"by_host_only", tally.any_adapter}});
        std::string line = fmt::format("{} of {} are cabled as planned", tally.agree, counted(plan.rows.size(), "row"));
        for (const auto& [count, words] : {std::pair{tally.differ, "cabled otherwise"},
                                           {tally.not_on_fabric, "with a device that is not on the fabric"},
                                           {tally.unclear, "that cannot be compared"},
                                           {tally.remarks, "without a cable"}}) {
            if (count != 0) line += fmt::format(", {} {}", count, words);
        }
        if (tally.any_adapter != 0)
            line += fmt::format(". For {}, any adapter of the host was accepted, since the plan names none",
                                tally.any_adapter);
        tool.print("Plan {}: {}.\n", printable(plan.file), line);
    }
    tool.add("plans", std::move(records));
}

}  // namespace diag::cli
