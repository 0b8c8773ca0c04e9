#include <unistd.h>

#include "analysis/port_names.hpp"
#include "cli/host_options.hpp"
#include "cli/state_paths.hpp"
#include "cli/tool.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "ibhistory/views.hpp"
#include "render/csv.hpp"
#include "store/schema.hpp"

namespace diag::cli {
namespace {

struct ViewKind {
    std::string_view name;
    const char* member;  // in JSON, where "errors" is taken
    const char* title;
    View (*make)(History&, std::size_t);
    std::size_t rows;  // by default, on a terminal
};
// The overview has the first four.
constexpr std::array<ViewKind, 8> views{{{"errors", "error_growth", "Errors that grew", errors_view, 50},
                                         {"events", "events", "Events", events_view, 200},
                                         {"busy", "busy", "Busiest ports", busy_view, 20},
                                         {"congested", "congested", "Most congested ports", congested_view, 20},
                                         {"changes", "changes", "", changes_view, 200},
                                         {"pauses", "pauses", "", pauses_view, 50},
                                         {"cables", "cables", "", cables_view, 50},
                                         {"port", "intervals", "", port_view, 20}}};

bool needs_two_samples(const ViewKind& kind) { return kind.make == errors_view || kind.make == changes_view; }

constexpr const char* summary = R"(Shows what ibcollect has recorded. The views are:
  errors     the ports whose error counters grew
  events     what happened to ports and links, in order of time
  changes    what has changed on the fabric, with one line for each cause
  busy       the ports that carried the most traffic
  congested  the ports that waited longest to send
  pauses     the RoCE ports that were paused
  cables     how the cables' light levels and bit error rates changed
  port       the samples of one port
Without a view, it shows the first rows of errors, events, busy and congested.
NODE is a name, a shell pattern, a GUID or a local device.)";

ToolSpec spec() {
    return {"ibhistory",
            "[errors|events|changes|busy|congested|pauses|cables|port] [NODE [PORT]]",
            summary,
            new_tool,
            {{Option::ours, "db", "FILE", "read this history file instead of the default one; may be repeated"},
             {Option::ours, "fabric-name", "NAME", "show only the fabric of this name"},
             {Option::ours, "since", "TIME",
              "start at this time, such as 8h (ago), 22:00, Tuesday or '2026-12-24 22:00' (default: 24h)"},
             {Option::ours, "until", "TIME", "end at this time instead of now"},
             {Option::ours, "node", "NODE", "show only this node or local device; may be repeated"},
             {Option::ours, "hosts", "LIST",
              "show only these hosts, such as gpu[01-16], and the links that their routes could have used"},
             {Option::ours, "port", "N", "show only ports with this number or label"},
             {Option::ours, "top", "N", "show at most N rows; 0 shows all"},
             {Option::ours, "csv", "", "print the chosen view as CSV"}},
            {"sysfs-root", "exclude"}};
}

HistoryFilter filter_of(const CommandLine& args, std::span<const std::string> operands, std::chrono::days by_default) {
    if (operands.size() > 2) fail({Cause::usage, "too many operands", "Put a name with spaces in quotes"});
    const WallTime now = wall_now();
    HistoryFilter filter{
        .nodes = args.values("node"), .hosts = chosen_hosts(args), .fabric = args.value("fabric-name").value_or("")};
    if (const auto until = args.value("until")) filter.until = parse_moment(*until, now).or_throw();
    const auto since = args.value("since");
    filter.since = since ? parse_moment(*since, now).or_throw() : std::min(now, filter.until) - by_default;
    if (filter.since > filter.until) fail({Cause::usage, "--since is after --until"});
    if (!operands.empty()) filter.nodes.push_back(operands[0]);
    if (const auto port = operands.size() > 1 ? operands[1] : args.value("port")) {
        const bool is_label = is_port_label(*port);
        filter.port = is_label ? *port : std::to_string(number_in(*port, 0, max_port_number, "the port"));
    }
    return filter;
}

void ibhistory(Tool& tool) {
    const CommandLine& args = tool.args;
    std::span<const std::string> operands = args.operands;
    const auto* named = std::ranges::find(views, operands.empty() ? "" : lower_case(operands[0]), &ViewKind::name);
    const bool overview = named == views.end();
    if (!overview) operands = operands.subspan(1);
    if (args.has("csv") && (overview || tool.json())) fail({Cause::usage, "--csv needs one view, and no --json"});

    HistoryFilter filter =
        filter_of(args, operands, std::chrono::days(!overview && named->make == cables_view ? 30 : 1));
    filter.facing = filter.with_routes = overview || named->name != "port";
    const auto top = args.number("top", 0, SIZE_MAX);
    const std::vector<std::string> paths = args.has("db") ? args.values("db") : std::vector{default_history_to_read()};
    History history = History::open(paths, filter).or_throw();
    for (const std::string& path : paths) mention_network_history(path, tool.log);

    tool.add("since", filter.since);
    if (args.has("until")) tool.add("until", filter.until);
    tool.add("samples", history.run_count());

    const unsigned samples = history.samples_of_a_port().or_throw();
    for (const ViewKind& kind : overview ? std::span(views).first(4) : std::span(named, 1)) {
        const std::size_t by_default = overview ? 10 : kind.rows;
        const std::size_t rows = top.value_or(tool.json() || args.has("csv") ? 0 : by_default);
        View view = kind.make(history, rows == 0 ? SIZE_MAX : rows);
        if (args.has("csv")) {
            tool.write(to_csv(view.records, view.pattern));
        } else if (samples > 0 || !view.records.empty()) {
            if (overview) tool.print("{}{}\n", &kind == views.data() ? "" : "\n", kind.title);
            tool.write(samples < 2 && view.records.empty() && needs_two_samples(kind) ? "Not known yet.\n" : view.text);
        }
        if (view.lacks) tool.report(*view.lacks);
        tool.add(kind.member, Value::List(std::make_move_iterator(view.records.begin()),
                                          std::make_move_iterator(view.records.end())));
    }

    // Report missing samples, so that they are not mistaken for a healthy fabric.
    if (samples == 0) {
        tool.report({Cause::not_found, "the history has no sample in that time",
                     "Try an earlier --since, and check that ibcollect runs"});
    } else if (samples == 1 && !overview && needs_two_samples(*named)) {
        tool.report({Cause::not_found,
                     "the history has only one sample in that time, and a difference shows between two",
                     "Try an earlier --since, or wait for the next sample"});
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibhistory); }
