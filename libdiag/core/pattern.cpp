#include "core/pattern.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t max_length = 1000;
constexpr std::uint64_t too_many_repetitions = 1001;  // for RE2

[[noreturn]] void refuse(std::string problem) { fail({Cause::bad_input, std::move(problem)}); }

bool take(std::string_view& rest, std::string_view prefix) {
    if (!rest.starts_with(prefix)) return false;
    rest.remove_prefix(prefix.size());
    return true;
}

char take_one(std::string_view& rest) {
    if (rest.empty()) refuse("is no extended regular expression: it ends too soon");
    const char first = rest.front();
    rest.remove_prefix(1);
    return first;
}

std::string literal(char c) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(c)); }

// After a backslash: the escapes of the GNU C library. Before any other character, a backslash means nothing.
std::string translate_escape(char c) {
    if (c >= '1' && c <= '9') refuse("has a back-reference, which can take for ever to match");
    switch (c) {
        case 'w':
        case 'W':
        case 'b':
        case 'B': return {'\\', c};
        case 's': return "[[:space:]]";
        case 'S': return "[^[:space:]]";
        case '<':  // RE2 does not tell the two ends of a word apart
        case '>': return "\\b";
        case '`': return "^";
        case '\'': return "$";
        default: return literal(c);
    }
}

// After its opening bracket. In POSIX, a backslash in there is an ordinary character.
std::string translate_bracket(std::string_view& rest) {
    std::string translated = take(rest, "^") ? "[^" : "[";
    do {
        if (take(rest, "[:")) {
            translated += "[:";
            while (!take(rest, ":]")) translated += take_one(rest);
            translated += ":]";
        } else if (take(rest, "[.") || take(rest, "[=")) {
            translated += literal(take_one(rest));
            if (!take(rest, ".]") && !take(rest, "=]")) refuse("is no extended regular expression");
        } else {
            translated += take(rest, "-") ? "-" : literal(take_one(rest));
        }
    } while (!take(rest, "]"));
    return translated + "]";
}

// After its opening brace. RE2 would take "{,3}", "{03}" or a malformed count for ordinary characters.
std::string translate_count(std::string_view& rest) {
    std::string inside;
    while (!take(rest, "}")) inside += take_one(rest);

    const auto number = [](std::string_view digits) {
        const auto value = parse_decimal(digits);
        if (!value) refuse("is no extended regular expression");
        return std::to_string(std::min(*value, too_many_repetitions));
    };
    const std::size_t comma = inside.find(',');
    if (comma == std::string::npos) return "{" + number(inside) + "}";

    const std::string least = inside.substr(0, comma);
    const std::string most = inside.substr(comma + 1);
    return "{" + number("0" + least) + "," + (most.empty() ? "" : number(most)) + "}";
}

// Rewrites what regcomp and RE2 spell differently.
std::string to_re2_syntax(std::string_view rest) {
    std::string translated;
    for (int depth = 0; !rest.empty();) {
        const char c = take_one(rest);
        if (c == '\\') {
            translated += translate_escape(take_one(rest));
        } else if (c == '[') {
            translated += translate_bracket(rest);
        } else if (c == '{') {
            translated += translate_count(rest);
        } else if (c == ')' && depth == 0) {
            translated += literal(c);
        } else {
            if (c == '(') ++depth;
            if (c == ')') --depth;
            translated += c;
        }
    }
    return translated;
}

RE2::Options posix_options() {
    RE2::Options options(RE2::POSIX);
    options.set_encoding(RE2::Options::EncodingLatin1);  // a node's name is any bytes
    options.set_perl_classes(true);
    options.set_word_boundary(true);
    options.set_one_line(true);
    options.set_dot_nl(true);
    options.set_max_mem(mebibyte);
    options.set_log_errors(false);
    return options;
}

}  // namespace

Result<Pattern> Pattern::compile(const std::string& text) {
    return capture([&] {
        if (text.size() > max_length) refuse(fmt::format("is longer than {} characters", max_length));

        auto compiled = std::make_shared<const RE2>(to_re2_syntax(text), posix_options());
        const RE2::ErrorCode code = compiled->error_code();
        if (code == RE2::ErrorRepeatSize || code == RE2::ErrorPatternTooLarge)
            refuse("has a count of repetitions that is wrong or too large");
        if (code != RE2::NoError) refuse("is no extended regular expression");
        return Pattern(std::move(compiled));
    });
}

std::string Pattern::part_of(const std::string& name) const {
    std::array<re2::StringPiece, 2> found{};
    if (!compiled_->Match(name, 0, name.size(), RE2::UNANCHORED, found.data(), found.size())) return "";

    const re2::StringPiece& part = found[1].data() != nullptr ? found[1] : found[0];
    return {part.begin(), part.end()};
}

}  // namespace diag
