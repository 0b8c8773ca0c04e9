#include "ibdoctor/follow_up.hpp"

#include "core/archive.hpp"
#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "render/table.hpp"

namespace diag::cli {

constexpr void describe(auto& field, Type<EarlierEnd> /*type*/) {
    field("name", &EarlierEnd::name);
    field("port", &EarlierEnd::port);
}

constexpr void describe(auto& field, Type<EarlierFinding> /*type*/) {
    field("id", &EarlierFinding::id);
    field("check", &EarlierFinding::check);
    field("severity", &EarlierFinding::severity);
    field("evidence", &EarlierFinding::evidence);
    field("place", &EarlierFinding::place);
}

namespace {

using Acknowledgements = std::vector<Acknowledgement>;

void change_acknowledgements(const Tool& tool, const std::function<void(Acknowledgements&)>& change) {
    const std::string path = acknowledgements_path(tool.args);
    make_parent_directories(path).or_throw();
    const FileDescriptor lock = lock_beside(path, seconds(5)).or_throw();
    Acknowledgements all = load_acknowledgements(path).or_throw();
    change(all);
    ReplacementFile file(path, ReplacementFile::Readers::others_too);
    file.write(to_acknowledgements_file(all));
    file.commit().or_throw();
}

Record record_of(const Acknowledgement& each) {
    return {{"id", each.id},
            {"until", each.set_aside.until},
            {"reason", each.set_aside.reason},
            {"severity", name_of(each.severity)},
            {"evidence", each.evidence}};
}

const Finding& finding_with(const Diagnosis& diagnosis, std::string_view id) {
    const auto finding = std::ranges::find(diagnosis.findings, lower_case(trim(id)), &Finding::id);
    if (finding != diagnosis.findings.end()) return *finding;

    std::vector<std::string> known;
    for (const Finding& each : diagnosis.findings) known.push_back(each.id);
    fail({Cause::not_found, "no finding has the ID " + quote(id) + " now" + did_you_mean(id, known),
          "Add --ack to the options of the run that showed it"});
}

bool was_judged_again(const EarlierFinding& finding, const Diagnosis& diagnosis) {
    const Coverage* coverage = diagnosis.coverage_of(finding.check);
    if (coverage == nullptr || coverage->judged == 0 || !diagnosis.unknowns.empty()) return false;

    const auto is_at_the_finding = [&](const End& end) {
        return std::ranges::any_of(finding.place, [&](const EarlierEnd& was) {
            return was.name == end.name && (!was.port || !end.port || was.port == end.port);
        });
    };
    for (const auto& [missing, subjects] : coverage->not_judged) {
        for (const Place& place : subjects.places) {
            if (std::ranges::any_of(place, is_at_the_finding)) return false;
        }
    }
    return true;
}

}  // namespace

void add_acknowledgements(Tool& tool, const Diagnosis& diagnosis, const std::vector<std::string>& ids) {
    const SetAside set_aside{wall_now() + *tool.args.duration("for"), *tool.args.value("reason")};
    Acknowledgements made;
    for (const std::string& id : ids) {
        const Finding& finding = finding_with(diagnosis, id);
        if (std::ranges::count(made, finding.id, &Acknowledgement::id) == 0)
            made.push_back(Acknowledgement::of(finding, set_aside, diagnosis.findings));
    }

    change_acknowledgements(tool, [&](Acknowledgements& all) {
        std::erase_if(all, [&](const Acknowledgement& old) {
            return std::ranges::count(made, old.id, &Acknowledgement::id) != 0 || old.set_aside.until < wall_now();
        });
        all.insert(all.end(), made.begin(), made.end());
    });

    for (const Acknowledgement& each : made)
        tool.print("{} is set aside until {}, or until it gets worse.\n", each.id, to_local_string(set_aside.until));
    tool.add("acknowledgements", Value::list_of(made, [](const Acknowledgement& each) { return record_of(each); }));
}

void remove_acknowledgements(Tool& tool, const std::vector<std::string>& ids) {
    change_acknowledgements(tool, [&](Acknowledgements& all) {
        for (const std::string& id : std::set(ids.begin(), ids.end())) {
            if (std::erase_if(all, [&](const Acknowledgement& each) { return equals_any_case(each.id, trim(id)); }) ==
                0)
                fail({Cause::not_found, quote(id) + " is not acknowledged",
                      "ibdoctor --list-acks lists those that are"});
        }
    });
}

void list_acknowledgements(Tool& tool) {
    Table table({"ID", "UNTIL", "REASON", "FINDING"});
    Value::List records;
    for (const Acknowledgement& each : load_acknowledgements(acknowledgements_path(tool.args)).or_throw()) {
        if (each.set_aside.until <= wall_now()) continue;
        table.add({each.id, to_local_string(each.set_aside.until), each.set_aside.reason, each.evidence});
        records.emplace_back(record_of(each));
    }
    tool.write(table.empty() ? "No finding is acknowledged.\n" : table.text());
    tool.add("acknowledgements", std::move(records));
}

std::vector<EarlierFinding> load_earlier_findings(const std::string& path) {
    const std::string text = normalize_text(read_file(path, 256 * mebibyte).or_throw());
    std::optional<std::vector<EarlierFinding>> findings;
    const Result<void> read = capture([&] {
        // Messages may stand above it, if standard error went to the same file.
        unpack_field(parse_json(std::string_view(text).substr(std::min(text.find('{'), text.size()))).or_throw(),
                     "findings", findings);
        if (!findings) fail({Cause::bad_input, "it has no findings"});
        if (std::ranges::count(*findings, "", &EarlierFinding::id) != 0)
            fail({Cause::bad_input, "its findings have no IDs, as those of an older version"});
    });
    if (!read) fail(read.error().in(path).with_hint("Give the whole output of ibdoctor --json"));
    return *findings;
}

std::vector<EarlierFinding> keep_only_new(Diagnosis& diagnosis, std::vector<EarlierFinding> earlier) {
    std::map<std::string, Severity> was;
    for (const EarlierFinding& each : earlier) was[each.id] = each.severity;
    std::set<std::string> still_there;
    std::erase_if(diagnosis.findings, [&](const Finding& finding) {
        still_there.insert(finding.id);
        return was.contains(finding.id) && finding.severity <= was.at(finding.id);
    });
    std::erase_if(earlier, [&](const EarlierFinding& each) {
        return still_there.contains(each.id) || !was_judged_again(each, diagnosis);
    });
    return earlier;
}

void print_cleared(Tool& tool, const std::vector<EarlierFinding>& cleared) {
    for (const EarlierFinding& each : cleared)
        tool.print("cleared {}: {}\n\n", printable(each.id), printable(each.evidence));
    tool.add("cleared", pack(cleared));
}

}  // namespace diag::cli
