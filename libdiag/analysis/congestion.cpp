#include "analysis/congestion.hpp"

#include <deque>

namespace diag {
namespace {

class Tracing {
public:
    Tracing(const std::vector<PortLoad>& ports, double least_wait)
        : ports_(ports), least_wait_(least_wait), jam_of_(ports.size()) {
        for (std::size_t at = 0; at < ports.size(); ++at) {
            if (facts(at).node_type == NodeType::switch_node) switches_.insert(ports[at].id->guid);
            if (waits(at) || ports[at].share >= full_share) busy_.push_back(at);
        }
        std::ranges::stable_sort(busy_, std::greater(),
                                 [&](std::size_t at) { return std::pair(ports[at].wait, ports[at].share); });
        for (const std::size_t at : busy_) {
            if (!waits(at)) continue;
            waiting_for_[facts(at).peer_guid].push_back(at);
            waiting_in_[ports[at].id->guid].push_back(at);
        }
    }

    std::vector<Jam> run() && {
        spread_from([&](std::size_t at) { return waits(at) && !switches_.contains(facts(at).peer_guid); });
        // A full link need not wait itself. A host's own can make nobody wait.
        spread_from([&](std::size_t at) {
            return ports_[at].share >= full_share && switches_.contains(ports_[at].id->guid) && !has_waiting_ahead(at);
        });
        spread_from([&](std::size_t at) { return waits(at) && !has_waiting_ahead(at); });
        for (const std::size_t in_a_cycle : busy_) {
            if (waits(in_a_cycle) && !jam_of_[in_a_cycle])
                spread_from([&](std::size_t at) { return at == in_a_cycle; });
        }
        std::erase_if(jams_, [&](const Jam& jam) { return jam.victims.empty() && !waits(jam.root); });
        return std::move(jams_);
    }

private:
    [[nodiscard]] const PortFacts& facts(std::size_t at) const { return *ports_[at].facts; }
    [[nodiscard]] bool waits(std::size_t at) const { return ports_[at].wait >= least_wait_; }
    // Packets do not turn back, and only switches pass them on.
    [[nodiscard]] bool feeds(std::size_t before, std::size_t next) const {
        return switches_.contains(ports_[next].id->guid) && facts(next).peer_guid != ports_[before].id->guid;
    }
    bool has_waiting_ahead(std::size_t at) {
        return std::ranges::any_of(waiting_in_[facts(at).peer_guid], [&](std::size_t next) { return feeds(at, next); });
    }

    void spread_from(const std::function<bool(std::size_t)>& is_root) {
        std::deque<std::size_t> reached;
        for (const std::size_t at : busy_) {
            if (jam_of_[at] || !is_root(at)) continue;
            const bool faces_a_host = facts(at).peer_guid && switches_.contains(ports_[at].id->guid) &&
                                      !switches_.contains(facts(at).peer_guid);
            const Jam::Root unless_full = faces_a_host ? Jam::Root::slow_host : Jam::Root::unknown;
            jam_of_[at] = jams_.size();
            jams_.push_back({ports_[at].share >= full_share ? Jam::Root::full_link : unless_full, at, {}});
            reached.push_back(at);
        }

        for (; !reached.empty(); reached.pop_front()) {
            const std::size_t next = reached.front();
            for (const std::size_t before : waiting_for_[ports_[next].id->guid]) {
                if (jam_of_[before] || !feeds(before, next)) continue;
                jam_of_[before] = jam_of_[next];
                jams_[*jam_of_[next]].victims.push_back(before);
                reached.push_back(before);
            }
        }
    }

    const std::vector<PortLoad>& ports_;
    double least_wait_;
    std::set<Guid> switches_;
    std::vector<std::size_t> busy_;
    std::map<Guid, std::vector<std::size_t>> waiting_for_, waiting_in_;  // by node
    std::vector<std::optional<std::size_t>> jam_of_;
    std::vector<Jam> jams_;
};

}  // namespace

std::vector<Jam> trace_congestion(const std::vector<PortLoad>& ports, double least_wait) {
    return Tracing(ports, least_wait).run();
}

}  // namespace diag
