#include <fmt/format.h>

#include "analysis/story.hpp"
#include "core/text.hpp"
#include "ibhistory/views.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

// The place and the figures are those of its first change.
Record record_of(const Episode& episode) {
    const Change& first = episode.changes.at(0);
    const bool is_of_routes = episode.kind == Change::Kind::routes;
    const auto figure = [&](double number, const std::string& firmware) {
        if (!firmware.empty()) return Value(firmware);
        return number == 0 || is_of_routes ? Value() : Value(fmt::format("{:g}", number));
    };

    return {{"time", first.time},
            {"fabric", unless_empty(first.fabric)},
            {"change", name_of(episode.kind)},
            {"count", is_of_routes ? static_cast<std::size_t>(first.after) : episode.changes.size()},
            {"text", episode.text},
            {"name", unless_empty(first.facts.name)},
            {"guid", unless_zero(first.facts.guid)},
            {"port", unless_zero(first.port.number)},
            {"peer_name", unless_empty(first.facts.peer_name)},
            {"peer_port", unless_zero(first.facts.peer_port)},
            {"before", figure(first.before, first.firmware_before)},
            {"after", figure(first.after, first.firmware_after)}};
}

}  // namespace

View changes_view(History& history, std::size_t most) {
    const std::vector<Episode> story = tell_story(history.changes().or_throw());
    const bool has_several = history.fabric_count() > 1;

    View view{{}, record_of(Episode{{}, "", {Change()}}), story.empty() ? "Nothing has changed.\n" : ""};
    if (story.size() > most) view.text += fmt::format("({} earlier; --top shows them)\n", story.size() - most);

    for (const Episode& episode : std::span(story).last(std::min(most, story.size()))) {
        const Change& first = episode.changes[0];
        const std::string fabric = has_several && !first.fabric.empty() ? first.fabric + ": " : "";
        view.records.push_back(record_of(episode));
        view.text += fmt::format("{}  {}\n", to_local_string(first.time), printable(fabric + episode.text));
    }
    return view;
}

}  // namespace diag::cli
