#include "analysis/mesh/load_plan.hpp"

#include <random>

#include "core/text.hpp"

namespace diag {
namespace {

// Each host begins about half of its pairs, so one that is missing is missed by others.
PlannedPair in_turn(const PlannedEnd& one, const PlannedEnd& other) {
    const bool is_swapped = (one.host < other.host) == ((one.host + other.host) % 2 == 0);
    return is_swapped ? PlannedPair{other, one} : PlannedPair{one, other};
}

class RoutePlanner {
public:
    RoutePlanner(LoadPlan& plan, const FabricRoutes& routes)
        : plan_(plan), routes_(routes), links_(routes.port_count()), is_busy_(routes.port_count()) {}

    void run() {
        find_adapters();
        find_links();

        // Within a leaf, a pair tests only its two adapters. That tells a slow adapter from the cable that leads to it.
        for (const std::size_t shift : {0U, 1U}) {
            begin_round();
            for (const std::vector<std::size_t>& leaf : leaves_) {
                for (std::size_t at = shift; at + 1 < leaf.size() + shift; at += 2)
                    try_pair(leaf[at], leaf[(at + 1) % leaf.size()]);
            }
        }

        while (add_round(plan_.rounds.size() < usual_rounds ? wanted_loads : 1)) {
        }
        std::erase_if(plan_.rounds, [](const auto& round) { return round.empty(); });
        list_uncovered();
    }

private:
    // A slow cable is found where slow pairs cross, so each link wants several.
    static constexpr unsigned wanted_loads = 4;
    static constexpr std::size_t usual_rounds = 32, most_ways = 48, tries = 8;

    struct Adapter {
        PlannedEnd end;
        unsigned loads = 0;
    };
    struct Way {
        std::size_t leaf, target;
    };
    struct Link {
        std::vector<Way> ways{};  // a sample of those that lead over it
        std::size_t way_count = 0;
        unsigned loads = 0;
    };

    // The standard fixes this generator's numbers, but not those of its distributions or of std::shuffle.
    std::size_t below(std::size_t limit) { return random_() % limit; }

    void find_adapters() {
        std::map<NodeIndex, std::vector<std::size_t>> by_leaf;
        for (std::size_t host = 0; host < plan_.hosts.size(); ++host) {
            const Host* found = routes_.hosts().find(plan_.hosts[host]);
            if (found == nullptr) {
                plan_.errors.push_back(
                    {Cause::not_found, "the fabric has no host " + quote(plan_.hosts[host]) + ", so it is not tested"});
                continue;
            }

            for (const PortRef at : found->ports) {
                by_leaf[routes_.topology().port(at).peer->node].push_back(adapters_.size());
                adapters_.push_back({{host, at, routes_.topology().port(at).guid}});
            }
        }
        for (auto& [node, members] : by_leaf) leaves_.push_back(std::move(members));
    }

    void find_links() {
        for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
            for (std::size_t target = 0; target < adapters_.size(); ++target) {
                const auto source =
                    std::ranges::find_if(leaves_[leaf], [&](std::size_t at) { return !share_a_host(at, target); });
                if (source == leaves_[leaf].end() || !routes_.trace(port_of(*source), port_of(target), there_))
                    continue;

                for (const PortRef exit : there_) {
                    Link& link = links_[routes_.index_of(exit)];
                    const std::size_t place = below(++link.way_count);
                    if (link.ways.size() < most_ways) {
                        link.ways.push_back({leaf, target});
                    } else if (place < most_ways) {
                        link.ways[place] = {leaf, target};
                    }
                }
            }
        }
    }

    [[nodiscard]] PortRef port_of(std::size_t adapter) const { return *adapters_[adapter].end.port; }
    [[nodiscard]] bool share_a_host(std::size_t one, std::size_t other) const {
        return adapters_[one].end.host == adapters_[other].end.host;
    }

    void begin_round() {
        plan_.rounds.emplace_back();
        is_busy_.assign(is_busy_.size(), false);
    }

