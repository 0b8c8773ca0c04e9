#include "workflows/survey.hpp"

#include <unistd.h>

#include <thread>

#include "analysis/derive.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"
#include "host/device_files.hpp"
#include "host/kernel_log.hpp"
#include "host/machine.hpp"
#include "mad/sa.hpp"
#include "query/discover/partitions.hpp"
#include "workflows/fabric_survey.hpp"
#include "workflows/history_import.hpp"
#include "workflows/host_survey.hpp"
#include "workflows/route_survey.hpp"
#include "workflows/sampler.hpp"
#include "workflows/saved_survey.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag {
namespace {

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
            options_.saved->names = std::move(snapshot_.names);
            snapshot_ = survey_saved(std::move(*options_.saved), options_).or_throw();
        } else {
            snapshot_.isolations = std::move(options_.isolations);
            look_at_live_ports();
        }
        expect(snapshot_, std::move(options_.expected)).or_throw();
        derive(snapshot_).or_throw();
        if (!options_.job.empty()) note_hidden_hosts(snapshot_);

        if (last_sample_) remember_and_recall();

        if (history) {
            const milliseconds span = std::min(wall_now(), options_.history->until) - options_.history->since;
            add_history(snapshot_, *history, span).or_throw();
            snapshot_.history->is_required = options_.history->is_required;
        }
        return std::move(snapshot_);
    }

