#include "workflows/burn_in.hpp"

namespace diag {
namespace {

// None unless every counter of that role that the port has is known for the whole time.
std::optional<std::uint64_t> growth_in_role(const Activity& activity, CounterRole role) {
    std::optional<std::uint64_t> sum;
    bool is_exact = true;
    for (const CounterSpec& spec : all_counters()) {
        const std::optional<Growth>& growth = activity.growth.at(static_cast<std::size_t>(spec.id));
        if (spec.role != role || !growth) continue;

        sum = sum.value_or(0) + growth->amount;
        is_exact = is_exact && growth->exact();
    }
    return is_exact || sum > 0U ? sum : std::nullopt;
}

std::optional<std::uint64_t> sum_of(std::optional<std::uint64_t> one, std::optional<std::uint64_t> other) {
    return one || other ? std::optional(one.value_or(0) + other.value_or(0)) : std::nullopt;
}

LoadedLink link_of(const PortSample& port) {
    LoadedLink link{port.facts.name, port.id.number};
    if (port.facts.peer_guid)
        std::tie(link.peer_name, link.peer_port) = std::tie(port.facts.peer_name, port.facts.peer_port);
    return link;
}

LoadedLink link_of(const Activity& activity) {
    LoadedLink link = link_of(activity.port);
    link.seconds = activity.seconds;
    if (activity.seconds <= 0) return link;

    const auto is_damage = [](std::string_view name) {
        const DriverCounter* known = find_driver_counter(name);
        return known != nullptr && known->sign == DriverCounter::Sign::corruption;
    };
    const auto is_flap = [](std::string_view name) {
        const DriverCounter* known = find_driver_counter(name);
        return known != nullptr && known->kind == DriverCounter::Kind::flap;
    };
    link.errors = sum_of(growth_in_role(activity, CounterRole::signal_error), activity.driver_sum(is_damage));
    link.times_down = sum_of(growth_in_role(activity, CounterRole::flap), activity.driver_sum(is_flap));

    const std::optional<Growth>& received = activity.growth.at(static_cast<std::size_t>(Counter::rcv_data));
    if (received && received->exact()) link.received_bytes = received->amount;
    return link;
}

}  // namespace

BurnIn::BurnIn(const PortAccess& access, const NameMap& names, const std::vector<Rail>& rails, const std::string& host,
               bool with_fabric)
    : rails_(rails),
      sampler_(access, names, {SamplerOptions::Local{host}, std::vector<WatchOptions>(with_fabric ? 1 : 0)}),
      first_(sampler_.take()) {}

void BurnIn::add_links(Mesh& mesh) {
    const auto is_tested = [&](const PortId& id) {
        return !id.is_local() || std::ranges::any_of(rails_, [&](const Rail& rail) {
            return rail.port.device == id.device && rail.port.number == id.number;
        });
    };

    const Sample last = sampler_.take();
    std::set<PortId> seen;
    for (const Activity& activity : activity_between(readings_of(first_), last)) {
        if (seen.insert(activity.port.id).second && is_tested(activity.port.id))
            mesh.links.push_back(link_of(activity));
    }

    // A link that is gone is not in the second sample.
    for (const PortSample& port : first_.ports) {
        if (seen.contains(port.id) || !is_tested(port.id)) continue;

        LoadedLink& link = mesh.links.emplace_back(link_of(port));
        const auto is_down = [&](const SampledSubnet& subnet) {
            return subnet.down.contains(port.id) || subnet.down.contains(port.facts.peer());
        };
        if (std::ranges::any_of(last.subnets, is_down)) link.times_down = 1;
    }

    for (const Problem& problem : last.problems) {
        if (problem.whole_part) mesh.errors.push_back(problem.error.in("reading the counters"));
    }
}

}  // namespace diag
