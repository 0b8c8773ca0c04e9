#include "analysis/why/suspects.hpp"

#include "analysis/why/candidates.hpp"
#include "core/text.hpp"

namespace diag::why {
namespace {

using Strength = Suspect::Strength;

struct Scored {
    Candidate* candidate;
    std::vector<RouteUse> uses{};  // for each pair; none unless it explains that pair
};

bool is_at(const Side& side, const Suspect& suspect, const TimedEvent& line) {
    // Lines without a host are taken for the job's if their time fits, or if the job's have no host either.
    if (suspect.host.empty()) return line.time || side.host.empty();

    const bool names_a_device = !suspect.device.empty() && line.event->own.pci.empty();
    return side.host == suspect.host &&
           (!names_a_device || side.device.empty() || equals_any_case(side.device, suspect.device));
}

RouteUse use_by(const Candidate& candidate, const FailedPair& pair, PairRoutes& routes) {
    const Suspect& suspect = candidate.suspect;
    if (candidate.covers_its_peers) {
        const std::string& owner = suspect.host.empty() ? suspect.address : suspect.host;
        return pair.to.owner() == owner || pair.from.owner() == owner ? RouteUse::certain : RouteUse::none;
    }
    if (candidate.covers_its_host) {
        const TimedEvent& line = suspect.lines.at(0);
        if (is_at(pair.from, suspect, line) || (pair.to.is_named() && is_at(pair.to, suspect, line)))
            return RouteUse::certain;

        // A peer that the log does not name may be this very host.
        const bool may_be_the_peer = pair.is_a_transfer && pair.to.host.empty() && !line.event->from_kernel;
        return may_be_the_peer ? RouteUse::possible : RouteUse::none;
    }

    RouteUse most = RouteUse::none;
    for (const PortThen* cable : candidate.cables) {
        RouteUse use = routes.use_of(*cable, pair);

        // A link that had been down for a while may be one that the job never used.
        const bool is_earlier = cable->seen.is_earlier || (cable->peer != nullptr && cable->peer->seen.is_earlier);
        const bool is_sure = use == RouteUse::certain && pair.from.likely.size() <= 1 && pair.to.likely.size() <= 1;
        if (is_earlier && suspect.kind == Suspect::Kind::link && !is_sure) use = RouteUse::none;

        most = std::max(most, use);
        if (most == RouteUse::certain) break;
    }

    // Errors are common enough to be a coincidence, so they count only where the packets are likely to have gone.
    const bool is_an_outage = suspect.strength == Strength::outage;
    return is_an_outage || (most >= RouteUse::likely && pair.is_a_transfer) ? most : RouteUse::none;
}

// What ranks a candidate among the pairs that are still `open`.
struct Score {
    std::size_t primary = 0;
    Strength strength{};
    int breadth = 0;  // a switch explains its hosts' lost links, and a host its cables
    std::size_t all = 0, certain = 0;

    auto operator<=>(const Score&) const = default;
};

Score score_of(const Scored& scored, const std::vector<FailedPair>& pairs, const std::vector<bool>& open) {
    const Suspect& suspect = scored.candidate->suspect;
    const int breadth = suspect.kind == Suspect::Kind::switch_node ? 2 : suspect.kind == Suspect::Kind::host ? 1 : 0;

    Score score{.strength = suspect.strength, .breadth = breadth};
    for (std::size_t at = 0; at < pairs.size(); ++at) {
        if (!open[at] || scored.uses[at] == RouteUse::none) continue;

        ++score.all;
        score.primary += pairs[at].is_primary ? 1U : 0U;
        score.certain += scored.uses[at] == RouteUse::certain ? 1U : 0U;
    }
    return score;
}

bool share_an_adapter(const Suspect& one, const Suspect& other) {
    return !one.host.empty() && one.host == other.host && one.device == other.device;
}

}  // namespace

std::string_view name_of(Suspect::Kind kind) {
    return std::array<std::string_view, 4>{"link", "switch", "host", "adapter"}.at(static_cast<std::size_t>(kind));
}

std::vector<Suspect> find_suspects(const FirstFailure& failure, const std::vector<FailedPair>& pairs, const JobLog& log,
                                   FabricThen& fabric, PairRoutes& routes) {
    constexpr std::size_t most_suspects = 16;

    std::vector<Candidate> candidates;
    add_witnesses(candidates, failure, fabric);
    add_switches(candidates, fabric);
    add_hosts(candidates, fabric, log);
    add_cables(candidates, fabric);
    add_missed_peer(candidates, pairs, log);

    std::vector<Scored> remaining;
    for (Candidate& candidate : candidates) {
        Scored scored{&candidate};
        for (const FailedPair& pair : pairs) scored.uses.push_back(use_by(candidate, pair, routes));

        const Score score = score_of(scored, pairs, std::vector(pairs.size(), true));
        candidate.suspect.pairs = score.all;
        if (score.primary > 0) remaining.push_back(std::move(scored));
    }

    std::vector<Suspect> suspects;
    std::vector<bool> open(pairs.size(), true);
    const auto primary = static_cast<std::size_t>(std::ranges::count_if(pairs, &FailedPair::is_primary));
    const auto rank = [&](const Scored& each) {
        return std::pair(score_of(each, pairs, open), each.candidate->errors);
    };

    for (std::size_t round = 0; round < 4 * most_suspects && !remaining.empty() && suspects.size() < most_suspects;
         ++round) {
        const auto top = std::ranges::max_element(remaining, {}, rank);
        const Scored best = std::move(*top);
        remaining.erase(top);

        // Trouble that leaves the first failure and most others unexplained is a bystander's.
        const Score score = score_of(best, pairs, open);
        const std::uint64_t errors = best.candidate->errors;
        const bool is_an_outage = score.strength == Strength::outage;
        const bool explains_enough = 2 * score.primary >= primary || (is_an_outage && best.uses[0] != RouteUse::none);
        if (suspects.empty() ? !explains_enough : !is_an_outage || score.certain == 0 || score.primary == 0) continue;
        suspects.push_back(best.candidate->suspect);

        // Another cable that fits just as well cannot be ruled out.
        for (const Scored& rival : remaining) {
            const Suspect& other = rival.candidate->suspect;
            const auto is_listed = [&](const Suspect& each) { return share_an_adapter(each, other); };
            if (suspects.size() < most_suspects && score_of(rival, pairs, open) == score &&
                (is_an_outage || rival.candidate->errors >= errors / 2) && std::ranges::none_of(suspects, is_listed))
                suspects.push_back(other);
        }

        const std::vector<bool> before = open;
        for (std::size_t at = 0; at < pairs.size(); ++at) open[at] = open[at] && best.uses[at] == RouteUse::none;
        std::erase_if(remaining, [&](const Scored& each) {
            return score_of(each, pairs, before) == score || score_of(each, pairs, open).primary == 0;
        });
    }
    return suspects;
}

}  // namespace diag::why
