#include "formats/topology_json.hpp"

#include <fmt/format.h>

#include "core/archive.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/saved_gaps.hpp"
#include "formats/saved_topology.hpp"

namespace diag {
namespace {

template <class Wire>
Value in_hex(const std::optional<Wire>& wire) {
    return wire ? Value(to_hex(wire->bytes)) : Value();
}

class JsonReader {
public:
    explicit JsonReader(std::string_view file) : file_(file) { topology_.source = Topology::Source::file; }

    void check_schema(const Value& document) const {
        if (number(document, "schema", UINT64_MAX) != 1U) reject("its \"schema\" is not 1");
    }

    Topology read(const Value& document) && {
        const Value::List& nodes = list(document, "nodes");
        if (nodes.empty()) reject("it has no nodes");
        for (const Value& node : nodes) read_node(node);

        for (NodeIndex index = 0; index < nodes.size(); ++index) {
            place_ = "node " + to_string(topology_.nodes[index].guid());
            std::vector<const Value*> ports;
            for (const Value& port : list(nodes[index], "ports")) ports.push_back(&port);
            std::ranges::sort(ports, {}, [&](const Value* port) { return number(*port, "port", max_port_number); });
            for (const Value* port : ports) read_port(port_in(*port, index), *port);
        }

        if (const Value* origin = document.find("origin")) topology_.origin = port_in(*origin, node_in(*origin));
        place_.clear();

        if (const Value* gaps = document.find("gaps")) {
            if (const auto added = add_gaps(topology_, *gaps); !added) reject(added.error().message);
        } else if (const auto* errors = member<Value::List>(document, "errors")) {
            add_gaps_from_errors(topology_, *errors);
        }
        if (const Value* links = document.find("lost_links"); links != nullptr && links->known()) {
            if (const auto added = add_lost_links(topology_, *links); !added) reject(added.error().message);
        }

        topology_.sort();
        return std::move(topology_);
    }

private:
    [[noreturn]] void reject(std::string_view problem) const {
        fail({Cause::bad_input, fmt::format("{}: {}{}{}", file_, place_, place_.empty() ? "" : ": ", problem),
              Hint{"Save the fabric again, and keep the whole file", Advice::save_fabric_as_json}});
    }

    template <class T>
    const T* member(const Value& object, std::string_view name) const {
        const Value* value = object.find(name);
        if (value == nullptr || !value->known()) return nullptr;
        if (value->as<T>() == nullptr) reject(fmt::format("\"{}\" has the wrong type", name));
        return value->as<T>();
    }

    [[nodiscard]] const Value::List& list(const Value& object, std::string_view name) const {
        const auto* items = member<Value::List>(object, name);
        if (items == nullptr) reject(fmt::format("\"{}\" is missing", name));
        return *items;
    }

    [[nodiscard]] std::optional<std::uint64_t> number(const Value& object, std::string_view name,
                                                      std::uint64_t most) const {
        const auto* value = member<std::uint64_t>(object, name);
        if (value != nullptr && *value > most) reject(fmt::format("\"{}\" is above {}", name, most));
        return value == nullptr ? std::nullopt : std::optional(*value);
    }

    [[nodiscard]] std::string text(const Value& object, std::string_view name) const {
        const auto* value = member<std::string>(object, name);
        return value == nullptr ? "" : *value;
    }

    [[nodiscard]] bool flag(const Value& object, std::string_view name) const {
        const bool* value = member<bool>(object, name);
        return value != nullptr && *value;
    }

    [[nodiscard]] Guid guid(const Value& object, std::string_view name) const {
        const std::string digits = text(object, name);
        const auto value = digits.empty() ? Guid{} : parse_guid(digits);
        if (!value) reject(fmt::format("\"{}\" is not a GUID", name));
        return *value;
    }

    template <class Wire>
    [[nodiscard]] std::optional<Wire> raw(const Value& object, std::string_view name) const {
        const std::string digits = text(object, name);
        if (digits.empty()) return std::nullopt;
        const auto bytes = from_hex(digits);
        if (!bytes || bytes->size() != sizeof(Wire))
            reject(fmt::format("\"{}\" is not {} bytes in hex", name, sizeof(Wire)));
        return decode<Wire>(*bytes);
    }

