#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include <fmt/format.h>
#include <iconv.h>
#include <boost/locale/utf.hpp>

#include "core/error.hpp"

namespace diag {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::optional<std::uint64_t> parse_in_base(std::string_view text, int base) {
    std::uint64_t value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value, base);
    if (error != std::errc{} || stop != text.end()) return std::nullopt;
    return value;
}

using Utf8 = boost::locale::utf::utf_traits<char>;

struct CodePoint {
    char32_t value;
    std::size_t length;
};

// The character that `text` starts with, unless that is not well-formed UTF-8.
std::optional<CodePoint> decode_utf8(std::string_view text) {
    const char* next = text.data();
    const auto value = Utf8::decode(next, text.data() + text.size());
    if (value == boost::locale::utf::illegal || value == boost::locale::utf::incomplete) return std::nullopt;
    return CodePoint{value, static_cast<std::size_t>(next - text.data())};
}

void append_utf8(std::string& text, char32_t value) { Utf8::encode(value, std::back_inserter(text)); }

// C0, C1, and the characters that break lines or reverse the direction of text.
bool is_control(char32_t c) {
    return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

// Web pages, mail and word processors put these in the place of spaces, or between letters, where nobody sees them.
bool is_a_space(char32_t c) {
    return c == 0xA0 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F || c == 0x205F || c == 0x3000;
}
bool has_no_width(char32_t c) { return c == 0x200B || c == 0x200E || c == 0x200F || c == 0x2060 || c == 0xFEFF; }

// The byte order mark tells iconv the order. Half a character is dropped.
std::string from_utf16(std::string bytes) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();

    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail(system_error("reading UTF-16", errno));
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);

    text.resize(text.size() - out_left);
    return text;
}

// It works in place, since a fabric's database can take hundreds of megabytes.
std::string normalized(std::string text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(std::move(text));

    char* kept = text.data();
    for (std::string_view rest = text; !rest.empty();) {
        const auto byte = static_cast<unsigned char>(rest.front());
        if (byte < 0x80) {
            rest.remove_prefix(byte == '\r' && rest.starts_with("\r\n") ? 2 : 1);
            *kept++ = byte == '\r' ? '\n' : static_cast<char>(byte);
            continue;
        }

        const CodePoint next = decode_utf8(rest).value_or(CodePoint{byte, 1});  // Latin-1
        if (is_a_space(next.value)) {
            *kept++ = ' ';
        } else if (!has_no_width(next.value)) {
            for (const char part : rest.substr(0, next.length)) *kept++ = part;
        }
        rest.remove_prefix(next.length);
    }

    text.resize(static_cast<std::size_t>(kept - text.data()));
    return text;
}

std::string without_escape_sequences(std::string text) {
    if (text.find('\x1B') == std::string::npos) return text;
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.compare(at, 2, "\x1B[") != 0) {
            plain += text[at];
            continue;
        }
        at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
        if (at < text.size() && text[at] == '\n') plain += '\n';
    }
    return plain;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n\f\v";
    const auto first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (;;) {
        const auto end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data()) text += separator;
        text += part;
    }
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), to_lower);
    return lower;
}

bool equals_any_case(std::string_view left, std::string_view right) {
    return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

bool starts_with_any_case(std::string_view text, std::string_view prefix) {
    return equals_any_case(text.substr(0, prefix.size()), prefix);
}

bool natural_less(std::string_view left, std::string_view right) {
    const auto take_number = [](std::string_view& text) {
        std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
        text.remove_prefix(digits.size());
        digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
        return std::pair(digits.size(), digits);
    };

    std::string_view a = left;
    std::string_view b = right;
    while (!a.empty() && !b.empty()) {
        if (is_digit(a.front()) && is_digit(b.front())) {
            const auto first = take_number(a);
            const auto second = take_number(b);
            if (first != second) return first < second;
        } else {
            if (a.front() != b.front()) return a.front() < b.front();
            a.remove_prefix(1);
            b.remove_prefix(1);
        }
    }
    return a.empty() && b.empty() ? left < right : a.empty();
}

std::optional<std::uint64_t> parse_decimal(std::string_view text) { return parse_in_base(text, 10); }

std::optional<std::uint64_t> parse_hex(std::string_view text) {
    return parse_in_base(starts_with_any_case(text, "0x") ? text.substr(2) : text, 16);
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
    if (starts_with_any_case(text, "0x")) return parse_hex(text);
    return parse_in_base(text, text.starts_with('0') ? 8 : 10);
}

std::string valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const CodePoint next = decode_utf8(text).value_or(CodePoint{static_cast<unsigned char>(text.front()), 1});
        append_utf8(valid, next.value);
        text.remove_prefix(next.length);
    }
    return valid;
}

std::string printable(std::string_view text) {
    std::string harmless;
    while (!text.empty()) {
        const CodePoint next = decode_utf8(text).value_or(CodePoint{0, 1});
        append_utf8(harmless, is_control(next.value) ? ' ' : next.value);
        text.remove_prefix(next.length);
    }
    return harmless;
}

std::string quote(std::string_view text) {
    constexpr std::size_t longest = 80;
    return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string normalize_text(std::string_view content) { return normalized(std::string(content)); }

std::string normalize_pasted_text(std::string content) {
    return without_escape_sequences(normalized(std::move(content)));
}

std::vector<std::string_view> words_in(std::string_view line) {
    std::vector<std::string_view> words;
    for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size())))
        words.push_back(line.substr(0, line.find_first_of(" \t")));
    return words;
}

std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending) {
    return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : plural_ending);
}

std::string with_prefix(double value, std::string_view unit) {
    constexpr std::array<std::string_view, 7> prefixes{"", "k", "M", "G", "T", "P", "E"};
    std::size_t step = 0;
    for (; value >= 999.5 && step + 1 < prefixes.size(); ++step) value /= 1000;
    return std::string(trim(fmt::format("{:.3g} {}{}", value, prefixes.at(step), unit)));
}

}  // namespace diag
