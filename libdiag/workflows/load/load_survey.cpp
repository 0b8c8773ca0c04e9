#include "workflows/load/load_survey.hpp"

#include <deque>
#include <future>

#include "analysis/mesh/speed.hpp"

namespace diag {
namespace {

using State = MeshPair::State;

constexpr std::size_t most_retests = 64;
constexpr unsigned most_tries = 16;  // of a pair whose adapters are busy

// A pair that this host begins.
struct LoadTask {
    std::size_t round = 0, rail = 0;
    const LoadPeer* peer = nullptr;  // null within this host
    MeshEnd theirs{};
    std::optional<PairOutcome> outcome{};
    unsigned runs = 0;

    [[nodiscard]] bool is_measured() const {
        return outcome && outcome->there.gbps && (outcome->back.gbps || is_loop());
    }
    [[nodiscard]] bool is_loop() const { return peer == nullptr && theirs.rail == rail; }
};
using LoadTasks = std::vector<LoadTask>;

void all_at_once(auto& items, const auto& work) {
    constexpr std::size_t most_threads = 64;

    std::deque<std::future<void>> running;
    for (auto& item : items) {
        if (running.size() == most_threads) {
            running.front().get();
            running.pop_front();
        }
        running.push_back(std::async(std::launch::async, [&work, each = &item] { work(*each); }));
    }
    for (auto& each : running) each.get();
}

class LoadSurvey {
public:
    LoadSurvey(LoadHost& host, const LoadOptions& options)
        : host_(host), options_(options), end_(Clock::now() + options.burn_in.value_or(milliseconds())) {}

    void greet_all(const std::vector<std::string>& names) {
        const Instant patience = Clock::now() + options_.gather.value_or(milliseconds());
        for (const std::string& name : names) peers_.try_emplace(name, LoadPeer{name});
        all_at_once(peers_, [&](auto& entry) { greet(entry.second, host_, options_, patience); });

        for (const auto& [name, peer] : peers_) {
            if (peer.error) add_absent(name, *peer.error);
        }
    }

    void add_absent(const std::string& name, const Error& error) {
        mesh_.errors.push_back(error);
        if (error.cause != Cause::no_access)
            mesh_.pairs.push_back({.from = host_.end(0), .to = {name}, .state = State::no_responder, .is_load = true});
    }

    // A host that lacks a rail numbers the rest differently, so a device's name counts first.
    void add_all_rails(std::size_t round, const std::string& name) {
        const LoadPeer& peer = peers_.at(name);
        for (std::size_t rail = 0; rail < host_.rails.size() && !peer.error; ++rail) {
            auto theirs = std::ranges::find(peer.rails, host_.rails[rail].port.device, &MeshEnd::device);
            if (theirs == peer.rails.end() && peer.rails.size() == host_.rails.size())
                theirs = std::ranges::find(peer.rails, rail, &MeshEnd::rail);

            if (theirs != peer.rails.end()) {
                tasks_.push_back({round, rail, &peer, *theirs});
            } else {
                mesh_.errors.push_back(
                    {Cause::not_found, name + " has no rail to match " + host_.rails[rail].port.device});
            }
        }
    }

    void add_ports(std::size_t round, Guid own, const std::string& name, Guid other) {
        const LoadPeer& peer = peers_.at(name);
        const auto rail = std::ranges::find(host_.rails, own, [](const Rail& each) { return each.port.guid(); });
        const auto theirs = std::ranges::find(peer.rails, other, &MeshEnd::guid);

        if (rail != host_.rails.end() && theirs != peer.rails.end()) {
            tasks_.push_back({round, rail->number, &peer, *theirs});
        } else if (!peer.error) {
            const bool is_own = rail == host_.rails.end();
            mesh_.errors.push_back({Cause::not_found, "the planned port " + to_string(is_own ? own : other) +
                                                          " is no rail of " + (is_own ? host_.name : name)});
        }
    }

    void add_own(std::size_t round, std::size_t rail, std::size_t other) {
        tasks_.push_back({round, rail, nullptr, host_.end(other)});
    }

    // Where this host alone decides the rounds.
    void run_in_order() {
        std::map<std::size_t, std::vector<LoadTask*>> rounds;
        for (LoadTask& task : tasks_) rounds[task.round].push_back(&task);

        do {
            for (auto& [round, tasks] : rounds) {
                all_at_once(tasks, [&](LoadTask* task) {
                    for (unsigned tries = 0; !run(*task) && ++tries < most_tries;) {
                    }
                });
            }
        } while (Clock::now() < end_ && std::ranges::any_of(tasks_, &LoadTask::is_measured));

        for (LoadTask* task : outliers()) test_again(*task);
    }

