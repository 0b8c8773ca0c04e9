#include "core/csv_reader.hpp"

#include <algorithm>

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

}  // namespace

char csv_separator(std::string_view text) {
    return std::ranges::max({',', ';', '\t'}, {}, [&](char c) { return std::ranges::count(text, c); });
}

Result<void> take_csv_row(std::string_view& text, char separator, InnerQuotes quotes,
                          std::vector<std::string_view>& cells) {
    const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && c != separator); };

    for (cells.clear(); cells.size() < max_columns;) {
        while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
        std::size_t end = text.starts_with('"') ? closing_quote(text, separator, quotes) : 0;
        if (end == nowhere) return Error{Cause::bad_input, "a quote is never closed"};
        while (end < text.size() && text[end] != separator && text[end] != '\n') ++end;

        std::string_view& cell = cells.emplace_back(text.substr(0, end));
        while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);

        const bool is_last = end == text.size() || text[end] == '\n';
        text.remove_prefix(std::min(end + 1, text.size()));
        if (is_last) return {};
    }
    return Error{Cause::bad_input, "it has more than " + counted(max_columns, "column")};
}

Result<std::vector<CsvRow>> parse_csv(std::string_view content) {
    const std::string text = normalize_pasted_text(std::string(content));
    const char separator = csv_separator(text);

    std::vector<CsvRow> rows;
    std::vector<std::string_view> cells;
    std::size_t line = 1;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view before = rest;
        if (const auto taken = take_csv_row(rest, separator, InnerQuotes::doubled, cells); !taken)
            return taken.error().in("line " + std::to_string(line));

        CsvRow row{line, {}};
        row.cells.reserve(cells.size());
        for (const std::string_view cell : cells) row.cells.push_back(unquoted(cell, separator));
        if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
        line += static_cast<std::size_t>(std::ranges::count(before.substr(0, before.size() - rest.size()), '\n'));
    }
    return rows;
}

}  // namespace diag
