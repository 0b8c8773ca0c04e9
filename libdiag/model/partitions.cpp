#include "model/partitions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace diag {

PKeys keys_in_use(PKeys table) {
    std::ranges::sort(table);
    table.erase(std::ranges::unique(table).begin(), table.end());

    PKeys keys;
    std::ranges::copy_if(table, std::back_inserter(keys), [&](std::uint16_t key) {
        return partition_of(key) != 0 && (is_full_member(key) || !std::ranges::binary_search(table, key | 0x8000));
    });
    return keys;
}

bool share_a_partition(const PKeys& one, const PKeys& other) {
    return std::ranges::any_of(one, [&](std::uint16_t key) {
        return std::ranges::any_of(other, [&](std::uint16_t theirs) {
            return partition_of(key) == partition_of(theirs) && (is_full_member(key) || is_full_member(theirs));
        });
    });
}

PKeys keys_lacking_in(const PKeys& table, const PKeys& wanted) {
    PKeys lacking;
    std::ranges::copy_if(wanted, std::back_inserter(lacking), [&](std::uint16_t key) {
        return std::ranges::none_of(table, [&](std::uint16_t own) { return own == key || own == (key | 0x8000); });
    });
    return lacking;
}

std::string pkeys_text(const PKeys& keys) {
    std::vector<std::string> words;
    for (const std::uint16_t key : keys) words.push_back(fmt::format("0x{:04x}", key));
    return words.empty() ? "no P_Key" : join(words, ", ");
}

}  // namespace diag
