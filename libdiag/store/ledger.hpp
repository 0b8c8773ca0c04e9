// Books a port's sample into its account: totals that never drop, and the events on the way.
#pragma once

#include <bitset>
#include <map>

#include "model/sample.hpp"
#include "store/account.hpp"

namespace diag {

inline constexpr std::int64_t no_counter = -1;

struct Entry {
    const char* kind;  // as docs/history.md lists them
    std::int64_t counter = no_counter;
    std::optional<std::uint64_t> amount{};
    std::optional<std::uint64_t> total{};
};

// A port's counters as if nobody had ever cleared them. Only those that the sample has.
struct Totals {
    CounterSet standard{};
    std::vector<std::uint64_t> driver{};  // in the order of the sample's; for a gauge, its value
    std::bitset<counter_count> reset{};   // in this sample
    std::uint64_t resets = 0;
};

// Gives drivers' counters their lasting IDs.
class CounterIds {
public:
    std::map<std::string, std::uint32_t> by_name;
    std::vector<std::pair<std::uint32_t, std::string>> added;

    std::uint32_t id_of(const std::string& driver_name);
};

Totals update_totals(Account& account, const PortSample& port, CounterIds& ids, std::vector<Entry>& entries);
void book_clearing(Account& account, const CounterSet& last, std::vector<Entry>& entries);
void book_condition(Account& account, Account::Condition condition, std::vector<Entry>& entries);

// The counters that each sample row has. Of the others, errors are written when they grow, and the rest now and then.
inline constexpr std::array sampled_counters{Counter::xmit_data, Counter::rcv_data, Counter::xmit_packets,
                                             Counter::rcv_packets, Counter::xmit_wait};

}  // namespace diag
