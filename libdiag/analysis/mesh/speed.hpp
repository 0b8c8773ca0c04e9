// Which pairs are late or carry too little, and why. Both functions give those pairs that state.
#pragma once

#include "analysis/mesh/fabric_routes.hpp"
#include "analysis/mesh/suspect.hpp"

namespace diag {

inline constexpr double least_share_of_peers = 0.85;
inline constexpr double least_share_of_link = 0.7;  // headers, and PCIe, take some of any link's rate

// What a pair must carry whatever its peers do: the site's figure, or else a share of its slower link's rate.
double least_gbps_for(const MeshPair& pair, std::optional<double> given);

// The connections that carry far less than most of the others.
std::vector<bool> slow_among(const std::vector<double>& connection_gbps);

std::vector<Suspect> judge_bandwidth(std::vector<MeshPair>& pairs, const FabricRoutes* routes,
                                     std::optional<double> least_gbps);
std::vector<Suspect> judge_round_trips(std::vector<MeshPair>& pairs, std::optional<double> most_us);

// "39.2 Mb/s" or "388 Gb/s".
std::string bandwidth_text(double gbps);

}  // namespace diag
