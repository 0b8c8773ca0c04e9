#include <fmt/format.h>

#include "checks/plan_checks.hpp"
#include "core/text.hpp"
#include "fabric/plan/port_names.hpp"

namespace diag {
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

// Sorts the differences from the expected fabric so that each has one explanation.
class Comparison {
public:
    Findings missing_nodes, new_nodes, missing_cables, new_cables, moved_cables, swapped_cables;

    explicit Comparison(const CheckInput& input)
        : input_(input),
          now_(input.topology()),
          then_(input.fabric->expected ? input.fabric->expected->topology : nothing_),
          planned_(input.fabric->plans),
          gone_(wiring_of(then_)),
          come_(wiring_of(now_)) {
        add_plans();
        std::erase_if(gone_, [&](const auto& cable) {
            return come_.contains(cable.first) && come_[cable.first] == cable.second && come_.erase(cable.first) != 0;
        });
        for (const Gap& gap : now_.gaps) {
            leave_to_other_checks(socket_of(now_, {gap.node, gap.port.value_or(0)}));
            if (!gap.claimed) continue;
            // Of two nodes with one GUID, the one that was found first may be the wrong one.
            for (const auto& [socket, facing] : Wiring(come_)) {
                if (socket.first != gap.claimed || !come_.contains(socket)) continue;
                leave_to_other_checks(facing);
                remove(come_, socket);
            }
        }
        for (const LostLink& link : now_.lost_links) leave_to_other_checks(socket_of(now_, link.at));
        compare_nodes(then_, now_, gone_, missing_nodes);
        if (input.fabric->expected) compare_nodes(now_, then_, come_, new_nodes);
        find_swaps();
        find_moves();
        while (!gone_.empty())
            missing_cables.push_back({Severity::warning,
                                      {take(gone_, gone_.begin()->first)},
                                      "this cable is expected, and has no link",
                                      "Check that it is plugged in, and that both ports are enabled"});
        for (Findings* kind : {&missing_cables, &moved_cables, &swapped_cables}) {
            for (Finding& finding : *kind) planned_.cite(finding);
        }
        std::ranges::move(absent_devices(input), std::back_inserter(missing_nodes));
        find_new_cables();
    }

private:
    static constexpr const char* save_again = "If that is meant, save the fabric again";

    static void remove(Wiring& wiring, Socket socket) {
        wiring.erase(Socket(wiring.at(socket)));
        wiring.erase(socket);
    }

    // A plan is newer than a saved fabric, and may add nodes to it.
    void add_plans() {
        for (const auto& [socket, entries] : planned_.all()) {
            if (gone_.contains(socket)) remove(gone_, socket);
            if (!then_.find(socket.first)) planned_nodes_.insert(socket.first);
        }
        for (const auto& [socket, entries] : planned_.all()) {
            if (entries[0].far->node_guid) gone_[socket] = entries[0].far->socket();
        }
    }

    void find_new_cables() {
        // What a plan says about these ports has its own finding.
        for (const Plan& plan : input_.fabric->plans) {
            for (const PlanRow& row : plan.rows) {
                for (const PlanEnd* end : {&row.from, &row.to}) {
                    if (!row.is_on_the_fabric() && come_.contains(end->socket())) remove(come_, end->socket());
                }
            }
        }
        std::vector<Place> unplanned;
        while (!come_.empty()) {
            const Socket socket = come_.begin()->first;
            Place place = take(come_, socket);
            if (input_.fabric->expected) {
                new_cables.push_back({Severity::warning, {std::move(place)}, "this cable is not expected", save_again});
            } else if (is_outside_cable(now_, {*now_.find(socket.first), socket.second})) {
                unplanned.push_back(std::move(place));
            }
        }
        if (unplanned.empty()) return;
        new_cables.push_back({.severity = Severity::note,
                              .places = unplanned,
                              .evidence = fmt::format("no plan mentions {}", counted(unplanned.size(), "cable")),
                              .next_step = "Nothing, if the plans cover only a part of the fabric",
                              .subject = "unplanned"});
    }

    // What should be behind this port is another check's finding.
    void leave_to_other_checks(Socket facing) {
        if (!gone_.contains(facing)) return;
        silent_.insert(gone_[facing].first);
        remove(gone_, facing);
    }

    [[nodiscard]] End end_at(Socket socket) const {
        const auto index = now_.find(socket.first);
        if (index && (now_.nodes[*index].knows_port(socket.second) || planned_.all().contains(socket)))
            return end_of(now_, PortRef{*index, socket.second}, input_.names());
        return end_of(then_, PortRef{*then_.find(socket.first), socket.second}, input_.names());
    }

    Place take(Wiring& wiring, Socket socket) const {
        Place place{end_at(socket), end_at(wiring.at(socket))};
        remove(wiring, socket);
        return place;
    }

