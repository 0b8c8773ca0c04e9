#include "ibwhy/answer.hpp"

#include <fmt/format.h>

#include "cli/advice.hpp"
#include "core/text.hpp"
#include "ibwhy/next_steps.hpp"
#include "render/finding_records.hpp"

namespace diag::cli {
namespace {

using why::Explanation;
using why::Suspect;
using why::TimedEvent;

Place place_of(const Suspect& suspect) {
    Place place;
    for (const why::PortEnd& each : suspect.ends) {
        End end = end_of(PortSample{each.id, each.facts});
        end.serial = each.serial;
        if (suspect.kind == Suspect::Kind::switch_node) end.port.reset();
        place.push_back(std::move(end));
    }

    if (place.empty() && !(suspect.host + suspect.device + suspect.address).empty())
        place.push_back({.name = std::string(trim(suspect.host + suspect.address + " " + suspect.device))});
    return place;
}

std::string name_of(const why::NamedEnd& end) {
    std::string adapter(trim(end.host + " " + end.device));
    if (end.host.empty()) return std::string(trim(adapter + " " + end.address));
    return adapter;
}

// How many lines there are of each consequence.
std::map<Symptom, std::uint64_t> consequences_in(const JobLog& log) {
    std::map<Symptom, std::uint64_t> counts;
    for (const LogEvent& event : log.events) {
        if (event.role() == SymptomRole::consequence) counts[event.symptom] += event.count;
    }
    return counts;
}

struct LogEvidence {
    TimedEvent line;
    why::NamedEnd from{}, to{};
};

// The line of the cause, what the first suspect's host has said, and the failed pairs; each once.
std::vector<LogEvidence> evidence_of(const Explanation& explanation, const JobLog& log) {
    std::vector<LogEvidence> all;
    const auto add = [&](const LogEvidence& more) {
        if (std::ranges::none_of(all, [&](const LogEvidence& each) { return each.line.event == more.line.event; }))
            all.push_back(more);
    };
    const auto add_line = [&](const TimedEvent& line) {
        const LogEvent& event = *line.event;
        const auto host = log.hosts.find(event.own.host);
        const auto& address = event.peer.setup_address;
        add({line,
             {host == log.hosts.end() ? event.own.host : host->second, event.own.device + event.own.pci},
             {event.peer.host, "", address ? ip_address_of(*address) : ""}});
    };

    if (explanation.cause_line) add_line(*explanation.cause_line);
    for (const Suspect& suspect :
         std::span(explanation.suspects).first(std::min<std::size_t>(explanation.suspects.size(), 1))) {
        for (const TimedEvent& line : std::span(suspect.lines).first(std::min<std::size_t>(suspect.lines.size(), 2)))
            add_line(line);
    }
    for (const why::NamedPair& pair : explanation.pairs) add({pair.line, pair.from, pair.to});
    if (all.empty() && explanation.first) add_line(*explanation.first);
    return all;
}

std::string meaning_of(const LogEvent& event) {
    return std::string(spec_of(event.symptom).text) + (event.status ? fmt::format(" (status {})", *event.status) : "");
}

std::string network_text(const Explanation& explanation) {
    switch (explanation.network) {
        case why::NetworkState::healthy:
            return fmt::format("The network was healthy: the history covers that time at all {} link ends in question.",
                               explanation.link_ends);
        case why::NetworkState::not_involved: return "It was not the network: the cause above explains the failure.";
        case why::NetworkState::unknown: return "The network is neither blamed nor cleared.";
        default: return "";
    }
}

class Screen {
public:
    Screen(const Explanation& explanation, const JobLog& log) : explanation_(explanation), log_(log) {}

    std::string draw() && {
        std::string verdict(diag::name_of(explanation_.verdict));
        std::ranges::transform(verdict, verdict.begin(), [](char c) { return static_cast<char>(c - 'a' + 'A'); });
        add_line(verdict + ": " + explanation_.summary);

        add_suspects();
        add_line("    next: " + next_step_for(explanation_));
        if (explanation_.first && !network_text(explanation_).empty()) add_line(network_text(explanation_));

        add_evidence();
        add_gaps();
        return std::move(text_);
    }

private:
    static constexpr std::size_t most_suspects = 3, most_lines = 4, most_bystanders = 2, longest_excerpt = 150;

    void add_line(std::string_view line) { text_.append(printable(line)) += '\n'; }

    void add_suspects() {
        const std::vector<Suspect>& suspects = explanation_.suspects;
        for (const Suspect& suspect : std::span(suspects).first(std::min(suspects.size(), most_suspects))) {
            const bool is_first = &suspect == suspects.data();
            const Place place = place_of(suspect);
            if (!place.empty()) add_line((is_first ? "    at " : "    also ") + to_string(place));

            std::vector<std::string> parts;
            if (suspect.reason != explanation_.summary) parts.push_back(suspect.reason);
            if (suspect.when)
                parts.push_back("between " + to_local_string(suspect.when->from) + " and " +
                                to_local_string(suspect.when->until));
            if (!explanation_.pairs.empty())
                parts.push_back(fmt::format("it explains {} of {}", suspect.pairs,
                                            counted(explanation_.pairs.size(), "failed pair")));
            if (!parts.empty()) add_line("    " + join(parts, "; "));
        }
        if (suspects.size() > most_suspects)
            add_line(fmt::format("    and {} more, which --json lists", suspects.size() - most_suspects));
    }

