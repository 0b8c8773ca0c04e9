// PKEY, which has a row for each entry in use of each port's table.
#include "formats/ibdiagnet/sections.hpp"

namespace diag::ibdiagnet {

void add_partitions(FabricSnapshot& fabric, const Database& database) {
    Table table = database.table("PKEY");
    if (!table.has_rows()) return;

    const Topology& topology = fabric.topology;
    const Column node = table.needed_column("NodeGUID");
    const Column port = table.needed_column("LocalPortNum");
    const Column key = table.needed_column("PKey");
    const Column membership = table.needed_column("Membership");

    std::map<PortRef, PKeys> tables;
    while (table.next()) {
        const PortRef at = table.port(topology, node, port);
        const auto peer = topology.port(at).peer;
        if (!peer || !(topology.nodes[at.node].is_host_adapter() || topology.nodes[peer->node].is_host_adapter()))
            continue;

        tables[at].push_back(static_cast<std::uint16_t>(table.needed_number(key, UINT16_MAX) |
                                                        (table.needed_number(membership, 1) << 15)));
    }

    fabric.partitions.emplace();
    for (auto& [at, keys] : tables)
        fabric.partitions->push_back({topology.nodes[at.node].guid(), at.port, keys_in_use(std::move(keys))});
}

}  // namespace diag::ibdiagnet
