#include "render/table.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace diag {
namespace {

std::size_t characters_in(std::string_view text) {
    return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
    for (std::string& heading : headings) {
        right_aligned_.push_back(heading.starts_with('>'));
        if (right_aligned_.back()) heading.erase(0, 1);
    }
    rows_.push_back(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(right_aligned_.size());
    for (std::string& cell : cells) cell = cell.empty() ? "-" : printable(cell);
    rows_.push_back(std::move(cells));
}

std::string Table::text() const {
    std::vector<std::size_t> widths(right_aligned_.size());
    for (const auto& row : rows_) {
        for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], characters_in(row[at]));
    }
    std::string text;
    for (const auto& row : rows_) {
        std::string line;
        for (std::size_t at = 0; at < row.size(); ++at) {
            const std::string padding(widths[at] - characters_in(row[at]), ' ');
            line += (right_aligned_[at] ? padding + row[at] : row[at] + padding) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

void add_dotted_label(std::string& text, std::string_view label, std::size_t column) {
    text.append(label).append(1, ':').append(std::max(column, label.size() + 2) - label.size() - 1, '.');
}

std::string dotted_line(std::string_view name, std::string_view value, std::size_t column) {
    std::string line;
    add_dotted_label(line, printable(name), column);
    return line.append(value) + '\n';
}

}  // namespace diag
