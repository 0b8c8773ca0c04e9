#include "analysis/mesh/shared_parts.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {
namespace {

using Trials = std::vector<std::size_t>;

class PartSearch {
public:
    PartSearch(const std::vector<PairTrial>& trials, const FabricRoutes* routes, const TrialTerms& terms)
        : trials_(trials), routes_(routes), terms_(terms), is_open_(trials.size()) {
        for (std::size_t at = 0; at < trials.size(); ++at) enter(at);
    }

    std::vector<Suspect> run() && {
        constexpr std::size_t most_parts = 256;

        blame_rails();
        std::erase_if(unsound_, [&](std::size_t id) { return explained_by(parts_[id]).empty(); });
        while (suspects_.size() < most_parts && blame_a_part()) {
        }
        gather_hosts();

        Trials rest;
        for (std::size_t at = 0; at < trials_.size(); ++at) {
            if (is_open_[at]) rest.push_back(at);
        }
        if (!rest.empty()) {
            const MeshPair& example = *trials_[rest[0]].pair;
            add({.reason = fmt::format("such as from {} to {}. No one part stands out", example.from.label(),
                                       example.to.label())},
                rest);
        }
        return std::move(suspects_);
    }

private:
    // A cable can be slow in one direction only.
    struct Part {
        Suspect::Kind kind;
        MeshEnd adapter{};
        std::optional<PortRef> port{};
        std::array<bool, 2> is_cleared{};
        std::array<Trials, 2> bad{};
    };

    std::size_t adapter_id(const MeshEnd& end) {
        const auto [entry, is_new] = adapter_ids_.try_emplace(end.key(), parts_.size());
        if (is_new) {
            parts_.push_back({Suspect::Kind::adapter, end.identity()});
            if (const auto found = routes_ == nullptr ? Result<PortRef>(Error{}) : routes_->find(end))
                parts_.back().port = *found;
        }

        MeshEnd& known = parts_[entry->second].adapter;
        if (end.device && !known.device) known = end.identity();
        return entry->second;
    }

    std::size_t fabric_id(Suspect::Kind kind, PortRef at) {
        const auto [entry, is_new] =
            fabric_ids_.try_emplace(at.port == 0 ? routes_->index_of(at) : routes_->cable_of(at), parts_.size());
        if (is_new) parts_.push_back({kind, {}, at});
        return entry->second;
    }

    void note(std::size_t id, std::size_t direction, std::size_t trial) {
        Part& part = parts_[id];
        direction = terms_.is_round_trip ? 0 : direction;
        if (!trials_[trial].is_bad) {
            part.is_cleared.at(direction) = true;
            return;
        }

        if (part.bad[0].empty() && part.bad[1].empty()) unsound_.push_back(id);
        part.bad.at(direction).push_back(trial);
    }

    void enter(std::size_t trial) {
        const std::size_t from = adapter_id(trials_[trial].pair->from);
        const std::size_t to = adapter_id(trials_[trial].pair->to);
        is_open_[trial] = trials_[trial].is_bad;
        ends_.push_back({from, to});
        note(from, 0, trial);
        note(to, 1, trial);

        const auto source = parts_[from].port;
        const auto target = parts_[to].port;
        if (!source || !target || from == to || !routes_->trace(*source, *target, exits_)) return;

        note(fabric_id(Suspect::Kind::router, {routes_->topology().port(*target).peer->node, 0}), 0, trial);
        for (const PortRef exit : exits_) {
            note(fabric_id(Suspect::Kind::router, {exit.node, 0}), 0, trial);
            note(fabric_id(Suspect::Kind::cable, exit), routes_->cable_of(exit) == routes_->index_of(exit) ? 0 : 1,
                 trial);
        }
    }

    [[nodiscard]] Trials explained_by(const Part& part) const {
        Trials found;
        for (std::size_t direction = 0; direction < 2; ++direction) {
            if (!part.is_cleared.at(direction))
                std::ranges::copy_if(part.bad.at(direction), std::back_inserter(found),
                                     [&](std::size_t at) -> bool { return is_open_[at]; });
        }

        std::ranges::sort(found);
        found.erase(std::unique(found.begin(), found.end()), found.end());
        return found;
    }

    // One pair could be the fault of anything on its way. It takes two, whose other ends have done well elsewhere.
    [[nodiscard]] bool has_witnesses(std::size_t id, const Trials& trials) const {
        const auto is_sound = [&](std::size_t end, std::size_t direction) {
            return end == id || parts_[end].is_cleared.at(terms_.is_round_trip ? 0 : direction);
        };

        std::set<std::pair<std::size_t, std::size_t>> witnesses;
        for (const std::size_t trial : trials) {
            const auto [from, to] = ends_[trial];
            if (from == id && to == id) return true;
            if (is_sound(from, 0) && is_sound(to, 1)) witnesses.insert(std::minmax(from, to));

            // A switch holds back the adapters on it, so those cannot have done well.
            if (parts_[id].kind == Suspect::Kind::router && (is_sound(from, 0) || is_sound(to, 1)))
                witnesses.insert(std::minmax(from, to));
        }
        return witnesses.size() >= 2;
    }

    [[nodiscard]] std::string name_of_part(const Part& part) const {
        if (part.kind == Suspect::Kind::router) return '"' + routes_->node_name(part.port->node) + '"';
        return part.kind == Suspect::Kind::cable ? routes_->cable_name(*part.port) : part.adapter.label();
    }