    [[nodiscard]] NodeIndex node_in(const Value& object) const {
        const auto index = topology_.find(guid(object, "node_guid"));
        if (!index) reject(fmt::format("node {} has no record", to_string(guid(object, "node_guid"))));
        return *index;
    }

    [[nodiscard]] PortRef port_in(const Value& object, NodeIndex node) const {
        const auto port = number(object, "port", topology_.nodes[node].port_count());
        if (!port) reject("\"port\" is missing");
        return {node, static_cast<PortNumber>(*port)};
    }

    void read_node(const Value& record) {
        place_ = fmt::format("node number {}", topology_.nodes.size() + 1);
        const auto port_count = static_cast<PortNumber>(number(record, "port_count", max_port_number).value_or(0));
        NodeInfo info = NodeInfo::of(parse_node_type(text(record, "type")), port_count, guid(record, "guid"));
        info.write(NodeInfo::system_image_guid_field, guid(record, "system_image_guid").value);
        info.write(NodeInfo::vendor_id_field, number(record, "vendor_id", 0xFFFFFF).value_or(0));
        info.write(NodeInfo::device_id_field, number(record, "device_id", 0xFFFF).value_or(0));
        info.write(NodeInfo::local_port_field, 1);
        if (!info.is_plausible()) reject(R"(it needs a "guid", a "type" and a "port_count")");
        if (const auto fits = size_.add_node(port_count); !fits) reject(fits.error().message);
        const auto [index, is_new] = topology_.add_node(info);
        if (!is_new) reject("its GUID appears a second time");
        Node& node = topology_.nodes[index];
        if (const auto* description = member<std::string>(record, "description")) node.description = *description;
        if (node.is_switch()) node.switch_info = raw<SwitchInfo>(record, "switch_info");

        // A panel that this version does not know has no labels.
        const std::string panel = text(record, "panel");
        for (int code = 0; !panel.empty() && code <= static_cast<int>(last_of(Panel{})); ++code) {
            if (code == 0 || panel == name_of(static_cast<Panel>(code))) node.stated_panel = static_cast<Panel>(code);
        }
    }

    void read_port(PortRef at, const Value& record) {
        Node& node = topology_.nodes[at.node];
        if (at.port == 0 && !node.is_switch()) reject("only a switch has a port 0");
        if (const auto info = raw<PortInfo>(record, "port_info")) node.set_port_info(at.port, *info);

        Port& port = topology_.port(at);
        if (at.port == 0 || !node.is_switch()) {
            port.guid = guid(record, "guid");
            for (const char* name : {"lid", "unusable_lid"}) {
                if (const auto lid = number(record, name, 0xFFFF)) port.lid = Lid{static_cast<std::uint16_t>(*lid)};
            }
            if (const auto lmc = number(record, "lmc", 7)) port.lmc = static_cast<std::uint8_t>(*lmc);
        }

        if (const auto lanes = number(record, "width_lanes", 12))
            port.rate = {static_cast<std::uint8_t>(*lanes), parse_speed(trim(text(record, "speed")))};
        port.fdr10_supported = flag(record, "fdr10_supported");
        port.fdr10_enabled = flag(record, "fdr10_enabled");

        const Value* peer = record.find("peer");
        if (peer != nullptr && !topology_.connect(at, port_in(*peer, node_in(*peer)))) {
            reject(fmt::format("the cable of port {} contradicts another", at.port));
        }
    }

