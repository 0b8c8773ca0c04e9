#include "checks/check.hpp"

namespace diag::checks {
namespace {

struct Board {
    Place ends;
    std::string psid, firmware;
    bool in_scope = true;

    [[nodiscard]] const Place& place() const { return ends; }
    [[nodiscard]] bool is_in_scope() const { return in_scope; }
};

// This host's cards tell their firmware without a MAD.
std::vector<Board> boards_in(const Evidence& evidence) {
    const Snapshot& snapshot = evidence.snapshot;
    std::vector<Board> boards;
    std::set<Guid> seen;
    std::set<std::string> devices;
    for (const HostPort& each : snapshot.host ? std::span(snapshot.host->ports) : std::span<const HostPort>()) {
        if (each.port.virtual_function || !devices.insert(each.port.device).second) continue;

        boards.push_back({{{.name = snapshot.host_name + " " + each.port.device, .device = each.port.device}},
                          each.board,
                          each.firmware});
        if (!each.board.empty()) seen.insert(each.port.guid());
    }
    if (!snapshot.cables) return boards;

    for (const FabricSnapshot& view : snapshot.fabrics) {
        const FabricEvidence fabric(evidence, view);
        for (const SeenNode& each : fabric.nodes()) {
            const auto is_local = [&](const Port& port) { return port.guid && seen.contains(port.guid); };
            if (each.node().is_aggregation_node() || std::ranges::any_of(each.node().ports, is_local)) continue;

            const Asic* asic = snapshot.cables->asic_of(each.node().guid());
            boards.push_back({each.place(), asic == nullptr ? "" : asic->psid, asic == nullptr ? "" : asic->firmware,
                              each.is_in_scope()});
        }
    }
    return boards;
}

void judge_firmware_required(const Evidence& evidence, Report& report) {
    if (evidence.settings.firmware.empty()) return report.cannot_run(Missing::requirement);

    const Snapshot& snapshot = evidence.snapshot;
    if (!snapshot.cables && std::ranges::any_of(snapshot.fabrics, &FabricSnapshot::whole))
        report.cannot_run(Missing::cable_survey);

    std::map<std::string, Finding> by_psid;
    for (const Board& board : boards_in(evidence)) {
        const std::vector<RequiredFirmware> allowed = evidence.settings.firmware_for(board.psid);
        const auto is_met = [&](const RequiredFirmware& each) { return each.is_met_by(board.firmware); };
        if ((allowed.empty() && !board.psid.empty()) ||
            !report.judged_unless(board, unless(!board.psid.empty() && !board.firmware.empty(), Missing::firmware)) ||
            std::ranges::any_of(allowed, is_met))
            continue;

        std::vector<std::string> versions;
        for (const RequiredFirmware& each : allowed)
            versions.push_back(each.version + (each.or_newer ? " or newer" : ""));

        Finding& finding = by_psid[board.psid];
        finding.places.push_back(with_figure(board.place(), board.firmware));
        const auto is_alike = [&](const Place& place) { return place[0].figure == board.firmware; };
        finding.evidence =
            fmt::format("{} of PSID {} {} firmware {}{}, where {} is required", counted(finding.places.size(), "node"),
                        board.psid, finding.places.size() == 1 ? "has" : "have", finding.places[0][0].figure,
                        std::ranges::all_of(finding.places, is_alike) ? "" : " or another", join(versions, " or "));
        finding.next_step = "Install the required version";
        finding.facts = compared(0, finding.places.size(), "nodes");
        finding.subject = board.psid;
    }
    report.add_all(by_psid);
}

}  // namespace

extern const Check firmware_required{
    .name = "firmware-required",
    .title = "required firmware",
    .subjects = Subject::nodes,
    .finds = "a node lacks the firmware that the site requires",
    .trigger =
        "A version is stated for the node's PSID, and it has another. This host's own adapters are judged in every "
        "run, "
        "and other nodes when the cables are read.",
    .causes = "A replacement that was not updated, or an update that waits for a restart.",
    .remedy = "Install the required version.",
    .judge = judge_firmware_required,
};

}  // namespace diag::checks
