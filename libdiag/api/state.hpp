// What stands behind the public classes, and the conversions that they share.
#pragma once

#include "diag/connection.hpp"
#include "host/local_counters.hpp"
#include "mad/port_access.hpp"
#include "model/topology.hpp"
#include "query/discover/paths.hpp"

namespace diag {

struct Fabric::State {
    explicit State(Topology found);

    Topology topology;
    std::vector<FabricNode> nodes;
    std::vector<FabricGap> gaps;
};

struct Connection::State {
    State(const std::string& sysfs_root, PortSelector selector);

    // Opens the port if need be, and gives agents that were silent in an earlier call another chance.
    Session& begin_call();

    Sysfs sysfs;
    PortAccess access;
    LocalPort port;
    Paths paths{};
    std::unique_ptr<Session> session;
};

namespace api {

inline Failure failure_of(const Error& error) { return {error.cause, error.text()}; }
PortNumber port_number(unsigned number);
RdmaPort port_of(const LocalPort& port);
std::vector<PortCounter> counters_of(const CounterSet& standard, const std::vector<NamedCounter>& driver = {});

}  // namespace api
}  // namespace diag
