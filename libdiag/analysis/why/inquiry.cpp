#include "analysis/why/inquiry.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag::why {
namespace {

using Strength = Suspect::Strength;

Adapters adapters_of_the_job(const FabricThen& fabric, const JobLog& log, const std::vector<FailedPair>& pairs) {
    std::set<std::string> hosts;
    for (const auto& [host, spelling] : log.hosts) hosts.insert(host);
    for (const FailedPair& pair : pairs) hosts.insert({pair.from.host, pair.to.host});

    Adapters adapters;
    for (const std::string& host : hosts) std::ranges::copy(fabric.adapters_of(host), std::back_inserter(adapters));
    return adapters;
}

class Inquiry {
public:
    Inquiry(const JobLog& log, const FabricPast& past, const FirstFailure& failure)
        : log_(log),
          past_(past),
          failure_(failure),
          fabric_(past, log, failure.window),
          pairs_(failed_pairs(failure, fabric_, log)),
          routes_(fabric_, past, failure.window.searched, adapters_of_the_job(fabric_, log, pairs_)),
          result_{.first = failure.first, .window = failure.window, .zone = failure.zone} {}

    Explanation run() && {
        result_.suspects = find_suspects(failure_, pairs_, log_, fabric_, routes_);
        name_pairs();
        decide();

        if (result_.network != NetworkState::not_involved) note_gaps();
        for (Suspect& suspect : result_.suspects) suspect.host = spelling_of(suspect.host);
        return std::move(result_);
    }

private:
    [[nodiscard]] std::string spelling_of(const std::string& host) const {
        const auto found = log_.hosts.find(host);
        return found == log_.hosts.end() ? host : found->second;
    }

    [[nodiscard]] bool has_transfers() const { return !pairs_.empty() && pairs_[0].is_a_transfer; }
    [[nodiscard]] bool has_suspect(Strength least) const {
        return !result_.suspects.empty() && result_.suspects[0].strength >= least;
    }

    void name_pairs() {
        const auto named = [&](const Side& side) {
            NamedEnd end{spelling_of(side.host), side.device, side.address};
            for (const PortThen* port : side.possible) end.adapters.push_back(port->facts.guid);
            return end;
        };

        if (!has_transfers()) return;
        for (const FailedPair& pair : pairs_) result_.pairs.push_back({pair.line, named(pair.from), named(pair.to)});
        result_.shared = what_is_shared();
    }

    // The narrowest part that is at an end of every pair.
    [[nodiscard]] std::string what_is_shared() const {
        const auto parts_of = [&](const Side& side) {
            const PortThen* leaf = side.likely.size() == 1 ? side.likely[0]->peer : nullptr;
            const std::string owner = spelling_of(side.owner());
            return std::array{owner.empty() || side.device.empty() ? "" : "the adapter " + owner + " " + side.device,
                              side.host.empty() ? side.address : "the host " + owner,
                              leaf == nullptr ? "" : "the switch " + quote(leaf->facts.name),
                              side.device.empty() || log_.hosts.size() < 3 ? "" : "the rail " + side.device};
        };

        std::map<std::pair<std::size_t, std::string>, std::size_t> counts;
        for (const FailedPair& pair : pairs_) {
            const auto from = parts_of(pair.from);
            const auto to = parts_of(pair.to);
            for (std::size_t kind = 0; kind < from.size(); ++kind) {
                for (const std::string& part : std::set{from.at(kind), to.at(kind)}) ++counts[{kind, part}];
            }
        }

        const auto shared = std::ranges::find_if(
            counts, [&](const auto& entry) { return !entry.first.second.empty() && entry.second == pairs_.size(); });
        return pairs_.size() < 2 || shared == counts.end() ? "" : shared->first.second;
    }

    [[nodiscard]] std::set<std::string> silent_peers() const {
        std::set<std::string> peers;
        for (const FailedPair& pair : pairs_) {
            if (pair.is_primary) peers.insert(pair.is_a_transfer ? pair.to.host : pair.from.host);
        }
        for (const FailedPair& pair : pairs_) {
            if (pair.is_a_transfer) peers.erase(pair.from.host);
        }
        peers.erase("");
        return peers;
    }

    [[nodiscard]] bool lacks_a_partition(const FailedPair& pair) const {
        bool are_keys_known = !pair.from.possible.empty() && !pair.to.possible.empty();
        bool share_one = false;
        for (const PortThen* one : pair.from.likely) {
            for (const PortThen* other : pair.to.likely) {
                const auto own = past_.pkeys.find(one->facts.guid);
                const auto theirs = past_.pkeys.find(other->facts.guid);
                are_keys_known = are_keys_known && own != past_.pkeys.end() && theirs != past_.pkeys.end();
                share_one = share_one || (are_keys_known && share_a_partition(own->second, theirs->second));
            }
        }

        const auto has_dropped = [](const PortThen* port) {
            return port->seen.wrong_partition > 0 || (port->peer != nullptr && port->peer->seen.wrong_partition > 0);
        };
        return (are_keys_known && !share_one) || std::ranges::any_of(pair.from.likely, has_dropped) ||
               std::ranges::any_of(pair.to.likely, has_dropped);
    }

