#include "core/csv_reader.hpp"

#include "core/text.hpp"

namespace diag {

Result<std::vector<CsvRow>> parse_csv(std::string_view content) {
    const std::string text = normalize_pasted_text(content) + '\n';
    const char separator = std::ranges::max({',', ';', '\t'}, {}, [&](char c) { return std::ranges::count(text, c); });
    std::vector<CsvRow> rows;
    CsvRow row{1, {}};
    const auto reject = [&](const std::string& problem) {
        return Error{Cause::bad_input, "line " + std::to_string(row.line) + ": " + problem};
    };
    std::string cell;
    std::size_t line = 1;
    bool in_quotes = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '\n') ++line;
        if (c == '"' && in_quotes && text[at + 1] == '"') {
            cell += text[++at];
        } else if (c == '"' && (in_quotes || trim(cell).empty())) {
            in_quotes = !in_quotes;
        } else if (in_quotes || (c != separator && c != '\n')) {
            cell += c;
        } else {
            row.cells.emplace_back(trim(std::exchange(cell, "")));
            if (row.cells.size() > max_csv_columns)
                return reject("it has more than " + counted(max_csv_columns, "column"));
            if (c != '\n') continue;
            if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(row);
            row = {line, {}};
        }
    }
    if (in_quotes) return reject("a quote is never closed");
    return rows;
}

}  // namespace diag
