#include "workflows/sampler.hpp"

#include "core/output_file.hpp"
#include "formats/saved_topology.hpp"
#include "host/machine.hpp"
#include "mad/sa.hpp"
#include "query/discover/discovery.hpp"

namespace diag {

Sample Sampler::take(std::optional<Instant> deadline) {
    const Instant start = Clock::now();
    Sample sample{.time = wall_now(), .boot_id = boot_id(), .since_boot = since_boot()};
    const auto note = [&](Problem::Part part, const Result<void>& outcome) {
        if (!outcome) sample.problems.push_back({.part = part, .error = outcome.error(), .whole_part = true});
    };

    if (deadline) access_.sysfs.set_deadline(*deadline);
    if (const auto& local = options_.local) {
        note(Problem::Part::local, add_local_ports(sample, access_.sysfs, local->host, local->ports));
        if (local->netdev_drops) add_netdev_drops(sample, access_.sysfs);
    }
    if (options_.fabric) note(Problem::Part::discovery, read_own_subnet(sample, deadline));
    for (const auto& [session, topology, scope] : given_)
        session->run(add_fabric_ports(sample, *session, *topology, names_, scope));

    const auto uncounted = ports_without_counters(sample);
    if (!uncounted.empty() && std::ranges::none_of(sample.ports, [](const PortSample& port) {
            return port.id.is_local() && port.has_counters();
        }))
        sample.problems.push_back({Problem::Part::local, no_counters_at(*uncounted[0])});

    sample.duration = std::chrono::ceil<milliseconds>(Clock::now() - start);
    return sample;
}

Result<void> Sampler::read_own_subnet(Sample& sample, std::optional<Instant> deadline) {
    if (const auto opened = session(); !opened) return opened.error();
    if (deadline) session_->engine().set_deadline(*deadline);

    if (!memory_.topology) recall();
    if (is_current_ && signs_ && Clock::now() > good_until_) is_current_ = false;
    Result<void> found = is_current_ ? Result<void>() : discover();
    if (!found && !(is_busy(found.error()) && remembers_this_subnet())) return found;

    const SubnetScope scope{options_.shard, only_, &memory_.paths, &capabilities_};
    if (found) {
        memory_.paths.renew(session_->port(), sample.time);
    } else {
        sample.topology_time = memory_.found;
        sample.problems.push_back(
            {Problem::Part::discovery,
             {Cause::busy, found.error().message + "; using the topology of " + to_local_string(memory_.found),
              "The subnet manager is busy. If this goes on, read its log"}});
    }
    session_->run(add_fabric_ports(sample, *session_, *memory_.topology, names_, scope));

    if (!found || options_.memory_path.empty() || std::exchange(is_saved_, true)) return {};
    if (const auto kept = replace_file(options_.memory_path, to_memory_file(memory_)); !kept)
        session_->log().verbose(kept.error().message);
    return {};
}

// It only saves work, so a file that cannot be read is as good as none.
void Sampler::recall() {
    const auto content = read_file(options_.memory_path, max_topology_size);
    if (auto kept = content ? parse_memory_file(*content, options_.memory_path) : content.error())
        memory_ = std::move(*kept);
    if (!remembers_this_subnet()) memory_ = {};
}

// With another LID here, the others' may have changed too, and counters would go to the wrong ports.
bool Sampler::remembers_this_subnet() const {
    if (!memory_.topology || !memory_.topology->origin ||
        std::chrono::abs(wall_now() - memory_.found) > std::chrono::hours(24))
        return false;
    const Port& then = memory_.topology->end_port(*memory_.topology->origin);
    return then.guid == session_->port().guid() && then.lid == session_->port().lid;
}

Result<Session*> Sampler::session() {
    if (!session_) {
        auto opened = access_.open(Purpose::subnet);
        if (!opened) return opened.error();
        session_ = std::move(*opened);
    }
    return session_.get();
}

Result<void> Sampler::discover() {
    if (const auto opened = session(); !opened) return opened.error();
    session_->engine().forget_silent_agents();
    const Instant start = Clock::now();
    // The subnet administrator cannot tell FDR10 from QDR, so a walk must not either: it would look like a change.
    auto found = session_->run(discover_quickly(*session_, {.ask_fdr10 = false}));
    if (!found) return found.error();

    // A LID that has gone to another port may have another path.
    if (memory_.topology) memory_.paths.forget_moved(*memory_.topology, *found);
    memory_.topology = std::move(*found);
    memory_.found = wall_now();

    is_current_ = true;
    is_saved_ = false;
    only_.reset();
    capabilities_.clear();
    signs_.reset();

    // Discovery takes at most a thirtieth of the subnet manager's time, on all but the largest fabrics.
    good_until_ = Clock::now() + std::clamp<Duration>(30 * (Clock::now() - start), seconds(10), seconds(300));
    return {};
}

std::vector<Clearing> Sampler::clear_nearly_full(Sample& sample) {
    return session_->run(diag::clear_nearly_full(sample, *session_, memory_.paths));
}

void Sampler::read_cables(CableSurvey& survey, const VendorKeys& keys, Instant deadline) {
    session_->engine().set_deadline(deadline);
    const SubnetScope scope{options_.shard, only_, &memory_.paths};
    session_->run(add_fabric_cables(survey, *session_, *memory_.topology, scope, keys));
}

void Sampler::keep_unless_changed(const Sample& sample) {
    if (!session_) return;

    std::uint64_t signs = 0;
    for (const PortSample& port : sample.ports) {
        if (port.id.is_local()) continue;
        const bool is_silent = port.outcome == PortSample::Outcome::silent;
        signs += is_silent ? port.id.guid.value + port.id.number
                           : port.counters[Counter::link_downed].value_or(Reading{}).raw;
    }

    const LocalPort& then = session_->port();
    const auto now = choose_port(access_.sysfs, access_.selector, Purpose::subnet);
    if (!is_current_ || !now || now->guid() != then.guid() || now->lid != then.lid || now->sm_lid != then.sm_lid ||
        now->state != then.state)
        return close();

    // Silence that comes with a fresh topology may be a change that the subnet manager has yet to see.
    const bool has_silence = std::ranges::count(sample.ports, PortSample::Outcome::silent, &PortSample::outcome) != 0;
    if (has_silence) good_until_ = std::min(good_until_, Clock::now() + seconds(10));
    is_current_ = signs_.value_or(signs) == signs;
    signs_ = signs;
    session_->engine().forget_silent_agents();
}

void Sampler::close() {
    is_current_ = false;
    session_.reset();
}

}  // namespace diag
