// What the rows of .net_dump and .net_dump_ext share.
#pragma once

#include "formats/link_list.hpp"

namespace diag::ibdiagnet {

inline constexpr std::size_t max_dump_columns = 64;

// A row, whose cells have colons between them, under its headings. The last cell may hold colons too.
class DumpRow {
public:
    DumpRow(const std::vector<std::string_view>& headings, std::string_view line);

    [[nodiscard]] bool has_column(std::string_view heading) const { return column(heading) < headings_.size(); }
    [[nodiscard]] bool is_whole() const { return cells_.size() == headings_.size(); }
    [[nodiscard]] std::string_view operator[](std::string_view heading) const;  // empty if there is none

    // Its states and its rate.
    [[nodiscard]] ListedLink link(std::size_t line) const;

private:
    [[nodiscard]] std::size_t column(std::string_view heading) const;

    const std::vector<std::string_view>& headings_;
    std::vector<std::string_view> cells_;
};

std::vector<std::string_view> cells_in(std::string_view line, std::size_t most = max_dump_columns);

}  // namespace diag::ibdiagnet