    // The reason of `suspect` follows the figures.
    void add(Suspect suspect, const Trials& trials) {
        std::vector<const MeshPair*> pairs;
        for (const std::size_t at : trials) {
            pairs.push_back(trials_[at].pair);
            is_open_[at] = false;
        }

        suspect.symptom = terms_.symptom;
        suspect.pairs = trials.size();
        suspect.reason = counted(trials.size(), "pair") + " " + terms_.figures(pairs) +
                         (suspect.reason.empty() ? "" : ", ") + suspect.reason;
        suspects_.push_back(std::move(suspect));
    }

    bool blame_a_part() {
        constexpr std::size_t most_named = 4;

        Trials most;
        std::vector<const Part*> best;
        for (const std::size_t id : unsound_) {
            const Trials trials = explained_by(parts_[id]);
            if (trials.empty() || trials.size() < most.size() || !has_witnesses(id, trials)) continue;

            if (trials.size() > most.size()) {
                most = trials;
                best.clear();
            }
            if (trials == most) best.push_back(&parts_[id]);
        }
        if (best.empty()) return false;

        // A switch that was tested through only one of its cables is not to blame for that cable.
        const auto is_a_switch = [](const Part* part) { return part->kind == Suspect::Kind::router; };
        if (!std::ranges::all_of(best, is_a_switch)) std::erase_if(best, is_a_switch);

        if (best.size() > 1) {
            std::vector<std::string> names;
            for (const Part* part : std::span(best).first(std::min(best.size(), most_named)))
                names.push_back(name_of_part(*part));
            add({.reason = fmt::format("and cannot tell apart the {} parts that they share, among them {}", best.size(),
                                       join(names, "; "))},
                most);
            return true;
        }

        const Part& part = *best[0];
        const bool is_adapter = part.kind == Suspect::Kind::adapter;
        add({.kind = part.kind,
             .place = part.adapter,
             .name = is_adapter ? "" : name_of_part(part),
             .fabric_port = part.port},
            most);
        return true;
    }

    void blame_rails() {
        struct Tally {
            Trials bad;
            std::size_t count = 0;
            std::set<std::size_t> sources, targets;
        };

        std::map<std::uint8_t, Tally> rails;
        for (std::size_t at = 0; at < trials_.size(); ++at) {
            const MeshPair& pair = *trials_[at].pair;
            if (!pair.from.rail || pair.to.rail.value_or(*pair.from.rail) != pair.from.rail) continue;

            Tally& rail = rails[*pair.from.rail];
            ++rail.count;
            if (!is_open_[at]) continue;

            rail.bad.push_back(at);
            rail.sources.insert(ends_[at][0]);
            rail.targets.insert(ends_[at][1]);
        }

        const bool is_one_sound =
            std::ranges::any_of(rails, [](const auto& each) { return 2 * each.second.bad.size() < each.second.count; });
        for (const auto& [number, rail] : rails) {
            if (is_one_sound && rail.sources.size() >= 3 && rail.targets.size() >= 3 &&
                10 * rail.bad.size() >= 9 * rail.count)
                add({.kind = Suspect::Kind::rail, .place = {.rail = number}, .reason = "while another rail does well"},
                    rail.bad);
        }
    }

    // A host of which every adapter is blamed, or is on a rail that is, is one suspect.
    void gather_hosts() {
        std::map<std::string, std::size_t> adapters;
        for (const Part& part : parts_) {
            const auto is_its_rail = [&](const Suspect& each) {
                return each.kind == Suspect::Kind::rail && each.place.rail == part.adapter.rail;
            };
            if (part.adapter.host && std::ranges::none_of(suspects_, is_its_rail)) ++adapters[*part.adapter.host];
        }

        for (const auto& [host, count] : adapters) {
            const auto is_its = [&, &name = host](const Suspect& each) {
                return each.kind == Suspect::Kind::adapter && each.place.host == name;
            };
            if (count < 2 || std::cmp_less(std::ranges::count_if(suspects_, is_its), count)) continue;

            Suspect whole{Suspect::Kind::host, terms_.symptom, {.host = host}};
            for (const Suspect& each : suspects_) {
                if (!is_its(each)) continue;

                whole.members.push_back(each.place);
                whole.pairs += each.pairs;
                whole.reason = fmt::format("{} of its adapters are {}, and none does well; at one, {}", count,
                                           terms_.symptom, each.reason);
            }
            std::erase_if(suspects_, is_its);
            suspects_.push_back(std::move(whole));
        }
    }

    const std::vector<PairTrial>& trials_;
    const FabricRoutes* routes_;
    const TrialTerms& terms_;
    std::vector<bool> is_open_;  // it is bad, and nothing explains that yet
    std::vector<std::array<std::size_t, 2>> ends_;
    std::vector<Part> parts_;
    std::vector<std::size_t> unsound_;  // the parts that a bad trial uses
    std::unordered_map<std::string, std::size_t> adapter_ids_;
    std::unordered_map<std::size_t, std::size_t> fabric_ids_;
    std::vector<PortRef> exits_;
    std::vector<Suspect> suspects_;
};

}  // namespace

std::vector<Suspect> blame_shared_parts(const std::vector<PairTrial>& trials, const FabricRoutes* routes,
                                        const TrialTerms& terms) {
    if (std::ranges::none_of(trials, &PairTrial::is_bad)) return {};
    return PartSearch(trials, routes, terms).run();
}

}  // namespace diag
