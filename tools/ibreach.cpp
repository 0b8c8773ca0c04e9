#include "cli/tool.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "host/neighbour_text.hpp"
#include "render/records.hpp"
#include "store/sightings.hpp"
#include "workflows/reach_survey.hpp"

namespace diag::cli {
namespace {

using Evidence = Reach::Evidence;

ToolSpec spec() {
    const Options own{
        {Option::ours, "state", "FILE",
         "remember which IP address belongs to which port in FILE instead of the default file"},
        {Option::ours, "learn", "",
         "remember every IPoIB address that the kernel knows now, to find its node after it goes down"},
        {Option::ours, "neighbors", "FILE",
         "look addresses up in this saved output of 'ip neigh', and send nothing over IP"},
        {Option::ours, "wait", "TIME", "wait this long for the kernel to resolve an address (default: 10s)"},
    };
    return {"ibreach", "ADDRESS|HOST|GUID...",
            "Says whether the node with an IP address is connected to the fabric, and where.", new_tool,
            own + name_map_option() + port_options()};
}

LookupOptions lookup_options(const CommandLine& args) {
    LookupOptions options{.time_limit = args.duration("wait").value_or(seconds(10))};
    if (const auto path = args.value("neighbors"))
        options.saved =
            parse_neighbours(read_file(*path == "-" ? "/dev/stdin" : *path, max_neighbours_size).or_throw(), *path)
                .or_throw();
    return options;
}

std::string evidence_text(Evidence evidence) {
    constexpr std::array<const char*, 6> words{"",
                                               "",
                                               " (this host)",
                                               " (from the neighbour table)",
                                               " (remembered; the address may have moved)",
                                               " (from the link-local address)"};
    return words.at(static_cast<std::size_t>(evidence));
}

void print(Tool& tool, const Question& question) {
    constexpr std::array<const char*, 5> verdicts{"connected", "on the fabric but not answering IP", "not connected",
                                                  "unknown", "answering IP but not RDMA"};
    const Reach& reach = question.reach;
    const AddressFacts& facts = reach.facts;
    const auto line = [&](std::string_view label, const std::string& text) {
        tool.print("  {:<11}{}\n", label, printable(text));
    };

    tool.print("{}: {}\n", printable(facts.asked), verdicts.at(static_cast<std::size_t>(reach.verdict)));
    if (!facts.address.is_zero()) {
        line("address", ip_address_of(facts.address) + (facts.netdev.empty() ? "" : " on " + facts.netdev) +
                            (facts.gateway ? " via " + ip_address_of(*facts.gateway) : "") +
                            (facts.neighbour ? fmt::format(", neighbour entry {}", name_of(*facts.neighbour)) : ""));
    }
    for (const auto& [address, evidence] : question.addresses)
        line("address", ip_address_of(address) + evidence_text(evidence));
    if (facts.roce) {
        const auto& [port, entry] = *facts.roce;
        line("through", fmt::format("{}, GID index {}{}", port.label(), entry.index,
                                    entry.roce_version ? fmt::format(", RoCE v{}", *entry.roce_version) : ""));
    }

    if (reach.guid) line("port GUID", to_string(reach.guid) + evidence_text(reach.evidence));
    if (reach.port) {
        const Node& node = question.topology->nodes[reach.port->node];
        const Port& port = question.topology->port(*reach.port);
        if (const Guid physical = node.port_guid(reach.port->port); physical != reach.guid)
            line("alias of", to_string(physical));
        if (node.lid(reach.port->port).is_unicast()) line("LID", std::to_string(node.lid(reach.port->port).value));
        line("node", describe_place(node, reach.port->port, tool.names()));
        if (port.peer)
            line("cabled to", describe_place(question.topology->nodes[port.peer->node], port.peer->port, tool.names()));
        if (port.info) line("link", fmt::format("{}, {}", name_of(port.info->state()), to_string(port.rate)));
    }

    line("because", in_tool_words(reach.reason).text);
}

Record record_of(const Question& question, const NameMap& names) {
    const Reach& reach = question.reach;
    const AddressFacts& facts = reach.facts;
    const auto port_value = [&](std::optional<PortRef> at) -> Value {
        if (!at) return {};
        const Node& node = question.topology->nodes[at->node];
        return Record{{"node_guid", node.guid()}, {"name", unless_empty(names.name_of(node))}} +
               diag::record_of(*question.topology, *at, names);
    };

    Record record{{"query", facts.asked},
                  {"verdict", name_of(reach.verdict)},
                  {"reason", in_tool_words(reach.reason).text},
                  {"address", facts.address.is_zero() ? Value() : Value(ip_address_of(facts.address))},
                  {"netdev", unless_empty(facts.netdev)},
                  {"gateway", facts.gateway ? Value(ip_address_of(*facts.gateway)) : Value()},
                  {"neighbour_state", facts.neighbour ? Value(name_of(*facts.neighbour)) : Value()},
                  {"gid", facts.gid},
                  {"guid", unless_zero(reach.guid)},
                  {"evidence", unless_empty(name_of(reach.evidence))},
                  {"port", port_value(reach.port)}};

    if (reach.evidence == Evidence::given) {
        record.push_back({"addresses", Value::list_of(question.addresses, [](const auto& each) {
                              return Record{{"address", ip_address_of(each.first)}, {"evidence", name_of(each.second)}};
                          })});
    }
    if (const auto& last = reach.last) {
        record.push_back({"last_seen", Record{{"time", last->time},
                                              {"name", unless_empty(last->name)},
                                              {"switch_guid", unless_zero(last->switch_guid)},
                                              {"switch_name", unless_empty(last->switch_name)},
                                              {"switch_port", unless_zero(last->switch_port)},
                                              {"switch_port_now", port_value(reach.last_port)}}});
    }
    if (const auto& roce = facts.roce) {
        record.push_back({"roce", Record{{"device", roce->first.device},
                                         {"port", roce->first.number},
                                         {"gid_index", roce->second.index},
                                         {"roce_version", roce->second.roce_version},
                                         {"round_trip_us", question.round_trip_us}}});
    }
    return record;
}

void ibreach(Tool& tool) {
    const bool learning = tool.args.has("learn");
    if (tool.args.operands.empty() && !learning) fail({Cause::usage, "name an address, a host or a port GUID"});
    const NameMap& names = tool.names();
    const std::string path = tool.args.value("state").value_or(default_state_path(default_sightings_name));
    auto memory = load_sightings(path).or_throw();
    // What root's cron job has learned serves every user.
    if (auto shared = load_sightings(system_state_path(default_sightings_name)); shared && !tool.args.has("state")) {
        for (const auto& [address, sighting] : *shared) {
            if (memory[address].time < sighting.time) memory[address] = sighting;
        }
    }
    ReachOptions options{tool.args.operands, learning, lookup_options(tool.args), std::move(memory),
                         tool.config().ask_fdr10};
    const auto [questions, sightings, errors] = survey_reach(tool.access(), names, options).or_throw();
    for (const Error& error : errors) tool.report(error);

    Value::List records;
    for (const Question& question : questions) {
        if (!question.asked) continue;
        print(tool, question);
        records.emplace_back(record_of(question, names));
        if (question.reach.verdict != Reach::Verdict::connected) tool.status = 1;
    }
    tool.add("results", std::move(records));
    const Result<void> stored = sightings.empty() ? Result<void>() : store_sightings(path, sightings);
    if (learning) stored.or_throw();
    if (!stored) tool.log.notice(stored.error().message + "; nothing was remembered");
    tool.add("remembered", stored ? sightings.size() : 0);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibreach); }
