#include "query/discover/partitions.hpp"

#include <numeric>

#include "mad/smp.hpp"

namespace diag {

Task<Result<std::vector<std::uint16_t>>> read_pkeys(Engine& engine, const Topology& topology, PortRef at) {
    constexpr Attribute pkey_table{0x16, "P_KeyTable"};
    constexpr Field partition_cap{224, 16};
    constexpr std::uint64_t keys_in_a_block = 32;
    constexpr std::uint64_t most_keys = 256;

    const Node& node = topology.nodes[at.node];
    const std::uint64_t capacity = get(node.info.bytes, partition_cap);
    if (!node.lid(at.port).is_unicast() || capacity == 0 || capacity > most_keys)
        co_return Error{Cause::unsupported, "its partitions cannot be read"};

    std::vector<std::uint32_t> numbers((capacity + keys_in_a_block - 1) / keys_in_a_block);
    std::iota(numbers.begin(), numbers.end(), 0U);
    const LooksOdd never = [](const SmpBlock&) { return false; };
    const Address address{.lid = node.lid(at.port)};
    const auto blocks = co_await smp_get_blocks(engine, address, pkey_table, numbers, never);
    if (!blocks) co_return blocks.error();

    std::vector<std::uint16_t> keys;
    for (const SmpBlock& block : *blocks) {
        for (std::size_t byte = 0; byte < block.bytes.size(); byte += 2) {
            const auto key = static_cast<std::uint16_t>(block.bytes.at(byte) << 8 | block.bytes.at(byte + 1));
            if ((key & 0x7FFF) != 0) keys.push_back(key);
        }
    }
    co_return keys;
}

}  // namespace diag
