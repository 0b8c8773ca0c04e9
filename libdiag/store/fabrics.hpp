// The fabrics of a history, and what has changed on them.
#pragma once

#include "model/sample.hpp"
#include "store/database.hpp"

namespace diag {

struct StoredFabric {
    std::int64_t id = 0;  // 0 for a subnet of which nothing was seen
    std::string name{};
    bool is_new = false;
};

// A fabric has no number that lasts, so it is known by its ports.
class Resemblance {
public:
    // `fabric` is the one that has this port so far, or 0.
    void add(const PortSample& port, std::int64_t fabric);

    [[nodiscard]] bool is_empty() const { return switch_ports_ + other_ports_ == 0; }
    [[nodiscard]] std::int64_t likeliest() const;  // 0 for none

private:
    std::size_t switch_ports_ = 0, other_ports_ = 0;
    std::map<std::int64_t, std::pair<std::size_t, std::size_t>> shared_;  // the same two counts, by fabric
};

// `others` are those of the sample's earlier subnets. It fails if the subnet's name is another fabric's.
StoredFabric identify_fabric(Database& database, const SampledSubnet& subnet, const Resemblance& resemblance,
                             const std::vector<StoredFabric>& others);

// The GUIDs that hang together with `seeds` among the ports from before a history had fabrics.
std::set<Guid> unassigned_guids_around(Database& database, std::set<Guid> seeds);

// These two work within a transaction.
void write_fabric(Database& database, const StoredFabric& fabric, const SampledSubnet& subnet);
void write_changes(Database& database, std::int64_t run, WallTime time, const StoredFabric& fabric,
                   const SampledSubnet& subnet);

}  // namespace diag
