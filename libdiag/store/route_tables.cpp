#include "store/route_tables.hpp"

#include <zlib.h>

#include <new>

#include "analysis/changes.hpp"

namespace diag {
namespace {

// One that is damaged has no routes.
UnicastTable unpack_table(Bytes packed) {
    UnicastTable table(first_multicast_lid);
    uLongf size = table.size();
    table.resize(uncompress(table.data(), &size, packed.data(), packed.size()) == Z_OK ? size : 0);
    return table;
}

// It is 0 wherever they agree, and so packs to little.
UnicastTable difference_of(UnicastTable one, UnicastTable other) {
    const std::size_t size = std::max(one.size(), other.size());
    one.resize(size, ForwardingBlock::no_route);
    other.resize(size, ForwardingBlock::no_route);
    std::ranges::transform(one, other, one.begin(), std::bit_xor<PortNumber>());
    return one;
}

}  // namespace

std::vector<std::uint8_t> pack_table(const UnicastTable& table) {
    std::vector<std::uint8_t> packed(compressBound(table.size()));
    uLongf size = packed.size();
    if (compress(packed.data(), &size, table.data(), table.size()) != Z_OK) throw std::bad_alloc();

    packed.resize(size);
    packed.shrink_to_fit();
    return packed;
}

std::size_t write_route_tables(Database& database, std::int64_t run, const SampledSubnet& subnet) {
    if (subnet.packed_tables.empty()) return 0;

    Statement read = database.prepare("SELECT ports FROM forwarding WHERE guid = ?");
    Statement replace = database.prepare("INSERT OR REPLACE INTO forwarding VALUES (?, ?, ?)");
    Statement add_difference = database.prepare("INSERT INTO rerouting VALUES (?, ?, ?)");

    std::size_t moved = 0;
    for (const auto& [guid, packed] : subnet.packed_tables) {
        if (read.with(guid).next()) {
            const UnicastTable before = unpack_table(read.blob(0));
            const UnicastTable after = unpack_table(packed);
            if (before == after) continue;

            moved += count_moved_routes(before, after);
            add_difference.with(run, guid, Bytes(pack_table(difference_of(before, after)))).run();
        }
        replace.with(guid, run, Bytes(packed)).run();
    }
    return moved;
}

std::vector<UnicastTable> read_route_tables(Database& database, Guid node_guid, std::int64_t first, std::int64_t last) {
    Statement latest = database.prepare("SELECT run, ports FROM forwarding WHERE guid = ?");
    if (!latest.with(node_guid).next()) return {};

    UnicastTable table = unpack_table(latest.blob(1));
    std::vector<UnicastTable> tables;
    bool has_changed = false;

    Statement changes =
        database.prepare("SELECT run, difference FROM rerouting WHERE run > ? AND guid = ? ORDER BY run DESC");
    for (changes.with(first, node_guid); changes.next(); has_changed = true) {
        if (changes.integer(0) <= last) tables.push_back(table);

        // The padding of a difference is 0, where that of a table is "no route".
        UnicastTable difference = unpack_table(changes.blob(1));
        difference.resize(std::max(difference.size(), table.size()));
        table = difference_of(std::move(table), std::move(difference));
    }

    if (has_changed || latest.integer(0) <= first) tables.push_back(std::move(table));
    return tables;
}

}  // namespace diag
