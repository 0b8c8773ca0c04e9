#include "core/near_miss.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "core/text.hpp"

namespace diag {
namespace {

// Letter case, punctuation and leading zeros are what people get wrong most.
std::string essence_of(std::string_view name) {
    std::string essence;
    bool in_number = false;
    for (const char c : lower_case(name)) {
        if (std::isalnum(static_cast<unsigned char>(c)) != 0 && (c != '0' || in_number)) essence += c;
        in_number = (c > '0' && c <= '9') || (c == '0' && in_number);
    }
    return essence;
}

// Characters added, dropped, changed, or swapped with the next.
std::size_t edits_between(std::string_view one, std::string_view other) {
    std::vector<std::size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> last = row;
    for (std::size_t i = 1; i <= one.size(); ++i) {
        const std::vector<std::size_t> before_last = std::exchange(last, row);
        row[0] = i;
        for (std::size_t j = 1; j <= other.size(); ++j) {
            row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                row[j] = std::min(row[j], before_last[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
    const std::string plain = lower_case(typed);
    const std::string essence = essence_of(typed);
    std::size_t fewest = typed.size() < 6 ? 1 : 2;
    std::vector<std::string> nearest;
    for (const std::string& name : known) {
        if (name.empty() || typed.size() > name.size() + 8) continue;
        const bool is_far = name.size() > typed.size() + fewest;
        const std::size_t edits = !essence.empty() && essence_of(name) == essence ? 0
                                  : is_far                                        ? SIZE_MAX
                                           : edits_between(plain, lower_case(name));
        if (edits > fewest) continue;
        if (edits < std::exchange(fewest, edits)) nearest.clear();
        if (nearest.size() < 3 && std::ranges::count(nearest, quote(name)) == 0) nearest.push_back(quote(name));
    }
    return nearest.empty() ? "" : "; did you mean " + join(nearest, " or ") + "?";
}

}  // namespace diag
