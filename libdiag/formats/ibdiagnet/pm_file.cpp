#include "formats/ibdiagnet/pm_file.hpp"

#include <deque>

#include "core/text.hpp"
#include "formats/link_list.hpp"

namespace diag::ibdiagnet {
namespace {

// Its names are stock's in snake case, but for these.
constexpr auto other_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"linkdowncounter", "linkdownedcounter"},
    {"portxmitdiscard", "portxmitdiscards"},
    {"excessivebuffererrors", "excessivebufferoverrunerrors"},
});

CounterSet counters_of(const PortBlock& block) {
    std::map<std::string, std::optional<std::uint64_t>> values;
    for (const auto& [key, text] : block.values) {
        std::string name = key;
        std::erase(name, '_');
        for (const auto& [own, usual] : other_names) {
            if (name == own) name = usual;
        }
        values[name] = starts_with_any_case(text, "0x") ? parse_hex(text) : parse_decimal(text);
    }

    CounterSet counters;
    for (const CounterSpec& spec : all_counters()) {
        const std::string name = lower_case(spec.stock_name);
        const auto reading = spec.narrow.width == 0 ? reading_of(spec, {}, values[name])
                                                    : reading_of(spec, values[name], values[name + "extended"]);
        if (reading) counters.set(spec.id, *reading);
    }
    return counters;
}

// NVIDIA's switches have the highest device IDs, among which is that of the adapter inside them.
bool is_a_switch(std::uint16_t device_id) { return device_id >= 0xB924 && device_id != 0xCF09; }

// From "leaf07/U1/P1/1/2" or "gpu01/mlx5_0/B9D0F0/0/0/1". A node without a name has its GUIDs there.
std::string description_of(const PortBlock& block) {
    const std::vector<std::string_view> parts = split(block.name, '/');
    const bool is_unnamed = parts.size() < 2 || (parts[1].size() == 17 && parse_hex(parts[1].substr(1)));
    return is_unnamed || is_a_switch(block.device_id) ? std::string(parts[0])
                                                      : std::string(parts[0]).append(" ").append(parts[1]);
}

}  // namespace

bool is_pm_line(std::string_view line) { return starts_with_any_case(trim(line), "symbol_error_counter="); }

CounterReadings counters_of_pm(SideFile file, const Topology& topology) {
    const PortFinder ports(topology);
    CounterReadings readings;
    for_each_block(file, '=', [&](const PortBlock& block) {
        if (const auto at = ports.find(block.port_guid, block.port, block.lid)) readings[*at] = counters_of(block);
    });
    return readings;
}

Topology ports_of_pm(SideFile file) {
    LinkList list(file.name);
    std::deque<std::string> names;  // that the list points to
    for_each_block(file, '=', [&](const PortBlock& block) {
        if (block.port == 0) return;

        ListedPort port{
            .port_guid = block.port_guid, .number = block.port, .lid = block.lid, .device_id = block.device_id};
        if (const std::string& name = names.emplace_back(description_of(block)); !name.empty()) port.description = name;
        if (is_a_switch(block.device_id)) {
            port.type = NodeType::switch_node;
            port.node_guid = block.port_guid;
        }
        if (block.device_id == 0xCF09) port.description = "Aggregation Node";
        list.add({.line = block.line, .near = port, .state = PortState::active});
    });

    Topology topology = std::move(list).finish(LinkList::Listed::both_ends);
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            if (topology.port({index, number}).is_linked())
                topology.gaps.push_back(
                    {Gap::Kind::silent_peer, index, number, {Cause::usage, "a .pm file lists no cables"}});
        }
    }
    return topology;
}

}  // namespace diag::ibdiagnet
