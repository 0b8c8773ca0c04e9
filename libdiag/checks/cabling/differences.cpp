#include "checks/cabling/differences.hpp"

#include <algorithm>

#include "analysis/port_names.hpp"

namespace diag::checks {

extern const Check plane_lost;

namespace {

using Wiring = std::map<Socket, Socket>;

Socket socket_of(const Topology& topology, PortRef at) { return {topology.nodes[at.node].guid(), at.port}; }

// From both ends.
Wiring wiring_of(const Topology& topology) {
    Wiring wiring;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            if (const auto peer = topology.port({index, number}).peer)
                wiring[socket_of(topology, {index, number})] = socket_of(topology, *peer);
        }
    }
    return wiring;
}

struct SavedCable {
    const Topology& topology;
    Socket socket;
    const NameMap& names;

    [[nodiscard]] Place place() const { return cable_at(topology, port_at(topology, socket), names); }
};

void remove_cable(Wiring& wiring, Socket socket) {
    wiring.erase(Socket(wiring.at(socket)));
    wiring.erase(socket);
}

// Each step takes the cables that it explains out of `gone_` and `come_`.
class Comparison {
public:
    explicit Comparison(const SubnetEvidence& fabric)
        : fabric_(fabric),
          now_(fabric.topology),
          then_(fabric.seen.expected ? fabric.seen.expected->topology : nothing_),
          planes_(now_),
          found_{planned_ports(fabric.seen.plans)},
          gone_(wiring_of(then_)),
          come_(wiring_of(now_)) {}

    Differences run() && {
        add_plans();
        std::erase_if(gone_, [&](const auto& cable) {
            return come_.contains(cable.first) && come_[cable.first] == cable.second && come_.erase(cable.first) != 0;
        });
        leave_out_uncertain_cables();

        found_.missing_parts = parts_only_in(then_, now_, gone_);
        if (fabric_.seen.expected) found_.new_parts = parts_only_in(now_, then_, come_);

        find_swaps();
        find_moves();
        while (!gone_.empty()) {
            const auto [one, other] = *gone_.begin();
            const bool is_explained = is_a_lost_plane(one, other);
            Place place = take(gone_, one);
            if (!is_explained) found_.missing_cables.push_back(std::move(place));
        }
        find_new_cables();
        return std::move(found_);
    }

private:
    // A plan is newer than a saved fabric, and may add nodes to it.
    void add_plans() {
        for (const auto& [socket, cables] : found_.planned) {
            if (gone_.contains(socket)) remove_cable(gone_, socket);
            for (const PortRef plane : planes_.plug_of(port_at(now_, socket))) {
                if (!then_.find(now_.nodes[plane.node].guid())) planned_nodes_.insert(now_.nodes[plane.node].guid());
                leave_to_its_row(socket_of(now_, plane));
            }
        }
        for (const auto& [socket, cables] : found_.planned) {
            if (cables[0].far->node_guid) gone_[socket] = cables[0].far->socket();
        }
    }

    // A plan has one row for all the planes of a cable.
    void leave_to_its_row(Socket plane) {
        for (Wiring* wiring : {&gone_, &come_}) {
            if (wiring->contains(plane) && !found_.planned.contains(plane) &&
                !found_.planned.contains(wiring->at(plane)))
                remove_cable(*wiring, plane);
        }
    }

    // A cable that is where it was, on fewer planes, has a check of its own.
    [[nodiscard]] bool is_a_lost_plane(Socket one, Socket other) const {
        if (fabric_.settings.skipped.contains(plane_lost.name) || !now_.find(one.first) || !now_.find(other.first))
            return false;

        // An adapter's port that has no link may be unknown, so look from the switch.
        if (!now_.nodes[*now_.find(one.first)].is_switch()) std::swap(one, other);
        const PortRef at = port_at(now_, one);
        const PortRef far = port_at(now_, other);
        if (at.port > now_.nodes[at.node].port_count() || planes_.leads(at)) return false;

        const auto peer = now_.port(planes_.lead_of(at)).peer;
        return peer && planes_.asics_with(peer->node) == planes_.asics_with(far.node) &&
               (!now_.nodes[far.node].is_switch() || peer->port == far.port);
    }

