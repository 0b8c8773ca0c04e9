#include "ibdoctor/callers.hpp"

#include "checks/raised.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

constexpr std::size_t reason_bytes = 180;
constexpr std::size_t npd_bytes = 80;          // its default max_output_length
constexpr std::size_t nagios_line_bytes = 79;  // what fits on a pager
constexpr std::size_t nrpe_bytes = 1023;

// Nagios takes a vertical bar for the start of the performance data.
std::string harmless(std::string text) {
    std::erase_if(text, [](char c) { return std::string_view("\"'`$\\|").find(c) != std::string_view::npos; });
    return printable(text);
}

// It cuts between words, and else between characters.
std::string fitted(const std::string& text, std::size_t most_bytes, const std::string& ending = "") {
    const std::string line = harmless(text);
    if (line.size() + ending.size() <= most_bytes) return line + ending;

    std::size_t size = most_bytes - ending.size() - 3;
    if (const std::size_t blank = line.rfind(' ', size); blank != std::string::npos && blank > size / 2) size = blank;
    while ((static_cast<unsigned char>(line[size]) & 0xc0) == 0x80) --size;
    return line.substr(0, size) + "..." + ending;
}

std::size_t problems_in(const Diagnosis& diagnosis) {
    return diagnosis.count(Severity::critical) + diagnosis.count(Severity::warning);
}

std::string how_many_more(const Diagnosis& diagnosis) {
    return problems_in(diagnosis) > 1 ? fmt::format(" (+{} more)", problems_in(diagnosis) - 1) : "";
}

const char* word_for(Severity severity) { return severity == Severity::critical ? "CRITICAL" : "WARNING"; }

// Empty unless the finding is at one of the host's ports.
std::string device_at(const Snapshot& snapshot, const Finding& finding) {
    return snapshot.host && finding.places.size() == 1 ? own_port_at(snapshot, finding.places).device : "";
}

// The device comes early, where no cut takes it.
std::string short_form(const Snapshot& snapshot, const Finding& finding) {
    const std::string device = device_at(snapshot, finding);
    const bool is_said = device.empty() || finding.evidence.find(device) < 30;
    return fmt::format("{}: {}{}", finding.check, is_said ? "" : device + ": ", finding.evidence);
}

std::string npd_failure(const Error& error) { return fitted("UNKNOWN: " + error.message, npd_bytes - 1) + "\n"; }

std::string npd_answer(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    if (diagnosis.status() == Status::unknown) return npd_failure(diagnosis.unknowns[0].error);
    if (diagnosis.status() == Status::ok) return "OK\n";
    return fitted(short_form(snapshot, diagnosis.findings[0]), npd_bytes - 1, how_many_more(diagnosis)) + "\n";
}

std::string drain_failure(const Error& error) { return unknown_line(error) + "\n"; }

// With the ID, for whoever reads the reason and wants to acknowledge the finding.
std::string drain_answer(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    if (problems_in(diagnosis) == 0) return brief_line(diagnosis) + "\n";

    const Finding& worst = diagnosis.findings[0];
    return fitted(fmt::format("{} {}", word_for(worst.severity), short_form(snapshot, worst)), reason_bytes,
                  fmt::format(" [{}]{}", worst.id, how_many_more(diagnosis))) +
           "\n";
}

const PortSample* counters_of(const Snapshot& snapshot, const LocalPort& port) {
    const auto found = std::ranges::find_if(snapshot.activity, [&](const Activity& each) {
        const PortId& id = each.port.id;
        return !each.port.counters.empty() && id.number == port.number &&
               (id.is_local() ? id.device == port.device : id.guid == port.guid());
    });
    return found == snapshot.activity.end() ? nullptr : &found->port;
}

