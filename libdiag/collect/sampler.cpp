#include "collect/sampler.hpp"

#include "fabric/discover/discovery.hpp"
#include "host/machine.hpp"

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
    for (const auto& [session, topology] : given_)
        session->run(add_fabric_ports(sample, *session, *topology, names_, options_.shard));
    sample.duration = std::chrono::ceil<milliseconds>(Clock::now() - start);
    return sample;
}

Result<void> Sampler::read_own_subnet(Sample& sample, std::optional<Instant> deadline) {
    if (const auto opened = session(); !opened) return opened.error();
    if (deadline) session_->engine().set_deadline(*deadline);
    if (auto found = topology_ ? Result<void>() : discover(); !found) return found;
    session_->run(add_fabric_ports(sample, *session_, *topology_, names_, options_.shard));
    return {};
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
    // The subnet administrator cannot tell FDR10 from QDR, so a walk must not either: it would look like a change.
    auto found = session_->run(discover_quickly(*session_, {.ask_fdr10 = false}));
    if (!found) return found.error();
    topology_ = std::move(*found);
    return {};
}

std::vector<Clearing> Sampler::clear_nearly_full(Sample& sample) {
    return session_->run(diag::clear_nearly_full(sample, *session_));
}

void Sampler::close() {
    topology_.reset();
    session_.reset();
}

}  // namespace diag
