#include "analysis/credit_loops.hpp"

#include <algorithm>

#include "analysis/routing.hpp"
#include "analysis/tiers.hpp"
#include "core/cycles.hpp"

namespace diag {
namespace {

constexpr std::size_t lane_count = 16;
constexpr std::size_t most_hops = 64;

// A vertex of its graph is a lane of a port that is on a cycle if all lanes count as one.
class LaneGraph {
public:
    explicit LaneGraph(const FabricSnapshot& fabric)
        : fabric_(fabric),
          topology_(fabric.topology),
          ports_(fabric.routes->cyclic_ports.begin(), fabric.routes->cyclic_ports.end()) {
        for (const LaneTable& table : fabric.lanes.tables) {
            if (const auto node = topology_.find(table.node_guid)) tables_[{*node, table.in, table.out}] = &table;
        }
        for (const PathLevels& levels : fabric.lanes.levels) levels_[levels.source] = &levels;
    }

    LaneLoop run() && {
        const std::vector<PortRef> hosts = routed_host_ports(fabric_);
        std::set<NodeIndex> sampled;
        for (const PortRef source : hosts) {
            const PathLevels* levels = levels_from(source);

            // Without its levels, a host can show little that its neighbour does not.
            if (levels == nullptr && !sampled.insert(topology_.port(source).peer->node).second) {
                found_.lanes_are_known = false;
                continue;
            }
            for (const PortRef destination : hosts) add_routes(source, destination, levels);
        }

        std::vector<std::vector<std::size_t>> successors(ports_.size() * lane_count);
        for (const auto& [from, to] : waits_) successors[from].push_back(to);
        for (const std::size_t vertex : find_cycles(successors).one)
            found_.ports.push_back(ports_[vertex / lane_count]);
        return std::move(found_);
    }

private:
    [[nodiscard]] const PathLevels* levels_from(PortRef source) const {
        for (const Guid guid : {topology_.port(source).guid, topology_.nodes[source.node].guid()}) {
            if (const auto found = levels_.find(guid); found != levels_.end()) return found->second;
        }
        return nullptr;
    }

    void add_routes(PortRef source, PortRef destination, const PathLevels* levels) {
        const Lid first = topology_.nodes[destination.node].lid(destination.port);
        if (source == destination || !first.is_unicast()) return;

        for (unsigned path = 0; path < 1U << topology_.port(destination).lmc.value_or(0); ++path) {
            const unsigned lid = first.value + path;
            const bool has_level = levels != nullptr && lid < levels->by_lid.size() && levels->by_lid[lid] < lane_count;
            if (follow(source, destination, lid))
                add_waits(has_level ? std::optional(levels->by_lid[lid]) : std::nullopt);
        }
    }

    // Leaves the route in `way_`. False if it does not arrive.
    bool follow(PortRef source, PortRef destination, unsigned lid) {
        way_.clear();
        for (auto at = topology_.port(source).peer; at && way_.size() < most_hops;) {
            if (!topology_.nodes[at->node].is_switch()) return at == destination;

            const Result<UnicastTable>& table = fabric_.tables[at->node];
            if (!table || lid >= table->size() || (*table)[lid] > topology_.nodes[at->node].port_count()) return false;
            way_.push_back({at->node, at->port, (*table)[lid]});
            at = topology_.port({at->node, (*table)[lid]}).peer;
        }
        return false;
    }

    void add_waits(std::optional<std::uint8_t> level) {
        const auto index_of = [&](std::size_t hop) -> std::optional<std::size_t> {
            const PortRef out{way_[hop].node, way_[hop].out};
            const auto found = std::ranges::lower_bound(ports_, out);
            if (found == ports_.end() || *found != out) return std::nullopt;
            return static_cast<std::size_t>(found - ports_.begin());
        };

        for (std::size_t hop = 1; hop < way_.size(); ++hop) {
            const auto from = index_of(hop - 1);
            const auto to = from ? index_of(hop) : std::nullopt;
            if (!to) continue;

            const auto held = lane_at(way_[hop - 1], level);
            const auto wanted = lane_at(way_[hop], level);
            if (held && wanted) waits_.emplace((*from * lane_count) + *held, (*to * lane_count) + *wanted);
            if (!held || !wanted) found_.lanes_are_known = false;
        }
    }

