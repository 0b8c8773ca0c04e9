#include "checks/unknowns.hpp"

#include <algorithm>

namespace diag {
namespace {

std::optional<Error> unanswered(const CheckRequest& request, const Diagnosis& diagnosis) {
    const Reason* reason = nullptr;  // the one that says most
    for (const Coverage& coverage : diagnosis.coverage) {
        if (std::ranges::count(request.checks, coverage.check) == 0 || coverage.not_judged.contains(Missing::chosen))
            continue;
        if (coverage.judged != 0) return std::nullopt;

        if (reason == nullptr || coverage.main_reason().kind > reason->kind) reason = &coverage.main_reason();
    }
    if (reason == nullptr || (request.may_not_apply && reason->kind == Reason::Kind::not_applicable))
        return std::nullopt;

    return Error{
        Cause::not_found, fmt::format("{} judged nothing: {}", request.name, reason->text), {"", reason->advice}};
}

// A saved topology has no counters by its nature, and so nothing to miss.
bool lacks_all_counters(const Snapshot& snapshot, const CheckSettings& settings) {
    const auto is_skipped = [&](const Check* check) { return settings.skipped.contains(check->name); };
    const auto was_asked = [](const Activity& each) { return each.port.up && !each.from_history; };
    const auto has_counters = [](const Activity& each) { return each.port.has_counters(); };

    return !std::ranges::all_of(checks_named("counters"), is_skipped) &&
           std::ranges::any_of(snapshot.activity, was_asked) && std::ranges::none_of(snapshot.activity, has_counters);
}

}  // namespace

std::vector<Problem> unknowns_of(const Snapshot& snapshot, const CheckSettings& settings, const Diagnosis& diagnosis) {
    if (!snapshot.gaps.empty()) return snapshot.gaps;

    std::vector<Problem> unknowns;
    const auto add = [&](Error error) { unknowns.push_back({Problem::Part::discovery, std::move(error)}); };
    for (const CheckRequest& request : settings.requests) {
        if (auto error = unanswered(request, diagnosis)) add(std::move(*error));
    }
    if (unknowns.empty() && diagnosis.checked().empty())
        add({Cause::not_found, "none of the chosen checks could judge anything"});

    if (lacks_all_counters(snapshot, settings)) add({Cause::not_found, "no port's counters could be read"});
    if (snapshot.history && snapshot.history->is_required && snapshot.history->is_short())
        add({Cause::not_found,
             to_string(*snapshot.history),
             {"Ask for less time, and check that samples are being taken", Advice::choose_history_span}});
    return unknowns;
}

std::string to_string(const HistoryCoverage& history) {
    const auto rough = [](double span) {
        return to_rough_string(std::chrono::round<seconds>(std::chrono::duration<double>(span)));
    };
    std::string text = fmt::format("the history covers {} of the {} asked for", rough(history.covered_seconds),
                                   rough(history.asked_seconds));

    if (history.is_short() || history.short_ports == 0) return text;
    return fmt::format("{}, but under half at {} of {}", text, history.short_ports, counted(history.ports, "port"));
}

}  // namespace diag
