#include "query/discover/partitions.hpp"
#include "analysis/routing.hpp"
#include "cli/target.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "ibtopo/commands.hpp"

namespace diag::cli::ibtopo {
namespace {

using KeysByPort = std::map<PortRef, PKeys>;

struct Members {
    std::vector<std::string> full, limited;
    std::vector<std::string> uneven;  // among those, the hosts whose ports are not all members alike
    std::vector<Guid> unidentified_full, unidentified_limited;
};

KeysByPort saved_keys(const FabricSnapshot& fabric) {
    if (!fabric.partitions)
        fail({Cause::not_found, "the saved fabric has no P_Key tables",
              "Run this on the live fabric, or give ibdiagnet's .db_csv file"});

    KeysByPort keys;
    for (const PortPartitions& each : *fabric.partitions) {
        if (const auto node = fabric.topology.find(each.node_guid)) keys[{*node, each.port}] = each.keys;
    }
    return keys;
}

KeysByPort live_keys(Tool& tool, const Topology& topology, const std::vector<PortRef>& ports) {
    Session& session = smi_session(tool, "saquery PKTR with --smkey");
    KeysByPort keys;
    for (auto& [at, table] : session.run(read_pkeys(session.engine(), topology, ports))) {
        if (table) keys[at] = std::move(*table);
    }
    return keys;
}

void add_host(std::map<std::uint16_t, Members>& all, const Host& host, const KeysByPort& keys) {
    std::map<std::uint16_t, std::size_t> ports_with;
    PKeys own;
    std::size_t read = 0;
    for (const PortRef at : host.ports) {
        if (!keys.contains(at)) continue;

        ++read;
        for (const std::uint16_t key : keys.at(at)) {
            if (++ports_with[key] == 1) own.push_back(key);
        }
    }

    for (const std::uint16_t key : keys_in_use(own)) {
        Members& members = all[partition_of(key)];
        (is_full_member(key) ? members.full : members.limited).push_back(host.name);
        if (ports_with[key] < read) members.uneven.push_back(host.name);
    }
}

Record print_partition(Tool& tool, std::uint16_t partition, const Members& members) {
    const auto print = [&](const char* title, const std::vector<std::string>& hosts, std::size_t unidentified) {
        std::vector<std::string> parts;
        if (!hosts.empty()) parts.push_back(to_host_list(hosts));
        if (unidentified != 0) parts.push_back(counted(unidentified, "port") + " of unknown hosts");
        tool.print("    {}: {}\n", title, parts.empty() ? "none" : join(parts, ", and "));
    };

    tool.print("0x{:04x}{}\n", partition, partition == default_partition ? " (the default partition)" : "");
    print("full", members.full, members.unidentified_full.size());
    print("limited", members.limited, members.unidentified_limited.size());
    if (!members.uneven.empty()) print("not on all their ports", members.uneven, 0);

    return {{"pkey", fmt::format("0x{:04x}", partition)},
            {"full", Value::list_of(members.full)},
            {"full_list", to_host_list(members.full)},
            {"limited", Value::list_of(members.limited)},
            {"limited_list", to_host_list(members.limited)},
            {"not_on_all_ports", Value::list_of(members.uneven)},
            {"unidentified_full", Value::list_of(members.unidentified_full)},
            {"unidentified_limited", Value::list_of(members.unidentified_limited)}};
}

}  // namespace

void partitions(Tool& tool, const Topology& topology, const Hosts& hosts) {
    std::vector<PortRef> ports;
    for (const std::vector<PortRef>& planes : every_host_port(topology)) ports.push_back(planes[0]);
    const KeysByPort keys =
        tool.saved() != nullptr ? saved_keys(*tool.saved()->fabric().or_throw()) : live_keys(tool, topology, ports);

    std::map<std::uint16_t, Members> all;
    for (const Host& host : hosts.all) add_host(all, host, keys);

    const std::set<NodeIndex> unidentified(hosts.unidentified.begin(), hosts.unidentified.end());
    for (const auto& [at, table] : keys) {
        for (const std::uint16_t key : unidentified.contains(at.node) ? table : PKeys()) {
            Members& members = all[partition_of(key)];
            (is_full_member(key) ? members.unidentified_full : members.unidentified_limited)
                .push_back(topology.port(at).guid);
        }
    }

    Value::List records;
    for (const auto& [partition, members] : all) records.emplace_back(print_partition(tool, partition, members));
    tool.add("partitions", std::move(records));

    std::erase_if(ports, [&](PortRef at) { return keys.contains(at); });
    if (!ports.empty())
        tool.report(
            {Cause::not_found,
             fmt::format("the lists lack {} whose P_Keys are not known, such as {}", counted(ports.size(), "port"),
                         describe_place(topology.nodes[ports[0].node], ports[0].port, tool.names()))});
}

}  // namespace diag::cli::ibtopo
