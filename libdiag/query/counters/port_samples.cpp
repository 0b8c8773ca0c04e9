#include "query/counters/port_samples.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "host/ethernet_statistics.hpp"
#include "host/local_counters.hpp"
#include "host/machine.hpp"
#include "model/activity.hpp"
#include "query/counters/sweep.hpp"

namespace diag {
namespace {

using Outcome = PortSample::Outcome;
using Part = Problem::Part;

Part part_for(NodeType type) { return type == NodeType::switch_node ? Part::switches : Part::adapters; }

PortSample describe_local(const LocalPort& port, const LocalDevice& device, const std::string& host) {
    PortSample entry{.id = {host, port.device, {}, port.number}, .up = port.is_up()};
    entry.facts = {.node_type = device.type,
                   .node_guid = device.node_guid.value_or(Guid{}),
                   .guid = port.guid(),
                   .name = host + " " + port.device,
                   .lid = port.usable_lid().value_or(Lid{})};
    if (port.is_up()) {
        entry.rate = port.rate;
        // The kernel's figure is the signalling rate on InfiniBand, and the data rate elsewhere.
        entry.facts.rate_gbps =
            port.has_subnet() && port.rate.known() ? port.rate.data_gbps() : port.rate_gbps.value_or(0);
    }
    entry.local = std::make_shared<LocalPort>(port);
    return entry;
}

void add_ethernet(std::span<PortSample> ports, const Sysfs& sysfs, std::vector<Problem>& problems) {
    std::vector<std::string> netdevs;
    std::vector<PortSample*> owners;
    for (PortSample& port : ports) {
        if (port.local->technology != Technology::roce || port.netdev.empty() || port.outcome != Outcome::read)
            continue;
        netdevs.push_back(port.netdev);
        owners.push_back(&port);
    }

    auto all = read_ethernet_counters(sysfs, netdevs);
    for (std::size_t at = 0; at < all.size(); ++at) {
        PortSample& port = *owners[at];
        if (all[at]) {
            all[at]->add_to(port.counters, port.driver);
            port.of_members = std::move(all[at]->of_members);
        } else {
            problems.push_back({Part::local, all[at].error(), {}, port.facts.name, port.id.number});
        }
    }
}

void use_netdev_speeds(std::vector<LocalPort>& ports, const std::vector<std::vector<std::string>>& netdevs,
                       Sysfs& sysfs) {
    std::vector<std::size_t> chosen;
    std::vector<std::string> devices;
    for (std::size_t at = 0; at < ports.size(); ++at) {
        if (ports[at].has_subnet() || !ports[at].is_up() || netdevs[at].empty()) continue;
        chosen.push_back(at);
        devices.push_back(ports[at].device);
    }

    const std::string net = sysfs.options().root + "/class/net/";
    const auto speeds = sysfs.read_devices(devices, [&](const Directory& files, std::size_t at) {
        return speed_of(files.elsewhere(net + netdevs[chosen[at]][0]));
    });
    for (std::size_t at = 0; at < speeds.size(); ++at) {
        if (speeds[at]) use_speed(ports[chosen[at]], *speeds[at]);
    }
}

// One problem for each node, however many ports it costs, and one for the deadline.
void note_failures(Sample& sample, const Topology& topology, const NameMap& names, std::map<PortRef, Error> failures) {
    const auto skipped =
        std::erase_if(failures, [](const auto& entry) { return entry.second.cause == Cause::deadline; });
    for (const NodeFailure& failure : failures_by_node(topology, names, failures)) {
        const Node& node = topology.nodes[failure.node];
        sample.problems.push_back(
            {part_for(node.info.type()), failure.error, node.guid(), names.name_of(node), failure.port});
    }
    if (skipped > 0) {
        sample.problems.push_back(
            {Part::discovery, {Cause::deadline, fmt::format("the deadline passed with {} ports unread", skipped)}});
    }
}

bool is_nearly_full(const std::optional<Reading>& reading) {
    return reading && reading->width < 64 && reading->raw >= all_ones(reading->width) - all_ones(reading->width) / 4;
}

Task<> clear_port(Sample& sample, Session& session, const PortSample& port, std::uint8_t level,
                  std::vector<Clearing>& cleared) {
    const Address agent{
        .lid = port.facts.lid, .gid = Gid::from(session.port().subnet_prefix(), port.id.guid), .sl = level};

    // Read again: whatever is counted between the last read and the Set is lost.
    const auto payload = co_await perf_get(session.engine(), agent, port_counters, port.id.number);

    Result<void> outcome = payload ? Result<void>() : payload.error();
    Clearing clearing{port.id, {}};
    if (payload) {
        std::uint64_t mask = 0;
        for (const CounterSpec& spec : all_counters()) {
            if (!is_nearly_full(port.counters[spec.id])) continue;
            Reading reading = *port.counters[spec.id];
            reading.raw = payload->read(spec.narrow);
            clearing.last.set(spec.id, reading);
            mask |= 1ULL << spec.narrow_bit;
        }
        outcome = co_await clear_counters(session.engine(), agent, port.id.number, Width::narrow, mask);
    }

    if (outcome) co_return cleared.push_back(std::move(clearing));
    const std::string place = fmt::format("clearing \"{}\" port {}", port.facts.name, port.id.number);
    sample.problems.push_back({part_for(port.facts.node_type), outcome.error().in(place), port.facts.node_guid,
                               port.facts.name, port.id.number});
}

}  // namespace

Result<Shard> Shard::parse(std::string_view text) {
    const auto parts = split(text, '/');
    const auto index = parse_decimal(trim(parts.front()));
    const auto count = parse_decimal(trim(parts.back()));
    if (parts.size() != 2 || !index || !count || *index < 1 || *index > *count || *count > 65536) {
        return Error{Cause::bad_input, quote(text) + " is not a shard", "The four shards of a fabric are 1/4 to 4/4"};
    }
    return Shard{static_cast<unsigned>(*index), static_cast<unsigned>(*count)};
}

bool Shard::holds(Guid node_guid) const { return count == 1 || stable_hash(to_string(node_guid)) % count + 1 == index; }

Result<void> add_local_ports(Sample& sample, Sysfs& sysfs, const std::string& host, const PortSelector& selector) {
    const std::string source = fmt::format("{} {} {} {}", host, selector.device, selector.number.value_or(0),
                                           join(sysfs.options().excluded, ","));

    const auto inventory = read_inventory_first(sysfs, selector.device);
    // If sysfs is there but has no adapter, record the source, so that the loss of the last one is noticed.
    if (!inventory && inventory.error().cause == Cause::not_found && !sysfs.class_directory("").names().empty())
        sample.local_source = source;
    if (!inventory) return inventory.error();

    for (const Error& error : inventory->errors) sample.problems.push_back({Part::local, error});
    auto ports = ports_matching(*inventory, selector);
    if (!ports) return inventory->errors.empty() ? ports.error() : Result<void>();

    const auto netdevs = find_netdevs(sysfs, *ports);
    use_netdev_speeds(*ports, netdevs, sysfs);
    auto readings = read_local_counters(sysfs, *ports);
    for (std::size_t at = 0; at < ports->size(); ++at) {
        const LocalPort& port = (*ports)[at];
        PortSample& entry = sample.ports.emplace_back(describe_local(port, *inventory->find(port.device), host));
        entry.netdev = netdevs[at].empty() ? "" : netdevs[at].front();
        entry.epoch = stable_hash(sample.boot_id);
        entry.outcome = readings[at] ? Outcome::read : Outcome::silent;
        if (readings[at]) {
            entry.counters = readings[at]->standard;
            entry.driver = std::move(readings[at]->driver);
            entry.driver_type = readings[at]->driver_type;
        } else {
            sample.problems.push_back({Part::local, readings[at].error(), {}, entry.facts.name, port.number});
        }
    }

    add_ethernet(std::span(sample.ports).last(ports->size()), sysfs, sample.problems);
    sample.local_source = source;
    return {};
}

Task<> add_fabric_ports(Sample& sample, Session& session, const Topology& topology, const NameMap& names,
                        const SubnetScope& scope) {
    const Shard shard = scope.shard;
    bool cut_short = false;
    for (const PlacedError& gap :
         describe_gaps(topology, names, [&](NodeIndex node) { return shard.holds(topology.nodes[node].guid()); })) {
        const Node& node = topology.nodes[gap.node];
        cut_short = cut_short || gap.error.cause == Cause::deadline || gap.error.cause == Cause::busy;
        sample.problems.push_back({Part::discovery, gap.error, node.guid(), names.name_of(node), gap.port});
    }

    SampledSubnet& subnet = sample.subnets.emplace_back();
    if (!cut_short) subnet.source = fmt::format("{} {}/{}", session.port().label(), shard.index, shard.count);

    std::map<PortRef, std::size_t> slots;
    const std::function<bool(PortRef)> wanted = [&](PortRef at) {
        const Port& port = topology.port(at);
        if (at.port != 0 && port.info && !port.is_linked()) subnet.down.insert(id_of(topology, at));
        if (!is_swept(topology, at) || !shard.holds(topology.nodes[at.node].guid()) ||
            (scope.only && !scope.only->contains(at)))
            return false;
        slots.emplace_hint(slots.end(), at, sample.ports.size() + slots.size());
        return true;
    };

    std::vector<AgentPorts> agents = group_by_agent(topology, session.port(), wanted);
    co_await find_paths(session, topology, agents, scope.paths);
    for (AgentPorts& agent : agents) {
        if (scope.capabilities != nullptr && agent.address)
            agent.capabilities = &(*scope.capabilities)[agent.address->lid];
    }

    sample.ports.reserve(sample.ports.size() + slots.size());
    for (const auto& [at, slot] : slots)
        sample.ports.emplace_back(describe_fabric_port(topology, at, names)).subnet = sample.subnets.size() - 1;

    std::map<PortRef, Error> failures;
    const CounterSink deliver = [&](PortRef at, const Result<CounterSet>& counters) {
        PortSample& entry = sample.ports[slots.at(at)];
        if (counters) {
            entry.outcome = Outcome::read;
            entry.counters = *counters;
        } else if (!lacks_own_counters(topology, at, counters.error())) {
            const Error& error = counters.error();
            entry.outcome = error.cause == Cause::deadline || was_not_asked(error) ? Outcome::skipped : Outcome::silent;
            failures.emplace(at, error);
        }
    };
    co_await sweep_counters(session.engine(), agents, deliver);
    note_failures(sample, topology, names, std::move(failures));
}

Task<std::vector<Clearing>> clear_nearly_full(Sample& sample, std::size_t subnet, Session& session,
                                              const Paths& paths) {
    std::vector<const PortSample*> ports;
    for (const PortSample& port : sample.ports) {
        const auto nearly_full = [&](const CounterSpec& spec) { return is_nearly_full(port.counters[spec.id]); };
        if (!port.id.is_local() && port.subnet == subnet && std::ranges::any_of(all_counters(), nearly_full))
            ports.push_back(&port);
    }
    std::vector<Clearing> cleared;
    const auto clear = [&](std::size_t at) {
        return clear_port(sample, session, *ports[at], paths.level_to(ports[at]->facts.lid).value_or(0), cleared);
    };
    co_await for_each_index(ports.size(), agents_at_once, clear);
    co_return cleared;
}

std::vector<const PortSample*> ports_without_counters(const Sample& sample) {
    std::vector<const PortSample*> found;
    for (const PortSample& port : sample.ports) {
        if (!port.id.is_local() || !port.up || port.outcome != Outcome::read || port.has_counters()) continue;
        const auto stands_in = [&](const PortSample& other) {
            return other.id.guid && other.id.guid == port.facts.guid && other.has_counters();
        };
        if (std::ranges::none_of(sample.ports, stands_in)) found.push_back(&port);
    }
    return found;
}

Error no_counters_at(const PortSample& port) {
    return {Cause::unsupported, port.local->label() + " has no counters in sysfs, so its errors cannot be seen",
            "A container must use the host's network namespace, and a pod needs hostNetwork"};
}

void add_netdev_drops(Sample& sample, const Sysfs& sysfs) {
    for (PortSample& port : sample.ports) {
        if (port.netdev.empty() || port.local->has_subnet()) continue;
        const Directory statistics = sysfs.class_directory("net") / port.netdev / "statistics";
        const auto received = statistics.number("rx_dropped");
        const auto sent = statistics.number("tx_dropped");
        if (received && sent) port.driver.push_back({std::string(netdev_drops), *received + *sent});
    }
}

}  // namespace diag
