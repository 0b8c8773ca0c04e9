// ibdiagnet's .topo: a line "TYPE name" for a system, and a line "PORT -4x-50G-> TYPE name PORT" for each cable.
#include <algorithm>

#include "core/text.hpp"
#include "formats/plans/readers.hpp"

namespace diag {
namespace {

std::vector<std::string_view> words_before_comment(std::string_view line) {
    std::vector<std::string_view> words = words_in(line);
    words.erase(std::ranges::find_if(words, [](std::string_view word) { return word.starts_with('#'); }), words.end());
    return words;
}

bool is_cable(const std::vector<std::string_view>& words) {
    return words.size() == 5 && words[1].starts_with('-') && words[1].ends_with("->");
}

// The figure is a lane's. 10G is QDR or FDR10, which are sold alike.
std::optional<PlannedRate> rate_in(std::string_view arrow) {
    const std::map<std::string, Speed> speeds{{"2.5g", Speed::sdr}, {"5g", Speed::ddr},  {"14g", Speed::fdr},
                                              {"25g", Speed::edr},  {"50g", Speed::hdr}, {"100g", Speed::ndr},
                                              {"200g", Speed::xdr}, {"10g", Speed::qdr}};
    PlannedRate rate;
    bool is_ten = false;
    for (const std::string_view part : split(arrow.substr(0, arrow.size() - 1), '-')) {
        if (part.empty()) continue;
        const auto lane = speeds.find(lower_case(part));
        const auto parsed = lane == speeds.end() ? PlannedRate::parse(part) : PlannedRate{{0, lane->second}};
        if (!parsed || parsed->gbps != 0) return std::nullopt;
        is_ten |= equals_any_case(part, "10g");
        rate.parts = {std::max(rate.parts.lanes, parsed->parts.lanes), std::max(rate.parts.speed, parsed->parts.speed)};
    }
    if (is_ten) return PlannedRate{{rate.parts.lanes}, 10U * (rate.parts.lanes == 0 ? 4 : rate.parts.lanes)};
    return rate;
}

}  // namespace

bool is_topo_plan(std::string_view text) {
    return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
        return line.find("->") != std::string_view::npos && line.find_first_of(",;") >= line.find('#') &&
               is_cable(words_before_comment(line));
    });
}

std::vector<PlanRow> rows_of_topo(std::string_view text) {
    std::vector<PlanRow> rows;
    std::string system;
    std::size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
        const auto words = words_before_comment(line);
        PlanRow row{++number, PlanRow::Kind::unclear};
        const bool has_arrow = std::ranges::any_of(words, [](auto word) { return word.find("->") != word.npos; });
        if (words.empty()) continue;

        if (!has_arrow && (words.size() == 2 || (words.size() > 2 && starts_with_any_case(words[2], "CFG:")))) {
            system = words[1];
            continue;
        }
        if (!has_arrow && rows.empty()) continue;  // a title

        if (!is_cable(words)) {
            row.problem = quote(trim(line)) + " is neither a system nor a cable";
            if (!has_arrow) system.clear();  // the cables below are not those of the system above
        } else if (system.empty()) {
            row.problem = "no line above it names its system";
        } else {
            row = {number,
                   PlanRow::Kind::cable,
                   {system, std::string(words[0])},
                   {std::string(words[3]), std::string(words[4])}};
            const auto rate = rate_in(words[1]);
            row.rate = rate.value_or(PlannedRate{});
            if (!rate) row.problem = quote(words[1]) + " is no width and speed";
        }
        rows.push_back(std::move(row));
    }
    return rows;
}

}  // namespace diag