    std::optional<unsigned> lane_at(Turn turn, std::optional<std::uint8_t> level) {
        constexpr Field operational_lanes{344, 4};
        const std::optional<PortInfo>& info = topology_.port({turn.node, turn.out}).info;
        if (info && info->read(operational_lanes) == 1) return 0;

        const auto found = tables_.find(turn);
        if (found == tables_.end()) {
            if (level) found_.unread_tables.insert(turn);
            return std::nullopt;
        }

        const LaneTable& table = *found->second;
        const bool has_one_lane = table.lanes == table.lane_of(0) * 0x1111'1111'1111'1111ULL;
        return level || has_one_lane ? std::optional(table.lane_of(level.value_or(0))) : std::nullopt;
    }

    const FabricSnapshot& fabric_;
    const Topology& topology_;
    std::vector<PortRef> ports_;
    std::map<Turn, const LaneTable*> tables_;
    std::map<Guid, const PathLevels*> levels_;
    std::set<std::pair<std::size_t, std::size_t>> waits_;
    std::vector<Turn> way_;
    LaneLoop found_;
};

// Parallel cables count as one.
bool switches_form_no_cycle(const Topology& topology) {
    const std::vector<NodeIndex> parts = parts_of(topology);
    std::size_t neighbours = 0;
    std::size_t joined = 0;  // switches but the first of each part
    for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
        if (!topology.nodes[node].is_switch()) continue;

        const std::vector<NodeIndex> beside = switches_beside(topology, node);
        neighbours += std::set(beside.begin(), beside.end()).size();
        joined += parts[node] == node ? 0U : 1U;
    }
    return neighbours == 2 * joined;
}

std::vector<NodeIndex> first_switches(const Topology& topology, PortRef origin) {
    if (topology.nodes[origin.node].is_switch()) return {origin.node};

    std::vector<NodeIndex> switches;
    for (const PortNumber plane : topology.nodes[origin.node].planes_of(origin.port)) {
        if (const auto leaf = topology.switch_behind({origin.node, plane})) switches.push_back(*leaf);
    }
    return switches;
}

}  // namespace

std::vector<PortRef> routed_host_ports(const FabricSnapshot& fabric) {
    if (!fabric.job.empty()) return fabric.ports_of_job();

    std::vector<PortRef> ports;
    for (const auto& planes : every_host_port(fabric.topology))
        std::ranges::copy_if(planes, std::back_inserter(ports),
                             [&](PortRef at) { return fabric.topology.port(at).peer.has_value(); });
    return ports;
}

LaneLoop find_lane_loop(const FabricSnapshot& fabric) {
    return fabric.routes->credit_loop.empty() ? LaneLoop() : LaneGraph(fabric).run();
}

std::vector<bool> is_safe_on_any_level(const Topology& topology, std::optional<PortRef> origin) {
    const bool has_no_cycle = switches_form_no_cycle(topology);
    std::vector<bool> safe(topology.nodes.size(), has_no_cycle);
    if (has_no_cycle || !origin) return safe;

    const std::vector<unsigned> tiers = tiers_of(topology);
    const auto hops = switch_hops_from(topology, first_switches(topology, *origin));
    std::vector<NodeIndex> nearest_first;
    for (NodeIndex node = 0; node < hops.size(); ++node) {
        if (hops[node]) nearest_first.push_back(node);
    }
    std::ranges::stable_sort(nearest_first, {}, [&](NodeIndex node) { return hops[node]; });

    // The worst that any shortest path to a switch has done. A packet that takes one cable waits for no other.
    enum class Course : std::uint8_t { rising, falling, sideways_once, turning };
    std::vector<Course> courses(hops.size());
    for (const NodeIndex node : nearest_first) {
        safe[node] = courses[node] != Course::turning;

        for (const NodeIndex next : switches_beside(topology, node)) {
            if (hops[next] != *hops[node] + 1) continue;

            Course course = Course::turning;
            if (tiers[next] > tiers[node] && courses[node] == Course::rising) course = Course::rising;
            if (tiers[next] < tiers[node] && courses[node] <= Course::falling) course = Course::falling;
            if (tiers[next] == tiers[node] && hops[node] == 0U) course = Course::sideways_once;
            courses[next] = std::max(courses[next], course);
        }
    }
    return safe;
}

}  // namespace diag
