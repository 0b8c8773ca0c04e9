#include "ibtopo/scheduled_hosts.hpp"

#include "analysis/absent_nodes.hpp"
#include "analysis/plan_matching.hpp"
#include "cli/host_options.hpp"
#include "cli/state_paths.hpp"
#include "core/host_list.hpp"
#include "core/text.hpp"
#include "store/history.hpp"
#include "workflows/expectations.hpp"

namespace diag::cli::ibtopo {
namespace {

KnownCables cables_in_history(const CommandLine& args, const Topology& topology) {
    if (!args.has("db") && !args.has("since")) return {};

    const WallTime since = parse_moment(args.value("since").value_or("7d"), wall_now()).or_throw();
    History history =
        History::open(args.has("db") ? args.values("db") : std::vector{default_history_to_read()}, {.since = since})
            .or_throw();
    history.keep_fabrics_with([&](const PortId& id) { return topology.find(id.guid).has_value(); });
    return cables_in(history.ports());
}

Topology with_absent_nodes(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const HostNamer namer(host_pattern(tool));
    KnownCables cables = cables_in_history(tool.args, topology);
    const auto add = [&](KnownCables more) { std::ranges::move(more, std::back_inserter(cables)); };

    Expectations expected = load_expectations(tool.args.values("expect")).or_throw();
    if (expected.saved) add(cables_in(*expected.saved, tool.names()));
    match_plans(expected.plans, topology, tool.names(), hosts);
    for (const Plan& plan : expected.plans) add(cables_in(plan, topology, tool.names(), namer));

    Topology whole = topology;
    if (!cables.empty()) add_absent_nodes(whole, cables, tool.names(), namer);
    return whole;
}

void keep_chosen(Tool& tool, Hosts& hosts, Levels& levels) {
    std::set<std::string> chosen;
    std::vector<std::string> unknown;
    for (const std::string& name : chosen_hosts(tool.args)) {
        const Host* host = hosts.find(name);
        host == nullptr ? unknown.push_back(name) : static_cast<void>(chosen.insert(host->name));
    }
    if (!unknown.empty())
        tool.report({Cause::not_found, to_host_list(unknown) + ": not on the fabric, and so left out",
                     "A host that is down keeps its place with --db or --expect"});

    std::erase_if(hosts.all, [&](const Host& host) { return !chosen.contains(host.name); });
    for (std::vector<HostGroup>& level : levels) {
        for (HostGroup& group : level)
            std::erase_if(group.hosts, [&](const std::string& host) { return !chosen.contains(host); });
    }
}

}  // namespace

Options scheduler_options() {
    return {{Option::ours, "hosts", "LIST", "with slurm or kubernetes, place only these hosts, as in gpu[01-16]"},
            {Option::ours, "expect", "FILE",
             "with slurm or kubernetes, take the place of a host that is down from this plan or saved fabric"},
            {Option::ours, "db", "FILE", "likewise from this history of ibcollect"},
            {Option::ours, "since", "TIME", "look this far back in the history (default with --db: 7d)"}};
}

ScheduledHosts scheduled_hosts(Tool& tool, const Topology& topology, const Hosts& hosts) {
    ScheduledHosts scheduled{with_absent_nodes(tool, topology, hosts), {}, {}, {}};
    Hosts placed = hosts_in(tool, scheduled.topology);
    scheduled.tree = slurm_tree(scheduled.topology, placed, tool.names());
    scheduled.levels = levels_of(scheduled.tree, scheduled.topology);

    if (tool.args.has("hosts")) {
        keep_chosen(tool, placed, scheduled.levels);
        scheduled.tree = slurm_tree(scheduled.topology, placed, tool.names());
    }

    for (const Host& host : placed.all) {
        if (hosts.find(host.name) == nullptr) scheduled.down.push_back(host.name);
    }

    if (scheduled.levels.empty())
        tool.report(
            {Cause::not_found, "no named host is cabled to a switch", "Name the adapters with --node-name-map"});
    return scheduled;
}

void print_remarks(Tool& tool, const ScheduledHosts& scheduled, const Topology& topology, const Hosts& hosts) {
    if (!scheduled.down.empty())
        tool.print("# Not on the fabric now, and kept in place: {}\n", to_host_list(scheduled.down));
    tool.add("down", Value::list_of(scheduled.down));
    list_unidentified(tool, topology, hosts.unidentified, "# ");
}

}  // namespace diag::cli::ibtopo
