// A cursor over one line of text. Blanks between items may be tabs, spaces, or lost altogether.
#pragma once

#include <optional>
#include <string_view>

#include "core/link.hpp"
#include "core/text.hpp"

namespace diag {

class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(trim(text)) {}

    [[nodiscard]] std::string_view rest() const { return rest_; }

    // Each consumes its item and the blanks after it, or consumes nothing.
    bool word(std::string_view expected) {
        if (!starts_with_any_case(rest_, expected)) return false;
        skip(expected.size());
        return true;
    }

    std::optional<std::uint64_t> decimal() {
        const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
        const auto value = parse_decimal(digits);
        if (value) skip(digits.size());
        return value;
    }

    std::optional<std::uint64_t> hex() {  // 0x is optional
        const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789abcdefABCDEFxX"));
        const auto value = parse_hex(digits);
        if (value) skip(digits.size());
        return value;
    }

    // Up to the next blank.
    std::string_view token() {
        const std::string_view text = rest_.substr(0, rest_.find_first_of(" \t\n\f\v"));
        skip(text.size());
        return text;
    }

    std::optional<NodeType> node_type() {
        if (word("SW")) return NodeType::switch_node;
        if (word("CA")) return NodeType::adapter;
        return word("RT") ? std::optional(NodeType::router) : std::nullopt;
    }

    std::optional<std::uint64_t> decimal_after(std::string_view label) {
        Scanner trial = *this;
        const auto value = trial.word(label) ? trial.decimal() : std::nullopt;
        if (value) *this = trial;
        return value;
    }

    std::optional<std::string_view> between(char open, char close) {
        return rest_.starts_with(open) ? take_until(rest_.find(close, 1)) : std::nullopt;
    }

    // Up to the last quote on the line, since the text may hold quotes itself.
    std::optional<std::string_view> free_text() {
        return rest_.starts_with('"') ? take_until(rest_.rfind('"')) : std::nullopt;
    }

private:
    void skip(std::size_t count) { rest_ = trim(rest_.substr(count)); }

    std::optional<std::string_view> take_until(std::size_t end) {
        if (end == 0 || end == std::string_view::npos) return std::nullopt;
        const std::string_view inside = rest_.substr(1, end - 1);
        skip(end + 1);
        return inside;
    }

    std::string_view rest_;
};

}  // namespace diag