    void leave_out_uncertain_cables() {
        for (const Socket& socket : uncertain_ports(now_)) leave_out(socket);

        // Of two nodes with one GUID, the one that was found first may be the wrong one.
        for (const Gap& gap : now_.gaps) {
            if (!gap.claimed) continue;
            for (const auto& [socket, facing] : Wiring(come_)) {
                if (socket.first != gap.claimed || !come_.contains(socket)) continue;
                leave_out(facing);
                remove_cable(come_, socket);
            }
        }
    }

    void leave_out(Socket facing) {
        if (!gone_.contains(facing)) return;
        silent_.insert(gone_[facing].first);
        remove_cable(gone_, facing);
    }

    [[nodiscard]] End end_at(Socket socket) const {
        const auto index = now_.find(socket.first);
        const bool is_there =
            index && (now_.nodes[*index].knows_port(socket.second) || found_.planned.contains(socket));
        return end_of(is_there ? now_ : then_, port_at(is_there ? now_ : then_, socket), fabric_.names());
    }

    Place take(Wiring& wiring, Socket socket) const {
        Place place{end_at(socket), end_at(wiring.at(socket))};
        remove_cable(wiring, socket);
        return place;
    }

    std::vector<FabricPart> parts_only_in(const Topology& in, const Topology& other, Wiring& cables) {
        const auto is_in_other = [&](NodeIndex node) {
            return other.find(in.nodes[node].guid()) || planned_nodes_.contains(in.nodes[node].guid());
        };

        std::vector<FabricPart> parts;
        std::set<NodeIndex> seen;
        for (NodeIndex start = 0; start < in.nodes.size(); ++start) {
            if (is_in_other(start) || replacements_.contains(in.nodes[start].guid()) || !seen.insert(start).second)
                continue;

            std::vector<NodeIndex> nodes{start};
            FabricPart part{};
            for (std::size_t next = 0; next < nodes.size(); ++next) {
                const Node& node = in.nodes[nodes[next]];
                for (PortNumber number = 1; number <= node.port_count(); ++number) {
                    const auto peer = node.ports[number].peer;
                    const bool is_edge = peer && is_in_other(peer->node);
                    if (peer && !is_edge && seen.insert(peer->node).second) nodes.push_back(peer->node);
                    if (!cables.contains({node.guid(), number})) continue;

                    if (is_edge && &in == &then_) note_successor(socket_of(in, *peer), part);
                    Place place = take(cables, {node.guid(), number});
                    if (is_edge) part.places.push_back(std::move(place));
                }
            }
            if (finish_part(part, in, nodes)) parts.push_back(std::move(part));
        }
        return parts;
    }

    // False if the part may only be out of sight.
    bool finish_part(FabricPart& part, const Topology& in, const std::vector<NodeIndex>& nodes) {
        if (std::ranges::any_of(nodes, [&](NodeIndex node) { return silent_.contains(in.nodes[node].guid()); })) {
            for (const NodeIndex node : nodes) found_.hidden_nodes.insert(in.nodes[node].guid());
            return false;
        }

        const NodeIndex main = std::ranges::max(nodes, {}, [&](NodeIndex node) { return in.nodes[node].is_switch(); });
        part.main_node = describe_place(in.nodes[main], std::nullopt, fabric_.names());
        part.has_switch = in.nodes[main].is_switch();
        part.other_nodes = nodes.size() - 1;
        if (part.has_switch || part.places.empty())
            part.places.insert(part.places.begin(), {end_of(in, main, fabric_.names())});
        return true;
    }

    void note_successor(Socket facing, FabricPart& part) {
        if (!come_.contains(facing) || then_.find(come_[facing].first)) return;

        replacements_.insert(come_[facing].first);
        part.successor = describe_place(now_.nodes[*now_.find(come_[facing].first)], std::nullopt, fabric_.names());
        remove_cable(come_, facing);
    }