    // What the first pair's addresses or counters say about its settings.
    [[nodiscard]] Symptom wrong_setting() const {
        if (!has_transfers()) return Symptom::none;

        const LogEvent& event = *pairs_[0].line.event;
        const auto is_unroutable = [](const std::optional<Gid>& gid) {
            return gid && (gid->is_link_local() || gid->is_zero());
        };
        if (event.is_roce && (is_unroutable(event.own.gid) || is_unroutable(event.peer.gid))) return Symptom::gid_index;
        return lacks_a_partition(pairs_[0]) ? Symptom::partition : Symptom::none;
    }

    // Whether a history has watched all links that the pairs may have used, and has seen nothing there.
    bool clear_the_links() {
        const auto is_placed = [](const FailedPair& pair) {
            return !pair.from.possible.empty() && !pair.to.possible.empty();
        };
        const bool are_placed = has_transfers() && std::ranges::all_of(pairs_, is_placed);

        Adapters adapters = are_placed ? Adapters() : routes_.job();
        for (const FailedPair& pair : pairs_) {
            for (const Side* side : {&pair.from, &pair.to})
                std::ranges::copy(side->likely, std::back_inserter(adapters));
        }

        const std::string stopped = result_.suspects.empty() ? "" : result_.suspects[0].host;
        bool is_quiet = true;
        for (const PortThen* port : routes_.ports_among(adapters)) {
            const bool is_of_the_stopped =
                !stopped.empty() && (port->host == stopped || (port->peer != nullptr && port->peer->host == stopped));
            ++result_.link_ends;
            result_.watched_ends += port->seen.is_watched || (is_of_the_stopped && port->seen.silent) ? 1U : 0U;

            const auto is_on_its_route = [&](const FailedPair& pair) {
                return routes_.use_of(*port, pair) >= RouteUse::likely;
            };
            const bool has_discarded = port->seen.discards >= least_errors_to_blame && !is_of_the_stopped;
            auto trouble = port->peer != nullptr && port->peer->id < port->id ? std::nullopt : trouble_of(*port);
            if (!trouble && has_discarded)
                trouble = {.ends = {{port->id, port->facts}},
                           .reason = "the port discarded " + counted(port->seen.discards, "packet")};
            if (!trouble) continue;

            is_quiet = is_quiet && are_placed && std::ranges::none_of(pairs_, is_on_its_route);
            result_.bystanders.push_back(std::move(*trouble));
        }

        const auto is_cabled = [](const PortThen* port) { return port->peer != nullptr; };
        const bool knows_the_job = are_placed || (!has_transfers() && log_.hosts.size() > 1 && missing_hosts().empty());
        return is_quiet && knows_the_job && std::ranges::all_of(adapters, is_cabled) &&
               result_.watched_ends == result_.link_ends && failure_.window.source != Window::Source::none;
    }

    void blame_setting(Symptom symptom, NetworkState network) {
        result_.suspects.clear();
        result_.cause = symptom;
        result_.verdict = spec_of(symptom).verdict;
        result_.network = network;
        result_.summary = spec_of(symptom).text;
    }

    void blame_line(const TimedEvent& line) {
        const LogEvent& event = *line.event;
        blame_setting(event.symptom,
                      event.role() == SymptomRole::cause ? NetworkState::not_involved : NetworkState::unknown);
        result_.cause_line = line;

        if (result_.verdict == JobVerdict::host)
            result_.suspects.push_back({.kind = Suspect::Kind::host,
                                        .symptom = event.symptom,
                                        .host = event.own.host,
                                        .device = event.own.pci,
                                        .reason = result_.summary,
                                        .lines = {line}});
    }

    void blame_suspect() {
        const Suspect& suspect = result_.suspects[0];
        const bool is_a_silence =
            suspect.strength == Strength::shared_silence || suspect.strength == Strength::lone_silence;
        const bool is_of_a_host = suspect.kind == Suspect::Kind::host || suspect.kind == Suspect::Kind::adapter;

        result_.verdict = is_of_a_host                          ? JobVerdict::host
                          : suspect.kind == Suspect::Kind::link ? JobVerdict::link
                                                                : JobVerdict::switch_node;
        result_.summary = suspect.reason;
        result_.network = NetworkState::faulty;
        if (suspect.symptom == Symptom::node_failure) result_.network = NetworkState::not_involved;
        if (!is_a_silence && !suspect.has_working_links) return;

        const bool are_links_clear = clear_the_links();
        result_.network = are_links_clear && suspect.has_working_links ? NetworkState::healthy : NetworkState::unknown;
        if (suspect.may_be_its_cable) {
            result_.verdict = JobVerdict::unknown;
            result_.summary = "the failures lead to one peer, but its host cannot be told from its cable";
        }
    }

