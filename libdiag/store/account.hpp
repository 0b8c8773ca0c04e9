// What must be remembered about a port to make sense of its next sample.
#pragma once

#include <vector>

#include "model/growth.hpp"

namespace diag {

struct Tally {
    std::uint32_t counter = 0;
    Reading last{};
    std::uint64_t initial = 0;  // its value when first seen
    std::uint64_t grown = 0;    // since then, across resets
    bool unrecorded = false;    // it has grown since its level was last written

    [[nodiscard]] std::uint64_t total() const { return initial + grown; }
    bool operator==(const Tally&) const = default;
};

struct Account {
    enum class Condition : std::uint8_t { up, down, silent };

    Condition condition = Condition::up;
    std::uint64_t source = 0;  // hashes, of Sample's source and of the port's facts
    std::uint64_t facts = 0;
    std::uint64_t epoch = 0;
    std::uint64_t samples = 0;
    std::uint64_t sampled_clock_ms = 0;
    std::uint64_t resets = 0;        // samples in which a counter had dropped
    std::uint64_t traffic_gaps = 0;  // samples in which traffic may have gone uncounted
    std::uint64_t wait_gaps = 0;
    std::vector<Tally> tallies{};

    [[nodiscard]] Tally* find(std::uint32_t counter);
    [[nodiscard]] std::vector<std::uint8_t> encode() const;
    static std::optional<Account> decode(Bytes bytes);
    bool operator==(const Account&) const = default;
};

}  // namespace diag