    // Nodes that only `in` has. Those that hang together are one finding: a switch takes its hosts along.
    void compare_nodes(const Topology& in, const Topology& other, Wiring& cables, Findings& findings) {
        const bool missing = &in == &then_;
        const auto is_in_other = [&](NodeIndex node) {
            return other.find(in.nodes[node].guid()) || planned_nodes_.contains(in.nodes[node].guid());
        };
        std::set<NodeIndex> seen;
        for (NodeIndex start = 0; start < in.nodes.size(); ++start) {
            if (is_in_other(start) || replacements_.contains(in.nodes[start].guid()) || !seen.insert(start).second)
                continue;
            std::vector<NodeIndex> part{start};
            std::vector<Place> edges;
            std::string successor;
            for (std::size_t next = 0; next < part.size(); ++next) {
                const Node& node = in.nodes[part[next]];
                for (PortNumber number = 1; number <= node.port_count(); ++number) {
                    const auto peer = node.ports[number].peer;
                    const bool stays = peer && is_in_other(peer->node);
                    if (peer && !stays && seen.insert(peer->node).second) part.push_back(peer->node);
                    if (!cables.contains({node.guid(), number})) continue;
                    if (stays && missing) note_successor(socket_of(in, *peer), successor);
                    Place place = take(cables, {node.guid(), number});
                    if (stays) edges.push_back(std::move(place));
                }
            }
            if (std::ranges::any_of(part, [&](NodeIndex node) { return silent_.contains(in.nodes[node].guid()); }))
                continue;
            const Node& main_node =
                in.nodes[std::ranges::max(part, {}, [&](NodeIndex node) { return in.nodes[node].is_switch(); })];
            if (main_node.is_switch() || edges.empty())
                edges.insert(edges.begin(), {end_of(in, *in.find(main_node.guid()), input_.names())});
            const std::string others_text =
                part.size() > 1 ? ", with " + counted(part.size() - 1, "more node") + " behind it" : "";
            findings.push_back(
                {missing && main_node.is_switch() && successor.empty() ? Severity::critical : Severity::warning,
                 std::move(edges),
                 fmt::format("{} is {}{}{}", describe_place(main_node, std::nullopt, input_.names()),
                             missing ? "missing" : "not expected", others_text, successor),
                 missing && successor.empty() ? "Check its power and its cables" : save_again});
        }
    }

    void note_successor(Socket facing, std::string& words) {
        if (!come_.contains(facing) || then_.find(come_[facing].first)) return;
        replacements_.insert(come_[facing].first);
        words = "; in its place is " +
                describe_place(now_.nodes[*now_.find(come_[facing].first)], std::nullopt, input_.names());
        remove(come_, facing);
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
            remove(gone_, a);
            remove(gone_, c);
            swapped_cables.push_back(
                {Severity::warning,
                 {take(come_, one), take(come_, other)},
                 "these two cables have changed places",
                 fmt::format("Swap the plugs in {} and {}", to_string(end_at(one)), to_string(end_at(other)))});
        }
    }

    // If both planned ends have another cable, a slip by some ports on the right node is the likelier one.
    void find_moves() {
        for (const bool on_the_right_node : {true, false}) {
            for (const auto& [fixed, was] : Wiring(gone_)) {
                if (!gone_.contains(fixed) || !come_.contains(fixed) ||
                    (on_the_right_node && come_[fixed].first != was.first))
                    continue;
                remove(gone_, fixed);
                const Place now = take(come_, fixed);
                moved_cables.push_back({Severity::warning,
                                        {now},
                                        "this cable is expected to end at " + to_string(end_at(was)),
                                        planned_.all().contains(fixed) ? "Plug it in there; or correct the plan"
                                                                       : "Plug it in there; or save the fabric again",
                                        {end_at(was), now[1]}});
            }
        }
    }

    const CheckInput& input_;
    const Topology nothing_;
    const Topology &now_, &then_;
    PlannedCables planned_;
    Wiring gone_, come_;
    std::set<Guid> silent_, replacements_, planned_nodes_;
};

template <Findings Comparison::* kind>
Findings differences(const CheckInput& input) {
    return Comparison(input).*kind;
}

constexpr std::array<Check, 12> cabling_table{{
    {"node-missing", Need::expected, differences<&Comparison::missing_nodes>},
    {"node-new", Need::saved_fabric, differences<&Comparison::new_nodes>},
    {"node-replaced", Need::saved_fabric, replaced_nodes},
    {"node-renamed", Need::plan, renamed_devices},
    {"plan-row", Need::plan, unclear_rows},
    {"cable-missing", Need::expected, differences<&Comparison::missing_cables>},
    {"cable-new", Need::expected, differences<&Comparison::new_cables>},
    {"cable-moved", Need::expected, differences<&Comparison::moved_cables>},
    {"cable-swapped", Need::expected, differences<&Comparison::swapped_cables>},
    {"cable-rate", Need::expected_rates, unexpected_rates},
    {"uplink-pattern", Need::no_expected, off_pattern},
    {"cable-stray", Need::no_expected, stray_cables},
}};

}  // namespace

std::span<const Check> cabling_checks() { return cabling_table; }

}  // namespace diag
