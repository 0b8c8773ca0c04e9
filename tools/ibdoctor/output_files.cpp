#include "ibdoctor/output_files.hpp"

#include "analysis/plan_matching.hpp"
#include "cli/check_options.hpp"
#include "cli/verdict.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "render/csv.hpp"
#include "render/page/html_page.hpp"
#include "render/work_list.hpp"
#include "workflows/history_import.hpp"

namespace diag::cli {
namespace {

constexpr std::size_t most_plots = 40;

std::string tally_line(const Plan& plan, const PlanTally& tally) {
    std::string line = fmt::format("{} of {} are cabled as planned", tally.agree, counted(plan.rows.size(), "row"));
    for (const auto& [count, words] : {std::pair{tally.differ, "cabled otherwise"},
                                       {tally.not_on_fabric, "with a device that is not on the fabric"},
                                       {tally.unclear, "that cannot be compared"},
                                       {tally.remarks, "without a cable"}}) {
        if (count != 0) line += fmt::format(", {} {}", count, words);
    }

    if (tally.any_adapter != 0)
        line +=
            fmt::format(". For {}, any adapter of the host was accepted, since the plan names none", tally.any_adapter);
    return fmt::format("Plan {}: {}.", printable(plan.file), line);
}

PageInput page_input(Tool& tool, const Snapshot& snapshot, const Diagnosis& diagnosis,
                     std::optional<History>& history) {
    PageInput input{snapshot, diagnosis, summary_of(snapshot, diagnosis), "Read on " + snapshot.host_name};
    if (const Saved* saved = tool.saved()) {
        // The page may go into a ticket, and the folder is nobody's business there.
        const std::string path = real_path(*tool.args.value("load-cache"));
        input.source = "From " + path.substr(path.rfind('/') + 1) +
                       (saved->settings ? ", which was read on " + snapshot.host_name : "");
        input.is_dated = saved->is_dated;
    }

    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        for (const Plan& plan : fabric.plans)
            input.remarks.push_back(tally_line(plan, tally_of(plan, fabric.topology)));

        for (PageEvent& event : events_of(fabric.changes.value_or(std::vector<Change>()))) {
            event.time = snapshot.time;
            event.text = "Since the expected bundle: " + event.text;
            input.events.push_back(std::move(event));
        }
    }
    if (!history) return input;

    input.earlier_cables = cables_in(history->ports());
    std::ranges::move(events_of(history->changes().or_throw()), std::back_inserter(input.events));
    return input;
}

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
    std::optional<History> history;
    if (span && (tool.args.has("html") || tool.args.has("bundle"))) {
        history = History::open(span->paths, {span->since, span->until}).or_throw();
        std::vector<PortId> ports;
        for (const auto& [id, end] : ports_to_look_at(snapshot, diagnosis)) ports.push_back(id);
        snapshot.timelines = read_timelines(*history, ports, most_plots).or_throw();
    }

    if (const auto path = tool.args.value("html"))
        replace_file(*path, html_page(page_input(tool, snapshot, diagnosis, history))).or_throw();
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
        tool.print("{}\n", tally_line(plan, tally));
    }
    tool.add("plans", std::move(records));
}

}  // namespace diag::cli
