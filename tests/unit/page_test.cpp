// The page's updates and plots, and the findings that stay raised.
#include <random>

#include "catch.hpp"
#include "checks/raised.hpp"
#include "core/json.hpp"
#include "render/page/page_data.hpp"

namespace diag {
namespace {

// What the page's script does with an update.
std::vector<std::string> rows_after(const std::vector<std::string>& base, const std::string& update) {
    const Value parsed = parse_json(update).or_throw();
    std::vector<std::string> rows;
    for (const Value& item : *parsed.find("rows")->as<Value::List>()) {
        if (const auto* row = item.as<Value::List>()) {
            rows.push_back(fmt::format("[{}]", *row->front().as<std::uint64_t>()));
            continue;
        }

        const std::uint64_t end = *item.find("to")->as<std::uint64_t>();
        for (std::uint64_t at = *item.find("from")->as<std::uint64_t>(); at < end; ++at) rows.push_back(base.at(at));
    }
    return rows;
}

TEST_CASE("an update gives back any rows, and is short if few have changed") {
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 random(seed);
        const auto any_row = [&] { return fmt::format("[{}]", random() % (seed % 2 == 0 ? 5 : 100'000)); };
        PageContent before{std::vector<std::string>(200), {{"time", seed}}};
        std::ranges::generate(before.rows, any_row);

        PageContent after = before;
        for (unsigned edit = 0; edit < seed % 7; ++edit) {
            const auto at = after.rows.begin() + static_cast<std::ptrdiff_t>(random() % after.rows.size());
            edit % 2 == 0 ? after.rows.insert(at, any_row()) : after.rows.erase(at);
        }

        const std::string update = PageBase(before).update_to(after).value();
        CHECK(rows_after(before.rows, update) == after.rows);
        if (seed % 2 != 0) CHECK(update.size() < 400);
    }
}

TEST_CASE("when too much has changed, it is time for a new base") {
    PageContent content{{"[1]"}, {{"time", 1}}};
    const PageBase base(content);
    content.rows.assign(10'000, "[2]");

    CHECK_FALSE(base.update_to(content));
    CHECK_FALSE(PageBase().update_to({{}, content.rest}));
}

WallTime after_seconds(int count) { return WallTime(seconds(1'000'000 + count)); }

TEST_CASE("a course sums its ports, weighs each step by its time, and leaves a gap unknown") {
    const std::vector<Timeline> ports{{.steps = {{after_seconds(0), after_seconds(5), 100},
                                                 {after_seconds(5), after_seconds(10), 300},
                                                 {after_seconds(20), after_seconds(30), 50}},
                                       .errors = {{after_seconds(10), 7}}},
                                      {.steps = {{after_seconds(0), after_seconds(10), 1000}},
                                       .errors = {{after_seconds(4), 1}},
                                       .light = {{after_seconds(12), 0.1}}}};

    const Course course = course_of(ports);
    CHECK(course.times == std::vector{after_seconds(0), after_seconds(10), after_seconds(20), after_seconds(30)});
    CHECK(course.sent == Course::Figures{9600, {}, 400});
    CHECK(course.received == Course::Figures(3));
    CHECK(course.errors == Course::Figures{8, {}, 0});
    CHECK(course.light == Course::Figures{{}, -10, -10});
    CHECK(course_of({}).times.empty());
}

TEST_CASE("raised findings come back from their file as they were") {
    std::mt19937 random(1);
    const auto any_text = [&] { return std::string(random() % 5, static_cast<char>(1 + (random() % 126))); };

    for (unsigned round = 0; round < 200; ++round) {
        const End end{any_text(), Guid{random()}, Guid{random()}, static_cast<PortNumber>(random()), any_text()};
        const RaisedFindings raised{{any_text(),
                                     any_text(),
                                     static_cast<Severity>(round % 3),
                                     {{end, end}, {end}},
                                     any_text(),
                                     {any_text(), Advice::name_rails},
                                     {{any_text(), end, random(), round / 4.0}},
                                     round % 2 == 0,
                                     after_seconds(static_cast<int>(round)),
                                     any_text()}};

        const std::string text = to_json(members_of({raised}));
        const RaisedFindings back = memory_in(parse_json(text).or_throw()).or_throw().raised;
        CHECK(to_json(members_of({back})) == text);
        CHECK(back.at(0).counts.at(0).amount == raised[0].counts[0].amount);
    }
}

TEST_CASE("a milder finding does not replace a worse one, and none is kept from the future") {
    const auto seen = [](Severity severity, int time) {
        return RaisedFinding{.id = "flap", .severity = severity, .last_seen = after_seconds(time)};
    };

    RaisedFindings raised{seen(Severity::critical, 9000)};
    add_fresh(raised, {seen(Severity::warning, 10)}, after_seconds(10), seconds(60));
    REQUIRE(raised.size() == 2);
    CHECK(raised[0].last_seen == after_seconds(10));

    add_fresh(raised, {seen(Severity::critical, 20)}, after_seconds(20), seconds(60));
    CHECK(raised.size() == 1);
    add_fresh(raised, {}, after_seconds(8 * 86'400), seconds(60));
    CHECK(raised.empty());
}

TEST_CASE("a week of errors in every run stays small, and the last hour's sum stays right") {
    constexpr int week = 7 * 86'400;
    EarlierErrors errors;
    for (int time = 60; time < week; time += 60)
        add_fresh(errors, {{.bursts = {{"symbol_error", 1, after_seconds(time - 60), after_seconds(time)}}}},
                  after_seconds(time), {});
    CHECK(errors.at(0).bursts.size() < 250);

    Snapshot snapshot{.time = after_seconds(week)};
    add_earlier_errors(snapshot, errors, std::chrono::hours(1), Continuity::adjoining);
    CHECK(snapshot.activity.at(0).grown(Counter::symbol_errors) >= 59);
    CHECK(snapshot.activity.at(0).grown(Counter::symbol_errors) <= 63);
}

}  // namespace
}  // namespace diag
