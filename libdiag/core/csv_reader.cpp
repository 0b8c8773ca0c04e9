#include "core/csv_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t max_columns = 1000;
constexpr std::size_t nowhere = std::string_view::npos;

// Where the cell is closed that `text` opens with a quote.
std::size_t closing_quote(std::string_view text, char separator, InnerQuotes quotes) {
    for (auto at = text.find('"', 1); at != nowhere; at = text.find('"', at + 1)) {
        if (quotes == InnerQuotes::doubled) {
            if (!text.substr(++at).starts_with('"')) return at - 1;
        } else {
            const auto after = text.find_first_not_of(' ', at + 1);
            if (after == nowhere || text[after] == separator) return at;
        }
    }
    return nowhere;
}

std::string unquoted(std::string_view cell, char separator) {
    if (!cell.starts_with('"')) return std::string(cell);

    const std::size_t close = closing_quote(cell, separator, InnerQuotes::doubled);
    std::string text;
    for (std::size_t at = 1; at < close; at += cell[at] == '"' ? 2U : 1U) text += cell[at];
    return std::string(trim(text.append(cell.substr(close + 1))));
}

// A cell may hold line breaks. But if its lines look like rows, or text follows its end, a stray quote has opened it.
bool swallows_rows(std::string_view record, const std::vector<std::string_view>& cells, char separator,
                   std::size_t width) {
    const auto spans_lines = [](std::string_view cell) { return cell.find('\n') != nowhere; };
    const auto cell = std::ranges::find_if(cells, spans_lines);
    if (cell == cells.end()) return false;
    if (closing_quote(*cell, separator, InnerQuotes::doubled) + 1 != cell->size()) return true;

    const auto is_a_row = [&](std::string_view line) {
        return std::cmp_greater_equal(std::ranges::count(line, separator) + 2, std::max<std::size_t>(width, 5));
    };
    return width > 0 && std::ranges::count_if(split(record, '\n'), is_a_row) >= 2;
}

}  // namespace

char csv_separator(std::string_view text) {
    return std::ranges::max({',', ';', '\t'}, {}, [&](char c) { return std::ranges::count(text, c); });
}

Result<void> take_csv_row(std::string_view& text, char separator, InnerQuotes quotes,
                          std::vector<std::string_view>& cells) {
    const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && c != separator); };

    cells.clear();
    while (true) {
        while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
        std::size_t end = text.starts_with('"') ? closing_quote(text, separator, quotes) : 0;
        if (end == nowhere) return Error{Cause::bad_input, "a quote is never closed"};
        while (end < text.size() && text[end] != separator && text[end] != '\n') ++end;

        std::string_view cell = text.substr(0, end);
        while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);

        // A spreadsheet may write thousands of empty columns.
        if (cells.size() < max_columns) {
            cells.push_back(cell);
        } else if (!cell.empty()) {
            return Error{Cause::bad_input, "it has more than " + counted(max_columns, "column")};
        }

        const bool is_last = end == text.size() || text[end] == '\n';
        text.remove_prefix(std::min(end + 1, text.size()));
        if (is_last) return {};
    }
}

Result<void> SheetLimits::admit(std::size_t row_count, std::size_t cell_count) const {
    if (row_count > rows) return Error{Cause::bad_input, "past the limit of " + counted(rows, "line")};
    if (cell_count > cells) return Error{Cause::bad_input, "past the limit of " + counted(cells, "cell")};
    return {};
}

Result<std::vector<CsvRow>> parse_csv(std::string_view content, SheetLimits limits) {
    const std::string text = normalize_pasted_text(std::string(content));
    const char separator = csv_separator(text);

    std::vector<CsvRow> rows;
    std::vector<std::string_view> cells;
    std::size_t line = 1;
    std::size_t width = 0;
    std::size_t cell_count = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view before = rest;
        if (const auto taken = take_csv_row(rest, separator, InnerQuotes::doubled, cells); !taken)
            return taken.error().in("line " + std::to_string(line));

        const std::string_view record = before.substr(0, before.size() - rest.size());
        const auto breaks = static_cast<std::size_t>(std::ranges::count(record, '\n'));
        if (swallows_rows(record, cells, separator, width))
            return Error{Cause::bad_input,
                         fmt::format("line {}: a quote is not closed in its row, and would swallow the lines up to {}",
                                     line, line + breaks - (record.ends_with('\n') ? 1 : 0)),
                         "Take that quote out"};

        CsvRow row{std::exchange(line, line + breaks), {}};
        if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
        width = cells.size();
        for (const std::string_view cell : cells) row.cells.push_back(unquoted(cell, separator));
        if (std::ranges::all_of(row.cells, &std::string::empty)) continue;

        cell_count += row.cells.size();
        rows.push_back(std::move(row));
        if (const auto fits = limits.admit(rows.size(), cell_count); !fits) return fits.error();
    }
    return rows;
}

}  // namespace diag
