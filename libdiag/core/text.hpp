// Small pieces of text handling that every parser and renderer shares.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace diag {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> words_in(std::string_view line);  // what stands between blanks
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string lower_case(std::string_view text);
bool equals_any_case(std::string_view left, std::string_view right);
bool starts_with_any_case(std::string_view text, std::string_view prefix);

// "1 port", "2 ports".
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending = "s");

// Orders mlx5_2 before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

// Each takes the whole of `text` or nothing: no sign, no blank, no overflow.
std::optional<std::uint64_t> parse_decimal(std::string_view text);
std::optional<std::uint64_t> parse_hex(std::string_view text);     // 0x is optional
std::optional<std::uint64_t> parse_number(std::string_view text);  // as in C: 17, 0x11 or 021

// `text` as valid UTF-8. A stray byte becomes the Latin-1 character of that value, so nothing is dropped.
std::string valid_utf8(std::string_view text);

// `text` made harmless on a terminal: each control character or stray byte becomes a space.
std::string printable(std::string_view text);

// User text for an error message: quoted, printable, and cut to a readable length.
std::string quote(std::string_view text);

// A text file as people save it, turned into UTF-8 with \n: undoes a BOM, UTF-16, CRLF and bare CR.
// No-break and other special spaces become plain ones, and characters without width go.
std::string normalize_text(std::string_view content);

// The same for words that may have been through a terminal: colour and cursor sequences go too.
std::string normalize_pasted_text(std::string content);

// "12.3 G" and then `unit`.
std::string with_prefix(double value, std::string_view unit);

}  // namespace diag
