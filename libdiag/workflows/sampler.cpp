#include "workflows/sampler.hpp"

#include "core/text.hpp"
#include "host/machine.hpp"

namespace diag {

Sampler::Sampler(const PortAccess& access, const NameMap& names, SamplerOptions options)
    : sysfs_(access.sysfs), names_(names), options_(std::move(options)) {
    for (const WatchOptions& subnet : options_.subnets) watches_.emplace_back(access, names, subnet);
}

Sample Sampler::take(std::optional<Instant> deadline) {
    const Instant start = Clock::now();
    Sample sample{.time = wall_now(), .boot_id = boot_id(), .since_boot = since_boot()};
    const auto note = [&](Problem::Part part, const Result<void>& outcome) {
        if (!outcome) sample.problems.push_back({.part = part, .error = outcome.error(), .whole_part = true});
    };

    if (deadline) sysfs_.set_deadline(*deadline);
    if (const auto& local = options_.local) {
        note(Problem::Part::local, add_local_ports(sample, sysfs_, local->host, local->ports));
        if (local->netdev_drops) add_netdev_drops(sample, sysfs_);
    }
    for (std::size_t at = 0; at < watches_.size(); ++at)
        note(Problem::Part::discovery, read_subnet(sample, at, deadline));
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

std::set<Guid> Sampler::ports_in_use() const {
    std::set<Guid> ports;
    for (const SubnetWatch& watch : watches_) {
        if (const auto port = watch.port_in_use()) ports.insert(*port);
    }
    return ports;
}

Result<void> Sampler::read_subnet(Sample& sample, std::size_t at, std::optional<Instant> deadline) {
    SubnetWatch& watch = watches_[at];
    if (watches_.size() == 1) return watch.read(sample, deadline);

    // A sick fabric must leave time for those after it.
    const auto left = static_cast<Duration::rep>(watches_.size() - at);
    if (deadline) deadline = Clock::now() + (*deadline - Clock::now()) / left;

    const std::string name = "fabric " + quote(options_.subnets[at].name);
    if (const auto read = watch.read(sample, deadline); !read) return read.error().in(name);

    for (std::size_t other = 0; other < at; ++other) {
        if (!watches_[other].is_in(sample) || !watches_[other].topology().find_port(*watch.port_in_use())) continue;

        watch.take_back(sample);
        return Error{Cause::usage, name + " is the same as " + quote(options_.subnets[other].name),
                     "Name only one local port for each fabric"};
    }
    return {};
}

}  // namespace diag
