// A fabric's shape in a few figures.
#pragma once

#include <map>

#include "model/hosts.hpp"

namespace diag {

// A switch with planes counts once, and so does each of its cables.
struct TierSummary {
    struct Cables {
        std::size_t count = 0;
        std::optional<double> gbps = 0;  // none if a rate is not known
    };

    std::size_t switches = 0;
    Cables down{}, up{};  // adapters are below
    std::size_t within = 0;
    std::optional<std::pair<NodeIndex, double>> worst{};  // the switch that is most oversubscribed, and by how much

    // What comes from below for each Gb/s that can go up. None at the top.
    [[nodiscard]] std::optional<double> oversubscription() const;
};

struct RateSummary {
    LinkRate rate{};
    std::size_t to_adapters = 0, between_switches = 0;
};

struct FabricSummary {
    std::map<unsigned, TierSummary> tiers;  // 1 is the leaves, and 0 has the switches whose tier is not known
    std::vector<RateSummary> rates;         // the fastest first
};

FabricSummary summary_of(const Topology& topology);

}  // namespace diag
