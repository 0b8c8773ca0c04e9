#include "collect/survey.hpp"

#include <unistd.h>

#include <thread>

#include "collect/fabric_survey.hpp"
#include "collect/host_survey.hpp"
#include "collect/recall.hpp"
#include "collect/sampler.hpp"
#include "core/output_file.hpp"
#include "host/machine.hpp"

namespace diag {
namespace {

// The last run's counters, if they are of this boot. A file that is not ours is never written over.
std::optional<Sample> load_baseline(const std::string& path, const Sample& now) {
    const auto content = read_file(path, 16 * mebibyte);
    if (!content || content->empty()) return std::nullopt;
    auto before = parse_baseline(*content, now);
    if (!before) fail(before.error().in(path));
    return std::move(*before);
}

Result<void> store_baseline(const std::string& path, const Sample& sample) {
    return capture([&] {
        make_parent_directories(path).or_throw();
        const FileDescriptor lock = lock_beside(path, milliseconds(200)).or_throw();
        replace_file(path, to_baseline(sample)).or_throw();
    });
}

class Survey {
public:
    Survey(const PortAccess& access, SurveyOptions options)
        : access_(access),
          sysfs_(access.sysfs),
          options_(std::move(options)),
          local_(options_.scope == SurveyOptions::Scope::host),
          window_(options_.window.value_or(seconds(1))),
          snapshot_{host_name(), wall_now(), std::move(options_.names), options_.host_pattern} {
        if (local_ || options_.time_limit)
            deadline_ = Clock::now() + options_.time_limit.value_or(seconds(10) + window_);
    }

    Snapshot run() && {
        std::optional<History> history = open_history();
        if (options_.saved) {
            snapshot_.fabrics.push_back({std::move(*options_.saved)});
        } else {
            look_at_live_ports();
        }
        if (options_.expected && !snapshot_.fabrics.empty())
            snapshot_.fabrics[0].expected = Reference{std::move(*options_.expected)};
        derive(snapshot_).or_throw();
        if (history) add_history(snapshot_, *history, wall_now() - options_.history->since).or_throw();
        return std::move(snapshot_);
    }

private:
    void note_gap(const Error& error) { snapshot_.gaps.push_back({Problem::Part::discovery, error}); }

    std::optional<History> open_history() {
        if (!options_.history) return std::nullopt;
        History history = History::open(options_.history->path, {.since = options_.history->since}).or_throw();
        if (history.run_count() < 2)
            note_gap({Cause::not_found,
                      options_.history->path + " has fewer than two samples in that time",
                      {"Look further back, and check that samples are being taken", Advice::look_further_back}});
        return history;
    }

    void look_at_live_ports() {
        // A stuck device must leave time for the others.
        if (deadline_ != Instant::max()) sysfs_.set_deadline(deadline_ - (deadline_ - Clock::now()) / 2);
        if (options_.job.empty()) look_at_host();
        sysfs_.set_deadline(deadline_);
        if (local_) {
            look_at_links();
        } else {
            look_at_fabric();
        }
        watch_counters();
    }

    Session& open(const LocalPort& port) {
        PortAccess access = access_;
        // Four tries must fit into the deadline, or a silent node would hide all else.
        if (local_)
            access.engine.timeout = std::clamp(std::chrono::floor<milliseconds>((deadline_ - Clock::now()) / 16),
                                               milliseconds(1), access.engine.timeout);
        Session& session = *sessions_.emplace_back(access.open(port));
        session.engine().set_deadline(deadline_);
        return session;
    }

    void look_at_host() {
        snapshot_.host = survey_host(sysfs_, options_.host_ports).or_throw();
        HostSnapshot& host = *snapshot_.host;
        if (host.ports.empty() && host.unreadable.empty() && options_.needs_a_device) device_names(sysfs_).or_throw();
        const bool has_subnet = std::ranges::any_of(
            host.ports, [](const HostPort& each) { return each.port.has_subnet() && each.port.is_up(); });
        const bool wants_subnet = options_.routes || options_.expected;
        host_only_ = local_ || (!has_subnet && !wants_subnet);
        host.limit_binds = host_only_ && geteuid() != 0;
    }

    void look_at_links() {
        snapshot_.why_no_fabric = "no InfiniBand link was read";
        for (const HostPort& each : snapshot_.host->ports) {
            if (!each.port.has_subnet() || !each.port.is_up() || each.no_mads || sysfs_.options().root != "/sys")
                continue;
            Session& session = open(each.port);
            auto link = session.run(survey_link(session, options_.ask_fdr10));
            if (link) {
                snapshot_.fabrics.push_back(std::move(*link));
                continue;
            }
            note_gap(link.error().in("the link of " + each.port.label()));
            sessions_.pop_back();
        }
    }

