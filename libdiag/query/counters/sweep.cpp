#include "query/counters/sweep.hpp"

#include <set>

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {
namespace {

Error hidden_by_partition() {
    return {Cause::no_access,
            "the local port is a limited member of the default partition, and may not read its counters",
            "Run this on a full member, such as the subnet manager's host"};
}

Task<> read_port(Engine& engine, Address agent, PerfCapabilities capabilities, PortRef at, const CounterSink& deliver) {
    deliver(at, co_await read_best_counters(engine, agent, capabilities, at.port));
}

Task<> visit_agent(Engine& engine, const AgentPorts& agent, const AgentJob& job, const AgentFailure& fail) {
    if (!agent.address) co_return fail(agent, agent.address.error());
    if (agent.capabilities != nullptr && *agent.capabilities) co_return co_await job(agent, **agent.capabilities);
    const auto capabilities = co_await read_perf_capabilities(engine, *agent.address);
    if (!capabilities && agent.may_be_hidden && capabilities.error().cause == Cause::timeout)
        co_return fail(agent, hidden_by_partition());
    if (!capabilities) co_return fail(agent, capabilities.error());
    if (agent.capabilities != nullptr) *agent.capabilities = *capabilities;
    co_await job(agent, *capabilities);
}

Task<> read_agent(Engine& engine, const AgentPorts& agent, PerfCapabilities capabilities, const CounterSink& deliver) {
    const auto read = [&](std::size_t at) {
        return read_port(engine, *agent.address, capabilities, {agent.node, agent.ports[at]}, deliver);
    };
    co_await for_each_index(agent.ports.size(), lanes_for(MadClass::performance), read);
}

}  // namespace

std::vector<AgentPorts> group_by_agent(const Topology& topology, const LocalPort& local,
                                       const std::function<bool(PortRef)>& wanted) {
    std::vector<std::uint8_t> holders(0x10000);
    for (const Node& node : topology.nodes) {
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            const std::optional<Lid>& lid = node.ports[number].lid;
            if (lid && holders[lid->value] < 2 && !node.is_further_plane(number)) ++holders[lid->value];
        }
    }
    const auto address_of = [&](const Port& end) -> Result<Address> {
        if (!end.lid || !end.lid->is_unicast())
            return Error{Cause::port_down, "it has no LID", "Check the subnet manager"};
        // The answer could come from either port.
        if (holders[end.lid->value] > 1)
            return Error{Cause::inconsistent, fmt::format("another port also has LID {}", end.lid->value)};
        return Address{.lid = *end.lid, .gid = Gid::from(local.subnet_prefix(), end.guid)};
    };

    std::vector<AgentPorts> agents;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
            if (node.is_further_plane(number) || !wanted({index, number})) continue;
            if (agents.empty() || agents.back().node != index || !node.is_switch()) {
                agents.push_back({index, {}, address_of(node.end_port(number)), local.limited_member});
            }
            agents.back().ports.push_back(number);
        }
    }
    std::ranges::stable_partition(agents,
                                  [&](const AgentPorts& agent) { return topology.nodes[agent.node].is_switch(); });
    return agents;
}

void apply_paths(std::vector<AgentPorts>& agents, const Paths& paths) {
    for (AgentPorts& agent : agents) {
        if (!agent.address) continue;
        agent.address->sl = paths.level_to(agent.address->lid);
        if (agent.may_be_hidden && paths.lacks_path_to(agent.address->lid)) agent.address = hidden_by_partition();
    }
}

Task<> find_paths(Session& session, std::vector<AgentPorts>& agents, Paths& paths) {
    std::vector<Lid> lids;
    for (const AgentPorts& agent : agents) {
        if (agent.address && agent.address->lid != session.port().lid) lids.push_back(agent.address->lid);
    }
    const Result<void> learned = co_await learn_paths(session, lids, paths);
    if (!learned && learned.error().cause != Cause::deadline)
        session.log().notice(learned.error().message + "; using SL 0");
    apply_paths(agents, paths);
}

Task<Result<CounterSet>> read_best_counters(Engine& engine, Address agent, PerfCapabilities capabilities,
                                            PortNumber port) {
    CounterSet wide;
    if (capabilities.has_extended()) {
        const auto payload = co_await perf_get(engine, agent, port_counters_extended, port);
        // Some agents advertise the attribute and then refuse it.
        if (!payload && payload.error().cause != Cause::unsupported) co_return payload.error();
        if (payload) wide = decode_counters(*payload, Width::wide, capabilities);
        if (payload && capabilities.has_extended_errors()) co_return wide;
    }
    const auto payload = co_await perf_get(engine, agent, port_counters, port);
    if (!payload) co_return payload.error();
    CounterSet counters = decode_counters(*payload, Width::narrow, capabilities);
    counters.overlay(wide);
    co_return counters;
}

Task<> sweep_agents(Engine& engine, const std::vector<AgentPorts>& agents, AgentJob job, AgentFailure fail) {
    const auto visit = [&](std::size_t at) { return visit_agent(engine, agents[at], job, fail); };
    co_await for_each_index(agents.size(), agents_at_once, visit);
}

Task<> sweep_counters(Engine& engine, const std::vector<AgentPorts>& agents, const CounterSink& deliver) {
    const auto read = [&](const AgentPorts& agent, PerfCapabilities capabilities) {
        return read_agent(engine, agent, capabilities, deliver);
    };
    const auto fail = [&](const AgentPorts& agent, const Error& error) {
        for (const PortNumber port : agent.ports) deliver({agent.node, port}, error);
    };
    return sweep_agents(engine, agents, read, fail);
}

}  // namespace diag
