// A header, the nodes, then the ports; numbers are little-endian. A port is keyed by its GUID and number.
// The stock tools read no further, so our gaps follow, in JSON.
#include "formats/stock/topology_cache.hpp"

#include <fmt/format.h>

#include <map>

#include "core/json.hpp"
#include "formats/saved_gaps.hpp"
#include "formats/saved_topology.hpp"

namespace diag {
namespace {

constexpr std::string_view magic = "\x2B\x83\xE7\x8F";
constexpr std::string_view gaps_mark = "fabric-diags gaps 1\n";
constexpr std::size_t attribute_size = 64;
using PortKey = std::pair<std::uint64_t, std::uint64_t>;

class CacheReader {
public:
    CacheReader(std::string_view content, std::string_view file) : content_(content), file_(file) {}

    Topology read() && {
        topology_.source = Topology::Source::file;
        take(magic.size());
        if (const auto version = number(4); version != 1) reject(fmt::format("cache version {} is not known", version));

        const std::uint64_t node_count = number(4);
        const std::uint64_t port_count = number(4);
        const Guid origin{number(8)};
        number(4);  // hops

        for (std::uint64_t count = 0; count < node_count; ++count) read_node();
        for (std::uint64_t count = 0; count < port_count; ++count) read_port();
        for (const auto& [from, key] : cables_) {
            const auto to = by_key_.find(key);
            if (to == by_key_.end() || !topology_.connect(from, to->second))
                reject("a cable contradicts another, or leads to no port");
        }

        std::ranges::stable_partition(infos_, [](const auto& entry) { return entry.first.port == 0; });
        for (const auto& [at, info] : infos_) {
            topology_.nodes[at.node].set_port_info(at.port, info);
        }
        for (const auto& [at, info] : infos_) {
            if (info.state() == PortState::unknown) topology_.port(at).info.reset();  // a stand-in of ours
        }

        const auto index = topology_.find(origin);
        if (!index) reject("the node that it was seen from is missing");
        const NodeInfo& info = topology_.nodes[*index].info;
        topology_.origin = PortRef{*index, std::min(info.local_port(), info.port_count())};

        read_gaps();
        topology_.sort();
        return std::move(topology_);
    }

private:
    [[noreturn]] void reject(std::string_view problem) const {
        fail({Cause::bad_input, fmt::format("{}: byte {}: {}", file_, position_, problem)});
    }

    Bytes take(std::size_t size) {
        if (content_.size() - position_ < size) reject("the cache is cut short");
        return {reinterpret_cast<const std::uint8_t*>(content_.data()) + std::exchange(position_, position_ + size),
                size};
    }

    std::uint64_t number(std::size_t size) {
        const Bytes bytes = take(size);
        std::uint64_t value = 0;
        for (std::size_t at = size; at-- > 0;) value = value << 8 | bytes[at];
        return value;
    }

    void read_gaps() {
        if (!content_.substr(position_).starts_with(gaps_mark)) return;
        const auto gaps = parse_json(content_.substr(position_ + gaps_mark.size()));
        const Result<void> added = gaps ? add_gaps(topology_, *gaps) : gaps.error();
        if (!added) reject(added.error().message);
    }

    void read_node() {
        take(4);  // LID, LMC and "enhanced", which the attributes repeat
        const auto switch_info = decode<SwitchInfo>(take(attribute_size));
        const Guid guid{number(8)};
        take(2);  // type and number of ports, likewise
        auto info = decode<NodeInfo>(take(attribute_size));
        info.write(NodeInfo::guid_field, guid.value);  // the stock editor changes only the first of the two
        const std::string description = decode<NodeDescription>(take(attribute_size)).text();
        take(9 * number(1));  // its ports' keys
        if (!info.is_plausible()) reject("a node's record makes no sense");
        if (const auto fits = size_.add_node(info.port_count()); !fits) reject(fits.error().message);
        const auto [index, is_new] = topology_.add_node(info);
        if (!is_new) reject("node " + to_string(guid) + " appears a second time");
        topology_.nodes[index].description = description;
        if (info.is_switch()) topology_.nodes[index].switch_info = switch_info;
    }

    void read_port() {
        const PortKey key{number(8), number(1)};
        take(4);  // external number, LID and LMC
        const auto info = decode<PortInfo>(take(attribute_size));
        const auto index = topology_.find({number(8)});
        const bool has_peer = number(1) != 0;
        const PortKey peer{number(8), number(1)};
        if (!index || key.second > topology_.nodes[*index].port_count()) reject("a port belongs to no node");
        const PortRef at{*index, static_cast<PortNumber>(key.second)};
        if (!by_key_.emplace(key, at).second) reject("a port appears a second time");
        Node& node = topology_.nodes[at.node];
        if (at.port == 0 && !node.is_switch()) return;
        node.ports[node.is_switch() ? 0 : at.port].guid = {key.first};
        infos_.emplace_back(at, info);
        if (has_peer) cables_.emplace_back(at, peer);
    }