    void look_at_fabric() {
        snapshot_.why_no_fabric = "this host has no InfiniBand link";
        if (host_only_) return;
        const auto surveyed = capture([&] {
            Session& session = open(choose_port(sysfs_, access_.selector, Purpose::subnet).or_throw());
            FabricSnapshot fabric = session.run(survey_fabric(session, options_.ask_fdr10)).or_throw();
            if (Clock::now() >= deadline_) fail({Cause::deadline, "the deadline passed during the sweep"});
            snapshot_.fabrics.push_back(std::move(fabric));
        });
        if (surveyed) return;
        if (!snapshot_.host) fail(surveyed.error());
        snapshot_.why_no_fabric = "the fabric could not be swept";
        sessions_.clear();
        note_gap(surveyed.error());
    }

    void read_tables(FabricSnapshot& fabric, Session& session) {
        if (const auto smi = session.run(session.check_smi()); !smi)
            fail(smi.error().in("forwarding tables cannot be read"));
        fabric.job = options_.job;
        fabric.tables = session.run(read_unicast_tables(session.engine(), fabric.topology));
        for (NodeIndex index = 0; index < fabric.tables.size(); ++index) {
            const Node& node = fabric.topology.nodes[index];
            if (!fabric.tables[index])
                snapshot_.gaps.push_back({Problem::Part::switches, fabric.tables[index].error(), node.guid(),
                                          snapshot_.names.name_of(node)});
        }
    }

    Sampler make_sampler() {
        SamplerOptions options;
        if (snapshot_.host && !snapshot_.host->ports.empty())
            options.local = {snapshot_.host_name, options_.host_ports};
        Sampler sampler(access_, snapshot_.names, options);
        for (std::size_t at = 0; at < sessions_.size(); ++at) {
            if (sessions_[at]->check_routable()) sampler.add_subnet(*sessions_[at], snapshot_.fabrics[at].topology);
        }
        return sampler;
    }

    Sample take_sample(Sampler& sampler) {
        Sample sample = sampler.take();
        std::ranges::copy_if(sample.problems, std::back_inserter(snapshot_.gaps), &Problem::whole_part);
        // A port that was also read from the fabric counts there, where its cable is known.
        for (PortSample& port : sample.ports) {
            const auto is_same = [&](const PortSample& other) {
                return other.id.guid && other.id.guid == port.facts.guid && other.outcome == PortSample::Outcome::read;
            };
            if (port.id.is_local() && std::ranges::any_of(sample.ports, is_same)) port.counters = {};
        }
        return sample;
    }

    void watch_counters() {
        const Instant start = Clock::now();
        Sampler sampler = make_sampler();
        Sample now = take_sample(sampler);
        if (!sessions_.empty() && !local_ && (options_.routes || !options_.job.empty()))
            read_tables(snapshot_.fabrics[0], *sessions_[0]);
        const bool keeps_baseline = local_ && !options_.baseline_path.empty();
        std::optional<Sample> before = keeps_baseline ? load_baseline(options_.baseline_path, now) : std::nullopt;
        if (!before || options_.window) {
            std::this_thread::sleep_until(deadline_ == Instant::max()
                                              ? start + window_
                                              : std::min(start + window_, start + (deadline_ - start) / 2));
            if (!before) before = std::move(now);
            now = take_sample(sampler);
        }
        snapshot_.activity = activity_between(*before, now);
        for (const Problem& problem : now.problems) {
            if (problem.error.cause == Cause::deadline) {
                note_gap(problem.error);
            } else if (problem.node_guid && problem.part != Problem::Part::discovery) {
                snapshot_.counter_problems.push_back(problem);
            } else if (problem.part == Problem::Part::local && problem.port) {
                snapshot_.host->unreadable.push_back(problem.error);
            }
        }
        if (!keeps_baseline) return;
        if (const auto stored = store_baseline(options_.baseline_path, now); !stored)
            access_.engine.log.notice(stored.error().message + "; the next run cannot count from this one");
    }

    const PortAccess& access_;
    Sysfs& sysfs_;
    SurveyOptions options_;
    bool local_;
    bool host_only_ = false;
    milliseconds window_;
    Instant deadline_ = Instant::max();
    Snapshot snapshot_;
    std::vector<std::unique_ptr<Session>> sessions_;  // one for each fabric
};

}  // namespace

Result<Snapshot> survey(const PortAccess& access, SurveyOptions options) {
    return capture([&] { return Survey(access, std::move(options)).run(); });
}

}  // namespace diag
