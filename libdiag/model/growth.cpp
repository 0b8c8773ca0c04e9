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

DriverGrowths driver_growths(Driver driver, const EarlierValues& before, const std::vector<NamedCounter>& now,
                             Interim interim) {
    const auto known = [&](std::size_t at) { return find_driver_counter(now[at].name, driver); };
    const auto dropped = [&](std::size_t at) { return before[at] > now[at].value && !is_gauge(now[at].name); };
    bool may_wrap = interim == Interim::quiet;
    for (std::size_t at = 0; at < now.size(); ++at) {
        if (dropped(at) && known(at) != nullptr && !amount_if_wrapped(known(at), *before[at], now[at].value))
            may_wrap = false;
    }

    DriverGrowths all(now.size());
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

void grow_by_member(DriverGrowths& growths, const std::vector<NamedCounter>& sums, const EarlierValues& before,
                    const std::vector<NamedCounter>& members, bool restarted) {
    for (std::size_t at = 0; at < sums.size() && !members.empty(); ++at) {
        const std::string ending = name_at_member("", sums[at].name);
        // Members are paused side by side, so their times do not add up.
        const bool is_a_time = sums[at].name.find("_paused_usec") != std::string::npos;

        std::optional<Growth> whole;
        for (std::size_t member = 0; member < members.size(); ++member) {
            if (!members[member].name.ends_with(ending)) continue;
            if (!whole) whole.emplace();
            if (!before[member]) continue;

            const Growth own =
                growth_between({*before[member]}, {members[member].value}, restarted && *before[member] != 0);
            whole->amount = is_a_time ? std::max(whole->amount, own.amount) : whole->amount + own.amount;
            whole->reset = whole->reset || own.reset;
        }
        if (whole && growths[at]) growths[at] = {*whole, whole->amount};
    }
}

}  // namespace diag
