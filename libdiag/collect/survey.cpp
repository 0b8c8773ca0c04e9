#include "collect/survey.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "fabric/discover/discovery.hpp"
#include "host/machine.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"
#include "mad/umad_transport.hpp"

namespace diag {
namespace {

std::optional<PciLink> pci_link_in(const Directory& files) {
    const auto number = [&](const char* name) {
        return std::strtod((files / "device").text(name).value_or("").c_str(), nullptr);
    };
    const auto lanes = [&](const char* name) {
        return static_cast<unsigned>((files / "device").number(name).value_or(0));
    };
    PciLink link{pci_address_in(files), number("current_link_speed"), number("max_link_speed"),
                 lanes("current_link_width"), lanes("max_link_width")};
    // A virtual function has no link of its own, and shows 0 or 255 lanes.
    return link.speed > 0 && link.lanes > 0 && link.top_lanes <= 32 ? std::optional(link) : std::nullopt;
}

Task<> ask_manager(Session& session, const Topology& topology, std::optional<DirectedRoute> route,
                   SubnetManager& manager) {
    Engine& engine = session.engine();
    if (topology.source == Topology::Source::walk) {
        const Address address{.route = route};
        const auto info = co_await smp_get<SMInfo>(engine, address);
        if (info) manager.info = *info;
        co_return;
    }
    const Request request = Selection()
                                .where(SMInfoRecord::by_lid, topology.nodes[manager.at.node].lid(manager.at.port).value)
                                .request(*session.sa_address(), Method::get, SMInfoRecord::attribute);
    const Result<Reply> reply = co_await engine.ask(request);
    if (reply) manager.info = decode<SMInfoRecord>(reply->payload()).info();
}

// Asks each port that says it has a subnet manager.
Task<std::vector<SubnetManager>> find_managers(Session& session, const Topology& topology) {
    const auto routes = routes_to_nodes(topology);
    std::vector<SubnetManager> managers;
    std::vector<std::optional<DirectedRoute>> ways;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 0; number <= node.last_end_port(); ++number) {
            const Port& port = node.ports[number];
            if (!port.info || !port.info->capabilities().is_subnet_manager()) continue;
            managers.push_back({{index, number}, {}});
            // A manager listens on one port of its adapter.
            const auto via =
                port.peer && managers.back().at != topology.origin ? routes[port.peer->node] : std::nullopt;
            ways.push_back(via && !via->is_full() ? via->then(port.peer->port) : routes[index]);
        }
    }
    co_await for_each_index(managers.size(), 64,
                            [&](std::size_t at) { return ask_manager(session, topology, ways[at], managers[at]); });
    co_return managers;
}

}  // namespace

Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector) {
    HostSnapshot host{host_name()};
    if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        host.locked_memory = limit.rlim_cur;
    const auto inventory = read_inventory(sysfs, selector.device);
    if (!inventory)
        return selector.device.empty() && inventory.error().cause == Cause::not_found ? Result<HostSnapshot>(host)
                                                                                      : inventory.error();
    host.unreadable = inventory->errors;
    const auto ports = ports_matching(*inventory, selector);
    if (!ports) return host.unreadable.empty() ? ports.error() : Result<HostSnapshot>(host);

    const auto netdevs = find_netdevs(sysfs, *ports);
    const auto links =
        read_for_each(sysfs, *ports, [](const Directory& files, const LocalPort&) { return pci_link_in(files); });
    for (std::size_t at = 0; at < ports->size(); ++at) {
        const LocalPort& port = (*ports)[at];
        HostPort& entry = host.ports.emplace_back(HostPort{port, inventory->find(port.device)->model.value_or("")});
        if (links[at] && !port.virtual_function) entry.pci = *links[at];
        if (port.has_subnet() && port.is_up()) {
            const Result<void> usable = UmadTransport(port).enable(MadClass::performance);
            // A saved sysfs tree says nothing about this machine's device nodes.
            if (!usable && (sysfs.options().root == "/sys" || !port.gsi)) entry.no_mads = usable.error();
        }
        if (port.technology != Technology::roce) continue;
        const auto has_table = sysfs.read_device(port.device, [&](const Directory& files) {
            return !(files / "ports" / std::to_string(port.number) / "gids").names().empty();
        });
        if (const auto gids = read_gid_table(sysfs, port); gids && has_table && *has_table) entry.gids = *gids;
        if (netdevs[at].empty()) continue;
        entry.netdev = netdevs[at].front();
        entry.netdev_mtu = (sysfs.class_directory("net") / entry.netdev).number("mtu");
    }
    return host;
}

