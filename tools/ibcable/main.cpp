#include "analysis/planes.hpp"
#include "analysis/port_names.hpp"
#include "checks/diagnosis.hpp"
#include "cli/cable_options.hpp"
#include "cli/host_options.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "host/machine.hpp"
#include "ibcable/views.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/lid_holders.hpp"
#include "render/finding_records.hpp"
#include "workflows/host_survey.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{
        {Option::ours, "hosts", "LIST", "show only the cables of these hosts, such as gpu[01-16]"},
        {Option::ours, "local", "", "show only the modules that are plugged into this host's RoCE ports"},
        {Option::ours, "worst", "N", "show only the N cables that are beyond or nearest to a limit"},
        {Option::ours, "serial", "TEXT", "show only the cables whose serial number contains TEXT"},
        {Option::ours, "csv", "", "print CSV, with a line for each end of a cable"},
        {Option::ours, "load-cache", "FILE",
         "read the cables from this bundle or ibdiagnet output; if FILE has only a topology, they are read live"},
    };
    return {"ibcable", "[NODE [PORT]]", "Shows each cable with its modules, light levels and bit error rates.",
            new_tool, own + cable_options() + host_options() + skip_sl_option() + port_options()};
}

// The ports that the operands or the job name, with their far ends. No value means all ports.
std::optional<std::set<PortRef>> chosen_ports(Tool& tool, const Topology& topology,
                                              const std::vector<std::string>& job) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty() && job.empty()) return std::nullopt;

    std::set<PortRef> ports;
    const Planes planes(topology);
    const auto add = [&](PortRef named) {
        for (const PortRef at : planes.plug_of(named)) ports.insert({at, topology.port(at).peer.value_or(at)});
    };
    for (const NodeIndex index :
         operands.empty() ? std::vector<NodeIndex>() : nodes_named(tool, topology, operands[0])) {
        const Node& node = topology.nodes[index];
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            if (operands.size() == 1 || names_port(operands[1], panel_of(node), number)) add({index, number});
        }
    }
    if (!operands.empty() && ports.empty())
        fail({Cause::not_found, quote(operands[0]) + " has no port " + quote(operands.back())});

    const Hosts hosts = job.empty() ? Hosts() : hosts_in(tool, topology);
    for (const std::string& name : job) {
        const Host* host = hosts.find(name);
        host == nullptr ? tool.report({Cause::not_found, name + " is not on the fabric"})
                        : void(std::ranges::for_each(host->ports, add));
    }
    return ports;
}

// The cables among `only`, or among all, of which neither end is in the survey.
std::size_t count_untold(const Topology& topology, const CableSurvey& survey,
                         const std::optional<std::set<PortRef>>& only) {
    const Planes planes(topology);
    const auto is_told = [&](PortRef at) {
        return topology.is_inner_link(at) || !planes.leads(at) ||
               survey.find(topology.nodes[at.node].guid(), "", at.port) != nullptr;
    };
    std::size_t count = 0;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const PortRef at{index, number};
            const auto peer = topology.port(at).peer;
            if (peer && at <= *peer && (!only || only->contains(at)) && !is_told(at) && !is_told(*peer)) ++count;
        }
    }
    return count;
}

// What a live run with these options would have read.
Snapshot captured_cables(Tool& tool, Saved& saved, const std::vector<std::string>& job, bool names_nodes) {
    if (!saved.snapshot.cables || saved.snapshot.cables->ends.empty())
        fail({Cause::not_found, "the capture has no cables",
              "Take it again: ibdoctor needs --cables, and ibdiagnet --get_cable_info or --get_phy_info"});

    const bool is_local = tool.args.has("local") || (!names_nodes && saved.snapshot.fabrics.empty());
    const auto only = is_local ? std::nullopt : chosen_ports(tool, saved.fabric().or_throw()->topology, job);
    const NameMap& names = tool.names();
    Snapshot snapshot = std::move(saved.snapshot);
    snapshot.names = names;

    CableSurvey& survey = *snapshot.cables;
    std::erase_if(survey.ends, [&](const CableEnd& end) { return end.device.empty() == is_local; });
    if (is_local) snapshot.fabrics.clear();
    if (only) {
        const Topology& topology = snapshot.fabrics[0].topology;
        std::set<Guid> nodes;
        for (const PortRef at : *only) nodes.insert(topology.nodes[at.node].guid());
        std::erase_if(survey.asics, [&](const Asic& asic) { return !nodes.contains(asic.node_guid); });
        std::erase_if(survey.ends, [&](const CableEnd& end) {
            return !nodes.contains(end.node_guid) || !only->contains({*topology.find(end.node_guid), end.port});
        });
    }

    if (survey.ends.empty() && (!only || !only->empty()))
        fail({Cause::not_found, is_local ? "the capture has no module of a RoCE port"
                                         : "the capture tells nothing of the cables at these ports"});

    if (is_local) return snapshot;
    const Topology& topology = snapshot.fabrics[0].topology;
    if (const std::size_t untold = count_untold(topology, survey, only); untold != 0)
        tool.report({Cause::not_found, "the capture tells nothing of " + counted(untold, "more cable")});
    if (!only) tool.report_gaps(topology);
    return snapshot;
}

