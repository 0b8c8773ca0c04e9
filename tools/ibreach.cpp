#include "cli/tool.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "fabric/discover/discovery.hpp"
#include "host/neighbour_text.hpp"
#include "render/records.hpp"
#include "store/sightings.hpp"

namespace diag::cli {
namespace {

using Evidence = Reach::Evidence;

ToolSpec spec() {
    const Options own{
        {Option::ours, "state", "FILE", "remember addresses in FILE"},
        {Option::ours, "learn", "", "remember the whole neighbour table"},
        {Option::ours, "neighbors", "FILE", "use saved 'ip neigh' output, and send nothing over IP"},
        {Option::ours, "wait", "TIME", "how long an address may take to resolve (10s)"},
    };
    return {"ibreach", "ADDRESS|HOST|GUID...",
            "Says whether the node with an IP address is connected to the fabric, and where.", new_tool,
            own + name_map_option() + port_options()};
}

struct Question {
    Reach reach;
    bool shown = true;
    std::vector<std::pair<IpAddress, Evidence>> addresses{};  // of a GUID
    const Topology* topology = nullptr;
};

Question about_guid(const std::string& asked, Guid guid, const std::vector<AddressFacts>& table,
                    const std::map<IpAddress, Sighting>& memory) {
    Question question{{.facts = {asked}, .evidence = Evidence::given, .guid = guid}};
    for (const AddressFacts& facts : table) {
        if (facts.gid->guid() != guid) continue;
        question.addresses.emplace_back(facts.address, facts.own ? Evidence::own_address : Evidence::neighbour_table);
        question.reach.facts.local_guid = facts.local_guid;
    }
    for (const auto& [address, sighting] : memory) {
        if (sighting.guid != guid) continue;
        if (std::ranges::count(table, address, &AddressFacts::address) == 0)
            question.addresses.emplace_back(address, Evidence::remembered);
        if (!question.reach.last || question.reach.last->time < sighting.time) question.reach.last = sighting;
    }
    return question;
}

std::vector<Question> gather(Tool& tool, const std::map<IpAddress, Sighting>& memory) {
    LookupOptions options{.time_limit = tool.args.duration("wait").value_or(seconds(10))};
    if (const auto path = tool.args.value("neighbors"))
        options.saved =
            parse_neighbours(read_file(*path == "-" ? "/dev/stdin" : *path, max_neighbours_size).or_throw(), *path)
                .or_throw();
    const auto guid_in = [](const std::string& word) {
        return starts_with_any_case(word, "0x") || word.size() >= 16 ? parse_guid(word).value_or(Guid{}) : Guid{};
    };
    const auto about = [&](const AddressFacts& facts) {
        const auto last = memory.find(facts.address);
        return first_look(facts, last == memory.end() ? std::nullopt : std::optional(last->second));
    };

    std::vector<std::string> addresses = tool.args.operands;
    std::erase_if(addresses, [&](const std::string& word) { return static_cast<bool>(guid_in(word)); });
    const std::vector<AddressFacts> found = look_up(addresses, tool.sysfs(), options).or_throw();
    const std::vector<AddressFacts> table = ipoib_addresses(options).or_throw();
    std::vector<Question> questions;
    questions.reserve(tool.args.operands.size());
    auto next = found.begin();
    for (const std::string& word : tool.args.operands)
        questions.push_back(guid_in(word) ? about_guid(word, guid_in(word), table, memory) : Question{about(*next++)});
    if (!tool.args.has("learn")) return questions;
    for (const AddressFacts& facts : table) questions.push_back({about(facts), false});
    return questions;
}

// One sweep for each local port that an address is reached through: the rails of a host may be separate subnets.
void ask_fabric(Tool& tool, std::vector<Question>& questions, std::map<std::string, Topology>& sweeps) {
    if (std::ranges::none_of(questions,
                             [](const Question& question) { return static_cast<bool>(question.reach.guid); }))
        return;
    const Inventory inventory = read_inventory(tool.sysfs(), tool.port_selector().device).or_throw();
    const LocalPort usual = choose_port(inventory, tool.port_selector(), Purpose::subnet).or_throw();
    const std::vector<LocalPort> ports = ports_matching(inventory, tool.port_selector()).or_throw();
    std::map<const LocalPort*, std::vector<Question*>> groups;
    for (Question& question : questions) {
        const auto own = std::ranges::find(ports, question.reach.facts.local_guid, &LocalPort::guid);
        const bool has_own = own != ports.end() && own->has_subnet() && own->label() != usual.label();
        if (question.reach.guid) groups[has_own ? &*own : &usual].push_back(&question);
    }
    for (const auto& [port, group] : groups) {
        const auto session = Session::open(tool.sysfs(), *port, tool.engine_options());
        tool.progress.follow(session->engine());
        auto swept = session->run(discover(*session, {.ask_fdr10 = tool.config().ask_fdr10}));
        if (!swept && groups.size() == 1) fail(swept.error());
        if (!swept) {
            tool.report(swept.error());
            for (Question* question : group) question->reach.reason = port->label() + " cannot sweep its subnet";
            continue;
        }
        const Topology& topology = sweeps[port->label()] = std::move(*swept);
        TaskGroup tasks;
        for (Question* question : group) {
            question->topology = &topology;
            tasks.add(find_on_fabric(question->reach, *session, tool.sysfs(), topology, tool.names()));
        }
        session->run(tasks.join());
    }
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
    constexpr std::array<const char*, 4> verdicts{"connected", "on the fabric but not answering IP", "not connected",
                                                  "unknown"};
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
                                         {"roce_version", roce->second.roce_version}}});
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
    std::vector<Question> questions = gather(tool, memory);
    std::map<std::string, Topology> sweeps;
    ask_fabric(tool, questions, sweeps);

    std::vector<Sighting> sightings;
    Value::List records;
    for (const Question& question : questions) {
        if (const auto seen = question.topology == nullptr
                                  ? std::nullopt
                                  : sighting_of(question.reach, *question.topology, names, wall_now()))
            sightings.push_back(*seen);
        if (!question.shown) continue;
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
