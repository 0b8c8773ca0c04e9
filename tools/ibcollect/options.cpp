#include "ibcollect/options.hpp"

#include "cli/cable_options.hpp"
#include "cli/ledger_option.hpp"
#include "cli/options_file.hpp"
#include "cli/state_paths.hpp"
#include "core/host_list.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "formats/name_map_file.hpp"

namespace diag::cli {
namespace {

constexpr const char* default_options_path = "/etc/fabric-diags/ibcollect.conf";
constexpr seconds default_deadline{50};  // within a minute of cron

Options file_options() {
    return Options{
               {Option::ours, "fabric", "",
                "read every linked port of the subnet; on a host that has only RoCE, the local ports"},
               {Option::ours, "fabric-name", "NAME[=DEVICE]",
                "with --fabric, call the fabric this; repeat it, with a local device for each, to read several"},
               {Option::ours, "skip-routes", "",
                "with --fabric, do not keep the switches' forwarding tables in the history"},
               {Option::ours, "local", "", "read this host's ports (the default); give it with --fabric to read both"},
               {Option::ours, "shard", "I/N",
                "with --fabric, split the nodes among N collectors, and read those of collector I"},
               {Option::ours, "db", "FILE",
                "add the sample to this SQLite history; with no output named, the default history is used"},
               {Option::ours, "textfile", "FILE",
                "write Prometheus metrics to FILE, for node_exporter's textfile collector"},
               {Option::ours, "lean", "", "write fewer metrics: at most 8 series for each healthy port of the fabric"},
               {Option::ours, "keep-vanished", "TIME",
                "when a port disappears, keep it in the metrics as down for this long (default: 7d)"},
               {Option::ours, "listen", "[ADDRESS:]PORT",
                "with --interval, serve the metrics, ibdoctor's findings and a status page over HTTP"},
               {Option::ours, "since", "TIME",
                "with --listen, judge the errors of this last stretch of time (default: 24h)"},
               {Option::ours, "checks", "FILE",
                "with --listen, read the checks' settings from FILE instead of the default ibdoctor.conf"},
               {Option::ours, "acks", "FILE",
                "for the metrics and the findings, read what 'ibdoctor --ack' has set aside from FILE"},
               {Option::ours, "interval", "TIME", "keep running, and take a sample this often, such as every 30s"},
               {Option::ours, "count", "N", "with --interval, stop after N samples"},
               {Option::ours, "deadline", "TIME",
                "stop reading a sample after this long, and keep what has been read (default: 50s)"},
               {Option::ours, "clear-saturating", "",
                "clear the fabric's counters of 32 bits or fewer when they are nearly full, so that they keep "
                "counting"},
               {Option::ours, "thin-after", "TIME",
                "keep every sample for this long, and only some of the older ones (default: 1d)"},
               {Option::ours, "retain", "TIME", "delete what is older than this from the history (default: 90d)"},
               {Option::ours, "host", "NAME", "record this host's ports under NAME instead of its host name"},
               {Option::ours, "cables", "", "also read the cables' light levels and bit error rates"},
               {Option::ours, "cables-every", "TIME", "with --cables, read the cables only this often (default: 1h)"},
           } +
           ledger_option() + cable_options() + skip_sl_option();
}

// The command line wins. If it names any output, the file's outputs and clearing are for another job: ignore them.
void apply_options_file(Tool& tool) {
    CommandLine& args = tool.args;
    const Options allowed = file_options() + name_map_option() + production_options() +
                            Options{{Option::ours, "exclude", "X", ""},
                                    {Option::ours, "sysfs-root", "X", ""},
                                    {Option::ours, "Ca", "X", ""},
                                    {Option::ours, "Port", "X", ""},
                                    {Option::ours, "timeout", "X", ""}};

    const bool has_output =
        args.has("db") || args.has("textfile") || (!args.has("options") && (tool.json() || args.has("csv")));
    const bool has_scope = args.has("local") || args.has("fabric");
    const bool local_only = has_scope && !args.has("fabric");
    const bool names_fabrics = args.has("fabric-name");
    // With the service's interval, each run from cron would go on for ever.
    const bool is_one_sample =
        has_output && !args.has("options") && !args.has("service") && !args.has("listen") && !args.has("interval");

    auto given = read_options_file(tool, default_options_path, allowed);
    for (auto next = given.rbegin(); next != given.rend(); ++next) {
        const std::string& name = next->first;
        if (has_output && (name == "db" || name == "listen" || name == "textfile" ||
                           (name == "clear-saturating" && !args.has("options"))))
            continue;
        if (is_one_sample && (name == "interval" || name == "count")) continue;
        if ((has_scope && (name == "local" || name == "fabric")) ||
            ((local_only || names_fabrics) && name == "fabric-name") ||
            (local_only && (name == "shard" || name == "clear-saturating")))
            continue;
        args.add_default(name, next->second);
    }
}

// They yield to the file, which the options of a unit would overrule.
void apply_service_defaults(CommandLine& args) {
    if (!args.has("local") && !args.has("fabric")) args.add_default("fabric", "");
    args.add_default("local", "");
    args.add_default("interval", "30s");
    args.add_default("listen", "9315");
    if (args.has("db")) return;

    args.add_default("db", state_path_to_write(default_history_name, args.value("host").value_or("")));
    make_parent_directories(*args.value("db")).or_throw();
}

// NAME, or NAME=DEVICE[/PORT]
WatchOptions parse_fabric_name(std::string_view text) {
    const std::size_t equals = text.find('=');
    WatchOptions subnet{std::string(trim(text.substr(0, equals)))};
    if (!is_safe_name(subnet.name) || subnet.name.size() > 64)
        fail({Cause::bad_input, "--fabric-name: " + quote(subnet.name) + " is no name",
              "Use up to 64 letters, digits, dots, dashes and underscores"});
    if (equals == std::string_view::npos) return subnet;

    const auto parts = split(trim(text.substr(equals + 1)), '/');
    if (parts[0].empty() || parts.size() > 2)
        fail({Cause::bad_input, "--fabric-name: " + quote(text) + " names no local port",
              "Write it as in storage=mlx5_4 or storage=mlx5_4/1"});

    subnet.port = {std::string(parts[0])};
    if (parts.size() == 2)
        subnet.port->number =
            static_cast<PortNumber>(number_in(parts[1], 1, max_port_number, "the port of --fabric-name"));
    return subnet;
}

std::vector<WatchOptions> subnets_of(const CommandLine& args) {
    std::vector<WatchOptions> subnets;
    for (const std::string& text : args.values("fabric-name")) {
        WatchOptions subnet = parse_fabric_name(text);
        if (std::ranges::count(subnets, subnet.name, &WatchOptions::name) != 0)
            fail({Cause::usage, "two fabrics are called " + quote(subnet.name)});
        if (!subnet.port && args.count("fabric-name") > 1)
            fail({Cause::usage, "each of several fabrics needs its local port",
                  "Write it as in --fabric-name storage=mlx5_4"});
        subnets.push_back(std::move(subnet));
    }

    if (subnets.empty() && args.has("fabric")) subnets.emplace_back();
    for (WatchOptions& subnet : subnets) subnet.shard = Shard::parse(args.value("shard").value_or("1/1")).or_throw();
    return subnets;
}

}  // namespace

ToolSpec collector_spec() {
    const Options own{
        {Option::ours, "service", "",
         "run as the service: as --fabric --local --interval 30s --listen 9315 with the default history, unless the "
         "options file says otherwise"},
        {Option::ours, "csv", "", "print the sample as CSV"},
        {Option::ours, "options", "FILE", fmt::format("read options from FILE, not {}", default_options_path)}};
    return {"ibcollect", "", "Takes a sample of port counters, for a history, Prometheus, JSON or CSV.", new_tool,
            file_options() + own + name_map_option() + port_options()};
}

void complete_options(Tool& tool) {
    CommandLine& args = tool.args;
    if (!args.operands.empty()) fail({Cause::usage, "it takes options only"});
    if (tool.json() && args.has("csv")) fail({Cause::usage, "--json and --csv cannot share standard output"});

    const bool names_a_window = args.has("since");  // the file's may be for the service alone
    apply_options_file(tool);
    if (args.has("service")) apply_service_defaults(args);
    if (names_a_window && !args.has("listen")) fail({Cause::usage, "--since needs --listen"});

    for (const char* output : {"db", "textfile"}) {
        const std::vector<std::string> paths = args.values(output);
        if (std::set(paths.begin(), paths.end()).size() > 1)
            fail({Cause::usage, fmt::format("--{} can name only one file to write", output)});
    }
    for (const auto& [option, needed] : {std::pair{"shard", "fabric"},
                                         {"fabric-name", "fabric"},
                                         {"clear-saturating", "fabric"},
                                         {"count", "interval"},
                                         {"listen", "interval"}}) {
        if (args.has(option) && !args.has(needed)) fail({Cause::usage, fmt::format("--{} needs --{}", option, needed)});
    }
}

Storage::Files files_of(const Tool& tool) {
    const CommandLine& args = tool.args;
    Storage::Files files{args.value("db"), args.value("textfile"), args.has("textfile") || args.has("listen"),
                         args.has("interval"), args.has("listen")};
    if (!files.history && !files.history_is_optional && !tool.json() && !args.has("csv")) {
        files.history = state_path_to_write(default_history_name, args.value("host").value_or(""));
        make_parent_directories(*files.history).or_throw();
    }
    if (files.history == "" || files.textfile == "" ||
        (files.history && files.textfile && real_path(*files.history) == real_path(*files.textfile)))
        fail({Cause::usage, "each output needs a file of its own"});
    if (args.has("clear-saturating") && !files.history && !files.textfile)
        fail({Cause::usage, "--clear-saturating needs --db or --textfile, to keep what it clears"});
    return files;
}

CollectorOptions::CollectorOptions(Tool& tool)
    : scope{tool.args.has("local") || !tool.args.has("fabric"), tool.args.has("fabric")},
      // With --fabric, -C and -P name the port to send from. ibdiag.conf's never narrow the list.
      local_ports(scope.fabric ? PortSelector{} : tool.port_selector(Tool::Defaults::none)),
      subnets(subnets_of(tool.args)),
      time_limit(tool.args.duration("deadline").value_or(default_deadline)),
      remember(tool.args.duration("keep-vanished").value_or(std::chrono::days(7))),
      retention{tool.args.duration("thin-after").value_or(Retention{}.thin_after),
                tool.args.duration("retain").value_or(Retention{}.retain)},
      interval(tool.args.duration("interval")),
      names(scope.fabric ? load_name_map(tool.args.value("node-name-map").value_or(""), tool.log).or_throw()
                         : NameMap()) {
    static_cast<void>(ber_limits(tool.args));
}

}  // namespace diag::cli
