// Reads the counters of many ports of a fabric at once.
#pragma once

#include <functional>
#include <map>

#include "analysis/swept_ports.hpp"
#include "mad/session.hpp"
#include "model/name_map.hpp"
#include "query/counters/mad_source.hpp"
#include "query/discover/paths.hpp"

namespace diag {

// Ports that one agent serves: those of a switch, or the planes of one port of an adapter.
struct AgentPorts {
    NodeIndex node;
    std::vector<PortNumber> ports;
    Result<Address> address;     // an error if it has no LID of its own
    bool may_be_hidden = false;  // by a partition, so that its silence says nothing about it
    std::optional<PerfCapabilities>* capabilities = nullptr;  // where they are kept from one sweep to the next
};

// Groups the ports that `wanted` picks by agent, switches first: they take longest.
std::vector<AgentPorts> group_by_agent(const Topology& topology, const LocalPort& local,
                                       const std::function<bool(PortRef)>& wanted);

// Gives each agent its path's service level, or the last that is known, or level 0 if that cannot close a credit loop.
// One that has none of those, or that a partition keeps from us, is not asked.
void apply_paths(const Session& session, const Topology& topology, std::vector<AgentPorts>& agents, const Paths& paths);
// The same, after asking the subnet administrator for what `paths` lacks, if there is one. If that fails, a notice says
// so.
Task<> find_paths(Session& session, const Topology& topology, std::vector<AgentPorts>& agents, Paths* paths);
inline constexpr std::string_view without_paths = "; using the service levels last known, or SL 0 where that is safe";

// Whether an adapter has refused to tell a further plane's counters, which it may have added to the first's.
bool lacks_own_counters(const Topology& topology, PortRef at, const Error& error);

// How many agents are worked on at once. It is more than the engine's window and its overdue requests together, and few
// enough that a deadline finds most ports either finished or untouched.
inline constexpr std::size_t agents_at_once = 320;

// All of a port's counters, each from the widest attribute that has it: one MAD, or two.
Task<Result<CounterSet>> read_best_counters(Engine& engine, Address agent, PerfCapabilities capabilities,
                                            PortNumber port);

// The sweep: asks each agent what it can do, and then runs `job` on it, or `fail` if it does not say.
using AgentJob = std::function<Task<>(const AgentPorts&, PerfCapabilities)>;
using AgentFailure = std::function<void(const AgentPorts&, const Error&)>;
Task<> sweep_agents(Engine& engine, const std::vector<AgentPorts>& agents, AgentJob job, AgentFailure fail);

// Calls `deliver` once for each port, in no fixed order.
using CounterSink = std::function<void(PortRef, const Result<CounterSet>&)>;
Task<> sweep_counters(Engine& engine, const std::vector<AgentPorts>& agents, const CounterSink& deliver);

}  // namespace diag
