#include "diag/checkup.hpp"

#include "api/state.hpp"
#include "checks/diagnosis.hpp"
#include "core/output_file.hpp"
#include "formats/bundle/snapshot_file.hpp"
#include "formats/saved_snapshot.hpp"
#include "workflows/survey.hpp"

namespace diag {
inline namespace v1 {
namespace {

struct FigureOf {
    CheckFinding::Figure operator()(std::uint64_t number) const { return static_cast<double>(number); }
    CheckFinding::Figure operator()(double number) const { return number; }
    CheckFinding::Figure operator()(PortState state) const { return std::string(name_of(state)); }
    CheckFinding::Figure operator()(const auto& other) const { return to_string(other); }
};

CheckFinding::Level level_of(Severity severity) {
    if (severity == Severity::critical) return CheckFinding::Level::critical;
    return severity == Severity::warning ? CheckFinding::Level::warning : CheckFinding::Level::note;
}

CheckFinding finding_of(const Finding& finding) {
    CheckFinding entry;
    entry.id = finding.id;
    entry.check = finding.check;
    entry.severity = level_of(finding.severity);
    for (const Place& place : finding.places) {
        std::vector<CheckFinding::Spot>& spots = entry.places.emplace_back();
        for (const End& end : place)
            spots.push_back({end.name, end.guid ? std::optional(end.guid.value) : std::nullopt, end.port, end.device});
    }
    entry.evidence = finding.evidence;
    entry.next_step = finding.next_step.text;

    const Facts& facts = finding.facts;
    if (!facts.counts.empty()) {
        entry.counter = facts.counts[0].counter;
        entry.amount = facts.counts[0].amount;
        entry.interval_seconds = facts.counts[0].interval_seconds;
    }
    entry.limit = facts.limit;
    if (facts.expected) entry.expected = std::visit(FigureOf(), *facts.expected);
    if (facts.actual) entry.actual = std::visit(FigureOf(), *facts.actual);
    entry.unit = facts.unit;
    return entry;
}

}  // namespace

struct Checkup::State {
    explicit State(Snapshot taken) : snapshot(std::move(taken)) {}

    Snapshot snapshot;
};

Checkup Checkup::take(Connection& connection, Scope scope, std::chrono::milliseconds window) {
    if (window.count() < 1 || window > std::chrono::days(1))
        fail({Cause::bad_input, "the window must be from a millisecond to a day"});
    Connection::State& open = *connection.state_;
    open.session.reset();  // the survey opens the port itself
    PortAccess access = open.access;
    if (open.port.has_subnet()) access.selector = {open.port.device, open.port.number};
    SurveyOptions options{.scope = scope == Scope::host ? SurveyOptions::Scope::host : SurveyOptions::Scope::subnet,
                          .host_ports = open.access.selector,
                          .routes = scope == Scope::routes,
                          .window = window};
    Result<Snapshot> snapshot = survey(access, std::move(options));
    open.sysfs.set_deadline(Instant::max());
    return Checkup(std::make_shared<State>(std::move(snapshot).or_throw()));
}

Checkup Checkup::of(const Fabric& fabric) {
    Sysfs unused;
    return Checkup(
        std::make_shared<State>(survey({unused}, {.saved = snapshot_of(fabric.state_->topology)}).or_throw()));
}

Checkup Checkup::load(const std::string& path) {
    return Checkup(
        std::make_shared<State>(parse_snapshot(read_file(path, max_snapshot_size).or_throw(), path).or_throw()));
}

void Checkup::save(const std::string& path) const { replace_file(path, to_snapshot_file(state_->snapshot)).or_throw(); }

CheckReport Checkup::run_checks() const {
    const Diagnosis diagnosis = diagnose(state_->snapshot);
    CheckReport report;
    for (const Finding& finding : diagnosis.findings) report.findings.push_back(finding_of(finding));
    for (const Coverage& coverage : diagnosis.coverage) {
        if (coverage.judged != 0) report.checked.emplace_back(coverage.check->name);
        if (coverage.judged == 0) report.not_checked.emplace_back(coverage.check->name, coverage.main_reason().text);
    }
    for (const Problem& gap : diagnosis.unknowns) report.gaps.push_back(api::failure_of(gap.error));
    return report;
}

}  // namespace v1
}  // namespace diag
