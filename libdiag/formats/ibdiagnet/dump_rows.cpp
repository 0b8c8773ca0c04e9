#include "formats/ibdiagnet/dump_rows.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace diag::ibdiagnet {
namespace {

PhysicalState physical_state_of(std::string_view word) {
    if (starts_with_any_case(word, "POLL")) return PhysicalState::polling;
    if (starts_with_any_case(word, "DISABLE")) return PhysicalState::disabled;
    return starts_with_any_case(word, "SLEEP") ? PhysicalState::sleep : PhysicalState::unknown;
}

}  // namespace

std::vector<std::string_view> cells_in(std::string_view line, std::size_t most) {
    std::vector<std::string_view> cells;
    for (auto at = line.find(':'); at != std::string_view::npos && cells.size() + 1 < most; at = line.find(':')) {
        cells.push_back(trim(line.substr(0, at)));
        line.remove_prefix(at + 1);
    }
    cells.push_back(trim(line));
    return cells;
}

DumpRow::DumpRow(const std::vector<std::string_view>& headings, std::string_view line)
    : headings_(headings), cells_(cells_in(line, headings.size())) {}

std::size_t DumpRow::column(std::string_view heading) const {
    const auto found = std::ranges::find_if(headings_, [&](auto each) { return equals_any_case(each, heading); });
    return static_cast<std::size_t>(found - headings_.begin());
}

std::string_view DumpRow::operator[](std::string_view heading) const {
    return column(heading) < cells_.size() ? cells_[column(heading)] : std::string_view();
}

ListedLink DumpRow::link(std::size_t line) const {
    const DumpRow& row = *this;
    return {.line = line,
            .rate = parse_listed_rate(row["LWA"], row["LSA"]),
            .state = parse_listed_state(row["Sta"]),
            .physical_state = physical_state_of(row["PhysSta"])};
}

}  // namespace diag::ibdiagnet
