#include "collect/snapshot.hpp"

namespace diag {

bool FabricSnapshot::lacks_master() const {
    return managers && std::ranges::none_of(*managers, [](const SubnetManager& manager) {
               return manager.info && manager.info->is_master();
           });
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

}  // namespace diag
