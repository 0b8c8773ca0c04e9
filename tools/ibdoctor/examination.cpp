#include "ibdoctor/examination.hpp"

#include <unistd.h>

#include <thread>

#include "cli/host_options.hpp"
#include "collect/survey.hpp"
#include "core/output_file.hpp"
#include "fabric/formats/saved.hpp"
#include "host/machine.hpp"

namespace diag::cli {
namespace {

class Examiner {
public:
    Examiner(Tool& tool, std::vector<std::string> job)
        : tool_(tool),
          args_(tool.args),
          job_(std::move(job)),
          local_(args_.has("local")),
          window_(args_.duration("window").value_or(seconds(1))) {
        if (local_ || args_.has("deadline"))
            deadline_ = Clock::now() + args_.duration("deadline").value_or(seconds(10) + window_);
        // A stuck device must leave time for the others.
        if (deadline_ != Instant::max()) tool.sysfs().set_deadline(deadline_ - (deadline_ - Clock::now()) / 2);
        snapshot_.names = tool.names();
    }

    Snapshot run() && {
        if (const auto path = args_.value("load-cache")) {
            snapshot_.fabrics.push_back({load_topology(*path).or_throw()});
            add_hosts(snapshot_.fabrics[0]);
            return std::move(snapshot_);
        }
        if (!args_.has("hosts")) look_at_host();
        tool_.sysfs().set_deadline(deadline_);
        local_ ? look_at_links() : look_at_fabric();
        watch_counters();
        return std::move(snapshot_);
    }

private:
    [[nodiscard]] PortSelector host_ports() const {
        return tool_.port_selector(local_ ? Tool::Defaults::none : Tool::Defaults::from_config);
    }

    Session& open(const LocalPort& port) {
        EngineOptions options = tool_.engine_options();
        // Four tries must fit into the deadline, or a silent node would hide all else.
        if (local_)
            options.timeout = std::clamp(std::chrono::floor<milliseconds>((deadline_ - Clock::now()) / 16),
                                         milliseconds(1), options.timeout);
        Session& session = *sessions_.emplace_back(Session::open(tool_.sysfs(), port, options));
        session.engine().set_deadline(deadline_);
        tool_.progress.follow(session.engine());
        return session;
    }

    void look_at_host() {
        snapshot_.host = survey_host(tool_.sysfs(), host_ports()).or_throw();
        HostSnapshot& host = *snapshot_.host;
        if (host.ports.empty() && host.unreadable.empty() && !args_.has("ports"))
            device_names(tool_.sysfs()).or_throw();
        const bool has_subnet = std::ranges::any_of(
            host.ports, [](const HostPort& each) { return each.port.has_subnet() && each.port.is_up(); });
        const bool wants_subnet = args_.has("routes") || args_.has("expect");
        host_only_ = local_ || (!has_subnet && !wants_subnet);
        host.limit_binds = host_only_ && geteuid() != 0;
    }

    void look_at_links() {
        snapshot_.why_no_fabric = "no InfiniBand link was read";
        for (const HostPort& each : snapshot_.host->ports) {
            if (!each.port.has_subnet() || !each.port.is_up() || each.no_mads || tool_.sysfs().options().root != "/sys")
                continue;
            Session& session = open(each.port);
            auto link = session.run(survey_link(session, tool_.config().ask_fdr10));
            if (link) snapshot_.fabrics.push_back(std::move(*link));
            if (link) continue;
            tool_.report(link.error().in("the link of " + each.port.label()));
            sessions_.pop_back();
        }
    }

    void look_at_fabric() {
        snapshot_.why_no_fabric = "this host has no InfiniBand link";
        if (host_only_) return;
        const auto surveyed = capture([&] {
            Session& session = open(choose_port(tool_.sysfs(), tool_.port_selector(), Purpose::subnet).or_throw());
            FabricSnapshot fabric = session.run(survey_fabric(session, tool_.config().ask_fdr10)).or_throw();
            if (Clock::now() >= deadline_) fail({Cause::deadline, "the deadline passed during the sweep"});
            snapshot_.fabrics.push_back(std::move(fabric));
        });
        if (surveyed) return add_hosts(snapshot_.fabrics[0]);
        if (!snapshot_.host) fail(surveyed.error());
        snapshot_.why_no_fabric = "the fabric could not be swept";
        sessions_.clear();
        tool_.report(surveyed.error());
    }

    void add_hosts(FabricSnapshot& fabric) {
        fabric.hosts = hosts_in(tool_, fabric.topology);
        if (const auto path = args_.value("expect")) fabric.expected = Reference{load_topology(*path).or_throw()};
        for (std::optional<Reference>* reference : {&fabric.expected, &fabric.remembered}) {
            if (*reference) (*reference)->hosts = hosts_in(tool_, (*reference)->topology);
        }
    }

