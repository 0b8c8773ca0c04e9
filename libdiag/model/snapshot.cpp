#include "model/snapshot.hpp"

#include <algorithm>

namespace diag {

bool FabricSnapshot::lacks_master() const {
    return managers && !sa_answers && std::ranges::none_of(*managers, [](const SubnetManager& manager) {
               return manager.info && manager.info->is_master();
           });
}

bool FabricSnapshot::hides_nodes() const { return !std::ranges::all_of(topology.gaps, &Gap::is_a_fault); }

std::vector<PortRef> FabricSnapshot::ports_of_job() const {
    std::set<PortRef> ports;
    for (const std::string& member : job) {
        if (const Host* host = hosts.find(member)) ports.insert(host->ports.begin(), host->ports.end());
    }
    return {ports.begin(), ports.end()};
}

std::vector<const Reference*> FabricSnapshot::references() const {
    std::vector<const Reference*> present;
    if (remembered) present.push_back(&*remembered);
    if (expected) present.push_back(&*expected);
    return present;
}

std::optional<std::pair<const Topology*, PortRef>> FabricSnapshot::behind(PortRef at) const {
    for (const Reference* reference : references()) {
        const Topology& other = reference->topology;
        const auto node = other.find(topology.nodes[at.node].guid());
        if (!node || at.port > other.nodes[*node].port_count()) continue;
        if (const auto peer = other.port({*node, at.port}).peer) return std::pair(&other, *peer);
    }
    return std::nullopt;
}

// Bundles store these words.
std::string_view name_of(NoFabric reason) {
    constexpr auto names =
        std::to_array<std::string_view>({"no fabric was read", "no InfiniBand link was read",
                                         "this host has no InfiniBand link", "the fabric could not be swept"});
    return names.at(static_cast<std::size_t>(reason));
}

}  // namespace diag
