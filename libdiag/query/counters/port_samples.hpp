// The steps of a sample: local ports, fabric ports, and clearing. Sampler puts them together.
#pragma once

#include "host/port_choice.hpp"
#include "mad/perf.hpp"
#include "mad/session.hpp"
#include "model/sample.hpp"
#include "query/discover/paths.hpp"

namespace diag {

// A stable share of the nodes: share `index` of `count`, from 1.
struct Shard {
    unsigned index = 1;
    unsigned count = 1;

    static Result<Shard> parse(std::string_view text);  // "2/4"
    [[nodiscard]] bool holds(Guid node_guid) const;
};

// Every local data port that `selector` allows.
Result<void> add_local_ports(Sample& sample, Sysfs& sysfs, const std::string& host, const PortSelector& selector = {});

using AgentCapabilities = std::map<Lid, std::optional<PerfCapabilities>>;

// Which ports of a subnet are read, and how.
struct SubnetScope {
    Shard shard{};
    std::optional<std::set<PortRef>> only{};
    Paths* paths =
        nullptr;  // what is known, and takes what is learned. Without it the subnet administrator is not asked
    AgentCapabilities* capabilities = nullptr;  // likewise; without it each agent is asked
};

// Adds a subnet, with every linked port in the scope. `topology` says what there is.
Task<> add_fabric_ports(Sample& sample, Session& session, const Topology& topology, const NameMap& names,
                        const SubnetScope& scope);

// Clears the narrow counters of that subnet's ports that are three quarters full, and only those.
Task<std::vector<Clearing>> clear_nearly_full(Sample& sample, std::size_t subnet, Session& session, const Paths& paths);

// The local ports that are up, and have counters neither in sysfs nor from the fabric.
std::vector<const PortSample*> ports_without_counters(const Sample& sample);
Error no_counters_at(const PortSample& port);

// Adds `netdev_drops` to the local ports.
void add_netdev_drops(Sample& sample, const Sysfs& sysfs);

}  // namespace diag
