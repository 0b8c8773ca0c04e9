#include "store/ledger.hpp"

#include "core/text.hpp"
#include "store/schema.hpp"

namespace diag {
namespace {

constexpr std::uint64_t samples_between_levels = 60;

enum class Keeping : std::uint8_t { in_sample, each_growth, now_and_then, total_only };

Keeping keeping_of(const CounterSpec& spec) {
    if (std::ranges::find(sampled_counters, spec.id) != sampled_counters.end()) return Keeping::in_sample;
    return spec.counts_errors() ? Keeping::each_growth : Keeping::now_and_then;
}

// A driver's counter that also stands under a standard name must not count twice.
Keeping keeping_of(const NamedCounter& counter, const PortSample& port) {
    const auto standard = counter_for_driver_name(counter.name);
    if (standard && port.counters[*standard]) return Keeping::total_only;
    return counts_trouble(counter.name) || counts_flow_control(counter.name) ? Keeping::each_growth
                                                                             : Keeping::now_and_then;
}

class Booking {
public:
    Booking(Account& account, const PortSample& port, std::vector<Entry>& entries)
        : account_(account), port_(port), entries_(entries), restarted_(account.epoch != port.epoch) {}

    // Returns the counter's total, and its growth.
    std::pair<std::uint64_t, Growth> book(std::uint32_t counter, Reading now, Keeping keeping,
                                          const std::optional<DriverGrowth>& known = {}) {
        Tally* tally = account_.find(counter);
        const bool was_saturated = tally != nullptr && tally->last.saturated();
        const auto note = [&](const char* kind, std::optional<std::uint64_t> amount = {}) {
            if (keeping != Keeping::total_only) entries_.push_back({kind, counter, amount, tally->total()});
        };

        Growth growth;
        if (tally == nullptr) {
            tally = &account_.tallies.emplace_back(Tally{counter, now, growth_between({}, now).amount});
            if (tally->initial != 0 && keeping == Keeping::each_growth) note("found");
        } else {
            growth = known ? known->growth : growth_of(tally->last, now);
            const std::uint64_t own_amount = known ? known->own_amount : growth.amount;
            tally->grown += growth.amount;
            if (growth.reset) note("reset");
            if (own_amount != 0 && keeping == Keeping::each_growth) note("grew", own_amount);
            tally->unrecorded |= growth.amount != 0 && keeping == Keeping::now_and_then;
        }

        if (now.saturated() != was_saturated) note(was_saturated ? "unstuck" : "saturated");
        if (account_.samples % samples_between_levels == 0 && std::exchange(tally->unrecorded, false)) note("level");
        tally->last = now;
        return {tally->total(), growth};
    }

private:
    [[nodiscard]] Growth growth_of(Reading before, Reading now) const {
        // Another attribute or file, as after a firmware update: the two values cannot be compared. A local
        // counter's width is only a guess, and does not count.
        if (before.scale != now.scale || (before.width != now.width && !port_.id.is_local()))
            return {0, true, now.saturated()};
        return growth_between(before, now, restarted_ && before.raw != 0);
    }

    Account& account_;
    const PortSample& port_;
    std::vector<Entry>& entries_;
    bool restarted_;
};

// A member that has left the bond is forgotten: what it counts elsewhere is none of the bond's.
void remember_members(Account& account, const PortSample& port, CounterIds& ids) {
    if (port.of_members.empty()) return;

    std::set<std::uint32_t> of_any_member;
    for (const auto& [name, id] : ids.by_name) {
        if (name.find(name_at_member("", "eth_")) != std::string::npos) of_any_member.insert(id);
    }
    std::erase_if(account.tallies, [&](const Tally& tally) { return of_any_member.contains(tally.counter); });

    for (const auto& [name, value] : port.of_members) account.tallies.push_back({ids.id_of(name), {value}});
}

}  // namespace

std::uint32_t CounterIds::id_of(const std::string& driver_name) {
    const auto [entry, is_new] =
        by_name.try_emplace(valid_utf8(driver_name), static_cast<std::uint32_t>(first_driver_counter + by_name.size()));
    if (is_new) added.emplace_back(entry->second, entry->first);
    return entry->second;
}

Totals update_totals(Account& account, const PortSample& port, CounterIds& ids, std::vector<Entry>& entries) {
    ++account.samples;
    Booking booking(account, port, entries);
    Totals totals;

    bool any_reset = false;
    bool traffic_gap = false;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = port.counters[spec.id];
        if (!reading) continue;
        const auto [total, growth] = booking.book(static_cast<std::uint32_t>(spec.id), *reading, keeping_of(spec));
        if (reading->width < 64 || !reading->saturated()) totals.standard.set(spec.id, {total});
        totals.reset[static_cast<std::size_t>(spec.id)] = growth.reset;
        any_reset |= growth.reset;
        traffic_gap |= !growth.exact() && spec.role == CounterRole::traffic;
        if (!growth.exact() && spec.role == CounterRole::wait) ++account.wait_gaps;
    }

    const auto last_values = [&](const std::vector<NamedCounter>& counters) {
        EarlierValues values;
        for (const NamedCounter& counter : counters) {
            const Tally* tally = account.find(ids.id_of(counter.name));
            values.push_back(tally == nullptr ? std::nullopt : std::optional(tally->last.raw));
        }
        return values;
    };
    const bool restarted = account.epoch != port.epoch;
    const Interim if_same_epoch =
        totals.reset[static_cast<std::size_t>(Counter::xmit_data)] ? Interim::traffic_dropped : Interim::quiet;
    auto growths = driver_growths(port.driver_type, last_values(port.driver), port.driver,
                                  restarted ? Interim::restarted : if_same_epoch);
    grow_by_member(growths, port.driver, last_values(port.of_members), port.of_members, restarted);
    remember_members(account, port, ids);

    for (std::size_t at = 0; at < growths.size(); ++at) {
        const NamedCounter& counter = port.driver[at];
        if (is_gauge(counter.name)) {
            totals.driver.push_back(counter.value);
            continue;
        }
        const auto [total, growth] =
            booking.book(ids.id_of(counter.name), {counter.value}, keeping_of(counter, port), growths[at]);
        totals.driver.push_back(total);
        any_reset |= growth.reset;
    }

    account.epoch = port.epoch;
    account.traffic_gaps += traffic_gap ? 1 : 0;
    account.resets += any_reset ? 1 : 0;
    totals.resets = account.resets;
    return totals;
}

void book_clearing(Account& account, const CounterSet& last, std::vector<Entry>& entries) {
    for (const CounterSpec& spec : all_counters()) {
        Tally* tally = account.find(static_cast<std::uint32_t>(spec.id));
        if (tally == nullptr || !last[spec.id]) continue;
        const std::uint64_t amount = growth_between(tally->last, *last[spec.id]).amount;
        tally->grown += amount;
        entries.push_back({"cleared", tally->counter, amount, tally->total()});
        if (tally->last.saturated()) entries.push_back({"unstuck", tally->counter, {}, tally->total()});
        tally->last.raw = 0;
    }
}

void book_condition(Account& account, Account::Condition condition, std::vector<Entry>& entries) {
    using enum Account::Condition;
    const Account::Condition before = std::exchange(account.condition, condition);
    if (condition == before) return;
    if (condition == up) {
        entries.push_back({before == down ? "up" : "answering"});
    } else {
        entries.push_back({condition == down ? "down" : "silent"});
    }
}

}  // namespace diag
