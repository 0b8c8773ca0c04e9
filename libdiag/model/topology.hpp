// A fabric as a plain value. It may be partial, and then says where.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/time_text.hpp"
#include "model/attributes.hpp"

namespace diag {

using NodeIndex = std::uint32_t;

struct PortRef {
    NodeIndex node = 0;
    PortNumber port = 0;

    auto operator<=>(const PortRef&) const = default;
};

struct Port {
    Guid guid{};               // on a switch, only port 0 has a GUID and a LID
    std::optional<Lid> lid{};  // as reported: it may be 0
    std::optional<std::uint8_t> lmc{};
    LinkRate rate{};
    std::optional<PortRef> peer{};
    std::optional<PortInfo> info{};  // without its M_Key. Saved text has none
    bool fdr10_supported = false;
    bool fdr10_enabled = false;

    [[nodiscard]] bool is_disabled() const { return info && info->physical_state() == PhysicalState::disabled; }
    // Saved text tells only whether there was a link.
    [[nodiscard]] bool is_linked() const { return peer || (info && info->state() > PortState::down && !is_disabled()); }
    [[nodiscard]] bool has_manager() const { return info && info->capabilities().is_subnet_manager(); }
    // Up, but not yet taken into service by the subnet manager.
    [[nodiscard]] bool is_stuck() const {
        return info && (info->state() == PortState::init || info->state() == PortState::armed);
    }
    bool operator==(const Port&) const = default;
};

constexpr void describe(auto& field, Type<Port> /*type*/) {
    field.by_hand(&Port::guid);
    field.by_hand(&Port::lid);
    field.by_hand(&Port::lmc);
    field.by_hand(&Port::rate);
    field.by_hand(&Port::peer);
    field.by_hand(&Port::info);
    field.by_hand(&Port::fdr10_supported);
    field.by_hand(&Port::fdr10_enabled);
}

// How a model's ports are labelled. Histories store these numbers.
enum class Panel : std::uint8_t { unknown, qm8700_split, qm9700, qm9700_split, q3400 };
constexpr Panel last_of(Panel /*any*/) { return Panel::q3400; }
std::string_view name_of(Panel panel);

struct Node {
    NodeInfo info{};
    std::optional<std::string> description{};
    std::optional<SwitchInfo> switch_info{};
    std::vector<Port> ports{};            // by number; only a switch uses port 0
    std::optional<Panel> stated_panel{};  // if a file lists its labels, which overrule its model's

    [[nodiscard]] Guid guid() const { return info.guid(); }
    [[nodiscard]] bool is_switch() const { return info.is_switch(); }
    [[nodiscard]] PortNumber port_count() const { return info.port_count(); }
    // The adapter inside a switch that serves in-network reductions. It is no host, and has no cable.
    [[nodiscard]] bool is_aggregation_node() const;
    [[nodiscard]] bool is_host_adapter() const { return info.type() == NodeType::adapter && !is_aggregation_node(); }
    [[nodiscard]] PortNumber last_end_port() const { return is_switch() ? PortNumber{0} : port_count(); }
    // The port that holds the GUID, LID and capabilities for port `number`.
    [[nodiscard]] const Port& end_port(PortNumber number) const { return ports[is_switch() ? 0 : number]; }
    [[nodiscard]] bool has_enhanced_port0() const { return switch_info && switch_info->has_enhanced_port0(); }

    [[nodiscard]] Guid port_guid(PortNumber number) const {
        return end_port(number).guid || !is_switch() ? end_port(number).guid : guid();
    }
    [[nodiscard]] Lid lid(PortNumber number) const { return end_port(number).lid.value_or(Lid{}); }  // 0 if unknown
    // A switch has all its ports. Of an adapter, only those are known through which it was reached.
    [[nodiscard]] bool knows_port(PortNumber number) const {
        return number <= port_count() && (is_switch() || ports[number].peer || ports[number].info);
    }

    // An XDR adapter's port has a link on each plane, all with one GUID. The first of them stands for the port.
    [[nodiscard]] std::vector<PortNumber> planes_of(PortNumber number) const;  // at least itself
    [[nodiscard]] bool is_further_plane(PortNumber number) const;

    // Stores a port's PortInfo and what follows from it. A switch's port 0 must come first.
    void set_port_info(PortNumber number, PortInfo port_info);
    bool operator==(const Node&) const = default;
};

constexpr void describe(auto& field, Type<Node> /*type*/) {
    field.by_hand(&Node::info);
    field.by_hand(&Node::description, Text::node);
    field.by_hand(&Node::switch_info);
    field.by_hand(&Node::ports);
    field.by_hand(&Node::stated_panel);
}

// Something that could not be learned, and where.
struct Gap {
    enum class Kind : std::uint8_t {
        silent_peer,     // the link is up, and whatever is behind it does not answer
        missing_detail,  // the node is known, but one of its attributes is not
        duplicate_guid,  // what is behind the link claims the GUID of another node
    };
    Kind kind = Kind::missing_detail;
    NodeIndex node = 0;
    std::optional<PortNumber> port{};
    Error error{};
    Guid claimed{};  // the duplicate GUID