    void blame_nothing() {
        const Symptom symptom = failure_.first->event->symptom;
        const bool are_links_clear = clear_the_links();

        if (symptom == Symptom::no_route) return blame_setting(symptom, NetworkState::unknown);
        if (has_transfers()) {
            result_.summary = are_links_clear
                                  ? "the peer did not answer, although no link between the two had a fault"
                                  : "the peer did not answer, which a link, a dead peer or a setting can cause";
            return;
        }

        // RDMA reports a transfer that fails, so a job that only hangs on healthy links waits for one of its own ranks.
        if (symptom == Symptom::watchdog && are_links_clear) {
            blame_setting(symptom, NetworkState::healthy);
            result_.verdict = JobVerdict::application;
            result_.summary = "a rank hung or ended, with no failed transfer and no fault on the job's links";
            return;
        }
        result_.summary = "the log has only the consequences of a failure, and not its first line";
    }

    void decide() {
        const auto line = failure_.cause(silent_peers());
        const Symptom setting = wrong_setting();

        if (has_suspect(Strength::outage) && !(line && result_.suspects[0].has_working_links)) return blame_suspect();
        if (line) return blame_line(*line);
        if (has_suspect(Strength::many_errors)) return blame_suspect();
        if (setting != Symptom::none) return blame_setting(setting, NetworkState::not_involved);
        result_.suspects.empty() ? blame_nothing() : blame_suspect();
    }

    [[nodiscard]] std::vector<std::string> missing_hosts() const {
        std::set<std::string> hosts;
        for (const FailedPair& pair : pairs_) hosts.insert({pair.from.host, pair.to.host});
        if (!has_transfers()) {
            for (const auto& [host, spelling] : log_.hosts) hosts.insert(host);
        }

        std::vector<std::string> missing;
        for (const std::string& host : hosts) {
            if (!host.empty() && fabric_.adapters_of(host).empty()) missing.push_back(spelling_of(host));
        }
        return missing;
    }

    void note_unknown_ends() {
        constexpr std::size_t most_named = 8;
        std::vector<Hint>& gaps = result_.gaps;

        std::vector<std::string> missing = missing_hosts();
        const std::size_t count = missing.size();
        missing.resize(std::min(count, most_named));
        if (count > 0 && !fabric_.ports.empty())
            gaps.emplace_back(fmt::format("No adapter is known of {}{}. If those are pods, say which hosts they ran on",
                                          join(missing, ", "),
                                          count > most_named ? fmt::format(" and {} more", count - most_named) : ""),
                              Advice::map_hosts);

        if (failure_.first->event->own.host.empty() && (pairs_.empty() || pairs_[0].from.host.empty()))
            gaps.emplace_back("The first failure's line names no host", Advice::name_writer);
        if (!has_transfers()) return;

        const Side& peer = pairs_[0].to;
        if (!peer.is_named()) {
            gaps.emplace_back("The first failure's line names no peer");
        } else if (peer.host.empty() && peer.possible.empty()) {
            gaps.emplace_back(
                "It is not known who had " + peer.address + " at that time" +
                (pairs_[0].line.event->peer.lid ? "" : "; with NCCL_DEBUG=INFO, each host logs its address"));
        } else if (past_.source == FabricPast::Source::present && pairs_[0].line.event->peer.lid) {
            gaps.emplace_back("LIDs were looked up in the fabric as it is now, and may have moved since");
        }
    }

    void note_gaps() {
        std::vector<Hint>& gaps = result_.gaps;
        const bool is_roce = failure_.first->event->is_roce;
        const bool is_settled = result_.network == NetworkState::faulty && result_.suspects[0].when;

        if (!past_.has_history && !is_settled) {
            gaps.emplace_back(
                std::string("Errors and lost links at that time: with a history, they would name the cable") +
                    (is_roce ? "" : " or clear the network"),
                Advice::name_history);
        } else if (result_.watched_ends < result_.link_ends) {
            gaps.emplace_back(
                fmt::format("The history covers that time at {} of the {} link ends in question. If the job has "
                            "only just failed, take a sample and ask again",
                            result_.watched_ends, result_.link_ends),
                Advice::keep_watch);
        }

        if (is_roce && !is_settled) gaps.emplace_back("The Ethernet switches between the hosts");
        if (!is_roce && past_.source == FabricPast::Source::none)
            gaps.emplace_back("The cabling: with it, LIDs and devices would lead to switch ports", Advice::give_fabric);
        note_unknown_ends();
    }

    const JobLog& log_;
    const FabricPast& past_;
    const FirstFailure& failure_;
    FabricThen fabric_;
    std::vector<FailedPair> pairs_;
    PairRoutes routes_;
    Explanation result_;
};

}  // namespace

Explanation inquire(const JobLog& log, const FabricPast& past, const FirstFailure& failure) {
    return Inquiry(log, past, failure).run();
}

}  // namespace diag::why
