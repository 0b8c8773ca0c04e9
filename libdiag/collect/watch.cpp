#include "collect/watch.hpp"

#include "collect/recall.hpp"
#include "counters/congestion.hpp"

namespace diag {
namespace {

bool is_noteworthy(const Activity& each) {
    const auto has_counted = [&](const CounterSpec& spec) {
        return !spec.counts_traffic() && each.port.counters[spec.id].value_or(Reading{}).raw != 0 &&
               (spec.role != CounterRole::wait || each.grown(spec.id) != 0 || each.port.counters[spec.id]->saturated());
    };
    return each.port.outcome != PortSample::Outcome::read || std::ranges::any_of(all_counters(), has_counted) ||
           each.per_second(Counter::xmit_data).value_or(0) * 8 > full_share * each.port.facts.rate_gbps * 1e9;
}

}  // namespace

Watch::Earlier Watch::pack(const PortSample& port) {
    Earlier earlier{.port = {port.id.guid, port.id.number}, .first = static_cast<std::uint32_t>(values_.size())};
    CounterSet blank;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = port.counters[spec.id];
        if (!reading) continue;
        blank.set(spec.id, {0, reading->width, reading->scale});
        if (reading->raw == 0) continue;
        earlier.counted.set(static_cast<std::size_t>(spec.id));
        values_.push_back(reading->raw);
    }
    earlier.blank = static_cast<std::uint32_t>(std::ranges::find(blanks_, blank) - blanks_.begin());
    if (earlier.blank == blanks_.size()) blanks_.push_back(blank);
    return earlier;
}

CounterSet Watch::counters_of(const Earlier& earlier) const {
    CounterSet counters = blanks_[earlier.blank];
    std::size_t next = earlier.first;
    for (const CounterSpec& spec : all_counters()) {
        const auto blank = counters[spec.id];
        if (blank && earlier.counted[static_cast<std::size_t>(spec.id)])
            counters.set(spec.id, {values_[next++], blank->width, blank->scale});
    }
    return counters;
}

Activity Watch::activity_of(const PortSample& port, milliseconds since_boot) const {
    Activity activity{port};
    const std::pair key(port.id.guid, port.id.number);
    const auto before = std::ranges::lower_bound(fabric_, key, {}, &Earlier::port);
    if (before == fabric_.end() || before->port != key || port.outcome != PortSample::Outcome::read) return activity;
    activity.seconds = std::max(std::chrono::duration<double>(since_boot - local_.since_boot).count(), 0.001);
    activity.growth = growths_between(counters_of(*before), port.counters);
    return activity;
}

void Watch::remember(const Sample& sample) {
    local_ = {.since_boot = sample.since_boot};
    fabric_.clear();
    values_.clear();
    blanks_.clear();
    fabric_.reserve(sample.ports.size());
    for (const PortSample& port : sample.ports) {
        if (port.id.is_local()) {
            local_.ports.push_back(port);
        } else if (port.outcome == PortSample::Outcome::read) {
            fabric_.push_back(pack(port));
        }
    }
    std::ranges::sort(fabric_, {}, &Earlier::port);
}

Result<void> Watch::complete(Snapshot& snapshot, const Sample& sample, const std::vector<Vanished>& vanished) {
    snapshot.time = sample.time;
    Guid last_switch;
    std::set<Guid> read_from_fabric;
    for (const PortSample& port : sample.ports) {
        if (port.id.is_local()) continue;
        if (snapshot.host && port.has_counters()) read_from_fabric.insert(port.id.guid);
        Activity activity = activity_of(port, sample.since_boot);
        const bool is_first =
            port.facts.node_type == NodeType::switch_node && std::exchange(last_switch, port.id.guid) != port.id.guid;
        if (is_first || snapshot.activity.empty() || is_noteworthy(activity))
            snapshot.activity.push_back(std::move(activity));
    }
    const Sample before = std::move(local_);
    remember(sample);
    for (Activity& activity : activity_between(before, local_)) {
        // It counts on the fabric, where its cable is known.
        if (read_from_fabric.contains(activity.port.facts.guid)) {
            activity.growth = {};
            activity.port.counters = {};
        }
        snapshot.activity.push_back(std::move(activity));
    }
    for (const Problem& problem : sample.problems) {
        const bool is_of_a_node = problem.node_guid && problem.error.cause != Cause::deadline;
        if (!is_of_a_node) snapshot.gaps.push_back(problem);
        if (is_of_a_node && problem.part != Problem::Part::discovery) snapshot.counter_problems.push_back(problem);
    }
    for (FabricSnapshot& fabric : snapshot.fabrics) note_vanished(fabric.topology, vanished);
    for (const Vanished& port : vanished) {
        const auto is_about_it = [&](const Error& error) { return error.message.starts_with(port.id.device + ":"); };
        if (port.id.is_local() && snapshot.host && std::ranges::none_of(snapshot.host->unreadable, is_about_it))
            snapshot.host->unreadable.push_back(
                {Cause::not_found, port.id.device + ": the adapter has vanished from this host"});
    }
    return derive(snapshot);
}

}  // namespace diag
