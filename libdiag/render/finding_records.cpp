#include "render/finding_records.hpp"

namespace diag {
namespace {

struct MeasureValue {
    Value operator()(LinkRate rate) const {
        return record_of(rate) + Record{{"rate_gbps", unless_zero(rate.data_gbps())}};
    }
    Value operator()(PortState state) const { return unless_empty(name_of(state)); }
    Value operator()(const End& end) const { return record_of(end); }
    Value operator()(auto number) const { return number; }
};

Value value_of(const std::optional<Measure>& measure) {
    return measure ? std::visit(MeasureValue(), *measure) : Value();
}

Record figures_of(const Count& count) {
    return {{"counter", count.counter}, {"amount", count.amount}, {"interval_seconds", count.interval_seconds}};
}

Record record_of(const Facts& facts) {
    Record record{{"limit", facts.limit},
                  {"expected", value_of(facts.expected)},
                  {"actual", value_of(facts.actual)},
                  {"unit", unless_empty(facts.unit)}};
    const auto located = [](const PlanLine& each) { return Record{{"file", each.file}, {"line", each.line}}; };
    if (!facts.plan_lines.empty()) record.push_back({"plan_lines", Value::list_of(facts.plan_lines, located)});
    if (facts.counts.empty()) return record;
    const auto in_full = [](const Count& count) {
        return figures_of(count) + Record{{"at", diag::record_of(count.at)}, {"from_history", count.from_history}};
    };
    return figures_of(facts.counts[0]) + std::move(record) + Record{{"counts", Value::list_of(facts.counts, in_full)}};
}

}  // namespace

Record record_of(const End& end) {
    return {{"name", unless_empty(end.name)},
            {"guid", unless_zero(end.guid)},
            {"node_guid", unless_zero(end.node_guid)},
            {"port", end.port},
            {"label", unless_empty(end.port ? label_of(end.panel, *end.port) : end.label)},
            {"serial", unless_empty(end.serial)},
            {"device", unless_empty(end.device)},
            {"figure", unless_empty(end.figure)}};
}

Record record_of(const Finding& finding) {
    const auto ends = [](const Place& place) {
        return Value::list_of(place, [](const End& end) { return record_of(end); });
    };
    const std::span<const Place> places = finding.places;
    Value acknowledged;
    if (const auto& ack = finding.acknowledged) acknowledged = Record{{"until", ack->until}, {"reason", ack->reason}};
    Value held;
    if (finding.held) held = Record{{"last_seen", finding.held->last_seen}, {"until", finding.held->until}};

    return {{"id", finding.id},
            {"check", finding.check},
            {"severity", name_of(finding.severity)},
            {"place", ends(places.empty() ? Place() : places[0])},
            {"other_places", places.size() > 1 ? Value::list_of(places.subspan(1), ends) : Value()},
            {"evidence", finding.evidence},
            {"facts", record_of(finding.facts)},
            {"next_step", finding.next_step.text},
            {"acknowledged", std::move(acknowledged)},
            {"held", std::move(held)}};
}

}  // namespace diag