    // The hosts' clocks take the place of a controller: each slot of time belongs to one round, over and over.
    void run_by_the_clock(std::size_t round_count) {
        std::map<std::size_t, std::vector<LoadTask*>> by_rail;
        for (LoadTask& task : tasks_) by_rail[task.rail].push_back(&task);

        all_at_once(by_rail, [&](auto& entry) {
            std::map<std::size_t, unsigned> tries_left;  // by round
            for (const LoadTask* task : entry.second) tries_left[task->round] = most_tries;

            for (std::uint64_t slot = 0; !tries_left.empty();) {
                slot = await_slot(slot, [&](std::uint64_t each) { return tries_left.contains(each % round_count); });
                LoadTask& task = **std::ranges::find(entry.second, slot % round_count, &LoadTask::round);

                const bool is_settled = run(task) || --tries_left[task.round] == 0;
                if (is_settled && (Clock::now() >= end_ || !task.is_measured())) tries_left.erase(task.round);
            }
        });
    }

    // The hosts take turns, so that in a small job a pair has the network to itself.
    void retest_by_the_clock(std::size_t own_place, std::size_t host_count) {
        constexpr std::size_t most_turns = 8;
        const std::size_t turns = std::min(host_count, most_turns);

        std::uint64_t slot = 0;
        for (LoadTask* task : outliers()) {
            for (unsigned tries = 0; tries < most_tries; ++tries) {
                slot = await_slot(slot, [&](std::uint64_t each) { return each % turns == own_place % turns; });
                if (test_again(*task)) break;
            }
        }
    }

    void part_from_peers() {
        for (auto& [name, peer] : peers_) peer.presence.reset();
    }

    LoadTasks& tasks() { return tasks_; }

    Mesh finish() && {
        for (LoadTask& task : tasks_) {
            PairOutcome& outcome = task.outcome.value();
            if (outcome.error) mesh_.errors.push_back(*outcome.error);

            mesh_.pairs.push_back(std::move(outcome.there));
            if (outcome.back.state != State::untested) mesh_.pairs.push_back(std::move(outcome.back));
        }
        return std::move(mesh_);
    }

private:
    PairOutcome test(const LoadTask& task, bool is_traced) {
        if (task.peer == nullptr) return test_within_host(host_, task.rail, *task.theirs.rail, options_);
        return test_with_peer(host_, task.rail, *task.peer, task.theirs, options_, is_traced);
    }

    // False if an adapter was busy. Over a burn-in a figure is the mean, and a failure stays.
    bool run(LoadTask& task) {
        if (task.outcome && !task.outcome->was_busy() && !task.is_measured()) return true;

        PairOutcome outcome = test(task, false);
        if (outcome.was_busy() && task.is_measured()) return false;

        if (task.is_measured()) {
            for (const auto& [now, before] :
                 {std::pair{&outcome.there, &task.outcome->there}, {&outcome.back, &task.outcome->back}}) {
                if (now->gbps) now->gbps = (*now->gbps + (*before->gbps * task.runs)) / (task.runs + 1);
            }
        }
        task.runs += outcome.was_busy() ? 0U : 1U;
        task.outcome = std::move(outcome);
        return !task.outcome->was_busy();
    }

    // The worst first.
    std::vector<LoadTask*> outliers() {
        all_at_once(peers_, [&](auto& entry) {
            if (!entry.second.error) greet(entry.second, host_, options_, {});
        });

        std::array<double, 2> best{host_.best_gbps(), 0};  // between two ports, and in a loop
        for (const LoadTask& task : tasks_) {
            double& known = best.at(task.is_loop() ? 1 : 0);
            if (task.is_measured())
                known = std::max({known, *task.outcome->there.gbps, task.outcome->back.gbps.value_or(0)});
        }

        // Also those that only come near the limit, since the merge may draw it higher. One slow connection is chance.
        const auto is_outlier = [&](const LoadTask& task, const MeshPair& pair) {
            const double limit = std::max((least_share_of_peers + 0.03) * best.at(task.is_loop() ? 1 : 0),
                                          least_gbps_for(pair, options_.least_gbps));
            return pair.gbps &&
                   (*pair.gbps < limit ||
                    std::ranges::count(slow_among(pair.connection_gbps.value_or(std::vector<double>())), true) > 1);
        };

        std::vector<LoadTask*> found;
        for (LoadTask& task : tasks_) {
            if (task.is_measured() && (is_outlier(task, task.outcome->there) || is_outlier(task, task.outcome->back)))
                found.push_back(&task);
        }
        std::ranges::stable_sort(found, {}, [](const LoadTask* task) {
            return std::min(task->outcome->there.gbps, task->outcome->back.gbps);
        });
        found.resize(std::min(found.size(), most_retests));
        return found;
    }

    // False if an adapter was busy. Nothing makes a pair faster than its parts allow, so the better figure counts.
    bool test_again(LoadTask& task) {
        PairOutcome again = test(task, true);
        for (const auto& [now, before] :
             {std::pair{&again.there, &task.outcome->there}, {&again.back, &task.outcome->back}}) {
            if (!now->gbps) continue;

            now->first_gbps = before->gbps;
            now->gbps = std::max(now->gbps, before->gbps);
            *before = std::move(*now);
        }
        return !again.was_busy();
    }

