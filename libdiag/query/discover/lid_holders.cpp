#include "query/discover/lid_holders.hpp"

#include "core/text.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

constexpr std::size_t most_single_records = 32;

Guid holder_in(const NodeInfo& info) { return info.is_switch() ? info.guid() : info.port_guid(); }

Task<> ask_for_record(Engine& engine, Address sa, Lid lid, LidHolders& holders) {
    const auto record = co_await sa_get<NodeRecord>(engine, sa, Selection().where(NodeRecord::by_lid, lid.value));
    if (record) holders.by_lid[lid] = holder_in(record->info());
}

Task<> ask_for_table(Session& session, Address sa, LidHolders& holders) {
    auto asked = sa_table<NodeRecord>(session.engine(), sa);
    const Task<> watch = session.watch_manager();
    const auto records = co_await asked;
    if (!records) co_return;

    holders.is_whole = true;
    for (const NodeRecord& record : *records) holders.by_lid[record.lid()] = holder_in(record.info());
}

Task<> ask_node(Engine& engine, Lid lid, LidHolders& holders) {
    const auto info = co_await smp_get<NodeInfo>(engine, {.lid = lid});
    if (info) holders.by_lid[lid] = holder_in(*info);
}

// Each port that has a LID of its own, with the GUID that it is known by.
void for_each_end_port(Topology& topology, const std::function<void(Port&, Guid)>& visit) {
    for (Node& node : topology.nodes) {
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            Port& port = node.ports[number];
            if (port.lid && port.lid->is_unicast()) visit(port, node.is_switch() ? node.guid() : port.guid);
        }
    }
}

}  // namespace

Task<LidHolders> ask_lid_holders(Session& session, const std::vector<Lid>& lids, Witness witness) {
    Engine& engine = session.engine();
    LidHolders holders;

    if (const auto sa = session.sa_address(); sa && witness == Witness::administrator) {
        if (lids.size() > most_single_records) {
            co_await ask_for_table(session, *sa, holders);
        } else {
            const auto ask = [&](std::size_t at) { return ask_for_record(engine, *sa, lids[at], holders); };
            co_await for_each_index(lids.size(), most_single_records, ask);
        }
        if (holders.is_whole || !holders.by_lid.empty()) co_return holders;
    }

    const Result<void> smi = co_await session.check_smi();
    if (!smi) co_return holders;

    const auto ask = [&](std::size_t at) { return ask_node(engine, lids[at], holders); };
    co_await for_each_index(lids.size(), 256, ask);
    co_return holders;
}

Task<> refresh_lids(Session& session, Topology& topology) {
    std::vector<Lid> lids;
    for_each_end_port(topology, [&](const Port& port, Guid) { lids.push_back(*port.lid); });

    const LidHolders holders = co_await ask_lid_holders(session, lids, Witness::administrator);
    std::map<Guid, Lid> by_guid;
    for (const auto& [lid, guid] : holders.by_lid) {
        if (lid.is_unicast()) by_guid.emplace(guid, lid);
    }

    std::size_t moved = 0;
    for_each_end_port(topology, [&](Port& port, Guid guid) {
        const auto holder = holders.by_lid.find(*port.lid);
        const bool has_a_holder = holder != holders.by_lid.end();

        // A LID that nobody is known to have may be hidden by a partition, and leads to no other port.
        if (has_a_holder ? holder->second == guid : holders.is_whole && !by_guid.contains(guid)) return;

        port.lid = by_guid.contains(guid) ? by_guid[guid] : Lid{};
        moved += has_a_holder || by_guid.contains(guid) ? 1U : 0U;
    });

    if (moved != 0)
        session.log().notice("the saved fabric is out of date: " + counted(moved, "LID") +
                             " changed, and nodes are found by their GUIDs instead");
}

}  // namespace diag