    void add_routes(FabricSnapshot& fabric, Session& session) {
        if (const auto smi = session.run(session.check_smi()); !smi)
            fail(smi.error().in("forwarding tables cannot be read"));
        fabric.tables = session.run(read_unicast_tables(session.engine(), fabric.topology));
        for (NodeIndex index = 0; index < fabric.tables.size(); ++index) {
            if (!fabric.tables[index]) tool_.report(fabric.tables[index].error(), fabric.topology.nodes[index], {});
        }
        std::set<const Host*> members;
        fabric.job = job_;
        for (std::string& name : fabric.job) {
            if (const Host* host = fabric.hosts.find(name)) name = (*members.insert(host).first)->name;
        }
        std::vector<std::vector<PortRef>> groups;
        groups.reserve(members.size());
        for (const Host* host : members) groups.push_back(host->ports);
        fabric.routes = analyse_routes(fabric.topology, fabric.tables,
                                       fabric.job.empty() ? every_host_port(fabric.topology) : groups);
    }

    Sample take_sample() {
        Sample sample = begin_sample();
        if (snapshot_.host && !snapshot_.host->ports.empty()) {
            const auto read = add_local_ports(sample, tool_.sysfs(), snapshot_.host->name, host_ports());
            if (!read) tool_.report(read.error());
        }
        const std::size_t local_count = sample.ports.size();
        for (std::size_t at = 0; at < sessions_.size(); ++at) {
            if (sessions_[at]->check_routable())
                sessions_[at]->run(
                    add_fabric_ports(sample, *sessions_[at], snapshot_.fabrics[at].topology, snapshot_.names));
        }
        // A port that was also read from the fabric counts there, where its cable is known.
        for (PortSample& port : std::span(sample.ports).first(local_count)) {
            const auto is_same = [&](const PortSample& other) {
                return other.id.guid && other.id.guid == port.facts.guid && other.outcome == PortSample::Outcome::read;
            };
            if (std::ranges::any_of(sample.ports, is_same)) port.counters = {};
        }
        return sample;
    }

    // The last run's counters, if they are of this boot. A file that is not ours is never written over.
    std::optional<Sample> load_baseline(const std::string& path, const Sample& now) const {
        const auto content = read_file(path, 16 * mebibyte);
        if (!content || content->empty()) return std::nullopt;
        auto before = parse_baseline(*content, now);
        if (!before) fail(before.error().in(path));
        return std::move(*before);
    }

    void store_baseline(const std::string& path, const Sample& sample) const {
        const auto stored = capture([&] {
            make_parent_directories(path).or_throw();
            const FileDescriptor lock = lock_beside(path, milliseconds(200)).or_throw();
            ReplacementFile file(path);
            file.write(to_baseline(sample));
            file.commit().or_throw();
        });
        if (!stored) tool_.log.notice(stored.error().message + "; the next run cannot count from this one");
    }

    void watch_counters() {
        const Instant start = Clock::now();
        Sample now = take_sample();
        if (!sessions_.empty() && (args_.has("routes") || args_.has("hosts")))
            add_routes(snapshot_.fabrics[0], *sessions_[0]);
        const std::string path = args_.value("state").value_or(default_state_path("ibdoctor.json"));
        std::optional<Sample> before = local_ ? load_baseline(path, now) : std::nullopt;
        if (!before || args_.has("window")) {
            std::this_thread::sleep_until(deadline_ == Instant::max()
                                              ? start + window_
                                              : std::min(start + window_, start + (deadline_ - start) / 2));
            if (!before) before = std::move(now);
            now = take_sample();
        }
        snapshot_.activity = activity_between(*before, now);
        for (const Problem& problem : now.problems) {
            if (problem.error.cause == Cause::deadline) {
                tool_.report(problem.error);
            } else if (problem.node_guid && problem.part != Problem::Part::discovery) {
                snapshot_.counter_problems.push_back(problem);
            } else if (problem.part == Problem::Part::local && problem.port) {
                snapshot_.host->unreadable.push_back(problem.error);
            }
        }
        if (local_) store_baseline(path, now);
    }

    Tool& tool_;
    const CommandLine& args_;
    std::vector<std::string> job_;
    bool local_;
    bool host_only_ = false;
    milliseconds window_;
    Instant deadline_ = Instant::max();
    Snapshot snapshot_;
    std::vector<std::unique_ptr<Session>> sessions_;  // one for each fabric
};

}  // namespace

Examination examine(Tool& tool, std::vector<std::string> job) {
    std::optional<History> history;
    const WallTime since = parse_moment(tool.args.value("since").value_or("24h"), wall_now()).or_throw();
    if (const auto path = tool.args.value("db")) {
        history.emplace(History::open(*path, {.since = since}).or_throw());
        if (history->run_count() < 2)
            tool.report({Cause::not_found, *path + " has fewer than two samples in that time",
                         "Try an earlier --since, and check that ibcollect runs"});
    }
    Examination result{Examiner(tool, std::move(job)).run(), std::move(history)};
    if (result.history) add_history(result.snapshot, *result.history, wall_now() - since).or_throw();
    return result;
}

}  // namespace diag::cli
