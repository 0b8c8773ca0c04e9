#include "fabric/formats/saved.hpp"

#include <fmt/format.h>

#include <set>

#include "core/lines.hpp"
#include "core/text.hpp"
#include "fabric/formats/link_formats.hpp"
#include "fabric/formats/topology_cache.hpp"
#include "fabric/formats/topology_json.hpp"
#include "fabric/formats/topology_text.hpp"

namespace diag {
namespace {

constexpr std::size_t max_nodes = 200'000;

// Our JSON, with the lines above it (a prompt, a notice) blanked so that line numbers hold. None for other text.
std::optional<std::string> json_in(std::string_view content) {
    if (normalize_text(content.substr(0, mebibyte)).find('{') == std::string::npos) return std::nullopt;
    std::string text = normalize_text(content);
    for (auto at = text.find('{'); at != std::string::npos; at = text.find('{', at + 1)) {
        const auto before = at == 0 ? std::string::npos : text.find_last_not_of(" \t", at - 1);
        const bool starts_line = before == std::string::npos || text[before] == '\n';
        if (!starts_line || !trim(std::string_view(text).substr(at + 1, 100)).starts_with('"')) continue;
        std::replace_if(
            text.begin(), text.begin() + static_cast<std::ptrdiff_t>(at), [](char c) { return c != '\n'; }, ' ');
        return text;
    }
    return std::nullopt;
}

// For a file that does not say why a link leads nowhere.
void note_silent_peers(Topology& topology) {
    std::set<PortRef> explained;
    for (const Gap& gap : topology.gaps) {
        if (gap.kind != Gap::Kind::missing_detail) explained.insert({gap.node, *gap.port});
    }
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const Port& port = topology.port({index, number});
            if (!port.is_linked() || port.peer || explained.contains({index, number})) continue;
            topology.gaps.push_back({Gap::Kind::silent_peer,
                                     index,
                                     number,
                                     {Cause::not_found, "it did not answer when the fabric was saved"}});
        }
    }
}

Result<Topology> parse_any_form(std::string_view content, std::string_view file) {
    if (is_topology_cache(content)) return parse_topology_cache(content, file);
    if (const auto json = json_in(content)) return parse_topology_json(*json, file);
    const std::string text = normalize_pasted_text(content);
    // A terminal's log may hold ibnetdiscover's records after a list, and they tell more.
    Result<Topology> (*parse)(std::string_view, std::string_view) = nullptr;
    for (const std::string_view line : Lines(text)) {
        if (is_node_line(line)) return parse_topology_text(text, file);
        if (parse != nullptr) continue;
        if (is_lst_line(line)) parse = parse_lst;
        if (is_net_dump_line(line)) parse = parse_net_dump;
        if (is_port_list_line(line)) parse = parse_port_list;
    }
    return parse == nullptr ? parse_topology_text(text, file) : parse(text, file);
}

}  // namespace

Result<void> SavedSize::add_node(std::size_t port_count) {
    ports_ += port_count;
    if (++nodes_ <= max_nodes && ports_ <= max_saved_ports) return {};
    return Error{Cause::bad_input, fmt::format("past the limit of {} nodes or {} ports", max_nodes, max_saved_ports)};
}

Result<Topology> parse_topology(std::string_view content, std::string_view file) {
    auto topology = parse_any_form(content, file);
    if (topology) note_silent_peers(*topology);
    return topology;
}

}  // namespace diag
