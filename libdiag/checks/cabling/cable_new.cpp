#include "checks/cabling/differences.hpp"

namespace diag::checks {
namespace {

void judge_cable_new(const SubnetEvidence& fabric, Report& report) {
    const auto differences = find_differences(fabric, report);
    if (!differences) return;
    for (const SeenPort& cable : fabric.cables()) report.judged(cable);

    const std::vector<Place>& cables = differences->new_cables;
    if (fabric.seen.expected) {
        for (const Place& cable : cables)
            report.add({.places = {cable}, .evidence = "this cable is not expected", .next_step = save_again});
    } else if (!cables.empty()) {
        report.add({.severity = Severity::note,
                    .places = cables,
                    .evidence = "no plan mentions " + counted(cables.size(), "cable"),
                    .next_step = "Nothing, if the plans cover only a part of the fabric",
                    .subject = "unplanned"});
    }
}

}  // namespace

extern const Check cable_new{
    .name = "cable-new",
    .title = "unexpected cables",
    .subjects = Subject::cables,
    .action = Action::remove,
    .finds = "a cable is not expected",
    .trigger =
        "A cable is not in the saved fabric that is expected. If you gave only plans, the cables that they do not "
        "mention are gathered into one note.",
    .causes = "It was added, or was down when the fabric was saved.",
    .remedy = "If the change is intended, save the fabric again, as JSON.",
    .judge = judge_cable_new,
};

}  // namespace diag::checks
