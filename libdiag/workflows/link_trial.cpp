#include "workflows/link_trial.hpp"

#include <thread>

#include "analysis/derive.hpp"
#include "checks/diagnosis.hpp"
#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/route/forwarding.hpp"
#include "workflows/fabric_survey.hpp"
#include "workflows/sampler.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag {
namespace {

class LinkTrial {
public:
    LinkTrial(const PortAccess& access, Session& session, const Snapshot& before, const Isolation& entry)
        : access_(access),
          session_(session),
          entry_(entry),
          now_{.names = before.names, .host_pattern = before.host_pattern} {
        find_ways(before.fabrics.at(0).topology);
    }

    Trial run(TrialTimes times) && {
        if (const auto fault = wait_until_active(times.training)) return {{*fault}};

        now_.fabrics.push_back(session_.run(survey_fabric(session_, true)).or_throw());
        derive(now_).or_throw();
        if (!find_ends()) return {{"the link went down again"}};

        watch(times.watching);
        judge();
        if (wait_until_active({})) trial_.faults.emplace_back("the link went down again");
        return std::move(trial_);
    }

private:
    [[nodiscard]] const Topology& topology() const { return now_.fabrics[0].topology; }

    void find_ways(const Topology& through) {
        const auto routes = routes_to_nodes(through);
        addresses_.clear();
        for (const Isolation::Link& link : entry_.links) {
            const auto at = link.disabled.find_in(through);
            if (!at || !routes[at->node]) fail({Cause::not_found, "the link's switch has left the fabric"});
            addresses_.push_back({.route = routes[at->node]});
        }
    }

    // Another link on the way there may have gone down meanwhile.
    PortInfo read_port(std::size_t plane) {
        Engine& engine = session_.engine();
        for (int tries = 1;; ++tries) {
            auto info = session_.run(smp_get<PortInfo>(engine, addresses_[plane], entry_.links[plane].disabled.port));
            if (info || tries == 3) return std::move(info).or_throw();

            engine.forget_silent_agents();
            find_ways(session_.run(walk_fabric(engine, {.ask_fdr10 = false})).or_throw());
        }
    }

    // What is wrong, if it does not get there.
    std::optional<std::string> wait_until_active(milliseconds time_limit) {
        const Instant give_up = Clock::now() + time_limit;
        for (std::size_t plane = 0; plane < addresses_.size();) {
            const PortInfo info = read_port(plane);
            const bool has_trained = info.physical_state() == PhysicalState::link_up;
            if (has_trained && info.state() >= PortState::active) {
                ++plane;
                continue;
            }

            if (Clock::now() >= give_up)
                return fmt::format("{} within {}",
                                   has_trained ? "the link trained, but the subnet manager did not make it active"
                                               : "the link did not train",
                                   to_rough_string(time_limit));
            std::this_thread::sleep_for(milliseconds(100));
        }
        return std::nullopt;
    }

    bool find_ends() {
        for (const Isolation::Link& link : entry_.links) {
            const auto at = link.disabled.find_in(topology());
            if (!at || !topology().port(*at).peer) return false;
            ends_.insert({*at, *topology().port(*at).peer});

            const LinkRate rate = topology().port(*at).rate;
            if (!trial_.rate || rate.data_gbps() < trial_.rate->data_gbps()) trial_.rate = rate;
        }
        return true;
    }

    void watch(milliseconds time) {
        Paths paths;
        Sampler sampler(access_, now_.names, {});
        sampler.add_subnet(session_, topology(), {.only = ends_, .paths = &paths});

        // The first sample leaves out the errors of the training itself.
        SnapshotBuilder builder;
        builder.remember(sampler.take());
        std::this_thread::sleep_for(time);
        builder.add_sample(now_, sampler.take());

        for (const Activity& each : now_.activity) {
            if (each.per_second(Counter::xmit_data))
                trial_.bytes = trial_.bytes.value_or(0) + each.grown(Counter::xmit_data);
        }
    }

    [[nodiscard]] bool is_here(const Place& place) const {
        return std::ranges::any_of(
            place, [&](const End& end) { return end.port && entry_.has_end(end.node_guid, *end.port); });
    }

    // By the checks that would otherwise report it a moment later.
    void judge() {
        Checks checks;
        for (const char* name : {"link-flap", "link-errors", "link-degraded", "link-slow"})
            checks.push_back(checks_named(name).at(0));
        const Diagnosis diagnosis = diagnose(now_, {}, checks);

        for (const Finding& finding : diagnosis.findings) {
            const bool is_of_this_link =
                !finding.facts.counts.empty() ||
                std::ranges::any_of(finding.places, [&](const Place& place) { return is_here(place); });
            if (finding.severity != Severity::note && is_of_this_link) trial_.faults.push_back(finding.evidence);
        }
        if (trial_.faults.empty() && entry_.rate.known() && trial_.rate->data_gbps() < entry_.rate.data_gbps())
            trial_.faults.push_back(
                fmt::format("it runs at {}, and ran at {} before", to_string(*trial_.rate), to_string(entry_.rate)));

        for (const Coverage& coverage : std::span(diagnosis.coverage).first(2)) {
            if (!trial_.faults.empty() || coverage.judged >= ends_.size()) continue;
            trial_.faults.push_back(
                fmt::format("its {} could not be judged: {}", coverage.check->title,
                            coverage.not_judged.empty() ? "an end was not read" : coverage.main_reason().text));
        }
    }

    const PortAccess& access_;
    Session& session_;
    const Isolation& entry_;
    std::vector<Address> addresses_;  // of each plane's switch
    Snapshot now_;
    std::set<PortRef> ends_;
    Trial trial_;
};

}  // namespace

Result<Trial> try_link(const PortAccess& access, Session& session, const Snapshot& before, const Isolation& entry,
                       TrialTimes times) {
    return capture([&] { return LinkTrial(access, session, before, entry).run(times); });
}

}  // namespace diag
