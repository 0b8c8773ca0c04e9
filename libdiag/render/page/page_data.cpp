#include "render/page/page_data.hpp"

#include "checks/unknowns.hpp"
#include "core/hash.hpp"
#include "render/coverage_report.hpp"
#include "render/finding_records.hpp"
#include "render/page/part_rows.hpp"

namespace diag {
namespace {

constexpr std::size_t most_events = 300;
constexpr std::size_t most_ports_of_an_event = 256;
constexpr std::size_t most_gaps = 200;
// With the rates of 2,000 hosts' fabric, an update then stays under 100 kB.
constexpr std::size_t most_changed_bytes = 20'000;

Value finding_row(const Finding& finding, const PageInput& input) {
    Record record = record_of(finding);
    std::erase_if(record, [](const Member& member) { return member.name == "facts"; });

    if (const auto seen = input.first_seen.find(finding.id); seen != input.first_seen.end())
        record = std::move(record) +
                 Record{{"first_seen", seen->second.time}, {"was_there_at_start", seen->second.is_the_start}};
    return Value::List{"f", std::move(record)};
}

Value event_row(const PageEvent& event) {
    return Value::List{"c", Record{{"time", event.time},
                                   {"kind", event.kind},
                                   {"text", event.text},
                                   {"ports", Value::list_of(event.ports, page_key)},
                                   {"finding", unless_empty(event.finding)}}};
}

Value check_row(const Coverage& coverage) {
    return Value::List{"k", Record{{"name", coverage.check->name},
                                   {"text", coverage_text(coverage)},
                                   {"is_partial", is_partial(coverage)},
                                   {"judged", coverage.judged}}};
}

Value::List gap_texts(const Diagnosis& diagnosis) {
    const std::vector<Problem>& gaps = diagnosis.unknowns;
    Value::List texts;
    for (const Problem& gap : std::span(gaps).first(std::min(gaps.size(), most_gaps)))
        texts.emplace_back((gap.node_name.empty() ? gap.error : gap.error.in(gap.node_name)).text());
    return texts;
}

}  // namespace

std::vector<PageEvent> events_of(const std::vector<Change>& changes) {
    const std::vector<Episode> story = tell_story(changes);

    std::vector<PageEvent> events;
    for (const Episode& episode : std::span(story).last(std::min(story.size(), most_events))) {
        PageEvent& event =
            events.emplace_back(PageEvent{episode.changes[0].time, std::string(name_of(episode.kind)), episode.text});
        for (const Change& change : episode.changes) {
            if (change.port.number != 0 && event.ports.size() < most_ports_of_an_event)
                event.ports.push_back(change.port);
        }
    }
    return events;
}

Value page_value(const Course& course) {
    // Further digits would only make it longer.
    const auto rounded = [](const Course::Figures& figures) {
        return Value::list_of(figures, [](std::optional<double> figure) {
            return figure ? Value(std::round(*figure * 10) / 10) : Value();
        });
    };
    return Record{
        {"times", Value::list_of(course.times, [](WallTime time) { return time.time_since_epoch().count(); })},
        {"sent", rounded(course.sent)},
        {"received", rounded(course.received)},
        {"wait", rounded(course.wait)},
        {"errors", rounded(course.errors)},
        {"light", rounded(course.light)}};
}

PageContent page_content(PageInput input) {
    const Snapshot& snapshot = input.snapshot;
    const Diagnosis& diagnosis = input.diagnosis;

    auto [rows, rates] = part_rows(snapshot, diagnosis, input.earlier_cables);
    std::ranges::stable_sort(input.events, {}, &PageEvent::time);
    for (const Finding& finding : diagnosis.findings) rows.push_back(page_json(finding_row(finding, input)));
    for (const PageEvent& event : input.events) rows.push_back(page_json(event_row(event)));
    for (const Coverage& coverage : diagnosis.coverage) rows.push_back(page_json(check_row(coverage)));

    Record courses;
    for (const Timeline& each : snapshot.timelines)
        courses.push_back({page_key(each.port), page_value(course_of({&each, 1}))});
    if (snapshot.history) input.remarks.push_back("Time: " + to_string(*snapshot.history) + ".");

    Value live;
    if (input.live)
        live = Record{{"interval_ms", input.live->interval.count()},
                      {"sample_ms", input.live->sample_time.count()},
                      {"has_history", input.live->has_history}};

    return {std::move(rows),
            {{"summary", input.summary},
             {"status", name_of(diagnosis.status())},
             {"source", input.source},
             {"time", snapshot.time},
             {"is_dated", input.is_dated},
             {"is_whole", std::ranges::any_of(snapshot.fabrics, &FabricSnapshot::whole)},
             {"is_read_twice",
              std::ranges::any_of(snapshot.activity, [](const Activity& each) { return each.seconds > 0; })},
             {"gaps", gap_texts(diagnosis)},
             {"remarks", Value::list_of(input.remarks)},
             {"partly_judged",
              Value::list_of(partial_coverage(diagnosis), [](const CoverageLine& line) { return line.text; })},
             {"courses", std::move(courses)},
             {"live", std::move(live)},
             {"rates", std::move(rates)}}};
}

PageBase::PageBase(const PageContent& content) {
    std::uint64_t all = 0;
    for (const std::string& row : content.rows) {
        by_hash_.emplace_back(stable_hash(row), hashes_.size());
        hashes_.push_back(by_hash_.back().first);
        all = (all * 31) + hashes_.back();
    }

    std::ranges::sort(by_hash_);
    version_ = fmt::format("{:016x}", all);
}

void PageBase::write(const PageContent& content, const PageSink& sink) const {
    sink(fmt::format(R"({{"version":"{}","rows":[)", version_));
    for (const std::string& row : content.rows) {
        if (&row != content.rows.data()) sink(",");
        sink(row);
    }
    sink("]}");
}

std::optional<std::string> PageBase::update_to(const PageContent& content) const {
    std::string rows;
    std::size_t from = 0;  // the rows of the base that are still to be named
    std::size_t to = 0;
    const auto add = [&](std::string_view item) { rows.append(rows.empty() ? "" : ",").append(item); };
    const auto end_run = [&] {
        if (from != to) add(fmt::format(R"({{"from":{},"to":{}}})", from, to));
        from = to;
    };

    for (const std::string& row : content.rows) {
        const std::uint64_t hash = stable_hash(row);
        if (to < hashes_.size() && hashes_[to] == hash) {
            ++to;
            continue;
        }

        // Of equal rows, the next one is likeliest to start a long run.
        end_run();
        auto found = std::ranges::lower_bound(by_hash_, std::pair(hash, to));
        if (found != by_hash_.begin() && (found == by_hash_.end() || found->first != hash)) --found;

        if (found != by_hash_.end() && found->first == hash) {
            from = found->second;
            to = from + 1;
        } else {
            add(row);
        }
        if (rows.size() > most_changed_bytes) return std::nullopt;
    }
    end_run();

    if (version_.empty()) return std::nullopt;
    return fmt::format(R"({{"base":"{}","rows":[{}],{})", version_, rows, page_json(content.rest).substr(1));
}

}  // namespace diag
