#include "store/account.hpp"

#include <algorithm>

#include "store/varint.hpp"

namespace diag {
namespace {

// The stored form is these numbers in this order, seven bits to a byte, and then the tallies'.
void each_number(auto& account, const auto& visit) {
    visit(account.condition, account.source, account.facts, account.epoch, account.samples, account.sampled_clock_ms,
          account.resets, account.traffic_gaps, account.wait_gaps);
}

void each_tally_number(auto& tally, const auto& visit) {
    visit(tally.counter, tally.last.raw, tally.last.width, tally.last.scale, tally.initial, tally.grown,
          tally.unrecorded);
}

}  // namespace

Tally* Account::find(std::uint32_t counter) {
    const auto found = std::ranges::find(tallies, counter, &Tally::counter);
    return found == tallies.end() ? nullptr : &*found;
}

std::vector<std::uint8_t> Account::encode() const {
    std::vector<std::uint8_t> bytes;
    bytes.reserve(64 + (12 * tallies.size()));
    const auto put_all = [&](const auto&... values) {
        (append_varint(bytes, static_cast<std::uint64_t>(values)), ...);
    };
    each_number(*this, put_all);
    for (const Tally& tally : tallies) each_tally_number(tally, put_all);
    return bytes;
}

std::optional<Account> Account::decode(Bytes bytes) {
    bool sound = true;
    const auto take_number = [&] {
        const auto value = take_varint(bytes);
        sound = sound && value;
        return value.value_or(0);
    };
    const auto take_all = [&]<class... T>(T&... values) { ((values = static_cast<T>(take_number())), ...); };
    Account account;
    each_number(account, take_all);
    account.tallies.reserve(counter_count);
    while (sound && !bytes.empty()) {
        each_tally_number(account.tallies.emplace_back(), take_all);
        sound = sound && account.tallies.back().last.scale != 0;
    }
    return sound ? std::optional(std::move(account)) : std::nullopt;
}

}  // namespace diag