private:
    void note_gap(const Error& error) { snapshot_.gaps.push_back({Problem::Part::discovery, error}); }

    void remember_and_recall() {
        const CheckSettings& settings = options_.settings;

        // A run that ignores the counters must leave their growth for the next.
        if (options_.needs_counters)
            options_.state.store(kept_, std::move(*last_sample_),
                                 {raised_by(snapshot_, settings), errors_in(snapshot_)}, settings.hold,
                                 access_.engine.log);

        const HostMemory earlier = of_chosen_ports(kept_.memory(), sysfs_, options_.host_ports);
        add_earlier_errors(snapshot_, earlier.errors, settings.hold, Continuity::adjoining);
    }

    std::optional<History> open_history() {
        if (!options_.history) return std::nullopt;
        History history =
            History::open(options_.history->paths, {options_.history->since, options_.history->until}).or_throw();
        if (history.samples_of_a_port().or_throw() < 2)
            note_gap({Cause::not_found,
                      join(options_.history->paths, ", ") + " has fewer than two samples in that time",
                      {"Look further back, and check that samples are being taken", Advice::choose_history_span}});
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
        if (!options_.job.empty()) look_at_partitions();
        if (options_.cables) look_at_cables();
    }

    void look_at_partitions() {
        // Switches that want a key would each be asked in vain.
        if (sessions_.empty() || !snapshot_.fabrics[0].locked.empty()) return;

        FabricSnapshot& fabric = snapshot_.fabrics[0];
        fabric.partitions =
            sessions_[0]->run(read_partitions_at(sessions_[0]->engine(), fabric.topology, fabric.ports_of_job()));
    }

    void look_at_cables() {
        CableSurvey& cables = snapshot_.cables.emplace();
        if (snapshot_.host) add_local_cables(cables, sysfs_, *snapshot_.host);
        for (std::size_t at = 0; at < sessions_.size(); ++at) {
            const FabricSnapshot& fabric = snapshot_.fabrics[at];
            if (sessions_[at]->check_routable())
                sessions_[at]->run(
                    add_fabric_cables(cables, *sessions_[at], fabric.topology, scope_of(fabric), *options_.cables));
        }
        std::ranges::move(
            problems_of(cables, sessions_.empty() ? nullptr : &snapshot_.fabrics[0].topology, snapshot_.names),
            std::back_inserter(snapshot_.gaps));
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
        if (options_.host_ports.device.empty()) sysfs_.set_withheld(withheld_devices(sysfs_));
        snapshot_.host = survey_host(sysfs_, options_.host_ports).or_throw();
        HostSnapshot& host = *snapshot_.host;
        for (const Error& error : host.unreadable) {
            if (error.cause == Cause::deadline) fail(error);  // its ports would pass for missing
        }

        add_kernel_events(host, sysfs_);
        if (host.ports.empty() && host.unreadable.empty() && options_.needs_a_device) device_names(sysfs_).or_throw();

        const bool has_subnet = std::ranges::any_of(host.ports, [](const HostPort& each) {
            return each.port.has_subnet() && each.port.is_up() && !each.port.management;
        });
        const bool wants_subnet = options_.routes || !options_.expected.empty();
        host_only_ = local_ || (!has_subnet && !wants_subnet);

        // Our own limit says nothing about a fabric, or about another machine's tree.
        host.limit_known = host_only_ && sysfs_.options().root == "/sys";
        if (host.limit_known) host.locked_memory = locked_memory_limit();
        host.limit_binds = host.limit_known && geteuid() != 0;
        if (host_only_) try_device_files(host, sysfs_);

        for (const HostPort& each : host.ports) {
            if (each.port.state == PortState::unknown)
                note_gap({Cause::io, "the state of " + each.port.label() + " cannot be read", "Look at dmesg"});
        }
    }

    void look_at_links() {
        snapshot_.why_no_fabric = NoFabric::no_link_read;
        for (const HostPort& each : snapshot_.host->ports) {
            if (!snapshot_.host->has_own_link(each.port) || !each.port.is_up() || each.no_mads ||
                sysfs_.options().root != "/sys")
                continue;
            Session& session = open(each.port);
            auto link = session.run(survey_link(session, options_.ask_fdr10, options_.may_ask_sa));
            if (link && *link) {
                snapshot_.fabrics.push_back(std::move(**link));
                continue;
            }

            const std::string name = "the link of " + each.port.label();
            link ? access_.engine.log.notice(name +
                                             ": only the subnet administrator knows its far end, and is not asked")
                 : note_gap(link.error().in(name));
            sessions_.pop_back();
        }
    }

    void look_at_fabric() {
        snapshot_.why_no_fabric = NoFabric::no_link;
        if (host_only_) return;
        const auto surveyed = capture([&] {
            Session& session = open(choose_port(sysfs_, access_.selector, Purpose::subnet).or_throw());
            if (options_.job.empty() || !options_.expected.empty() || !look_at_job(session)) sweep(session);
        });
        if (surveyed) return;
        if (!snapshot_.host) fail(surveyed.error());
        snapshot_.why_no_fabric = NoFabric::sweep_failed;
        sessions_.clear();
        snapshot_.fabrics.clear();
        note_gap(surveyed.error());
    }

    // The subnet administrator's view will do for a job if it has all its hosts, and their links and routes bear it
    // out.
    bool look_at_job(Session& session) {
        auto view = session.run(survey_fabric_quickly(session));
        if (!view && is_busy(view.error())) fail(view.error());

        // It hides the link of a port that is only a limited member of its partitions, even from the manager's own
        // host.
        if (!view || !view->topology.origin || !view->topology.gaps.empty()) return false;

        FabricSnapshot& fabric = snapshot_.fabrics.emplace_back(std::move(*view));
        read_routes(session);
        const auto is_there = [&](const std::string& name) { return fabric.hosts.find(name) != nullptr; };
        return std::ranges::all_of(fabric.job, is_there) && fabric.routes->faults.empty() &&
               session.run(confirm_job(session.engine(), fabric));
    }

    // In place of an earlier view, if there is one.
    void sweep(Session& session) {
        session.engine().forget_silent_agents();
        FabricSnapshot fabric = session.run(survey_fabric(session, options_.ask_fdr10)).or_throw();
        if (Clock::now() >= deadline_) fail({Cause::deadline, "the deadline passed during the sweep"});
        if (!snapshot_.fabrics.empty() && snapshot_.fabrics[0].topology.source == Topology::Source::walk)
            note_lost_links(snapshot_.fabrics[0].topology, fabric.topology);
        snapshot_.fabrics.assign(1, {});
        snapshot_.fabrics[0] = std::move(fabric);
        if (!options_.job.empty()) read_routes(session);
    }

    void read_routes(Session& session) {
        if (const auto smi = session.run(session.check_smi()); !smi)
            fail(smi.error().in("forwarding tables cannot be read"));
        FabricSnapshot& fabric = snapshot_.fabrics[0];
        fabric.job = name_hosts(options_.job, options_.addresses, snapshot_).or_throw();
        if (!fabric.locked.empty() && fabric.topology.source != Topology::Source::walk) {
            // Asking each switch in vain would take long, and tell no more.
            fabric.tables.assign(fabric.topology.nodes.size(),
                                 Error{Cause::no_access,
                                       "forwarding tables cannot be read: the switches probably have an M_Key",
                                       {"Give the key", Advice::give_m_key}});
            return derive(snapshot_).or_throw();
        }
        survey_routes(session, snapshot_).or_throw();
    }

    SubnetScope scope_of(const FabricSnapshot& fabric) {
        // One cable needs no path, and without a master nobody knows any.
        SubnetScope scope{.paths = local_ || !fabric.managers || fabric.lacks_master() ? nullptr : &paths_};
        if (fabric.whole && fabric.job.empty()) return scope;
        scope.only.emplace();
        for (const PortRef at : fabric.whole ? fabric.job_ports : std::set{fabric.topology.origin.value_or(PortRef{})})
            scope.only->insert({at, fabric.topology.port(at).peer.value_or(at)});
        return scope;
    }

    // Counters go by LID, so they go missing behind a cable that was pulled after the walk.
    bool has_lost_a_link(const Sample& sample) {
        const auto is_silence = [](const Problem& problem) {
            return problem.part != Problem::Part::discovery && problem.node_guid &&
                   problem.error.cause == Cause::timeout;
        };
        if (local_ || sessions_.empty() || snapshot_.fabrics[0].topology.source != Topology::Source::walk ||
            std::ranges::count_if(sample.problems, is_silence) < 2 || std::exchange(looked_again_, true))
            return false;
        const std::size_t known = snapshot_.fabrics[0].topology.lost_links.size();
        return capture([&] { sweep(*sessions_[0]); }) && snapshot_.fabrics[0].topology.lost_links.size() > known;
    }

    Sampler make_sampler() {
        SamplerOptions options;
        if (snapshot_.host && !snapshot_.host->ports.empty())
            options.local = {snapshot_.host_name, options_.host_ports};
        Sampler sampler(access_, snapshot_.names, options);
        for (std::size_t at = 0; at < sessions_.size(); ++at) {
            if (sessions_[at]->check_routable())
                sampler.add_subnet(*sessions_[at], snapshot_.fabrics[at].topology, scope_of(snapshot_.fabrics[at]));
        }
        return sampler;
    }

    Sample take_sample() {
        Sample sample = make_sampler().take();
        if (has_lost_a_link(sample)) sample = make_sampler().take();
        return sample;
    }

    // What `now` is compared with. Unless the last run has left all that is needed, it waits and takes `now` again.
    Sample earlier_sample(Sample before, Sample& now, Instant start) {
        std::set<PortId> known;
        for (const PortSample& port : before.ports) known.insert(port.id);
        const auto is_new = [&](const PortSample& port) {
            return port.outcome == PortSample::Outcome::read && !known.contains(port.id);
        };
        if (!known.empty() && !options_.window && std::ranges::none_of(now.ports, is_new)) return before;
        std::ranges::copy_if(now.ports, std::back_inserter(before.ports), is_new);
        std::this_thread::sleep_until(
            deadline_ == Instant::max() ? start + window_ : std::min(start + window_, start + (deadline_ - start) / 2));
        now = take_sample();
        return before;
    }

    void watch_counters() {
        if (local_) kept_ = options_.state.load(access_.engine.log);
        const Instant start = Clock::now();
        Sample now = take_sample();
        const auto read_all_routes = [&] {
            if (!sessions_.empty() && !local_ && options_.routes && snapshot_.fabrics[0].tables.empty())
                read_routes(*sessions_[0]);
        };
        read_all_routes();
        const Sample before = earlier_sample(kept_.before(now), now, start);
        read_all_routes();  // again, if the fabric has been swept again
        if (!sessions_.empty()) note_unread_tables(snapshot_);

        SnapshotBuilder builder;
        builder.remember(before);
        builder.add_sample(snapshot_, now);
        if (options_.keeps_first_readings) snapshot_.first_readings = before.ports;
        if (options_.needs_counters) note_ports_without_counters(snapshot_, now);
        if (local_) last_sample_ = std::move(now);
    }

    const PortAccess& access_;
    Sysfs& sysfs_;
    SurveyOptions options_;
    bool local_;
    bool host_only_ = false;
    bool looked_again_ = false;
    Paths paths_;
    milliseconds window_;
    Instant deadline_ = Instant::max();
    Snapshot snapshot_;
    Baseline kept_;
    std::optional<Sample> last_sample_;               // of a survey of this host
    std::vector<std::unique_ptr<Session>> sessions_;  // one for each fabric
};

}  // namespace

HostMemory of_chosen_ports(HostMemory memory, const Sysfs& sysfs, const PortSelector& selector) {
    memory.keep([&](const PortId& port, const std::string&) {
        return !port.is_local() ||
               (!sysfs.excludes(port.device) && (selector.device.empty() || selector.device == port.device) &&
                selector.number.value_or(port.number) == port.number);
    });
    return memory;
}

Result<Snapshot> survey(const PortAccess& access, SurveyOptions options) {
    return capture([&] { return Survey(access, std::move(options)).run(); });
}

}  // namespace diag
