// From the pairs that failed, and those that did not, to what is at fault.
#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "analysis/mesh/hop_blame.hpp"
#include "analysis/mesh/suspect.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using State = MeshPair::State;

bool is_mtu_fault(Losses small, Losses full) {
    return full.lost > 0 && full.lost * 10ULL >= full.sent * 9ULL && small.lost * 50ULL <= small.sent;
}

std::string symptom_of(const MeshPair& pair) {
    if (pair.state != State::lossy) return std::string(name_of(pair.state));
    const Losses small = pair.small.value_or(Losses{}), full = pair.full.value_or(Losses{});
    if (pair.echoes && small.lost + full.lost <= 2 && pair.echoes->lost > 2) return "echo_loss";
    return full.lost > 2 && small.lost * 50ULL <= full.lost ? "mtu" : "loss";
}

std::string what_happens(const MeshPair& pair) {
    const std::string symptom = symptom_of(pair);
    if (symptom == "mtu") return "small datagrams pass but those of full size are lost, as with too small an MTU";
    if (symptom == "echo_loss") return "probes arrive, but their echoes are lost on the way back";
    return std::string(meaning_of(pair.state));
}

bool has_failed(const MeshPair& pair) { return !pair.has_answered() && pair.state != State::untested; }

// It shows that both ends can send and receive.
bool works(const MeshPair& pair) {
    return pair.has_answered() || (pair.state == State::lossy && pair.flows && !hits_every_flow(pair));
}

// The kernel's probe may take only one path. Where IP is lost on some paths, that one may be among them.
bool fails_on_every_path(const MeshPair& pair) {
    if (pair.state == State::ip_only) return !pair.ip || pair.ip->lost == 0 || pair.ip->lost == pair.ip->sent;
    return pair.state == State::silent || pair.state == State::no_neighbour ||
           (pair.state == State::lossy && hits_every_flow(pair));
}

class Judge {
public:
    explicit Judge(const std::vector<MeshPair>& pairs) : pairs_(pairs), open_(pairs.size()) {
        for (std::size_t at = 0; at < pairs.size(); ++at) {
            open_[at] = has_failed(pairs[at]);
            ends_of_.push_back({enter(pairs[at].from, source, at), enter(pairs[at].to, target, at)});
        }
    }

    std::vector<Suspect> run() && {
        blame_absent_hosts();
        blame_switches();
        blame_rails();
        blame_adapters();
        for (const End& end : ends_) blame_routes(end);
        list_the_rest();
        return std::move(suspects_);
    }

private:
    enum Role : std::uint8_t { source, target };
    static Role other(Role role) { return role == source ? target : source; }

    struct End {
        MeshEnd place;
        std::array<std::vector<std::size_t>, 2> pairs{};  // by role
        std::array<bool, 2> works{};
        bool behind_bad_switch = false;
    };

    std::size_t enter(const MeshEnd& place, Role role, std::size_t pair) {
        const auto [entry, is_new] = ids_.try_emplace(place.key(), ends_.size());
        if (is_new) ends_.push_back({place});
        End& end = ends_[entry->second];
        if (place.device && !end.place.device) end.place = place;
        end.pairs.at(role).push_back(pair);
        end.works.at(role) |= works(pairs_[pair]);
        return entry->second;
    }

    std::size_t close(const std::vector<std::size_t>& pairs) {
        std::size_t closed = 0;
        for (const std::size_t pair : pairs) {
            closed += open_[pair] ? 1U : 0U;
            open_[pair] = false;
        }
        return closed;
    }

