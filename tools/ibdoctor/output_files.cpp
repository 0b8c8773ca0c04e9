#include "ibdoctor/output_files.hpp"

#include "analysis/plan_matching.hpp"
#include "cli/check_options.hpp"
#include "cli/verdict.hpp"
#include "core/text.hpp"
#include "render/csv.hpp"
#include "render/html_page.hpp"
#include "render/work_list.hpp"
#include "workflows/history_import.hpp"

namespace diag::cli {
namespace {

void write_bundle_file(const Tool& tool, const std::string& path, Snapshot snapshot) {
    const CheckSettings settings = check_settings(tool.args);
    if (settings.ber_limits) snapshot.ber_limits = settings.ber_limits;
    if (snapshot.host) {
        for (HostPort& each : snapshot.host->ports) each.given_role = given_role(each, settings.roles);
    }

    Bundle bundle{std::move(snapshot), settings_for_bundle(tool.args)};
    ReplacementFile file(path);
    write_bundle(std::move(bundle), tool.args.has("anonymize") ? Identities::replaced : Identities::kept,
                 [&](std::string_view bytes) { file.write(bytes); })
        .or_throw();
    file.commit().or_throw();
}

}  // namespace

void write_files(Tool& tool, Snapshot snapshot, const Diagnosis& diagnosis,
                 const std::optional<SurveyOptions::HistorySpan>& span) {
    if (span && (tool.args.has("html") || tool.args.has("bundle"))) {
        History history = History::open(span->paths, {span->since, span->until}).or_throw();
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
