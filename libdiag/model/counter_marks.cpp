#include "model/counter_marks.hpp"

namespace diag {
namespace {

struct ReadAgent {
    CounterMarks::Sums sums{};
    Lid lid{};
    double gbps = 0;
};

std::map<Guid, ReadAgent> agents_in(std::span<const PortSample> ports) {
    std::map<Guid, ReadAgent> agents;
    for (const PortSample& port : ports) {
        if (port.outcome != PortSample::Outcome::read) continue;

        ReadAgent& agent = agents[port.id.guid];
        agent.lid = port.facts.lid;
        agent.gbps += port.facts.rate_gbps;
        for (const CounterSpec& spec : all_counters()) {
            const std::uint64_t value = port.counters[spec.id].value_or(Reading{}).value().value_or(0);
            if (spec.counts_errors()) agent.sums.errors += value;
            if (spec.unit == Unit::data) agent.sums.bytes += value;
        }
    }
    return agents;
}

}  // namespace

void CounterMarks::update(std::span<const PortSample> ports, WallTime now) {
    for (const auto& [guid, agent] : agents_in(ports)) by_agent[guid] = agent.sums;
    time = now;
}

std::vector<Surprise> surprises_in(std::span<const PortSample> ports, const CounterMarks& marks, WallTime now) {
    using enum Surprise::Kind;

    // A port may be read early in one sample, and late in the next.
    const double span = 2 * std::chrono::duration<double>(std::chrono::abs(now - marks.time)).count();

    std::vector<Surprise> found;
    for (const auto& [guid, agent] : agents_in(ports)) {
        const auto mark = marks.by_agent.find(guid);
        if (mark == marks.by_agent.end()) {
            found.push_back({guid, agent.lid, unknown_agent});
            continue;
        }

        const auto [errors, bytes] = mark->second;
        const double most_bytes = 2 * agent.gbps * 1e9 / 8 * span;  // both ways
        if (agent.sums.errors < errors || agent.sums.bytes < bytes ||
            static_cast<double>(agent.sums.bytes - bytes) > most_bytes) {
            found.push_back({guid, agent.lid, impossible});
        } else if (agent.sums.errors > errors) {
            found.push_back({guid, agent.lid, new_errors});
        }
    }
    return found;
}

}  // namespace diag
