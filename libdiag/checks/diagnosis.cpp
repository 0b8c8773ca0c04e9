#include "checks/diagnosis.hpp"

#include <algorithm>

#include "checks/fold_losses.hpp"
#include "checks/fold_planes.hpp"
#include "checks/job_scope.hpp"
#include "checks/links/out_of_service.hpp"
#include "checks/unknowns.hpp"

namespace diag {
namespace {

// Gives each check the evidence that its function takes.
class CheckRunner {
public:
    CheckRunner(const Evidence& all, std::span<const PortRole> roles) : all_(all) {
        for (const FabricSnapshot& fabric : all.snapshot.fabrics) fabrics_.emplace_back(all, fabric);
        if (all.snapshot.host) host_.emplace(all, roles);
    }

    [[nodiscard]] Report run(const Check& check) const {
        const CheckSettings& settings = all_.settings;
        Report report(check, settings.most_listed);
        if (settings.skipped.contains(check.name)) {
            report.cannot_run(Missing::chosen);
            return report;
        }

        std::visit([&](auto judge) { call(judge, report); }, check.judge);
        if (report.coverage.judged == 0 && report.coverage.not_judged.empty()) report.cannot_run(Missing::subjects);

        for (const FabricEvidence& fabric : fabrics_) {
            checks::leave_to_isolations(report.findings, fabric);
            fold_planes(report.findings, fabric);
        }
        std::ranges::stable_sort(report.findings, std::greater(), &Finding::weight);
        for (Finding& finding : report.findings) {
            finding.check = check.name;
            finding.action = check.action;
            finding.places_lack_links = check.places_lack_links;
            finding.id = id_for(finding);
            if (settings.severities.contains(check.name) && finding.severity != Severity::note)
                finding.severity = settings.severities.at(check.name);
        }
        return report;
    }

private:
    void call(Check::Judge<Evidence> judge, Report& report) const { judge(all_, report); }

    void call(Check::Judge<HostEvidence> judge, Report& report) const {
        host_ ? judge(*host_, report) : report.cannot_run(Missing::host);
    }

    void call(Check::Judge<FabricEvidence> judge, Report& report) const {
        if (fabrics_.empty()) report.cannot_run(why_no_fabric());
        for (const FabricEvidence& fabric : fabrics_) judge(fabric, report);
    }

    void call(Check::Judge<SubnetEvidence> judge, Report& report) const {
        if (fabrics_.empty()) report.cannot_run(why_no_fabric());
        for (const SubnetEvidence& fabric : fabrics_)
            fabric.seen.whole ? judge(fabric, report) : report.cannot_run(Missing::whole_fabric);
    }

    [[nodiscard]] Missing why_no_fabric() const {
        return all_.snapshot.why_no_fabric == NoFabric::sweep_failed ? Missing::fabric : Missing::infiniband;
    }

    Evidence all_;
    std::vector<SubnetEvidence> fabrics_;
    std::optional<HostEvidence> host_;
};

void add_serials(Findings& findings, const CableSurvey& cables) {
    const auto add_serial = [&](End& end) {
        const Guid node = end.device.empty() ? end.node_guid : Guid{};
        const CableEnd* reading = end.port ? cables.find(node, end.device, *end.port) : nullptr;
        if (reading != nullptr && reading->module) end.serial = reading->module->serial;
    };

    for (Finding& finding : findings) {
        for (Place& place : finding.places) std::ranges::for_each(place, add_serial);
        for (PlugMove& move : finding.moves) add_serial(move.from);
    }
}

}  // namespace

std::string_view name_of(Status status) {
    return std::array<std::string_view, 4>{"ok", "warning", "critical", "unknown"}.at(static_cast<std::size_t>(status));
}

Status Diagnosis::status() const {
    if (count(Severity::critical) != 0) return Status::critical;
    if (count(Severity::warning) != 0) return Status::warning;
    return unknowns.empty() ? Status::ok : Status::unknown;
}

std::size_t Diagnosis::count(Severity severity) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        findings, [&](const Finding& finding) { return finding.severity == severity && !finding.acknowledged; }));
}

std::vector<std::string_view> Diagnosis::checked() const {
    std::vector<std::string_view> names;
    for (const Coverage& each : coverage) {
        if (each.judged != 0) names.push_back(each.check->name);
    }
    return names;
}

const Coverage* Diagnosis::coverage_of(std::string_view check) const {
    const auto found = std::ranges::find(coverage, check, [](const Coverage& each) { return each.check->name; });
    return found == coverage.end() ? nullptr : &*found;
}

Diagnosis diagnose(const Snapshot& snapshot, const CheckSettings& settings, const Checks& checks) {
    Diagnosis diagnosis;
    if (snapshot.host) diagnosis.roles = roles_of(*snapshot.host, settings.find(expected_rails), settings.roles);

    const std::vector<WatchedPort> ports = group_by_port(snapshot);
    const std::vector<WatchedCable> cables = group_by_cable(snapshot);
    const CheckRunner runner({snapshot, settings, ports, cables}, diagnosis.roles);
    for (const Check* check : checks) {
        Report report = runner.run(*check);
        std::ranges::move(report.findings, std::back_inserter(diagnosis.findings));
        diagnosis.coverage.push_back(std::move(report.coverage));
    }

    fold_losses(diagnosis.findings);
    if (!snapshot.fabrics.empty() && !snapshot.fabrics[0].job.empty())
        narrow_to_job(diagnosis.findings, snapshot.fabrics[0]);
    if (snapshot.cables) add_serials(diagnosis.findings, *snapshot.cables);
    std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);

    diagnosis.unknowns = unknowns_of(snapshot, settings, diagnosis);
    return diagnosis;
}

std::vector<std::pair<PortId, End>> ports_to_look_at(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    std::vector<std::pair<PortId, End>> ports;
    std::set<PortId> seen;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.places.empty()) continue;

        for (const End& end : finding.places[0]) {
            const PortId id = end.device.empty() ? PortId{.guid = end.guid, .number = end.port.value_or(0)}
                                                 : PortId{snapshot.host_name, end.device, {}, end.port.value_or(0)};
            if (seen.insert(id).second) ports.emplace_back(id, end);
        }
    }
    return ports;
}

}  // namespace diag