    static Suspect suspect_of(const BlamedHop& hop) {
        const MeshPath& through = hop.through;
        const bool mtu = is_mtu_fault(through.small, through.full);
        Losses all = through.small;
        all += through.full;
        const std::string evidence =
            fmt::format("{} of {} flows {} lose {}, against {} of {} others", through.flows.lost, through.flows.sent,
                        hop.beyond ? "whose trace ends there" : "through it",
                        mtu ? "their datagrams of full size"
                            : fmt::format("datagrams ({:.0f}% of them)", 100.0 * all.lost / std::max(all.sent, 1U)),
                        hop.others.lost, hop.others.sent);

        if (hop.beyond)
            return {Suspect::Kind::path,
                    mtu ? "mtu" : "loss",
                    {},
                    {},
                    hop.pairs.size(),
                    fmt::format("a link or a silent switch after {} is at fault: {}", hop.address, evidence)};
        return {Suspect::Kind::router, mtu ? "mtu" : "loss", {.address = hop.address}, {}, hop.pairs.size(), evidence};
    }

    void blame_absent_hosts() {
        std::map<std::string, std::vector<std::size_t>> absent;
        for (std::size_t at = 0; at < pairs_.size(); ++at) {
            if (pairs_[at].state == State::no_responder) absent[pairs_[at].to.host.value_or("")].push_back(at);
        }

        for (const auto& [host, found] : absent)
            suspects_.push_back({Suspect::Kind::host,
                                 "no_responder",
                                 {.host = host},
                                 {},
                                 close(found),
                                 "it did not join the test, or left it early"});
    }

    void blame_switches() {
        const HopBlame blame = blame_hops(pairs_);
        for (const BlamedHop& hop : blame.hops) {
            suspects_.push_back(suspect_of(hop));
            for (const std::size_t pair : hop.pairs) {
                if (blame.explained[pair]) open_[pair] = false;
                for (const std::size_t end : ends_of_[pair]) ends_[end].behind_bad_switch = true;
            }
        }

        // Loss on some paths that was not traced is put down to the same switches.
        for (std::size_t at = 0; at < pairs_.size(); ++at) {
            const MeshPair& pair = pairs_[at];
            const bool on_some_paths = (pair.state == State::lossy || pair.state == State::ip_only) &&
                                       !fails_on_every_path(pair) && !loses_on_all_paths(pair);
            if (on_some_paths && (pair.paths.empty() || symptom_of(pair) == "echo_loss") &&
                (ends_[ends_of_[at][source]].behind_bad_switch || ends_[ends_of_[at][target]].behind_bad_switch))
                open_[at] = false;
        }
    }

    void blame_rails() {
        struct Tally {
            std::vector<std::size_t> failed;
            std::size_t tested = 0, good = 0;
            std::set<std::size_t> sources, targets;  // of those that failed
        };
        std::map<std::uint8_t, Tally> rails;

        for (std::size_t at = 0; at < pairs_.size(); ++at) {
            if (!pairs_[at].from.rail || pairs_[at].state == State::untested) continue;
            Tally& rail = rails[*pairs_[at].from.rail];
            ++rail.tested;
            rail.good += works(pairs_[at]) ? 1U : 0U;
            if (!open_[at] || works(pairs_[at])) continue;
            rail.failed.push_back(at);
            rail.sources.insert(ends_of_[at][source]);
            rail.targets.insert(ends_of_[at][target]);
        }

        const bool another_works =
            std::ranges::any_of(rails, [](const auto& each) { return each.second.good * 2 > each.second.tested; });
        for (const auto& [number, rail] : rails) {
            if (!another_works || rail.sources.size() < 3 || rail.targets.size() < 3 ||
                rail.failed.size() * 10 < rail.tested * 9)
                continue;

            const MeshPair& example = pairs_[rail.failed[0]];
            suspects_.push_back({Suspect::Kind::rail,
                                 symptom_of(example),
                                 {.rail = number},
                                 {},
                                 close(rail.failed),
                                 fmt::format("{} of its {} pairs fail while another rail works: {}", rail.failed.size(),
                                             rail.tested, what_happens(example))});
        }
    }