    // a-b and c-d have become a-d and c-b.
    void find_swaps() {
        for (const auto& [a, b] : Wiring(gone_)) {
            if (!gone_.contains(a) || !come_.contains(a) || !gone_.contains(come_[a])) continue;
            const Socket d = come_[a];
            const Socket c = gone_[d];
            if (!come_.contains(c) || come_[c] != b || c == a) continue;

            // The plugs that were mixed up are on one node, if any two are.
            const auto [one, other] = a.first == c.first ? std::pair(a, c) : std::pair(d, b);
            remove_cable(gone_, a);
            remove_cable(gone_, c);
            found_.swapped.emplace_back(take(come_, one), take(come_, other));
        }
    }

    // If both planned ends have another cable, a slip by some ports on the right node is the likelier one.
    void find_moves() {
        for (const bool on_the_right_node : {true, false}) {
            for (const auto& [fixed, was] : Wiring(gone_)) {
                if (!gone_.contains(fixed) || !come_.contains(fixed) ||
                    (on_the_right_node && come_[fixed].first != was.first))
                    continue;

                remove_cable(gone_, fixed);
                found_.moved.push_back({take(come_, fixed), end_at(was), found_.planned.contains(fixed)});
            }
        }
    }

    void find_new_cables() {
        // What a plan says about these ports has its own finding.
        for (const Plan& plan : fabric_.seen.plans) {
            for (const PlanRow& row : plan.rows) {
                for (const PlanEnd* end : {&row.from, &row.to}) {
                    if (!row.is_on_the_fabric() && come_.contains(end->socket())) remove_cable(come_, end->socket());
                }
            }
        }

        // A plan has no links inside a chassis.
        while (!come_.empty()) {
            const Socket socket = come_.begin()->first;
            Place place = take(come_, socket);
            const PortRef at = port_at(now_, socket);
            if (fabric_.seen.expected || (is_outside_cable(now_, at) && planes_.leads(at)))
                found_.new_cables.push_back(std::move(place));
        }
    }

    const SubnetEvidence& fabric_;
    const Topology nothing_;
    const Topology &now_, &then_;
    Planes planes_;
    Differences found_;
    Wiring gone_, come_;
    std::set<Guid> silent_, replacements_, planned_nodes_;
};

}  // namespace

std::string FabricPart::others_text() const {
    return other_nodes == 0 ? "" : ", with " + counted(other_nodes, "more node") + " behind it";
}

std::optional<Differences> find_differences(const SubnetEvidence& fabric, Report& report) {
    if (fabric.seen.has_expectations()) return Comparison(fabric).run();

    report.cannot_run(Missing::expected_fabric);
    return std::nullopt;
}

void cover_expected_cables(const SubnetEvidence& fabric, Report& report) {
    const Topology& now = fabric.topology;
    const std::set<Socket> uncertain = uncertain_ports(now);
    const auto why_not = [&](Socket one, Socket other) -> std::optional<Missing> {
        if (uncertain.contains(one) || uncertain.contains(other)) return Missing::uncertain_link;
        return unless(now.find(one.first) && now.find(other.first),
                      fabric.seen.hides_nodes() ? Missing::view : Missing::other_finding);
    };

    std::set<Socket> planned;
    for (const Plan& plan : fabric.seen.plans) {
        for (const PlanRow& row : plan.rows) {
            if (row.kind == PlanRow::Kind::remark) continue;
            report.judged_unless(
                PlannedCable{&plan, &row, &row.from, &row.to},
                row.kind == PlanRow::Kind::unclear ? Missing::clear_row : why_not(row.from.socket(), row.to.socket()));
            planned.insert({row.from.socket(), row.to.socket()});
        }
    }
    if (!fabric.seen.expected) return;

    const Topology& then = fabric.seen.expected->topology;
    for (const auto& [one, other] : wiring_of(then)) {
        if (one < other && !planned.contains(one) && !planned.contains(other))
            report.judged_unless(SavedCable{then, one, fabric.names()}, why_not(one, other));
    }
}

std::set<Socket> uncertain_ports(const Topology& topology) {
    std::set<Socket> ports;
    for (const Gap& gap : topology.gaps) {
        // A port whose peer is known may still lack a detail.
        const PortRef at{gap.node, gap.port.value_or(0)};
        if (at.port != 0 && !topology.port(at).peer) ports.insert(socket_of(topology, at));
    }
    for (const LostLink& link : topology.lost_links) ports.insert(socket_of(topology, link.at));
    return ports;
}

}  // namespace diag::checks
