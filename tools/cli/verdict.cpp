#include "cli/verdict.hpp"

#include <unistd.h>

#include "cli/advice.hpp"
#include "core/archive.hpp"
#include "core/text.hpp"
#include "render/coverage_report.hpp"
#include "render/finding_records.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

constexpr std::string_view acknowledgements_name = "acks.json";

Value::List port_records(const HostSnapshot& host, const Diagnosis& diagnosis) {
    Value::List records;
    for (const HostPort& each : host.ports) {
        records.emplace_back(Record{{"device", each.port.device},
                                    {"role", name_of(diagnosis.roles.at(records.size()))},
                                    {"netdev", unless_empty(each.netdev)},
                                    {"gpu", pack(each.gpu)},
                                    {"bond", each.bond ? Value(each.bond->name) : Value()}} +
                             diag::record_of(each.port));
    }
    return records;
}

}  // namespace

std::string acknowledgements_path(const CommandLine& args) {
    return args.value("acks").value_or(default_state_path(acknowledgements_name));
}

Result<std::vector<Acknowledgement>> load_acknowledgements(const std::string& path) {
    const auto content = read_file(path, max_acknowledgements_size);
    if (!content && content.error().cause != Cause::not_found) return content.error();
    return parse_acknowledgements(content ? *content : "", path);
}

std::vector<Acknowledgement> acknowledgements_in_force(const CommandLine& args, const Log& log) {
    std::vector<Acknowledgement> in_force;

    // What the administrator has set aside holds for every user.
    for (const std::string& path :
         std::set{acknowledgements_path(args), args.value("acks").value_or(system_state_path(acknowledgements_name))}) {
        if (!args.has("acks") && access(path.c_str(), R_OK) != 0) continue;

        const auto all = load_acknowledgements(path);
        if (all)
            std::ranges::copy_if(*all, std::back_inserter(in_force),
                                 [](const Acknowledgement& each) { return wall_now() < each.set_aside.until; });
        if (!all) log.notice(all.error().message + "; no finding is set aside");
    }
    return in_force;
}

Diagnosis judge(const Snapshot& snapshot, const CheckSettings& settings, const CommandLine& args, const Log& log,
                const HostMemory& memory) {
    Diagnosis diagnosis = diagnose(snapshot, settings);
    add_held(diagnosis, snapshot, settings, memory);
    for (Finding& finding : diagnosis.findings) finding.next_step = in_tool_words(finding.next_step);

    acknowledge(diagnosis, snapshot, acknowledgements_in_force(args, log));
    return diagnosis;
}

std::string summary_of(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    std::vector<std::string> counts;
    if (diagnosis.count(Severity::critical) != 0)
        counts.push_back(fmt::format("{} critical", diagnosis.count(Severity::critical)));
    if (diagnosis.count(Severity::warning) != 0)
        counts.push_back(counted(diagnosis.count(Severity::warning), "warning"));
    const auto set_aside = std::ranges::count_if(
        diagnosis.findings, [](const Finding& finding) { return finding.acknowledged.has_value(); });
    if (counts.empty())
        counts.emplace_back(diagnosis.unknowns.empty() ? "nothing wrong" : "nothing wrong in what could be read");
    if (set_aside != 0) counts.push_back(fmt::format("{} acknowledged", set_aside));
    if (diagnosis.count(Severity::note) != 0) counts.push_back(counted(diagnosis.count(Severity::note), "note"));

    if (snapshot.fabrics.empty() && !snapshot.host) return "nothing could be read";
    if (snapshot.fabrics.empty() || !snapshot.fabrics[0].whole)
        return join(counts, ", ") + " on this host's " + counted(snapshot.host->ports.size(), "port");

    const FabricSnapshot& fabric = snapshot.fabrics[0];
    if (!fabric.job.empty()) return join(counts, ", ") + " among " + counted(fabric.job.size(), "host");

    std::uint64_t switches = 0;
    std::uint64_t adapters = 0;
    for (const FabricSnapshot& each : snapshot.fabrics) {
        switches += count_of(each.topology.nodes, &Node::is_switch);
        adapters += count_of(each.topology.nodes, &Node::is_host_adapter);
    }
    return fmt::format("{} in {}, {}{}", join(counts, ", "), counted(switches, "switch", "es"),
                       counted(adapters, "adapter"),
                       fabric.routes ? ", " + counted(fabric.routes->pairs, "route") : "");
}

Record record_of(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    Value::List not_checked;
    for (const Coverage& coverage : diagnosis.coverage) {
        if (coverage.judged != 0) continue;

        const Reason& reason = coverage.main_reason();
        not_checked.emplace_back(Record{{"check", coverage.check->name},
                                        {"reason", in_tool_words(Hint{std::string(reason.text), reason.advice}).text}});
    }

    return {{"ports", snapshot.host ? Value(port_records(*snapshot.host, diagnosis)) : Value()},
            {"status", name_of(diagnosis.status())},
            {"summary", summary_of(snapshot, diagnosis)},
            {"findings",
             Value::list_of(diagnosis.findings, [](const Finding& finding) { return diag::record_of(finding); })},
            {"checked", Value::list_of(diagnosis.checked())},
            {"not_checked", std::move(not_checked)},
            {"coverage",
             Value::list_of(diagnosis.coverage, [](const Coverage& coverage) { return diag::record_of(coverage); })},
            {"history", pack(snapshot.history)}};
}

}  // namespace diag::cli
