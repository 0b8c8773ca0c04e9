// The page's rows for nodes and ports.
#pragma once

#include "analysis/absent_nodes.hpp"
#include "checks/diagnosis.hpp"
#include "core/value.hpp"

namespace diag {

// JSON on one line and without a '<', so that no text from the fabric can end the element that holds it.
std::string page_json(const Value& value);

// How the page names a port, also when it asks for its history: "0x0002c90300a00000/5" or "mlx5_0/1".
std::string page_key(const PortId& id);

struct PartRows {
    // Each node, followed by its ports. types.js has their fields.
    std::vector<std::string> rows;

    // These change in every sample, so they are packed. For each port in turn: the bits sent, the ticks waited and the
    // bits received in a second, with 3, 2 and 3 significant digits. A figure of N digits is the number
    // exponent * 10^N + mantissa in N digits of base 64. Or it is "_" for zero, "-" if it is not known, or "=" for what
    // the peer has sent.
    std::string rates;
};

PartRows part_rows(const Snapshot& snapshot, const Diagnosis& diagnosis, const KnownCables& earlier_cables);

}  // namespace diag
