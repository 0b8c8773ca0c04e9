#include "render/name_runs.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace diag {
namespace {

struct NumberedName {
    std::string stem;
    std::optional<std::uint64_t> number;
    std::string digits;  // as written, with any zeros in front

    auto operator<=>(const NumberedName&) const = default;
};

}  // namespace

std::vector<std::string> name_runs(const std::vector<std::string>& names) {
    std::vector<NumberedName> sorted;
    for (const std::string& name : names) {
        const std::size_t stem_size = name.find_last_not_of("0123456789") + 1;
        const std::string digits = name.substr(stem_size);
        sorted.push_back({name.substr(0, stem_size), parse_decimal(digits), digits});
    }
    std::ranges::sort(sorted);

    const auto follows = [](const NumberedName& one, const NumberedName& next) {
        return one.stem == next.stem && one.number && next.number && *next.number - *one.number == 1;
    };
    std::vector<std::string> runs;
    for (std::size_t first = 0; first < sorted.size();) {
        std::size_t last = first;
        while (last + 1 < sorted.size() && follows(sorted[last], sorted[last + 1])) ++last;
        runs.push_back(sorted[first].stem + sorted[first].digits + (last == first ? "" : "-" + sorted[last].digits));
        first = last + 1;
    }
    return runs;
}

}  // namespace diag
