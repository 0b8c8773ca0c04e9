#include "analysis/mesh/speed.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/mesh/hop_blame.hpp"
#include "analysis/mesh/shared_parts.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using State = MeshPair::State;

double quantile(std::vector<double> values, double share) {
    const auto place =
        values.begin() + static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(values.size() - 1)));
    std::ranges::nth_element(values, place);
    return *place;
}

double median_of(const std::vector<const MeshPair*>& pairs, std::optional<double> MeshPair::* figure) {
    std::vector<double> values;
    for (const MeshPair* pair : pairs) values.push_back((pair->*figure).value_or(0));
    return quantile(std::move(values), 0.5);
}

// Blames the switches that the slow flows of `pairs` share, and gives the ends of the pairs that cross those.
std::set<std::string> blame_slow_hops(const std::vector<MeshPair*>& pairs, State state,
                                      std::vector<Suspect>& suspects) {
    std::vector<MeshPair*> traced;
    std::vector<MeshPair> as_losses;
    for (MeshPair* pair : pairs) {
        if (std::ranges::none_of(pair->paths, [](const MeshPath& path) { return path.slow > 0U; })) continue;

        traced.push_back(pair);
        MeshPair& copy = as_losses.emplace_back(MeshPair{.state = State::lossy, .flows = Losses{}});
        for (const MeshPath& path : pair->paths)
            *copy.flows += copy.paths.emplace_back(MeshPath{path.hops, {path.flows.sent, path.slow.value_or(0)}}).flows;
    }

    std::set<std::string> ends;
    for (const BlamedHop& hop : blame_hops(as_losses).hops) {
        const Losses through = hop.through.flows;
        const std::string reason = fmt::format("{} of {} {} {} are {}, against {} of {} others", through.lost,
                                               through.sent, state == State::late ? "flows" : "connections",
                                               hop.beyond ? "whose trace ends after " + hop.address : "through it",
                                               name_of(state), hop.others.lost, hop.others.sent);
        suspects.push_back({hop.beyond ? Suspect::Kind::path : Suspect::Kind::router,
                            std::string(name_of(state)),
                            hop.beyond ? MeshEnd{} : MeshEnd{.address = hop.address},
                            {},
                            hop.pairs.size(),
                            reason});

        for (const std::size_t at : hop.pairs) {
            if (traced[at]->state == State::ok) traced[at]->state = state;
            ends.insert({traced[at]->from.key(), traced[at]->to.key()});
        }
    }
    return ends;
}

// Pairs are compared with those that have the same links, and that also stay on one port, on one host, or neither.
using PeerGroup = std::pair<int, double>;
PeerGroup group_of(const MeshPair& pair) {
    const bool is_local = pair.from.host && pair.from.host == pair.to.host;
    return {pair.from.key() == pair.to.key() ? 0
            : is_local                       ? 1
                                             : 2,
            std::max(pair.from.rate_gbps, pair.to.rate_gbps).value_or(0)};
}

// Several of its connections stayed far behind when it was tested alone.
bool has_slow_paths(const MeshPair& pair) {
    if (!pair.first_gbps || !pair.connection_gbps || pair.connection_gbps->empty()) return false;

    const double usual = quantile(*pair.connection_gbps, 0.75);
    return std::ranges::count_if(*pair.connection_gbps, [&](double gbps) { return gbps < 0.6 * usual; }) >= 2;
}

}  // namespace

std::string bandwidth_text(double gbps) { return with_prefix(gbps * 1e9, "b/s"); }

double least_gbps_for(const MeshPair& pair, std::optional<double> given) {
    const double from = pair.from.rate_gbps.value_or(0);
    return given.value_or(least_share_of_link * std::min(from, pair.to.rate_gbps.value_or(from)));
}

std::vector<bool> slow_among(const std::vector<double>& connection_gbps) {
    const double usual = connection_gbps.empty() ? 0 : quantile(connection_gbps, 0.75);

    std::vector<bool> are_slow;
    for (const double gbps : connection_gbps) are_slow.push_back(gbps < 0.75 * usual);
    return are_slow;
}

