// Reads a node's cables and firmware from NVIDIA's registers: with Gets only, and one at a time.
#pragma once

#include "mad/engine.hpp"
#include "model/cable.hpp"
#include "model/topology.hpp"

namespace diag {

// Adds `ports` and the ASIC of that node to `survey`. A node without the registers is asked for its FEC counters.
// Without ports, only its identity is read.
Task<> read_cables_of(Engine& engine, const Node& node, std::vector<PortNumber> ports, Address address,
                      std::uint64_t key, CableSurvey& survey);

Module decode_module_page(Bytes page);  // with all its lanes
BitErrorRates decode_statistics(Bytes counters);

}  // namespace diag