// The most important first. What is not known is left out.
std::vector<std::string> performance_data(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    std::vector<std::string> items{fmt::format("critical={};;0;0", diagnosis.count(Severity::critical)),
                                   fmt::format("warnings={};0;;0", diagnosis.count(Severity::warning))};
    if (!snapshot.host) return items;

    std::map<std::string, const LocalPort*> rails;
    for (std::size_t at = 0; at < diagnosis.roles.size(); ++at) {
        const LocalPort& port = snapshot.host->ports[at].port;
        std::string label = port.number == 1 ? port.device : fmt::format("{}_p{}", port.device, port.number);
        std::ranges::replace_if(label, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
        if (diagnosis.roles[at] == PortRole::rail) rails[label] = &port;
    }

    const auto is_active = [](const auto& rail) { return rail.second->state >= PortState::active; };
    items.push_back(fmt::format("active_rails={};;;0", count_of(rails, is_active)));
    for (const auto& rail : rails) {
        if (rail.second->rate_gbps && is_active(rail))
            items.push_back(fmt::format("{}_gbps={:g}", rail.first, *rail.second->rate_gbps));
    }

    for (const Counter counter : {Counter::link_downed, Counter::symbol_errors}) {
        for (const auto& [label, port] : rails) {
            // On Ethernet, these two stay 0 whatever happens.
            const PortSample* sample = port->has_subnet() ? counters_of(snapshot, *port) : nullptr;
            if (const auto reading = sample == nullptr ? std::nullopt : sample->counters[counter])
                items.push_back(fmt::format("{}_{}={}c", label, spec_of(counter).name, reading->raw));
        }
    }
    return items;
}

std::string nagios_failure(const Error& error) {
    return fitted("RDMA UNKNOWN - " + error.message, reason_bytes) + "\n";
}

std::string nagios_summary(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    if (diagnosis.status() == Status::ok) return "RDMA OK - nothing wrong";
    if (diagnosis.status() == Status::unknown)
        return fitted("RDMA UNKNOWN - " + diagnosis.unknowns[0].error.message, nagios_line_bytes);

    const Finding& worst = diagnosis.findings[0];
    return fitted(fmt::format("RDMA {} - {}", word_for(worst.severity), short_form(snapshot, worst)), nagios_line_bytes,
                  how_many_more(diagnosis));
}

std::string nagios_answer(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    std::string text = nagios_summary(snapshot, diagnosis) + " |";
    const auto add_if_it_fits = [&](const std::string& more) {
        if (text.size() + more.size() < nrpe_bytes) text += more;
    };

    for (const std::string& item : performance_data(snapshot, diagnosis)) add_if_it_fits(" " + item);
    for (const Finding& finding : std::span(diagnosis.findings).first(problems_in(diagnosis)))
        add_if_it_fits("\n" + fitted(short_form(snapshot, finding), reason_bytes, " [" + finding.id + "]"));
    for (const Problem& unknown : diagnosis.unknowns)
        add_if_it_fits("\n" + fitted(unknown.error.text(), 2 * reason_bytes));
    return text + "\n";
}

// node-problem-detector waits 5 s and takes any status above 1 for "unknown". Nagios waits 10 s, and NHC 30 s in all.
constexpr auto callers = std::to_array<Caller>({
    {"npd", "3500ms", 1, npd_answer, npd_failure},
    {"nagios", "8s", 2, nagios_answer, nagios_failure},
    {"drain", "20s", 2, drain_answer, drain_failure},
});

}  // namespace

std::string brief_line(const Diagnosis& diagnosis) {
    if (problems_in(diagnosis) == 0)
        return diagnosis.unknowns.empty() ? "OK" : unknown_line(diagnosis.unknowns[0].error);

    const Finding& worst = diagnosis.findings[0];
    std::string where;
    if (!worst.places.empty() && !worst.names_place) {
        const End& end = worst.places[0][0];
        where =
            end.device.empty() ? end.name + (end.port ? " port " + port_text(end.panel, *end.port) : "") : end.device;
    }
    return fitted(fmt::format("{} {}: {}{}", word_for(worst.severity), worst.check, where.empty() ? "" : where + ": ",
                              worst.evidence),
                  reason_bytes) +
           how_many_more(diagnosis);
}

std::string unknown_line(const Error& error) { return fitted("UNKNOWN: " + error.message, reason_bytes); }

const Caller& caller_named(std::string_view name) {
    const auto* found =
        std::ranges::find_if(callers, [&](const Caller& each) { return equals_any_case(each.name, name); });
    if (found == callers.end()) fail({Cause::usage, "--format takes npd, nagios or drain, not " + quote(name)});
    return *found;
}

}  // namespace diag::cli
