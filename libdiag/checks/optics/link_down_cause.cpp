#include "checks/check.hpp"
#include "checks/optics/down_cause.hpp"

namespace diag::checks {

extern const Check link_lost;

namespace {

// The ports whose lost links link-lost reports, with their causes.
std::set<std::pair<Guid, PortNumber>> ends_of_lost_links(const FabricEvidence& fabric) {
    std::set<std::pair<Guid, PortNumber>> ends;
    if (fabric.settings.skipped.contains(link_lost.name)) return ends;

    for (const LostLink& link : fabric.topology.lost_links)
        ends.insert({{fabric.node(link.at.node).node().guid(), link.at.port}, {link.peer_guid, link.peer_port}});
    return ends;
}

void judge_link_down_cause(const FabricEvidence& fabric, Report& report) {
    if (!fabric.snapshot.cables) return report.cannot_run(Missing::cable_survey);

    const auto lost = ends_of_lost_links(fabric);
    std::map<std::string_view, Finding> notes;
    for (const CableEnd& end : fabric.snapshot.cables->ends) {
        const auto at = fabric.topology.find(end.node_guid, end.port);
        if (!at || fabric.topology.port(*at).is_linked() || fabric.topology.port(*at).is_disabled()) continue;

        const SeenPort port = fabric.port(*at);
        const bool is_explained =
            lost.contains({end.node_guid, end.port}) || (fabric.seen.expected && fabric.seen.behind(*at));
        const auto why = is_explained ? Missing::other_finding : unless(end.last_down.has_value(), Missing::down_cause);
        const auto cause =
            report.judged_unless(port, why) ? down_cause_at(port.place(), fabric.snapshot) : std::nullopt;
        if (!cause) continue;

        // A cage that is empty now was cleared on purpose, whatever was wrong before.
        const auto kind = cause->reason.kind;
        const bool has_module = !end.module || end.module->kind != Module::Kind::unplugged;
        if (has_module && (kind == LinkDownReason::Kind::bad_signal || kind == LinkDownReason::Kind::module)) {
            report.add({.places = {port.place()},
                        .evidence = "this port has no link, and " + cause->text(),
                        .next_step = cause->next_step()});
            continue;
        }

        Finding& note = notes[cause->reason.text];
        note.places.push_back(port.place());
        note.severity = Severity::note;
        note.evidence = fmt::format("{} had a link, which the firmware says went down because {}",
                                    counted(note.places.size(), "port"), cause->reason.text);
        note.next_step = "Nothing, if no link should be there";
        note.subject = cause->reason.text;
    }
    report.add_all(notes);
}

}  // namespace

extern const Check link_down_cause{
    .name = "link-down-cause",
    .title = "why links went down",
    .subjects = Subject::ports,
    .action = Action::clean,
    .places_lack_links = true,
    .finds = "a port has no link, and its firmware says why that went down",
    .trigger =
        "A switch port had a link since the switch started. It is a warning if a bad signal or a failing module took "
        "it "
        "down, and a note for any other cause, such as a pulled cable. For a link that is known to be lost, missing or "
        "flapping, the cause is in that finding.",
    .causes = "A dirty or failing cable or module, a pulled plug, or a node that was switched off.",
    .remedy = "For a bad signal, clean and reseat the cable. Replace a module that has failed.",
    .judge = judge_link_down_cause,
};

}  // namespace diag::checks