    void add_evidence() {
        const std::vector<LogEvidence> all = evidence_of(explanation_, log_);
        if (all.empty()) return;

        add_line("");
        add_line("In the log:");
        for (const LogEvidence& each : std::span(all).first(std::min(all.size(), most_lines))) {
            const LogEvent& event = *each.line.event;
            const std::string ends(
                trim(name_of(each.from) + (name_of(each.to).empty() ? "" : " -> " + name_of(each.to))));
            add_line(fmt::format("    {}:{}  {}{}{}", log_.files.at(event.file).name, event.line,
                                 each.line.time ? to_local_string(*each.line.time) + "  " : "",
                                 ends.empty() ? "" : ends + ": ", meaning_of(event)));

            const bool is_long = event.text.size() > longest_excerpt;
            if (&each == all.data())
                add_line("        " +
                         (is_long ? "..." + event.text.substr(event.text.size() - longest_excerpt) : event.text));
        }
        if (all.size() > most_lines) add_line("    and " + counted(all.size() - most_lines, "more failed pair"));
        if (!explanation_.shared.empty()) add_line("    All failed pairs share " + explanation_.shared + ".");

        std::uint64_t later = 0;
        for (const auto& [symptom, count] : consequences_in(log_)) later += count;
        if (later > 0 && all[0].line.event->role() != SymptomRole::consequence)
            add_line("    No cause: " + counted(later, "line") + " of flushes, closed sockets, timeouts and the like.");
    }

    void add_gaps() {
        const std::vector<Suspect>& bystanders = explanation_.bystanders;
        if (!bystanders.empty()) {
            add_line("");
            add_line("At that time too, but not shown to be the cause:");
        }
        for (const Suspect& each : std::span(bystanders).first(std::min(bystanders.size(), most_bystanders)))
            add_line("    " + to_string(place_of(each)) + ": " + each.reason);
        if (bystanders.size() > most_bystanders)
            add_line(fmt::format("    and {} more", bystanders.size() - most_bystanders));

        if (explanation_.gaps.empty()) return;
        add_line("");
        add_line("Not looked at, or assumed:");
        for (const Hint& gap : explanation_.gaps) add_line("    " + in_tool_words(gap).text + ".");
    }

    const Explanation& explanation_;
    const JobLog& log_;
    std::string text_;
};

Value value_of(const why::NamedEnd& end) {
    const Record record{
        {"host", unless_empty(end.host)}, {"device", unless_empty(end.device)}, {"address", unless_empty(end.address)}};
    return (end.host + end.device + end.address).empty() ? Value() : Value(record);
}

Record record_of(const Suspect& suspect) {
    return {{"kind", why::name_of(suspect.kind)},
            {"place", Value::list_of(place_of(suspect), [](const End& end) { return diag::record_of(end); })},
            {"host", unless_empty(suspect.host)},
            {"device", unless_empty(suspect.device)},
            {"address", unless_empty(suspect.address)},
            {"reason", suspect.reason},
            {"since", suspect.when ? Value(suspect.when->from) : Value()},
            {"until", suspect.when ? Value(suspect.when->until) : Value()}};
}

}  // namespace

std::string answer_text(const Explanation& explanation, const JobLog& log) { return Screen(explanation, log).draw(); }

Record answer_record(const Explanation& explanation, const JobLog& log) {
    constexpr std::size_t most_listed = 100;
    constexpr auto sources = std::to_array<std::string_view>({"log", "given", "file", "none"});

    const auto suspect_record = [](const Suspect& each) {
        return record_of(each) + Record{{"pairs", unless_zero(each.pairs)}, {"next_step", next_step_for(each)}};
    };
    const auto evidence_record = [&](const LogEvidence& each) {
        const LogEvent& event = *each.line.event;
        return Record{{"file", log.files.at(event.file).name},
                      {"line", event.line},
                      {"time", each.line.time},
                      {"symptom", diag::name_of(event.symptom)},
                      {"status", event.status},
                      {"from", value_of(each.from)},
                      {"to", value_of(each.to)},
                      {"count", event.count},
                      {"text", event.text}};
    };
    const auto file_record = [](const LogFile& file) { return Record{{"file", file.name}, {"lines", file.lines}}; };

    Record consequences;
    for (const auto& [symptom, count] : consequences_in(log))
        consequences.push_back({std::string(diag::name_of(symptom)), count});
    std::vector<LogEvidence> evidence = evidence_of(explanation, log);
    evidence.erase(evidence.begin() + static_cast<std::ptrdiff_t>(std::min(evidence.size(), most_listed)),
                   evidence.end());

    const why::Window& window = explanation.window;
    const Record time{{"since", window.span.from},
                      {"until", window.span.until},
                      {"source", sources.at(static_cast<std::size_t>(window.source))},
                      {"zone", zone_text(explanation.zone)}};

    return {
        {"verdict", diag::name_of(explanation.verdict)},
        {"network", why::name_of(explanation.network)},
        {"cause", explanation.cause == Symptom::none ? Value() : Value(diag::name_of(explanation.cause))},
        {"summary", explanation.summary},
        {"next_step", next_step_for(explanation)},
        {"suspects", Value::list_of(explanation.suspects, suspect_record)},
        {"failed_pairs", explanation.pairs.size()},
        {"shared", unless_empty(explanation.shared)},
        {"evidence", Value::list_of(evidence, evidence_record)},
        {"consequences", std::move(consequences)},
        {"bystanders", Value::list_of(explanation.bystanders, [](const Suspect& each) { return record_of(each); })},
        {"window", explanation.first ? Value(time) : Value()},
        {"link_ends", unless_zero(explanation.link_ends)},
        {"watched_link_ends", explanation.link_ends == 0 ? Value() : Value(explanation.watched_ends)},
        {"not_looked_at", Value::list_of(explanation.gaps, [](const Hint& gap) { return in_tool_words(gap).text; })},
        {"logs", Value::list_of(log.files, file_record)}};
}

}  // namespace diag::cli
