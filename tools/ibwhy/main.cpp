#include <unistd.h>

#include "cli/host_options.hpp"
#include "cli/state_paths.hpp"
#include "cli/tool.hpp"
#include "core/text.hpp"
#include "formats/logs/host_map_file.hpp"
#include "formats/logs/log_reader.hpp"
#include "formats/saved_snapshot.hpp"
#include "ibwhy/answer.hpp"
#include "store/sightings.hpp"
#include "workflows/job_inquiry.hpp"

namespace diag::cli {
namespace {

constexpr const char* summary =
    R"(Reads the logs of a failed job, and says whether a link, a switch, a host, a setting or the
program was the cause. A LOG may be gzipped. Without one, it reads standard input.)";

ToolSpec spec() {
    const Options own{
        {Option::ours, "db", "FILE", "read this history file instead of the default one; may be repeated"},
        {Option::ours, "load-cache", "FILE",
         "take the cabling from this saved fabric or bundle instead of the live one"},
        {Option::ours, "offline", "", "do not ask the live fabric"},
        {Option::ours, "since", "TIME", "the job failed after this time, such as 8h (ago) or 22:00"},
        {Option::ours, "until", "TIME", "the job failed before this time"},
        {Option::ours, "zone", "OFFSET",
         "the zone of the log's times, such as UTC or +08:00 (default: this machine's)"},
        {Option::ours, "host", "NAME", "the host that wrote the lines which name none, such as those of dmesg"},
        {Option::ours, "host-map", "FILE",
         "map pods to their hosts with FILE, the output of 'kubectl get pods -o wide'; may be repeated"}};
    return {"ibwhy", "[LOG...]", summary, new_tool, own + host_options() + port_options()};
}

ZoneOffset parse_zone(const std::string& text) {
    std::string word = lower_case(trim(text));
    if (word.starts_with("utc") || word.starts_with("gmt")) word.erase(0, 3);
    if (word.empty() || word == "z") return ZoneOffset(0);

    std::string digits = word.substr(1);
    if (digits.size() == 4 && digits.find(':') == std::string::npos) digits.insert(2, ":");
    const auto parts = split(digits, ':');
    const auto hours = parse_decimal(parts[0]);
    const auto minutes = parts.size() == 2 ? parse_decimal(parts[1]) : 0;
    if ((word[0] != '+' && word[0] != '-') || parts.size() > 2 || !hours || !minutes || *hours > 14 || *minutes > 59)
        fail({Cause::usage, "--zone: " + quote(text) + " is no offset from UTC", "Write it as in UTC, +08:00 or -5"});

    const ZoneOffset size((60 * *hours) + *minutes);
    return word[0] == '-' ? -size : size;
}

why::Timing timing_of(const CommandLine& args) {
    why::Timing timing;
    if (const auto since = args.value("since")) timing.since = parse_moment(*since, timing.now).or_throw();
    if (const auto until = args.value("until")) timing.until = parse_moment(*until, timing.now).or_throw();
    if (const auto zone = args.value("zone")) timing.zone = parse_zone(*zone);

    if (timing.since > timing.until.value_or(timing.now))
        fail({Cause::usage, "--since is after --until, or in the future"});
    return timing;
}

void check_usage(const CommandLine& args) {
    for (const char* option : {"load-cache", "since", "until", "zone", "host"}) {
        if (args.count(option) > 1) fail({Cause::usage, fmt::format("--{} can be given only once", option)});
    }
    if (args.has("offline") && args.has("load-cache")) fail({Cause::usage, "--load-cache already keeps it offline"});
    if (args.operands.empty() && isatty(STDIN_FILENO) != 0) fail({Cause::usage, "name a log, or pipe one into it"});
}

// A file that cannot be read costs only that file.
JobLog read_logs(Tool& tool, const why::Timing& timing) {
    logs::DigestOptions options{.now = timing.now,
                                .writer = host_in_name(tool.args.value("host").value_or("")),
                                .since = timing.since,
                                .until = timing.until,
                                .zone = timing.zone};
    for (const std::string& path : tool.args.values("host-map"))
        logs::add_host_map(options.hosts, read_file(path, logs::max_host_map_size).or_throw(), path).or_throw();

    logs::LogReader reader(std::move(options));
    std::vector<Error> errors;
    for (const std::string& path : tool.args.operands.empty() ? std::vector<std::string>{"-"} : tool.args.operands) {
        if (const auto read = reader.read_file(path); !read) errors.push_back(read.error());
    }

    if (reader.file_count() == 0) fail(errors.at(0));
    for (const Error& error : errors) tool.report(error);
    return std::move(reader).finish();
}

std::vector<std::string> histories_of(const CommandLine& args) {
    if (args.has("db")) return args.values("db");

    const std::string path = default_history_to_read();
    return access(path.c_str(), R_OK) == 0 ? std::vector{path} : std::vector<std::string>();
}

void ibwhy(Tool& tool) {
    check_usage(tool.args);
    const PortAccess ports = tool.access();
    const Saved* saved = tool.saved();
    const InquiryOptions options{
        .timing = timing_of(tool.args),
        .histories = histories_of(tool.args),
        .address_books = {default_state_path(default_sightings_name), system_state_path(default_sightings_name)},
        .saved = saved == nullptr ? nullptr : &saved->snapshot,
        .is_a_capture = saved != nullptr && saved->is_capture,
        .live = tool.args.has("offline") ? nullptr : &ports,
        .names = tool.names(),
        .host_pattern = host_pattern(tool)};

    const JobLog log = read_logs(tool, options.timing);
    const why::Explanation explanation = inquire_into(log, options).or_throw();
    tool.write(answer_text(explanation, log));
    for (Member& member : answer_record(explanation, log)) tool.add(std::move(member.name), std::move(member.value));

    const bool is_cleared =
        explanation.network == why::NetworkState::healthy || explanation.network == why::NetworkState::not_involved;
    if (!is_cleared) tool.status = 1;
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibwhy); }
