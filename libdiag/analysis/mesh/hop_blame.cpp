#include "analysis/mesh/hop_blame.hpp"

#include <cmath>
#include <unordered_map>

namespace diag {
namespace {

double share(Losses flows) { return flows.sent == 0 ? 0 : static_cast<double>(flows.lost) / flows.sent; }

// The G statistic for "the first fail more often". Flows are the trials, and not packets: so where a trace does not
// follow the datagrams' path, hops and failures are unrelated, and nothing is blamed.
double contrast(Losses first, Losses second) {
    if (second.sent == 0 || share(first) < 1.5 * share(second)) return 0;
    const auto surprise = [](Losses flows) {
        const double p = share(flows);
        return p <= 0 || p >= 1 ? 0 : -(p * std::log(p) + ((1 - p) * std::log(1 - p))) * flows.sent;
    };
    Losses both = first;
    both += second;
    return 2 * (surprise(both) - surprise(first) - surprise(second));
}

class Search {
public:
    explicit Search(const std::vector<MeshPair>& pairs) : routes_(pairs.size()) {
        for (std::size_t at = 0; at < pairs.size(); ++at) {
            if (pairs[at].state != MeshPair::State::lossy || hits_every_flow(pairs[at])) continue;
            for (const MeshPath& path : pairs[at].paths) add_route(at, path);
        }
    }

    HopBlame run() {
        // The more hops there are, the likelier that one stands out by chance.
        const double threshold = 14 + (2 * std::log(static_cast<double>(hops_.size() + 1)));

        // What lies behind a bad switch sees the same flows fail, so the nearest comes first.
        std::vector<std::size_t> order;
        for (std::size_t id = 0; id < hops_.size(); ++id) order.push_back(id);
        std::ranges::stable_sort(order, {}, [&](std::size_t id) { return hops_[id].place; });

        HopBlame blame{{}, std::vector<bool>(routes_.size())};
        for (auto first = order.begin(); first != order.end();) {
            const auto last = std::find_if(first, order.end(),
                                           [&](std::size_t id) { return hops_[id].place != hops_[*first].place; });
            // One fault can hide another until its flows are set aside.
            for (int pass = 0; pass < 2; ++pass) {
                for (auto id = first; id != last; ++id) try_hop(*id, threshold, blame);
            }
            first = last;
        }

        for (const BlamedHop& hop : blame.hops) {
            for (const std::size_t pair : hop.pairs) blame.explained[pair] = failures_left(pair) <= 2;
        }
        return blame;
    }

private:
    static constexpr std::size_t unknown = SIZE_MAX;

    struct Hop {
        std::string address;
        bool beyond;
        std::size_t place;
        std::vector<std::size_t> pairs{};
    };
    struct Route {
        const MeshPath* path;
        std::vector<std::size_t> hops{};
        bool explained = false;

        [[nodiscard]] std::size_t at(std::size_t place) const { return place < hops.size() ? hops[place] : unknown; }
    };

    void add_route(std::size_t pair, const MeshPath& path) {
        Route& route = routes_[pair].emplace_back(Route{&path});
        std::size_t known = path.hops.size();
        while (known > 0 && path.hops[known - 1].empty()) --known;

        for (std::size_t place = 0; place < path.hops.size(); ++place) {
            const bool beyond = place == known && known > 0;
            const std::string& address = path.hops[beyond ? place - 1 : place];
            if (address.empty()) {
                route.hops.push_back(unknown);
                continue;
            }

            const auto [entry, is_new] =
                ids_.try_emplace(address + (beyond ? '+' : ' ') + static_cast<char>(place), hops_.size());
            if (is_new) hops_.push_back({address, beyond, place});
            auto& pairs = hops_[entry->second].pairs;
            if (pairs.empty() || pairs.back() != pair) pairs.push_back(pair);
            route.hops.push_back(entry->second);
        }
    }

    // Whether a later hop parts its failed flows from its good ones. Then it only leads to the fault.
    [[nodiscard]] bool leads_to_fault(std::size_t id, const BlamedHop& found) const {
        std::map<std::size_t, Losses> later;
        for (const std::size_t pair : found.pairs) {
            for (const Route& route : routes_[pair]) {
                if (route.explained || route.at(hops_[id].place) != id) continue;
                for (std::size_t place = hops_[id].place + 1; place < route.hops.size(); ++place) {
                    if (route.hops[place] != unknown) later[route.hops[place]] += route.path->flows;
                }
            }
        }
        const Losses all = found.through.flows;
        return std::ranges::any_of(later, [&](const auto& entry) {
            return contrast(entry.second, {all.sent - entry.second.sent, all.lost - entry.second.lost}) > 10;
        });
    }

    void try_hop(std::size_t id, double threshold, HopBlame& blame) {
        const Hop& hop = hops_[id];
        BlamedHop found{hop.address, hop.beyond};
        double expected = 0;  // if each pair's failures were spread evenly

        for (const std::size_t pair : hop.pairs) {
            MeshPath through;
            Losses others;
            for (const Route& route : routes_[pair]) {
                if (route.explained || route.at(hop.place) == unknown) continue;
                if (route.at(hop.place) == id)
                    through += *route.path;
                else
                    others += route.path->flows;
            }

            if (through.flows.sent == 0 || others.sent == 0) continue;
            found.through += through;
            found.others += others;
            found.pairs.push_back(pair);
            expected += through.flows.sent * share(others += through.flows);
        }

        if (contrast(found.through.flows, found.others) < threshold || found.through.flows.lost < 1.2 * expected ||
            leads_to_fault(id, found))
            return;

        for (const std::size_t pair : found.pairs) {
            for (Route& route : routes_[pair]) route.explained |= route.at(hop.place) == id;
        }
        blame.hops.push_back(std::move(found));
    }

    // A flow that could not be traced may well have passed a blamed hop.
    [[nodiscard]] std::uint64_t failures_left(std::size_t pair) const {
        std::uint64_t left = 0;
        for (const Route& route : routes_[pair]) {
            if (!route.explained && std::ranges::count(route.path->hops, "") == 0) left += route.path->flows.lost;
        }
        return left;
    }

    std::vector<std::vector<Route>> routes_;  // of each pair
    std::vector<Hop> hops_;
    std::unordered_map<std::string, std::size_t> ids_;
};

}  // namespace

HopBlame blame_hops(const std::vector<MeshPair>& pairs) { return Search(pairs).run(); }

}  // namespace diag