    // A pair that shows the end to be at fault in that role, if there is one.
    [[nodiscard]] const MeshPair* evidence_against(const End& end, Role role) const {
        if (end.works.at(role)) return nullptr;
        std::set<std::size_t> witnesses;
        for (const std::size_t at : end.pairs.at(role)) {
            const MeshPair& pair = pairs_[at];
            if (!open_[at]) continue;
            if (role == source ? pair.state == State::port_down || pair.state == State::no_gateway
                               : pair.state == State::peer_port_down)
                return &pair;

            const std::size_t far = ends_of_[at].at(other(role));
            // A host name may resolve to the host's front-end network, which has no RDMA.
            const bool perhaps_front_end =
                pair.state == State::ip_only && pair.to.host && !pair.to.device && !pair.to.rail;
            if (!fails_on_every_path(pair) || !ends_[far].works.at(other(role)) || perhaps_front_end) continue;
            witnesses.insert(far);

            // Silence and loss can lie anywhere on the way, so they need a second witness.
            const bool at_target = pair.state == State::ip_only || pair.state == State::no_neighbour;
            if (witnesses.size() >= (role == target && at_target ? 1U : 2U)) return &pair;
        }
        return nullptr;
    }

    // A link that loses in one direction: all that crosses it that way is hit alike, and the far ends do better with
    // others.
    [[nodiscard]] const MeshPair* evidence_of_loss(const End& end, Role role) const {
        const auto is_spared = [&](std::size_t at) { return pairs_[at].flows && !loses_on_all_paths(pairs_[at]); };
        // A few flows escape by chance, so only a pair in which at least half do clears the link.
        const auto clears = [&](std::size_t at) {
            return is_spared(at) && pairs_[at].flows->lost * 2ULL <= pairs_[at].flows->sent;
        };
        if (std::ranges::any_of(end.pairs.at(role), clears)) return nullptr;

        std::set<std::size_t> witnesses;
        for (const std::size_t at : end.pairs.at(role)) {
            const std::size_t far = ends_of_[at].at(other(role));
            if (!open_[at] || !loses_on_all_paths(pairs_[at]) ||
                std::ranges::none_of(ends_[far].pairs.at(other(role)), is_spared))
                continue;

            witnesses.insert(far);
            if (witnesses.size() == 2) return &pairs_[at];
        }
        return nullptr;
    }

    [[nodiscard]] std::string reason_against(const End& end, const MeshPair& evidence) const {
        if (evidence.state >= State::no_gateway) return what_happens(evidence);

        const bool sends = evidence_of_loss(end, source) != nullptr;
        const bool receives = evidence_of_loss(end, target) != nullptr;
        const std::string way = sends == receives ? "" : sends ? " on their way from it" : " on their way to it";
        return what_happens(evidence) + (symptom_of(evidence) == "loss" ? way : "") +
               ", though the other ends work with others";
    }

    void blame_adapters() {
        std::vector<Suspect> adapters;
        std::vector<const End*> guilty;
        for (const End& end : ends_) {
            const MeshPair* evidence = nullptr;
            for (const Role role : {source, target}) {
                if (evidence == nullptr) evidence = evidence_against(end, role);
                if (evidence == nullptr) evidence = evidence_of_loss(end, role);
            }
            if (evidence == nullptr) continue;

            adapters.push_back({Suspect::Kind::adapter,
                                symptom_of(*evidence),
                                end.place.identity(),
                                {},
                                0,
                                reason_against(end, *evidence)});
            guilty.push_back(&end);
        }

        for (std::size_t at = 0; at < guilty.size(); ++at)
            adapters[at].pairs = close(guilty[at]->pairs[source]) + close(guilty[at]->pairs[target]);

        gather_hosts(adapters);
        gather_groups(adapters);
        std::ranges::move(adapters, std::back_inserter(suspects_));
    }

