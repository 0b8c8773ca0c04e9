#include "model/growth.hpp"

#include <algorithm>

namespace diag {
namespace {

// A wrap comes from the upper half of the range, and hardly ever lands on 0 from afar.
std::optional<std::uint64_t> amount_if_wrapped(const DriverCounter* known, std::uint64_t before, std::uint64_t now) {
    if (known == nullptr || known->width == 64) return std::nullopt;
    const std::uint64_t top = all_ones(known->width);
    if (before > top || before <= top / 2 || (now == 0 && top - before > 1024)) return std::nullopt;
    return top - before + 1 + now;
}

}  // namespace

std::vector<std::optional<DriverGrowth>> driver_growths(Driver driver,
                                                        const std::vector<std::optional<std::uint64_t>>& before,
                                                        const std::vector<NamedCounter>& now, Interim interim) {
    const auto known = [&](std::size_t at) { return find_driver_counter(now[at].name, driver); };
    const auto dropped = [&](std::size_t at) { return before[at] > now[at].value && !is_gauge(now[at].name); };
    bool may_wrap = interim == Interim::quiet;
    for (std::size_t at = 0; at < now.size(); ++at) {
        if (dropped(at) && known(at) != nullptr && !amount_if_wrapped(known(at), *before[at], now[at].value))
            may_wrap = false;
    }

    std::vector<std::optional<DriverGrowth>> all(now.size());
    for (std::size_t at = 0; at < now.size(); ++at) {
        if (!before[at] || is_gauge(now[at].name)) continue;
        Growth growth =
            growth_between({*before[at]}, {now[at].value}, interim == Interim::restarted && *before[at] != 0);
        if (const auto amount = amount_if_wrapped(known(at), *before[at], now[at].value);
            amount && may_wrap && dropped(at))
            growth = {*amount};
        all[at] = {growth, growth.amount};
    }

    for (std::size_t at = 0; at < now.size(); ++at) {
        if (!all[at] || known(at) == nullptr || known(at)->includes.empty()) continue;
        const auto part =
            static_cast<std::size_t>(std::ranges::find(now, known(at)->includes, &NamedCounter::name) - now.begin());
        if (part < now.size() && all[part])
            all[at]->own_amount -= std::min(all[at]->own_amount, all[part]->growth.amount);
    }
    return all;
}

}  // namespace diag