std::vector<Suspect> judge_bandwidth(std::vector<MeshPair>& pairs, const FabricRoutes* routes,
                                     std::optional<double> least_gbps) {
    constexpr double share_that_clears = 0.9;

    std::vector<MeshPair*> measured;
    std::map<PeerGroup, std::vector<double>> figures;
    for (MeshPair& pair : pairs) {
        if (!pair.gbps || !pair.has_answered()) continue;

        pair.state = State::ok;
        measured.push_back(&pair);
        figures[group_of(pair)].push_back(*pair.gbps);
    }

    // Not the very best, which is mostly luck among thousands.
    std::map<PeerGroup, double> usual;
    for (const auto& [group, all] : figures) usual[group] = quantile(all, 0.8);

    std::vector<Suspect> suspects;
    const std::set<std::string> behind_slow_hops = blame_slow_hops(measured, State::slow, suspects);

    std::vector<PairTrial> trials;
    std::vector<const MeshPair*> uneven;
    for (MeshPair* pair : measured) {
        const double peers = usual.at(group_of(*pair));
        const bool is_slow = *pair->gbps < std::max(least_share_of_peers * peers, least_gbps_for(*pair, least_gbps));
        const bool is_uneven = has_slow_paths(*pair);
        const bool is_explained =
            pair->state == State::slow ||
            (is_uneven && (behind_slow_hops.contains(pair->from.key()) || behind_slow_hops.contains(pair->to.key())));

        if (is_slow || is_uneven) pair->state = State::slow;
        if (is_uneven && !is_slow && !is_explained) uneven.push_back(pair);
        if (is_slow ? !is_explained : *pair->gbps >= share_that_clears * peers) trials.push_back({pair, is_slow});
    }

    const auto in_words = [&](const std::vector<const MeshPair*>& slow) {
        const double median = median_of(slow, &MeshPair::gbps);
        const double peers = usual.at(group_of(*slow[0]));
        const std::string measure =
            median < least_share_of_peers * peers
                ? "the others carry " + bandwidth_text(peers)
                : "at least " + bandwidth_text(least_gbps_for(*slow[0], least_gbps)) + " is expected";
        return fmt::format("{} {} where {}", slow.size() == 1 ? "carries" : "carry", bandwidth_text(median), measure);
    };
    std::ranges::move(blame_shared_parts(trials, routes, {"slow", false, in_words}), std::back_inserter(suspects));

    if (!uneven.empty())
        suspects.push_back(
            {.symptom = "slow",
             .pairs = uneven.size(),
             .reason = fmt::format(
                 "in {}, such as from {} to {}, some connections carry far less than others. No one switch stands out",
                 counted(uneven.size(), "pair"), uneven[0]->from.label(), uneven[0]->to.label())});
    return suspects;
}

// A busy host delays some probes, but not all, so the quickest one is what counts.
std::vector<Suspect> judge_round_trips(std::vector<MeshPair>& pairs, std::optional<double> most_us) {
    constexpr double never_late_us = 5'000;
    constexpr double always_late_us = 50'000;

    std::vector<MeshPair*> measured;
    std::vector<double> figures;
    for (MeshPair& pair : pairs) {
        if (!pair.least_round_trip_us) continue;

        if (pair.state == State::late) pair.state = State::ok;
        measured.push_back(&pair);
        figures.push_back(*pair.least_round_trip_us);
    }
    if (measured.empty()) return {};

    const double usual = figures.size() < 5 ? std::ranges::min(figures) : quantile(figures, 0.2);
    const double limit = most_us.value_or(std::clamp(10 * usual, never_late_us, always_late_us));

    std::vector<PairTrial> trials;
    for (MeshPair* pair : measured) {
        trials.push_back({pair, *pair->least_round_trip_us > limit});
        if (trials.back().is_bad && pair->state == State::ok) pair->state = State::late;
    }

    const auto in_words = [&](const std::vector<const MeshPair*>& late) {
        return fmt::format("{} at least {:.1f} ms, where the limit is {:.1f} ms", late.size() == 1 ? "takes" : "take",
                           median_of(late, &MeshPair::least_round_trip_us) / 1000, limit / 1000);
    };
    std::vector<Suspect> suspects = blame_shared_parts(trials, nullptr, {"late", true, in_words});
    blame_slow_hops(measured, State::late, suspects);
    return suspects;
}

}  // namespace diag