Snapshot read_cables(Tool& tool) {
    const std::vector<std::string> job = chosen_hosts(tool.args);
    const VendorKeys keys = vendor_keys(tool.args);
    Snapshot snapshot{.host_name = host_name(), .names = tool.names(), .cables = CableSurvey{}};
    const bool names_nodes = !job.empty() || !tool.args.operands.empty();
    if (tool.args.has("local") && names_nodes) fail({Cause::usage, "--local goes with no node or host"});

    Saved* saved = tool.saved();
    if (saved != nullptr && saved->is_capture) return captured_cables(tool, *saved, job, names_nodes);
    if (saved != nullptr && tool.args.has("local")) fail({Cause::usage, "--local goes with no saved topology"});

    if (tool.args.has("local") ||
        (!names_nodes && saved == nullptr && !tool.session(Purpose::subnet).port().has_subnet())) {
        snapshot.host = survey_host(tool.sysfs(), tool.port_selector(Tool::Defaults::none)).or_throw();
        add_local_cables(*snapshot.cables, tool.sysfs(), *snapshot.host);
        if (snapshot.cables->ends.empty())
            fail({Cause::not_found, "this host has no RoCE port", "On InfiniBand, name the host: ibcable HOST"});
        return snapshot;
    }

    Session& session = tool.session(Purpose::subnet);
    session.check_routable().or_throw();
    snapshot.fabrics.push_back(
        {saved != nullptr ? saved->fabric().or_throw()->topology : session.run(discover_quickly(session)).or_throw()});
    Topology& topology = snapshot.fabrics[0].topology;
    if (saved != nullptr) session.run(refresh_lids(session, topology));

    Paths paths;
    const SubnetScope scope{.only = chosen_ports(tool, topology, job), .paths = &paths};
    session.run(add_fabric_cables(*snapshot.cables, session, topology, scope, keys));
    if (!scope.only) tool.report_gaps(topology);
    return snapshot;
}

bool has_serial(const SeenCable& cable, const std::string& wanted) {
    return std::ranges::any_of(cable.sides, [&](const SeenCable::Side& side) {
        return side.told != nullptr && side.told->module &&
               lower_case(side.told->module->serial).find(wanted) != std::string::npos;
    });
}

// Those with a finding come first. A cable that tells nothing has no rank.
void keep_worst(std::vector<SeenCable>& cables, const Findings& findings, std::size_t count) {
    std::set<std::string> at_fault;
    for (const Finding& finding : findings) at_fault.insert(identity_of(finding.places[0][0]));
    const auto is_sound = [&](const SeenCable& cable) {
        return std::ranges::none_of(
            cable.sides, [&](const SeenCable::Side& side) { return at_fault.contains(identity_of(side.at)); });
    };
    std::erase_if(cables, [&](const SeenCable& cable) { return is_sound(cable) && !cable.margin_db(); });
    std::vector<std::tuple<bool, double, std::size_t>> ranks;
    for (const SeenCable& cable : cables)
        ranks.emplace_back(is_sound(cable), cable.margin_db().value_or(0), ranks.size());
    std::ranges::sort(ranks);
    std::vector<SeenCable> worst;
    for (std::size_t at = 0; at < std::min(count, ranks.size()); ++at)
        worst.push_back(std::move(cables[std::get<2>(ranks[at])]));
    cables = std::move(worst);
}

void ibcable(Tool& tool) {
    const CommandLine& args = tool.args;
    if (args.operands.size() > 2) fail({Cause::usage, "too many operands", "Put a name with spaces in quotes"});
    if (tool.json() && args.has("csv")) fail({Cause::usage, "--json and --csv cannot share standard output"});
    const auto worst = args.number("worst", 1, SIZE_MAX);
    const CheckSettings settings{.ber_limits = given_ber_limits(args)};
    const Snapshot snapshot = read_cables(tool);

    Checks checks = checks_named("optics");
    std::erase_if(checks, [](const Check* check) {  // those that are not about cables, or are remarks here
        return check->subjects == Subject::nodes || check->subjects == Subject::switches ||
               check->subjects == Subject::subnets || check->name == "link-down-cause";
    });
    if (const auto time = snapshot.cables->modules_time)
        tool.log.notice("the modules were read by another run, at " + to_local_string(*time));
    Findings findings = diagnose(snapshot, settings, checks).findings;

    std::vector<SeenCable> cables = seen_cables(snapshot, settings.ber_limits_for(snapshot), args.operands.size() == 2);
    if (const auto serial = args.value("serial")) {
        std::erase_if(cables, [wanted = lower_case(trim(*serial))](const SeenCable& cable) {
            return !has_serial(cable, wanted);
        });
        if (cables.empty())
            tool.report({Cause::not_found, "no cable that could be read has the serial number " + quote(*serial)});
        findings.clear();
    }
    if (worst) keep_worst(cables, findings, *worst);
    if (worst && cables.empty())
        tool.report({Cause::unsupported, "no cable tells its light levels or bit error rates"});

    if (args.has("csv")) {
        print_csv(tool, cables);
    } else if (args.has("verbose") || cables.size() <= 1) {
        for (const SeenCable& cable : cables) print_in_full(tool, cable);
    } else if (!tool.json()) {
        print_table(tool, cables);
    }
    for (const Finding& finding : args.has("csv") ? Findings() : findings)
        tool.print("\nWARNING {}: {}\n    at {}\n    next: {}\n", finding.check, printable(finding.evidence),
                   printable(to_string(finding.places[0])), finding.next_step.text);
    for (const Problem& problem : problems_of(
             *snapshot.cables, snapshot.fabrics.empty() ? nullptr : &snapshot.fabrics[0].topology, snapshot.names))
        tool.report(problem);
    tool.add("findings", Value::list_of(findings, [](const Finding& finding) { return diag::record_of(finding); }));
    tool.flush_json(false, LongList{"cables", cables.size(),
                                    [&](std::size_t at) { return record_of(cables[at], *snapshot.cables); }});
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibcable); }