    // Otherwise it is a limit of our view: of time, of keys or partitions, of a subnet manager that is at work, or of
    // what was asked for.
    [[nodiscard]] bool is_a_fault() const {
        return error.cause != Cause::deadline && error.cause != Cause::no_access && error.cause != Cause::busy &&
               !is_out_of_scope();
    }
    [[nodiscard]] bool is_out_of_scope() const { return error.cause == Cause::usage; }
};

constexpr void describe(auto& field, Type<Gap> /*type*/) {
    field("kind", &Gap::kind);
    field.by_hand(&Gap::node);
    field("port", &Gap::port);
    field("claimed_guid", &Gap::claimed);
    field.inlined(&Gap::error);
}

std::string_view name_of(Gap::Kind kind);
constexpr Gap::Kind last_of(Gap::Kind /*any*/) { return Gap::Kind::duplicate_guid; }

// A link that was up when the sweep began, and is down now.
struct LostLink {
    PortRef at{};
    // The far end, if it was reached. It may have left the fabric with the link.
    Guid peer_guid{};
    PortNumber peer_port = 0;
    std::string peer_description{};
    std::optional<WallTime> since{};  // if it went down before the sweep, and a collector saw that
    bool peer_is_switch = false;
    std::vector<std::string> behind{};  // the adapters that have left the fabric with that switch, at one of its links
    bool was_still_up = false;          // at `since`, which is then a collector's last sample of it
};

constexpr void describe(auto& field, Type<LostLink> /*type*/) {
    field.by_hand(&LostLink::at);
    field("peer_guid", &LostLink::peer_guid);
    field("peer_port", &LostLink::peer_port);
    field("peer_description", &LostLink::peer_description, Text::node);
    field("since", &LostLink::since);
    field("peer_is_switch", &LostLink::peer_is_switch);
    field("adapters_behind", &LostLink::behind, Text::node);
    field("was_still_up", &LostLink::was_still_up);
}

struct Topology {
    enum class Source : std::uint8_t { walk, subnet_administrator, file, sysfs };

    Source source = Source::walk;
    std::vector<Node> nodes;
    std::optional<PortRef> origin;  // the port that it was seen from
    std::vector<Gap> gaps;
    std::vector<LostLink> lost_links;
    std::unordered_map<Guid, NodeIndex> by_guid;  // `add_node` and `sort` keep it

    // The node with this NodeInfo's GUID, added if it is new; and whether it was.
    std::pair<NodeIndex, bool> add_node(const NodeInfo& info);
    [[nodiscard]] std::optional<NodeIndex> find(Guid node_guid) const;
    [[nodiscard]] std::optional<PortRef> find(Guid node_guid, PortNumber number) const;

    [[nodiscard]] std::optional<PortRef> find_port(Guid port_guid) const;

    [[nodiscard]] std::optional<PortRef> find_lid(Lid lid) const;  // any of a port's LIDs

    // False, with nothing changed, if a port does not exist or is cabled elsewhere.
    bool connect(PortRef one, PortRef other);
    void disconnect(PortRef at);

    // A ring joins the four ASICs of a Q3400. It is slow, and carries only that switch's own management traffic.
    [[nodiscard]] bool is_ring_link(PortRef at) const;
    // A link of that ring, or to an aggregation node: it has no cable.
    [[nodiscard]] bool is_inner_link(PortRef at) const;
    // The switch that jobs' packets reach by this port, if any.
    [[nodiscard]] std::optional<NodeIndex> switch_behind(PortRef at) const;

    // Orders nodes by GUID and gaps by place, so that nothing depends on which answer came first.
    void sort();

    Port& port(PortRef at) { return nodes[at.node].ports[at.port]; }
    [[nodiscard]] const Port& port(PortRef at) const { return nodes[at.node].ports[at.port]; }
    [[nodiscard]] const Port& end_port(PortRef at) const { return nodes[at.node].end_port(at.port); }
};

constexpr void describe(auto& field, Type<Topology> /*type*/) {
    field.by_hand(&Topology::source);
    field.by_hand(&Topology::nodes);
    field.by_hand(&Topology::origin);
    field.by_hand(&Topology::gaps);
    field.by_hand(&Topology::lost_links);
    field.unsaved(&Topology::by_guid);
}

std::string_view name_of(Topology::Source source);

// Adds the links that `before` has, and that are down in `now`, to its lost links.
void note_lost_links(const Topology& before, Topology& now);

bool has_planes(const Topology& topology);
// For each switch, a number that it shares with all switches that jobs' packets reach from it. Planes are such parts.
std::vector<NodeIndex> parts_of(const Topology& topology);

// A cable's rate against what both of its ends support, or have enabled. None if either is not known.
enum class Ability : std::uint8_t { supported, enabled };
std::optional<Headroom> headroom_of(const Topology& topology, PortRef at, Ability ability);

// The hops of the longest directed route that a walk from the origin needs.
unsigned longest_probe(const Topology& topology);

// How many cables lie between `start` and each node, if only switches forward. None for a node out of reach.
std::vector<std::optional<unsigned>> distances_from(const Topology& topology, PortRef start);

}  // namespace diag
