#pragma once

#include <string>
#include <vector>

namespace diag {

// Aligned columns for a terminal. Cells are made printable.
class Table {
public:
    // A heading that starts with '>' makes its column right-aligned.
    explicit Table(std::vector<std::string> headings);

    void add(std::vector<std::string> cells);
    [[nodiscard]] bool empty() const { return rows_.size() == 1; }
    [[nodiscard]] std::string text() const;

private:
    std::vector<bool> right_aligned_;
    std::vector<std::vector<std::string>> rows_;
};

inline constexpr std::size_t stock_value_column = 33;

// The stock tools' "Name:.......value" line, with the value at `column` if the name leaves room.
std::string dotted_line(std::string_view name, std::string_view value, std::size_t column = stock_value_column);
// Adds that line's start to `text`, for a label that is already printable.
void add_dotted_label(std::string& text, std::string_view label, std::size_t column = stock_value_column);

}  // namespace diag
