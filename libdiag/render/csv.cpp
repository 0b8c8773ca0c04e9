#include "render/csv.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {
namespace {

struct PlainText {
    std::string operator()(std::monostate /*unknown*/) const { return ""; }
    std::string operator()(const Value::Object& /*nested*/) const { return ""; }
    std::string operator()(const auto& scalar) const { return fmt::format("{}", scalar); }

    std::string operator()(const std::string& text) const {
        const std::string harmless = printable(text);
        return trim(harmless).find_first_of("=+-@") == 0 ? "'" + harmless : harmless;
    }

    std::string operator()(const Value::List& list) const {
        std::string text;
        for (const Value& item : list) text += (text.empty() ? "" : " ") + std::visit(*this, item.state());
        return text;
    }
};

}  // namespace

std::string csv_line(const std::vector<Value>& cells) {
    std::string line;
    for (const Value& cell : cells) {
        if (&cell != cells.data()) line += ',';
        const std::string text = std::visit(PlainText{}, cell.state());
        const bool needs_quotes = text.find_first_of(",;\"") != std::string::npos;
        if (needs_quotes) line += '"';
        for (const char c : text) line.append(c == '"' ? 2 : 1, c);
        if (needs_quotes) line += '"';
    }
    return line + '\n';
}

std::string to_csv(const std::vector<Record>& records, const Record& pattern) {
    std::vector<Value> cells;
    for (const Member& member : pattern) cells.emplace_back(member.name);
    std::string text = csv_line(cells);
    for (const Record& record : records) {
        cells.clear();
        for (const Member& member : record) cells.push_back(member.value);
        text += csv_line(cells);
    }
    return text;
}

}  // namespace diag