    std::string_view file_;
    std::string place_;
    SavedSize size_;
    Topology topology_;
};

}  // namespace

Record record_of(const Node& node, const NameMap& names) {
    Record record{{"guid", unless_zero(node.guid())},
                  {"type", name_of(node.info.type())},
                  {"name", unless_empty(names.name_of(node))},
                  {"description", node.description},
                  {"aggregation_node", unless_zero(node.is_aggregation_node())},
                  {"port_count", node.port_count()},
                  {"system_image_guid", unless_zero(node.info.system_image_guid())},
                  {"vendor_id", unless_zero(node.info.vendor_id())},
                  {"device_id", unless_zero(node.info.device_id())}};
    if (!node.is_switch()) return record;
    return std::move(record) +
           Record{{"lid", if_unicast(node.ports[0].lid)},
                  {"lmc", node.ports[0].lmc},
                  {"enhanced_port0", node.switch_info ? Value(node.has_enhanced_port0()) : Value()}};
}

Record record_of(const Topology& topology, PortRef at, const NameMap& names) {
    const auto address_of = [&](PortRef end) {
        const Node& node = topology.nodes[end.node];
        return Record{{"port", end.port},
                      {"guid", unless_zero(node.port_guid(end.port))},
                      {"lid", if_unicast(node.lid(end.port))}};
    };

    const Port& port = topology.port(at);
    Record record = address_of(at) + Record{{"lmc", topology.end_port(at).lmc}};
    if (port.info) {
        record = std::move(record) + Record{{"state", unless_empty(name_of(port.info->state()))},
                                            {"physical_state", unless_empty(name_of(port.info->physical_state()))}};
    }

    if (port.is_linked())
        record = std::move(record) + record_of(port.rate) + Record{{"rate_gbps", unless_zero(port.rate.data_gbps())}};
    if (const auto headroom = headroom_of(topology, at, Ability::supported))
        record.push_back({"best_supported", record_of(headroom->best)});

    if (port.peer) {
        const Node& peer = topology.nodes[port.peer->node];
        record.push_back({"peer", Record{{"node_guid", peer.guid()},
                                         {"type", name_of(peer.info.type())},
                                         {"name", unless_empty(names.name_of(peer))}} +
                                      address_of(*port.peer)});
    }
    return record;
}

Record saved_record_of(const Topology& topology, NodeIndex index, const NameMap& names) {
    const Node& node = topology.nodes[index];
    Value::List ports;
    for (PortNumber number = 0; number <= node.port_count(); ++number) {
        if (!node.knows_port(number)) continue;
        const Port& port = node.ports[number];
        ports.emplace_back(
            record_of(topology, {index, number}, names) +
            Record{{"unusable_lid", port.lid && !port.lid->is_unicast() ? Value(port.lid->value) : Value()},
                   {"fdr10_supported", unless_zero(port.fdr10_supported)},
                   {"fdr10_enabled", unless_zero(port.fdr10_enabled)},
                   {"port_info", in_hex(port.info)}});
    }
    Record record = record_of(node, names);
    record.push_back({"switch_info", in_hex(node.switch_info)});
    if (node.stated_panel)
        record.push_back({"panel", node.stated_panel == Panel::unknown ? "other" : name_of(*node.stated_panel)});
    record.push_back({"ports", std::move(ports)});
    return record;
}

Value origin_value(const Topology& topology) {
    if (!topology.origin) return {};
    return Record{{"node_guid", topology.nodes[topology.origin->node].guid()}, {"port", topology.origin->port}};
}

Record saved_record_of(const Topology& topology, const NameMap& names) {
    Value::List nodes;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index)
        nodes.emplace_back(saved_record_of(topology, index, names));
    Record record{{"source", name_of(topology.source)},
                  {"origin", origin_value(topology)},
                  {"gaps", gaps_value(topology)},
                  {"lost_links", lost_links_value(topology)}};
    record.push_back({"nodes", std::move(nodes)});
    return record;
}

Result<Topology> topology_in(const Value& record, std::string_view file) {
    return capture([&] {
        Topology topology = JsonReader(file).read(record);
        std::string name;
        unpack_field(record, "source", name);
        for (const auto source : {Topology::Source::walk, Topology::Source::subnet_administrator}) {
            if (name == name_of(source)) topology.source = source;
        }
        return topology;
    });
}

std::string to_topology_json(const Topology& topology) {
    return to_json(Record{{"schema", 1}} + saved_record_of(topology, {}));
}

Result<Topology> parse_topology_json(std::string_view text, std::string_view file) {
    const auto document = parse_json(text);
    if (!document) return document.error().in(file);
    return capture([&] {
        JsonReader reader(file);
        reader.check_schema(*document);
        return std::move(reader).read(*document);
    });
}

}  // namespace diag
