#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_old_readings(const FabricEvidence& fabric, Report& report) {
    const std::optional<CableSurvey>& cables = fabric.snapshot.cables;
    if (!cables) return report.cannot_run(Missing::cable_survey);
    if (!cables->modules_time) return;

    report.judged(fabric);
    report.add({.severity = Severity::note,
                .evidence = fmt::format("the modules were read {} {} the rest of this capture, so their light and "
                                        "temperature were judged as they were then",
                                        to_rough_string(std::chrono::abs(cables->time - *cables->modules_time)),
                                        cables->modules_time < cables->time ? "before" : "after"),
                .next_step = "Run ibdiagnet again, and let it read the cables"});
}

}  // namespace

extern const Check old_readings{
    .name = "old-readings",
    .title = "age of the modules' readings",
    .subjects = Subject::subnets,
    .finds = "a capture's modules were read by another run (a note)",
    .trigger = "ibdiagnet's .cables file bears the time of another run than the fabric beside it.",
    .causes = "ibdiagnet leaves the files of an earlier run that it does not write anew.",
    .remedy = "Let it read the cables, or write into an empty folder.",
    .judge = judge_old_readings,
};

}  // namespace diag::checks
