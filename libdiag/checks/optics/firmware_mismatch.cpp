#include "checks/check.hpp"

namespace diag::checks {

extern const Check firmware_required;

namespace {

using Versions = std::map<std::string, std::vector<Place>>;

Finding about_versions(std::uint16_t device_id, const std::string& psid, Versions versions) {
    // Of two that are as common, the newer is the one to go to.
    const auto usual = versions.extract(std::ranges::max_element(versions, [](const auto& one, const auto& other) {
        return one.second.size() == other.second.size() ? natural_less(one.first, other.first)
                                                        : one.second.size() < other.second.size();
    }));

    std::vector<Place> places;
    for (auto& [version, nodes] : versions) std::ranges::move(nodes, std::back_inserter(places));

    return {.places = places,
            .evidence = fmt::format("{} of PSID {} {} firmware {}{}, where {} of that kind {} {}",
                                    counted(places.size(), "node"), psid, places.size() == 1 ? "has" : "have",
                                    versions.begin()->first, versions.size() > 1 ? " or another" : "",
                                    usual.mapped().size(), usual.mapped().size() == 1 ? "has" : "have", usual.key()),
            .next_step = "Bring them to one version",
            .facts = compared(0, places.size(), "nodes"),
            .subject = fmt::format("{} {}", device_id, psid)};
}

void judge_firmware_mismatch(const Evidence& evidence, Report& report) {
    const Snapshot& snapshot = evidence.snapshot;
    if (!snapshot.cables) return report.cannot_run(Missing::cable_survey);

    std::map<std::pair<std::uint16_t, std::string>, Versions> kinds;
    for (const FabricSnapshot& seen : snapshot.fabrics) {
        const FabricEvidence fabric(evidence, seen);
        for (const SeenNode& each : fabric.nodes()) {
            if (each.node().is_aggregation_node()) continue;

            const Asic* asic = snapshot.cables->asic_of(each.node().guid());
            if (asic == nullptr || asic->firmware.empty() || asic->psid.empty()) {
                report.not_judged(each, Missing::firmware);
            } else if (!evidence.settings.firmware_for(asic->psid).empty() &&
                       !evidence.settings.skipped.contains(firmware_required.name)) {
                report.not_judged(each, Missing::other_finding);
            } else {
                kinds[{each.node().info.device_id(), asic->psid}][asic->firmware].push_back(
                    with_figure(each.place(), asic->firmware));
            }
        }
    }

    for (const auto& [kind, versions] : kinds) {
        for (const auto& [version, nodes] : versions) {
            for (const Place& node : nodes)
                report.judged_unless(SubjectAt{node}, unless(versions.size() > 1 || nodes.size() > 1, Missing::peers));
        }
        if (versions.size() > 1) report.add(about_versions(kind.first, kind.second, versions));
    }
}

}  // namespace

extern const Check firmware_mismatch{
    .name = "firmware-mismatch",
    .title = "firmware versions",
    .subjects = Subject::nodes,
    .finds = "nodes of one kind have different firmware",
    .trigger = "Nodes with one device ID and PSID report different versions, and no version is required for that PSID.",
    .causes = "A replacement that was not updated, or an update that was not finished.",
    .remedy = "Bring them to one version.",
    .judge = judge_firmware_mismatch,
};

}  // namespace diag::checks
