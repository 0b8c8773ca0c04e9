// Which partitions a port is in.
#pragma once

#include <vector>

#include "core/fields.hpp"
#include "core/ids.hpp"

namespace diag {

// The entries in use of a P_Key table, in ascending order. The top bit is set for a full member.
using PKeys = std::vector<std::uint16_t>;

inline constexpr std::uint16_t default_partition = 0x7FFF;

constexpr std::uint16_t partition_of(std::uint16_t pkey) { return pkey & 0x7FFF; }
constexpr bool is_full_member(std::uint16_t pkey) { return (pkey & 0x8000) != 0; }

// Sorts them, and drops the empty entries. A full member needs no entry as a limited one.
PKeys keys_in_use(PKeys table);

// Two limited members of a partition cannot talk.
bool share_a_partition(const PKeys& one, const PKeys& other);

// The keys of `wanted` that `table` lacks, or has only as a limited member where `wanted` is a full one.
PKeys keys_lacking_in(const PKeys& table, const PKeys& wanted);

std::string pkeys_text(const PKeys& keys);  // "0x7fff, 0x8001", or "no P_Key"

// Of an adapter's port, or of the switch port that faces one.
struct PortPartitions {
    Guid node_guid{};
    PortNumber port = 0;
    PKeys keys{};
};

constexpr void describe(auto& field, Type<PortPartitions> /*type*/) {
    field("node_guid", &PortPartitions::node_guid);
    field("port", &PortPartitions::port);
    field("pkeys", &PortPartitions::keys);
}

}  // namespace diag