    // Moves each set of two or more with the same key under the suspect that `make` gives.
    void gather(std::vector<Suspect>& adapters, const auto& key_of, const auto& make) {
        std::map<std::string, std::vector<Suspect>> sets;
        for (Suspect& each : adapters) {
            auto& set = sets[key_of(each)];
            set.push_back(std::move(each));
        }

        adapters.clear();
        for (auto& [key, set] : sets) {
            if (key.empty() || set.size() < 2) {
                std::ranges::move(set, std::back_inserter(adapters));
                continue;
            }
            Suspect& whole = suspects_.emplace_back(make(set));
            for (const Suspect& each : set) {
                whole.members.push_back(each.place);
                whole.pairs += each.pairs;
            }
        }
    }

    void gather_hosts(std::vector<Suspect>& adapters) {
        std::set<std::string> alive;
        for (const End& end : ends_) {
            if (end.place.host && (end.works[source] || end.works[target])) alive.insert(*end.place.host);
        }

        // Its adapters answer if they only lose some packets.
        std::map<std::string, int> spared;
        for (const End& end : ends_) ++spared[end.place.host.value_or("")];
        for (const Suspect& each : adapters) --spared[each.place.host.value_or("")];
        std::erase_if(alive, [&](const std::string& host) { return spared[host] == 0; });

        gather(
            adapters,
            [&](const Suspect& each) {
                return alive.contains(each.place.host.value_or("")) ? "" : each.place.host.value_or("");
            },
            [](const std::vector<Suspect>& set) {
                return Suspect{Suspect::Kind::host,
                               set[0].symptom,
                               {.host = set[0].place.host},
                               {},
                               0,
                               fmt::format("all its {} adapters fail: {}", set.size(), set[0].reason)};
            });
    }

    void gather_groups(std::vector<Suspect>& adapters) {
        // An adapter that answers IP is not cut off by a switch.
        gather(
            adapters,
            [](const Suspect& each) {
                return each.symptom == name_of(State::ip_only)
                           ? ""
                           : fmt::format("rail {}", each.place.rail ? *each.place.rail : -1);
            },
            [](const std::vector<Suspect>& set) {
                return Suspect{Suspect::Kind::group,
                               set[0].symptom,
                               {.rail = set[0].place.rail},
                               {},
                               0,
                               fmt::format("{} adapters fail together: {}", set.size(), set[0].reason)};
            });
    }

    void blame_routes(const End& end) {
        std::vector<std::size_t> found;
        for (const std::size_t at : end.pairs[source]) {
            const State state = pairs_[at].state;
            if (open_[at] && (state == State::no_route || state == State::no_address || state == State::no_gateway))
                found.push_back(at);
        }
        if (found.empty()) return;

        const MeshPair& example = pairs_[found[0]];
        suspects_.push_back({Suspect::Kind::route,
                             symptom_of(example),
                             example.from.identity(),
                             {},
                             close(found),
                             fmt::format("toward {}, {}", example.to.label(), meaning_of(example.state))});
    }

    void list_the_rest() {
        std::map<std::string, std::vector<std::size_t>> by_symptom;
        for (std::size_t at = 0; at < pairs_.size(); ++at) {
            if (open_[at]) by_symptom[symptom_of(pairs_[at])].push_back(at);
        }

        for (const auto& [symptom, found] : by_symptom) {
            const MeshPair& example = pairs_[found[0]];
            suspects_.push_back(
                {Suspect::Kind::path,
                 symptom,
                 {},
                 {},
                 found.size(),
                 fmt::format("from {} to {}{}: {}. No one part stands out", example.from.label(), example.to.label(),
                             found.size() > 1 ? ", and in " + counted(found.size() - 1, "more pair") : "",
                             what_happens(example))});
        }
    }

    const std::vector<MeshPair>& pairs_;
    std::vector<bool> open_;  // it failed, and nothing explains that yet
    std::vector<std::array<std::size_t, 2>> ends_of_;
    std::vector<End> ends_;
    std::unordered_map<std::string, std::size_t> ids_;
    std::vector<Suspect> suspects_;
};

}  // namespace

std::vector<Suspect> find_suspects(const std::vector<MeshPair>& pairs) { return Judge(pairs).run(); }

}  // namespace diag
