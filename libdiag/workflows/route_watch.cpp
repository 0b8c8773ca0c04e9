#include "workflows/route_watch.hpp"

#include "query/route/forwarding.hpp"
#include "store/route_tables.hpp"

namespace diag {
namespace {

// Six readings may follow each other at once, and from then on there is one in ten minutes.
constexpr std::chrono::minutes price_of_a_reading{10};
constexpr auto most_debt = 5 * price_of_a_reading;

std::uint64_t sign_of(const SubnetMemory& memory) {
    std::uint64_t sign = memory.managers.master.value;
    const auto mix = [&](std::uint64_t value) { sign = (sign ^ value) * 0x100'0000'01B3; };

    for (const Node& node : memory.topology->nodes) {
        mix(node.guid().value);
        for (const Port& port : node.ports) {
            mix(port.lid.value_or(Lid{}).value);
            mix(port.peer ? (std::uint64_t{port.peer->node} << 8U) + port.peer->port : 0);
        }
    }
    return sign | 1U;  // 0 stands for none
}

Task<> read_table(Engine& engine, Address sa, const Node& node, SampledSubnet& subnet, Result<void>& outcome) {
    if (!outcome) co_return;

    const auto table = co_await ask_for_unicast_table(engine, sa, node.lid(0));
    if (!table) outcome = table.error();
    if (table && !table->empty()) subnet.packed_tables[node.guid()] = pack_table(*table);
}

}  // namespace

// A light sweep asks each switch one question, by default every ten seconds. A heavy one also asks every port.
bool has_swept(const ManagerMark& before, const ManagerMark& after, const Topology& topology) {
    if (!after.master || before.master != after.master) return false;
    if (after.activity < before.activity) return true;

    double switches = 0;
    double ports = 0;
    for (const Node& node : topology.nodes) {
        switches += node.is_switch() ? 1 : 0;
        ports += node.port_count();
    }

    const double elapsed = std::chrono::duration<double>(std::chrono::abs(after.time - before.time)).count();
    return after.activity - before.activity > ports + (switches * elapsed / 10);
}

Task<Result<void>> read_routes_if_due(Session& session, SubnetMemory& memory, Shard shard, SampledSubnet& subnet) {
    const auto sa = session.sa_address();
    const std::uint64_t sign = sign_of(memory);
    const WallTime now = wall_now();

    // A clock that has been set back must not stop the readings.
    RouteMark& mark = memory.routes;
    mark.paid_until = std::clamp<WallTime>(mark.paid_until, now, now + most_debt + price_of_a_reading);
    if (!sa || sign == mark.sign || mark.paid_until > now + most_debt) co_return Result<void>();
    mark.paid_until += price_of_a_reading;

    std::vector<const Node*> switches;
    for (const Node& node : memory.topology->nodes) {
        if (node.is_switch() && node.lid(0).is_unicast() && shard.holds(node.guid())) switches.push_back(&node);
    }

    Result<void> outcome;
    const auto read = [&](std::size_t at) { return read_table(session.engine(), *sa, *switches[at], subnet, outcome); };
    co_await for_each_index(switches.size(), 2, read);

    if (outcome) mark.sign = sign;
    co_return outcome;
}

}  // namespace diag