Task<Result<FabricSnapshot>> survey_fabric(Session& session, bool ask_fdr10) {
    auto topology = co_await discover(session, {.ask_fdr10 = ask_fdr10});
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.managers = co_await find_managers(session, fabric.topology);
    if (fabric.topology.source == Topology::Source::walk && !fabric.topology.gaps.empty() && !fabric.lacks_master()) {
        auto view = co_await ask_subnet_administrator(session);
        if (view) fabric.remembered.emplace(Reference{std::move(*view)});
    }
    co_return fabric;
}

Task<Result<FabricSnapshot>> survey_link(Session& session, bool ask_fdr10) {
    const Result<void> smi = co_await session.check_smi();
    const DiscoveryOptions options{.ask_fdr10 = ask_fdr10, .reach = 0};
    Result<Topology> topology = Topology();
    if (smi) topology = co_await walk_fabric(session.engine(), options);
    if (!smi) topology = co_await ask_about_own_link(session);
    if (!topology) co_return topology.error();
    FabricSnapshot fabric;
    fabric.topology = std::move(*topology);
    fabric.whole = false;
    co_return fabric;
}

Result<void> add_history(Snapshot& snapshot, History& history, milliseconds span) {
    return capture([&] {
        std::map<PortId, std::pair<Guid, PortNumber>> cabled_to;
        for (const Activity& each : snapshot.activity)
            cabled_to[each.port.id] = {each.port.facts.peer_guid, each.port.facts.peer_port};
        std::map<std::tuple<PortId, Guid, PortNumber>, Activity> past;
        const auto entry_for = [&](const PortAtTime& port) -> Activity& {
            const Activity fresh{.port = {port.id, port.facts},
                                 .seconds = std::chrono::duration<double>(span).count(),
                                 .from_history = true};
            return past.try_emplace({port.id, port.facts.peer_guid, port.facts.peer_port}, fresh).first->second;
        };
        for (const ErrorGrowth& growth : history.errors().or_throw()) {
            const auto counter = find_counter(growth.counter);
            if (counter) entry_for(growth.port).growth.at(static_cast<std::size_t>(*counter)) = Growth{growth.amount};
            if (!counter && growth.amount != 0)
                entry_for(growth.port).driver_growth.push_back({growth.counter, growth.amount});
        }
        for (const Traffic& traffic : history.traffic().or_throw()) {
            const bool has_errors =
                past.contains({traffic.port.id, traffic.port.facts.peer_guid, traffic.port.facts.peer_port});
            if ((traffic.wait_ticks.value_or(0) == 0 && !has_errors) || traffic.seconds <= 0) continue;
            Activity& activity = entry_for(traffic.port);
            activity.seconds = traffic.seconds;
            activity.growth[static_cast<std::size_t>(Counter::xmit_wait)] = Growth{traffic.wait_ticks.value_or(0)};
        }
        const bool only_this_host = std::ranges::none_of(snapshot.fabrics, &FabricSnapshot::whole);
        for (auto& [key, activity] : past) {
            const auto now = cabled_to.find(activity.port.id);
            if (now == cabled_to.end() ? !only_this_host : now->second == std::pair(std::get<1>(key), std::get<2>(key)))
                snapshot.activity.push_back(std::move(activity));
        }
    });
}

}  // namespace diag
