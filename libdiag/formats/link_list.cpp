#include "formats/link_list.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "formats/saved_topology.hpp"

namespace diag {
namespace {

void for_each_end(std::vector<ListedLink>& links, const auto& visit) {
    for (ListedLink& link : links) {
        visit(link.line, link.near);
        if (link.far) visit(link.line, *link.far);
    }
}

std::string place_of(const ListedPort& port) {
    return fmt::format("port {} of {}", port.number, to_string(port.node_guid));
}

// An active port needs none: a cable says as much, and all its settings would only be zeros.
std::optional<PortInfo> info_of(const ListedLink& link) {
    if (link.state == PortState::unknown || (link.state >= PortState::active && link.far)) return std::nullopt;
    PortInfo info;
    const bool is_up = link.state > PortState::down;
    info.write(PortInfo::state_field, static_cast<unsigned>(link.state));
    info.write(PortInfo::physical_state_field,
               static_cast<unsigned>(is_up ? PhysicalState::link_up : link.physical_state));
    if (link.near.type != NodeType::switch_node) info.write(PortInfo::lid_field, link.near.lid.value_or(Lid{}).value);
    if (is_up) info.write_active_rate(link.rate);
    return info;
}

}  // namespace

void LinkList::reject(std::size_t line, std::string_view problem, std::string_view hint) const {
    fail({Cause::bad_input, fmt::format("{}:{}: {}", file_, line, problem), std::string(hint)});
}

void LinkList::reject_as_cut(std::size_t line, std::string_view problem) const {
    reject(line, problem, "The file is cut short, or lines are missing or broken in two");
}

PortNumber LinkList::port_number(std::size_t line, std::optional<std::uint64_t> value) const {
    if (!value || *value < 1 || *value > max_port_number)
        reject(line, fmt::format("a port's number is not within 1 to {}", max_port_number));
    return static_cast<PortNumber>(*value);
}

Lid LinkList::lid(std::size_t line, std::optional<std::uint64_t> value) const {
    if (!value || *value > UINT16_MAX) reject(line, "a LID is not within 0 to 65535");
    return {static_cast<std::uint16_t>(*value)};
}

void LinkList::add(const ListedLink& link) {
    if (links_.size() == max_saved_ports) reject(link.line, fmt::format("past the limit of {} ports", max_saved_ports));
    links_.push_back(link);
}

// If only port GUIDs are listed, a node takes that of its first port. A further port belongs to it if it has the
// same description, and the same GUID (a plane) or one that is 1 or 8 higher for each port, as the makers count.
void LinkList::group_ports_into_nodes() {
    std::map<std::pair<Guid, PortNumber>, ListedPort> ports;
    for_each_end(links_, [&](std::size_t line, const ListedPort& port) {
        if (!port.node_guid && !port.port_guid) reject(line, "a GUID is 0");
        if (!port.node_guid) ports.try_emplace({port.port_guid, port.number}, port);
    });

    const ListedPort* previous = nullptr;
    for (auto& entry : ports) {
        ListedPort& port = entry.second;
        port.node_guid = port.port_guid;
        for (const std::uint64_t step : {8U, 1U}) {
            const auto first = ports.find({Guid{port.port_guid.value - (step * (port.number - 1U))}, 1});
            if (first != ports.end() && first->second.node_guid && first->second.description == port.description)
                port.node_guid = first->second.node_guid;
        }
        if (previous != nullptr && previous->port_guid == port.port_guid) port.node_guid = previous->node_guid;
        previous = &port;
    }

    for_each_end(links_, [&](std::size_t /*line*/, ListedPort& port) {
        if (!port.node_guid) port.node_guid = ports.at({port.port_guid, port.number}).node_guid;
    });
}

void LinkList::add_nodes() {
    std::map<Guid, std::pair<std::size_t, ListedPort>> nodes;  // merged facts, and the first line, of each node
    for_each_end(links_, [&](std::size_t line, const ListedPort& port) {
        auto& [first_line, node] = nodes.try_emplace(port.node_guid, line, port).first->second;
        if (node.type != port.type)
            reject(line, fmt::format("{} is another kind of node in line {}", to_string(port.node_guid), first_line));
        if (port.port_count != 0 && port.number > port.port_count)
            reject(line, fmt::format("there is no {}, which has {}", place_of(port), counted(port.port_count, "port")));
        node.port_count = std::max({node.port_count, port.port_count, port.number});
        if (!node.description) node.description = port.description;
        if (!node.system_image_guid) node.system_image_guid = port.system_image_guid;
        if (node.vendor_id == 0) node.vendor_id = port.vendor_id;
        if (node.device_id == 0) node.device_id = port.device_id;
    });

    SavedSize size;
    for (const auto& [guid, told] : nodes) {
        const auto& [line, node] = told;
        if (const auto fits = size.add_node(node.port_count); !fits) reject(line, fits.error().message);
        NodeInfo info = NodeInfo::of(node.type, node.port_count, guid);
        info.write(NodeInfo::system_image_guid_field, node.system_image_guid.value);
        info.write(NodeInfo::vendor_id_field, node.vendor_id);
        info.write(NodeInfo::device_id_field, node.device_id);
        if (info.is_switch()) info.write(NodeInfo::port_guid_field, node.port_guid.value);
        topology_.nodes[topology_.add_node(info).first].description = node.description;
    }
}

PortRef LinkList::add_port(std::size_t line, const ListedPort& listed) {
    const PortRef at{*topology_.find(listed.node_guid), listed.number};
    Port& port = topology_.port({at.node, listed.type == NodeType::switch_node ? PortNumber{0} : at.port});
    const bool tells_lid = listed.lid && listed.lid->value != 0;
    if (tells_lid && port.lid && port.lid->value != 0 && port.lid != listed.lid) {
        reject(line, fmt::format("{} has LID {} here, but {} in an earlier line", place_of(listed), listed.lid->value,
                                 port.lid->value));
    }
    if (tells_lid || !port.lid) port.lid = listed.lid;
    if (!port.guid) port.guid = listed.port_guid;
    return at;
}

void LinkList::check_far_ends(Listed listed, const std::vector<std::vector<bool>>& has_line) const {
    const auto is_listed = [&](const ListedLink& link) {
        return link.far && has_line[*topology_.find(link.far->node_guid)][link.far->number];
    };
    if (listed == Listed::all_once_or_all_twice && std::ranges::none_of(links_, is_listed)) return;
    for (const ListedLink& link : links_) {
        if (!link.far || is_listed(link)) continue;
        if (listed != Listed::ends_at_switches || link.far->type == NodeType::switch_node)
            reject_as_cut(link.line, fmt::format("the far end, {}, has no line of its own", place_of(*link.far)));
    }
}

Topology LinkList::finish(Listed listed) && {
    if (links_.empty()) fail({Cause::bad_input, fmt::format("{}: it lists no port", file_)});
    topology_.source = Topology::Source::file;

    group_ports_into_nodes();
    add_nodes();

    std::vector<std::vector<bool>> has_line;
    has_line.reserve(topology_.nodes.size());
    for (const Node& node : topology_.nodes) has_line.emplace_back(node.ports.size());
    for (const ListedLink& link : links_) {
        const PortRef near = add_port(link.line, link.near);
        if (has_line[near.node][near.port])
            reject(link.line, place_of(link.near) + " appears a second time", "Keep one dump in a file");
        has_line[near.node][near.port] = true;

        topology_.port(near).info = info_of(link);
        if (link.far || link.state > PortState::down) topology_.port(near).rate = link.rate;
        if (!link.far) continue;

        const PortRef far = add_port(link.line, *link.far);
        if (near == far || !topology_.connect(near, far))
            reject(link.line, fmt::format("the cable to {} contradicts another line", place_of(*link.far)));
        if (!has_line[far.node][far.port]) topology_.port(far).rate = link.rate;
    }

    check_far_ends(listed, has_line);
    topology_.sort();
    return std::move(topology_);
}

LinkRate parse_listed_rate(std::string_view width, std::string_view speed) {
    LinkRate rate{0, parse_speed(speed)};
    for (const std::uint8_t lanes : std::array<std::uint8_t, 5>{1, 2, 4, 8, 12}) {
        if (equals_any_case(width, std::to_string(lanes) + "x")) rate.lanes = lanes;
    }
    using Figure = std::pair<std::string_view, Speed>;
    for (const auto& [figure, meant] :
         {Figure{"2.5", Speed::sdr}, Figure{"5", Speed::ddr}, Figure{"10", Speed::qdr}, Figure{"14", Speed::fdr},
          Figure{"25", Speed::edr}, Figure{"50", Speed::hdr}, Figure{"100", Speed::ndr}, Figure{"200", Speed::xdr}}) {
        if (speed == figure) rate.speed = meant;
    }
    return rate;
}

PortState parse_listed_state(std::string_view word) {
    if (starts_with_any_case(word, "ACT")) return PortState::active;
    if (starts_with_any_case(word, "ARM")) return PortState::armed;
    if (starts_with_any_case(word, "INI")) return PortState::init;
    return equals_any_case(word, "DOWN") || equals_any_case(word, "DWN") ? PortState::down : PortState::unknown;
}

}  // namespace diag
