#include "render/coverage_report.hpp"

#include <algorithm>

#include "render/finding_records.hpp"

namespace diag {
namespace {

std::string titles_of(const Checks& checks) {
    constexpr std::size_t most = 3;
    std::vector<std::string> titles;
    for (const Check* check : std::span(checks).first(std::min(most, checks.size()))) titles.emplace_back(check->title);

    std::string text =
        join(titles, ", ") + (checks.size() > most ? fmt::format(" and {} more", checks.size() - most) : "");
    text[0] = static_cast<char>(std::toupper(text[0]));
    return text;
}

}  // namespace

std::string coverage_text(const Coverage& coverage) {
    std::vector<std::string> reasons;
    for (const auto& [missing, subjects] : coverage.not_judged) {
        const std::string_view text = reason_for(missing).text;
        reasons.push_back(subjects.count == 0 ? std::string(text) : fmt::format("{}: {}", subjects.count, text));
    }

    const std::string why = reasons.empty() ? "" : " (" + join(reasons, "; ") + ")";
    if (coverage.total() == 0) return "not judged" + why;
    return fmt::format("judged {} of {}{}", coverage.judged, counted(coverage.total(), coverage.check->subjects), why);
}

std::vector<CoverageLine> partial_coverage(const Diagnosis& diagnosis) {
    std::vector<CoverageLine> lines;
    for (const Coverage& coverage : diagnosis.coverage) {
        if (!is_partial(coverage)) continue;

        const std::string text = coverage_text(coverage);
        const double share =
            static_cast<double>(coverage.judged) / static_cast<double>(std::max<std::uint64_t>(coverage.total(), 1));
        const auto same = std::ranges::find(lines, text, &CoverageLine::text);
        CoverageLine& line = same == lines.end() ? lines.emplace_back(CoverageLine{{}, text, share}) : *same;
        line.checks.push_back(coverage.check);
        line.not_judged += coverage.total() - coverage.judged;
    }

    for (CoverageLine& line : lines) line.text = titles_of(line.checks) + ": " + line.text;
    std::ranges::stable_sort(lines, std::greater(),
                             [](const CoverageLine& line) { return std::pair(-line.share_judged, line.not_judged); });
    return lines;
}

Record record_of(const Coverage& coverage) {
    const auto ends_of = [](const Place& place) {
        return Value::list_of(place, [](const End& end) { return record_of(end); });
    };
    const auto reason_of = [&](const auto& entry) {
        const auto& [missing, subjects] = entry;
        return Record{{"reason", reason_for(missing).name},
                      {"text", reason_for(missing).text},
                      {"count", subjects.count},
                      {"places", Value::list_of(subjects.places, ends_of)}};
    };

    return {{"check", coverage.check->name},
            {"subjects", name_of(coverage.check->subjects)},
            {"judged", coverage.judged},
            {"total", coverage.total()},
            {"reasons", Value::list_of(coverage.not_judged, reason_of)}};
}

}  // namespace diag
