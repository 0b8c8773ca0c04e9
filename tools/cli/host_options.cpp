#include "cli/host_options.hpp"

#include "core/host_list.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "formats/saved_snapshot.hpp"
#include "render/finding_records.hpp"

namespace diag::cli {

Options host_options() {
    return Options{{Option::ours, "host-pattern", "REGEX",
                    "find the host name in each adapter's name with REGEX: it is what the first (group) matches"}} +
           name_map_option();
}

std::string host_pattern(Tool& tool) {
    const Saved* saved = tool.saved();
    return tool.args.value("host-pattern")
        .value_or(saved != nullptr && saved->settings ? saved->snapshot.host_pattern : tool.config().host_pattern);
}

Hosts hosts_in(Tool& tool, const Topology& topology) {
    return Hosts::group(topology, tool.names(), host_pattern(tool)).or_throw();
}

std::vector<std::string> host_names(const std::vector<std::string>& lists, Addresses addresses) {
    std::string all;
    for (const std::string& list : lists) {
        const std::string text =
            list.starts_with('@') ? normalize_pasted_text(read_file(list.substr(1), 16 * mebibyte).or_throw()) : list;
        for (const std::string_view line : Lines(text)) all.append(line.substr(0, line.find('#'))) += '\n';
    }

    std::vector<std::string> names;
    std::string rest;
    for (const std::string_view line : Lines(all)) {
        for (const std::string_view item : split(line, ',')) {
            for (const std::string_view word : words_in(item)) {
                const bool is_taken =
                    addresses == Addresses::taken && word.find(':') != std::string_view::npos && parse_gid(word);
                is_taken ? void(names.emplace_back(word)) : void(rest.append(word) += ',');
            }
        }
    }

    std::ranges::move(parse_host_list(names.empty() ? all : rest).or_throw(), std::back_inserter(names));
    if (names.empty()) fail({Cause::usage, "the host list is empty"});
    return names;
}

std::vector<std::string> chosen_hosts(const CommandLine& args, Addresses addresses) {
    return args.has("hosts") ? host_names(args.values("hosts"), addresses) : std::vector<std::string>();
}

void list_unidentified(Tool& tool, const Topology& topology, const std::vector<NodeIndex>& adapters,
                       std::string_view prefix) {
    Value::List records;
    if (!adapters.empty())
        tool.print("{}{} of unknown hosts could change this:\n", prefix, counted(adapters.size(), "adapter"));

    for (const NodeIndex index : adapters) {
        const Node& node = topology.nodes[index];
        Value::List switches;
        std::string line = to_string(end_of(topology, index, tool.names()));
        for (const Port& port : node.ports) {
            if (!port.peer) continue;
            line += " on " + to_string(end_of(topology, *port.peer, tool.names()));
            switches.emplace_back(record_of(end_of(topology, *port.peer, tool.names())));
        }
        tool.print("{}  {}\n", prefix, printable(line));
        records.emplace_back(Record{{"node_guid", node.guid()},
                                    {"name", unless_empty(tool.names().name_of(node))},
                                    {"cabled_to", std::move(switches)}});
    }
    tool.add("unidentified", std::move(records));
}

}  // namespace diag::cli