    std::string_view content_;
    std::string_view file_;
    std::size_t position_ = 0;
    SavedSize size_;
    Topology topology_;
    std::map<PortKey, PortRef> by_key_;
    std::vector<std::pair<PortRef, PortKey>> cables_;
    std::vector<std::pair<PortRef, PortInfo>> infos_;
};

// For a port whose PortInfo is unknown: what is known, with state 0 to mark it.
PortInfo stand_in(const Port& port) {
    PortInfo info;
    info.write(PortInfo::lid_field, port.lid.value_or(Lid{}).value);
    info.write(PortInfo::lmc_field, port.lmc.value_or(0));
    info.write(PortInfo::physical_state_field, port.peer ? static_cast<unsigned>(PhysicalState::link_up) : 0);
    info.write(PortInfo::capability_mask_field, 0xC000);
    info.write(PortInfo::capability_mask2_field, 0x800);
    info.write_active_rate(port.rate);
    return info;
}

// The stock tools need a switch's port 0.
bool is_stored(const Node& node, PortNumber number) {
    return number == 0 ? node.is_switch() : node.ports[number].info || node.ports[number].peer;
}

class CacheWriter {
public:
    std::string out;

    void number(std::uint64_t value, std::size_t size) {
        for (; size > 0; --size, value >>= 8) out += static_cast<char>(value);
    }

    void attribute(std::span<const std::uint8_t> bytes) {
        out.append(bytes.begin(), bytes.end());
        out.append(attribute_size - bytes.size(), '\0');
    }

    void key(const Node& node, PortNumber port) {
        number(node.port_guid(port) ? node.port_guid(port).value : node.guid().value, 8);
        number(port, 1);
    }

    // Returns the number of its ports.
    std::size_t node(const Node& node, std::optional<PortNumber> seen_from) {
        std::vector<PortNumber> ports;
        for (PortNumber port = 0; port <= node.port_count(); ++port) {
            if (is_stored(node, port)) ports.push_back(port);
        }
        // Which port a node was first reached by depends on timing, so one is chosen here.
        NodeInfo info = node.info;
        const PortNumber entry = seen_from.value_or(ports.empty() ? 1 : ports.front());
        info.write(NodeInfo::local_port_field, node.is_switch() ? entry : std::max<PortNumber>(entry, 1));
        info.write(NodeInfo::port_guid_field, node.port_guid(entry).value);
        const std::string description = node.description.value_or("").substr(0, attribute_size);

        number(node.ports[0].lid.value_or(Lid{}).value, 2);
        number(node.ports[0].lmc.value_or(0), 1);
        number(node.has_enhanced_port0() ? 1 : 0, 1);
        attribute(node.switch_info.value_or(SwitchInfo{}).bytes);
        number(node.guid().value, 8);
        number(static_cast<unsigned>(info.type()), 1);
        number(node.port_count(), 1);
        attribute(info.bytes);
        attribute({reinterpret_cast<const std::uint8_t*>(description.data()), description.size()});
        number(ports.size(), 1);
        for (const PortNumber port : ports) key(node, port);
        return ports.size();
    }

    void port(const Topology& topology, const Node& node, PortNumber port_number) {
        const Port& port = node.ports[port_number];
        key(node, port_number);
        number(0, 1);
        number(node.lid(port_number).value, 2);
        number(node.end_port(port_number).lmc.value_or(0), 1);
        attribute(port.info.value_or(stand_in(port)).bytes);
        number(node.guid().value, 8);
        number(port.peer ? 1 : 0, 1);
        if (port.peer) return key(topology.nodes[port.peer->node], port.peer->port);
        out.append(9, '\0');
    }
};

}  // namespace

bool is_topology_cache(std::string_view content) { return content.starts_with(magic); }

Result<Topology> parse_topology_cache(std::string_view content, std::string_view file) {
    return capture([&] { return CacheReader(content, file).read(); });
}

std::string to_topology_cache(const Topology& topology) {
    const PortRef origin = topology.origin.value_or(PortRef{0, 1});
    CacheWriter body;
    std::size_t port_count = 0;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        port_count +=
            body.node(topology.nodes[index], index == origin.node ? std::optional(origin.port) : std::nullopt);
    }

    for (const Node& node : topology.nodes) {
        for (PortNumber number = 0; number <= node.port_count(); ++number) {
            if (is_stored(node, number)) body.port(topology, node, number);
        }
    }

    CacheWriter header{std::string(magic)};
    header.number(1, 4);
    header.number(topology.nodes.size(), 4);
    header.number(port_count, 4);
    header.number(topology.nodes.at(origin.node).guid().value, 8);
    header.number(longest_probe(topology), 4);

    if (!topology.gaps.empty()) body.out.append(gaps_mark).append(to_json(gaps_value(topology), JsonLayout::one_line));
    return header.out + body.out;
}

}  // namespace diag