    // Waits for the first slot after `last` that is wanted, and has not already gone too far.
    std::uint64_t await_slot(std::uint64_t last, const auto& is_wanted) const {
        const bool takes_turns = std::ranges::any_of(host_.rails, &Rail::is_roce) && options_.connections != 1U;
        const milliseconds margin = milliseconds(600) + (options_.duration / 4);  // for setting up and taking down
        const milliseconds length = (options_.duration * (takes_turns ? 4 : 2)) + margin;

        auto slot =
            std::max(last + 1, static_cast<std::uint64_t>((wall_now() - (margin / 2)).time_since_epoch() / length) + 1);
        while (!is_wanted(slot)) ++slot;

        // The clock may be set meanwhile.
        const milliseconds start = length * static_cast<std::int64_t>(slot);
        std::this_thread::sleep_for(
            std::min(start - wall_now().time_since_epoch(), milliseconds(std::chrono::hours(1))));
        return slot;
    }

    LoadHost& host_;
    const LoadOptions& options_;
    Instant end_;
    std::map<std::string, LoadPeer> peers_;
    LoadTasks tasks_;
    Mesh mesh_;
};

}  // namespace

Mesh survey_own_bandwidth(LoadHost& host, const LoadOptions& options) {
    LoadSurvey survey(host, options);
    const std::size_t count = host.rails.size();
    for (std::size_t rail = 0; rail < count; ++rail) {
        survey.add_own(0, rail, rail);

        // A ring, in rounds in which no rail has two pairs.
        const std::size_t next = (rail + 1) % count;
        const bool are_alike = host.rails[rail].is_roce() == host.rails[next].is_roce() &&
                               host.rails[rail].is_active() && host.rails[next].is_active();
        if (are_alike && (next > rail || count > 2))
            survey.add_own(next == 0 && count % 2 == 1 ? 3 : 1 + (rail % 2), rail, next);
    }
    survey.run_in_order();

    // Many sites keep their rails apart on purpose.
    const auto is_cut_off = [](const LoadTask& task) {
        return !task.is_loop() && task.outcome->there.state == State::ip_only;
    };
    const bool are_apart =
        std::ranges::none_of(survey.tasks(),
                             [](const LoadTask& task) { return !task.is_loop() && task.is_measured(); }) &&
        std::erase_if(survey.tasks(), is_cut_off) > 0;

    Mesh mesh = std::move(survey).finish();
    if (are_apart)
        mesh.notes.emplace_back(
            "The rails do not reach each other, so only each adapter was tested, and not its cable");
    return mesh;
}

Mesh survey_bandwidth_to(const std::vector<std::string>& peers, LoadHost& host, const LoadOptions& options) {
    LoadSurvey survey(host, options);
    survey.greet_all(peers);
    for (std::size_t at = 0; at < peers.size(); ++at) survey.add_all_rails(at, peers[at]);

    survey.run_in_order();
    return std::move(survey).finish();
}

Mesh survey_bandwidth_in_job(const LoadPlan& plan, LoadHost& host, const LoadServer& server,
                             const LoadOptions& options) {
    const auto own = static_cast<std::size_t>(std::ranges::find(plan.hosts, host.name) - plan.hosts.begin());
    const Instant latest_start = Clock::now() + options.gather.value_or(milliseconds()) + options.wait;

    std::vector<std::string> called;
    std::set<std::string> callers;
    for (const auto& round : plan.rounds) {
        for (const PlannedPair& pair : round) {
            if (pair.first.host == own) called.push_back(plan.hosts[pair.second.host]);
            if (pair.second.host == own) callers.insert(plan.hosts[pair.first.host]);
        }
    }

    LoadSurvey survey(host, options);
    survey.greet_all(called);
    for (std::size_t round = 0; round < plan.rounds.size(); ++round) {
        for (const auto& [first, second] : plan.rounds[round]) {
            if (first.host == own && first.port)
                survey.add_ports(round, first.guid, plan.hosts[second.host], second.guid);
            if (first.host == own && !first.port) survey.add_all_rails(round, plan.hosts[second.host]);
        }
    }

    survey.run_by_the_clock(plan.rounds.size());
    survey.retest_by_the_clock(own, plan.hosts.size());
    survey.part_from_peers();

    const auto has_called = [&](const std::string& name) { return server.has_heard_from(name); };
    while (server.has_callers() || (Clock::now() < latest_start && !std::ranges::all_of(callers, has_called)))
        std::this_thread::sleep_for(milliseconds(50));

    for (const std::string& name : callers) {
        if (!has_called(name) && std::ranges::count(called, name) == 0)
            survey.add_absent(name, {Cause::timeout, name + " has not joined the test"});
    }
    return std::move(survey).finish();
}

}  // namespace diag