    bool try_pair(std::size_t one, std::size_t other) {
        const auto is_busy = [&](PortRef at) -> bool { return is_busy_[routes_.cable_of(at)]; };
        if (share_a_host(one, other) || is_busy(port_of(one)) || is_busy(port_of(other)) ||
            planned_.contains(std::minmax(one, other)) || !routes_.trace(port_of(one), port_of(other), there_) ||
            std::ranges::any_of(there_, is_busy) || !routes_.trace(port_of(other), port_of(one), back_) ||
            std::ranges::any_of(back_, is_busy))
            return false;

        there_.insert(there_.end(), back_.begin(), back_.end());
        for (const PortRef exit : there_) {
            is_busy_[routes_.cable_of(exit)] = true;
            ++links_[routes_.index_of(exit)].loads;
        }
        for (const std::size_t adapter : {one, other}) {
            is_busy_[routes_.cable_of(port_of(adapter))] = true;
            ++adapters_[adapter].loads;
        }

        planned_.insert(std::minmax(one, other));
        plan_.rounds.back().push_back(in_turn(adapters_[one].end, adapters_[other].end));
        return true;
    }

    void try_link(const Link& link) {
        const std::size_t first_way = below(link.ways.size());
        for (std::size_t step = 0; step < link.ways.size(); ++step) {
            const Way& way = link.ways[(first_way + step) % link.ways.size()];
            const std::vector<std::size_t>& sources = leaves_[way.leaf];
            const std::size_t first = below(sources.size());

            for (std::size_t at = 0; at < std::min(sources.size(), tries); ++at) {
                if (try_pair(sources[(first + at) % sources.size()], way.target)) return;
            }
        }
    }

    // The links that have been loaded least choose first. False if nothing was left to add.
    bool add_round(unsigned wanted) {
        begin_round();

        std::vector<std::pair<std::uint64_t, std::size_t>> needy;
        for (std::size_t at = 0; at < links_.size(); ++at) {
            if (!links_[at].ways.empty() && links_[at].loads < wanted)
                needy.emplace_back((std::uint64_t{links_[at].loads} << 32) + below(UINT32_MAX), at);
        }
        std::ranges::sort(needy);
        for (const auto& [order, at] : needy) {
            if (links_[at].loads == order >> 32) try_link(links_[at]);
        }

        for (std::size_t adapter = 0; adapter < adapters_.size(); ++adapter) {
            const std::size_t first = below(adapters_.size());
            for (std::size_t at = 0; at < most_ways && adapters_[adapter].loads < std::min(wanted, 2U); ++at)
                try_pair(adapter, (first + at) % adapters_.size());
        }
        return !plan_.rounds.back().empty();
    }

    void list_uncovered() {
        const Topology& topology = routes_.topology();
        for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
            for (PortNumber number = 1; topology.nodes[node].is_switch() && number <= topology.nodes[node].port_count();
                 ++number) {
                const PortRef at{node, number};
                const auto far = topology.port(at).peer;
                if (!topology.switch_behind(at) || *far < at) continue;

                ++plan_.cable_count;
                if (links_[routes_.index_of(at)].loads + links_[routes_.index_of(*far)].loads == 0)
                    plan_.uncovered.push_back(at);
            }
        }
    }

    LoadPlan& plan_;
    const FabricRoutes& routes_;
    std::mt19937_64 random_{1};
    std::vector<Adapter> adapters_;
    std::vector<std::vector<std::size_t>> leaves_;
    std::vector<Link> links_;    // by the port that they leave by
    std::vector<bool> is_busy_;  // by cable, in this round
    std::set<std::pair<std::size_t, std::size_t>> planned_;
    std::vector<PortRef> there_, back_;
};

}  // namespace

// As in a tournament: with an odd number of places, round R joins those whose numbers add up to R. The one that would
// meet itself meets the last host, or rests.
LoadPlan plan_by_hosts(std::vector<std::string> hosts, std::size_t most_rounds) {
    std::ranges::sort(hosts, natural_less);
    LoadPlan plan{std::move(hosts)};
    const std::size_t count = plan.hosts.size();
    if (count < 2) return plan;

    const std::size_t places = count % 2 == 1 ? count : count - 1;
    const std::size_t rounds = std::min(places, most_rounds);
    for (std::size_t round = 0; round < rounds; ++round) {
        const std::size_t sum = round * places / rounds;
        std::vector<PlannedPair>& pairs = plan.rounds.emplace_back();

        for (std::size_t one = 0; one < places; ++one) {
            const std::size_t other = (sum + places - one) % places;
            if (one < other) pairs.push_back(in_turn({one}, {other}));
            if (one == other && places < count) pairs.push_back(in_turn({one}, {places}));
        }
    }
    return plan;
}

LoadPlan plan_by_routes(std::vector<std::string> hosts, const FabricRoutes& routes) {
    std::ranges::sort(hosts, natural_less);
    LoadPlan plan{std::move(hosts)};
    RoutePlanner(plan, routes).run();
    return plan;
}

}  // namespace diag
