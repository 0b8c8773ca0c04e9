#include "query/counters/sweep.hpp"

#include <set>

#include <fmt/format.h>

#include "analysis/credit_loops.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

Error hidden_by_partition() {
    return {Cause::no_access,
            "the local port is a limited member of the default partition, and may not read its counters",
            "Run this on a full member, such as the subnet manager's host"};
}

Error level_unknown() {
    return {Cause::usage,
            "it was not asked, because the service level of its path is not known, and SL 0 could deadlock this fabric",
            {"Check the subnet manager. If its routing engine uses only SL 0, as minhop, updn and ftree do, say so",
             Advice::assume_level_0}};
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
            return Error{Cause::port_down, "it has no LID that is known to be its own", "Check the subnet manager"};
        // The answer could come from either port.
        if (holders[end.lid->value] > 1)
            return Error{Cause::inconsistent, fmt::format("another port also has LID {}", end.lid->value)};
        return Address{.lid = *end.lid, .gid = Gid::from(local.subnet_prefix(), end.guid)};
    };

    std::vector<AgentPorts> agents;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
            if (!wanted({index, number})) continue;
            if (agents.empty() || agents.back().node != index || !(node.is_switch() || node.is_further_plane(number))) {
                agents.push_back({index, {}, address_of(node.end_port(number)), local.limited_member});
            }
            agents.back().ports.push_back(number);
        }
    }
    std::ranges::stable_partition(agents,
                                  [&](const AgentPorts& agent) { return topology.nodes[agent.node].is_switch(); });
    return agents;
}

void apply_paths(const Session& session, const Topology& topology, std::vector<AgentPorts>& agents,
                 const Paths& paths) {
    std::vector<AgentPorts*> without_level;
    for (AgentPorts& agent : agents) {
        if (!agent.address) continue;

        const auto level = paths.level_to(agent.address->lid);
        agent.address->sl = level.value_or(0);
        if (agent.may_be_hidden && paths.lacks_path_to(agent.address->lid)) {
            agent.address = hidden_by_partition();
        } else if (!level && agent.address->lid != session.port().lid) {
            without_level.push_back(&agent);
        }
    }

    // A view of one cable has no way on which packets could wait for each other.
    if (without_level.empty() || session.may_assume_level_0 || topology.nodes.size() <= 2) return;

    const auto recalled = session.recall_levels ? session.recall_levels(topology) : std::map<Lid, std::uint8_t>();
    const std::vector<bool> is_safe = is_safe_on_any_level(topology, topology.find_port(session.port().guid()));
    for (AgentPorts* agent : without_level) {
        const auto leaf = topology.switch_behind({agent->node, agent->ports[0]});
        const bool is_switch = topology.nodes[agent->node].is_switch();

        if (const auto level = recalled.find(agent->address->lid); level != recalled.end()) {
            agent->address->sl = level->second;
        } else if (!is_safe[is_switch ? agent->node : leaf.value_or(agent->node)]) {
            agent->address = level_unknown();
        }
    }
}

Task<> find_paths(Session& session, const Topology& topology, std::vector<AgentPorts>& agents, Paths* paths) {
    if (paths == nullptr || session.may_assume_level_0) co_return apply_paths(session, topology, agents, {});

    std::vector<Lid> lids;
    for (const AgentPorts& agent : agents) {
        if (agent.address && agent.address->lid != session.port().lid) lids.push_back(agent.address->lid);
    }

    const Result<void> learned = co_await learn_paths(session, lids, *paths);
    if (!learned && learned.error().cause != Cause::deadline)
        session.log().notice(learned.error().message + std::string(without_paths));
    apply_paths(session, topology, agents, *paths);
}

bool lacks_own_counters(const Topology& topology, PortRef at, const Error& error) {
    return (error.cause == Cause::refused || error.cause == Cause::unsupported) &&
           topology.nodes[at.node].is_further_plane(at.port);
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
