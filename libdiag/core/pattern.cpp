#include "core/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t max_length = 1000;  // of a pattern, and of a name
constexpr std::size_t max_items = 2000;
constexpr std::size_t max_anchors = 12;
constexpr std::size_t bytes_between_compilations = 8192;

[[noreturn]] void refuse(std::string problem) { fail({Cause::bad_input, std::move(problem)}); }

// regcomp writes each repetition out, copies what follows an anchor for each way of matching nothing, and takes
// exponential time over a loop that can match nothing. So a pattern is measured first. Whether it is well formed is
// left to regcomp.
class Measure {
public:
    explicit Measure(std::string_view text) : rest_(text) {}

    void all() {
        Size total;
        do {
            add(total, alternatives());
        } while (take(')'));  // one without its partner is an ordinary character
    }

private:
    struct Size {
        std::size_t items = 0;
        std::size_t anchors = 0;  // and further ways to match nothing
        bool may_be_empty = true;
    };

    static void add(Size& sum, Size part) {
        sum = {sum.items + part.items, sum.anchors + part.anchors, sum.may_be_empty && part.may_be_empty};
        if (sum.items > max_items)
            refuse(fmt::format("has more than {} items once its repetitions are written out", max_items));
        if (sum.anchors > max_anchors)
            refuse(fmt::format("has more than {} anchors, or further ways for a part to match nothing", max_anchors));
    }

    bool take(char c) {
        if (!rest_.starts_with(c)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    void skip_past(std::string_view end) {
        const std::size_t at = rest_.find(end);
        rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
    }

    Size alternatives() {  // NOLINT(misc-no-recursion): no deeper than the pattern is long
        Size total;
        bool one_may_be_empty = false;
        do {
            Size branch;
            while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') add(branch, repeated(atom()));
            if (one_may_be_empty && branch.may_be_empty) ++branch.anchors;
            one_may_be_empty = one_may_be_empty || branch.may_be_empty;
            if (branch.items == 0) branch.items = 1;
            add(total, branch);
        } while (take('|'));
        return {total.items, total.anchors, one_may_be_empty};
    }

    Size atom() {  // NOLINT(misc-no-recursion)
        if (take('(')) {
            Size group = alternatives();
            take(')');
            add(group, {1});
            return group;
        }
        if (take('^') || take('$')) return {1, 1, true};
        if (take('[')) {
            skip_bracket();
            return {1, 0, false};
        }
        const bool is_escaped = take('\\');
        const char c = rest_.empty() ? '\\' : rest_[0];
        take(c);
        if (is_escaped && c >= '1' && c <= '9') refuse("has a back-reference, which can take for ever to match");
        if (is_escaped && (c == 'b' || c == 'B')) return {2, 2, true};  // each is a choice of two
        const bool is_anchor = is_escaped && std::string_view("<>`'").find(c) != std::string_view::npos;
        return {1, is_anchor ? 1U : 0U, is_anchor};
    }

    void skip_bracket() {
        take('^');
        take(']');
        while (!rest_.empty() && !take(']')) {
            const bool opens = rest_[0] == '[';
            rest_.remove_prefix(1);
            for (const std::string_view end : {":]", ".]", "=]"}) {
                if (!opens || !take(end[0])) continue;
                skip_past(end);
                break;
            }
        }
    }

    Size repeated(Size size) {
        while (const auto count = repetition()) {
            const auto [least, copies, loops] = *count;
            if (size.may_be_empty && (loops || copies > 1)) refuse("repeats a part that can match nothing");
            const Size once = std::exchange(size, {});
            add(size, {once.items * copies, (once.anchors * copies) + (once.may_be_empty ? 1 : 0),
                       once.may_be_empty || least == 0});
        }
        return size;
    }

    struct Repetition {
        std::size_t least, copies;
        bool loops;
    };

    std::optional<Repetition> repetition() {
        if (take('?')) return Repetition{0, 1, false};
        if (take('*')) return Repetition{0, 1, true};
        if (take('+')) return Repetition{1, 2, true};
        if (!take('{')) return std::nullopt;
        const std::string_view inside = rest_.substr(0, rest_.find('}'));
        skip_past("}");
        if (inside.find_first_not_of("0123456789,") != std::string_view::npos)
            refuse("is no extended regular expression");
        const auto number = [](std::string_view digits) -> std::size_t {
            return digits.empty() ? 0 : std::min(parse_decimal(digits).value_or(max_items + 1), max_items + 1);
        };
        const auto bounds = split(inside, ',');
        const std::size_t least = number(bounds.front());
        if (bounds.back().empty()) return Repetition{least, least + 1, true};
        return Repetition{least, std::max({least, number(bounds.back()), std::size_t{1}}), false};
    }

    std::string_view rest_;
};

}  // namespace

void Pattern::Free::operator()(regex_t* compiled) const {
    regfree(compiled);
    std::default_delete<regex_t>()(compiled);
}

Result<Pattern> Pattern::compile(const std::string& text) {
    return capture([&] {
        if (text.size() > max_length) refuse(fmt::format("is longer than {} characters", max_length));
        Measure(text).all();
        Pattern pattern(text);
        if (!pattern.compile_afresh()) refuse("is no extended regular expression");
        return pattern;
    });
}

bool Pattern::compile_afresh() {
    auto fresh = std::make_unique<regex_t>();
    if (regcomp(fresh.get(), text_.c_str(), REG_EXTENDED) != 0) return false;
    compiled_.reset(fresh.release());
    bytes_matched_ = 0;
    return true;
}

std::string Pattern::part_of(const std::string& name) {
    if (name.size() > max_length) return "";
    // regexec keeps every state that it has met, and some patterns meet a new one at each character.
    bytes_matched_ += name.size();
    if (bytes_matched_ > bytes_between_compilations) compile_afresh();
    std::array<regmatch_t, 2> found{};
    if (regexec(compiled_.get(), name.c_str(), found.size(), found.data(), 0) != 0) return "";
    const regmatch_t& part = found[1].rm_so >= 0 ? found[1] : found[0];
    return {name.begin() + part.rm_so, name.begin() + part.rm_eo};
}

}  // namespace diag
