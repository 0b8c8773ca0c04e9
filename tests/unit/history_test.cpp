#include "store/history.hpp"

#include <filesystem>

#include "cli/options_file.hpp"
#include "query/counters/sweep.hpp"
#include "render/csv.hpp"
#include "scripted.hpp"
#include "store/recorder.hpp"
#include "support.hpp"
#include "workflows/sampler.hpp"

namespace diag::test {
namespace {

using std::chrono::days;
using std::chrono::hours;
using std::chrono::minutes;

// One port, sampled on virtual time.
struct Collection : Tree {
    std::string path = root() + "/history.db";
    Recorder recorder = must(Recorder::open(path, Recorder::Keep::history));
    Sample sample{.time = WallTime(days(20000)),
                  .boot_id = "first",
                  .subnets = {{"here"}},
                  .ports = {{.id = {.guid = {0xA}, .number = 1},
                             .facts = {.guid = {0xA}, .name = "leaf", .rate_gbps = 8},
                             .outcome = PortSample::Outcome::read}}};

    void set(Counter counter, std::uint64_t raw, std::uint8_t width = 64) {
        sample.ports[0].counters.set(counter, {raw, width});
    }

    std::vector<Totals> record(milliseconds later = minutes(1), Retention retention = {}) {
        sample.time += later;
        sample.since_boot += later;
        Recorder::Booked booked = must(recorder.record(sample));
        must(booked.stored);
        must(recorder.tidy(retention));
        return booked.totals;
    }

    [[nodiscard]] History history(WallTime since = WallTime::min()) const {
        return must(History::open(path, {.since = since}));
    }

    [[nodiscard]] std::vector<std::string> event_kinds() const {
        std::vector<std::string> kinds;
        for (const HistoryEvent& event : must(history().events())) kinds.push_back(event.kind);
        return kinds;
    }
};

}  // namespace

TEST_CASE("a drop is a reset, and totals go on") {
    Collection collection;
    for (const auto& [raw, total] : {std::pair(70U, 70U), {77U, 77U}, {5U, 82U}, {6U, 83U}}) {
        collection.set(Counter::symbol_errors, raw, 16);
        collection.set(Counter::xmit_data, raw * 180ULL);
        CHECK(collection.record()[0].standard[Counter::symbol_errors]->raw == total);
    }
    const ErrorGrowth growth = must(collection.history().errors()).at(0);
    CHECK((growth.amount == 13 && growth.reset && !growth.saturated));
    const Traffic traffic = must(collection.history().traffic()).at(0);
    CHECK((traffic.per_second(traffic.transmit_bytes) == 13 && !traffic.traffic_exact && !traffic.receive_bytes));
    CHECK(collection.event_kinds() == std::vector<std::string>{"reset"});
}

TEST_CASE("a counter that is stuck is never taken for a quiet one, even after its start has expired") {
    Collection collection;
    collection.set(Counter::link_downed, 255, 8);
    collection.set(Counter::xmit_wait, 0xFFFFFFFF, 32);
    for (int count = 0; count < 9; ++count) collection.record(minutes(1), {.retain = minutes(3)});
    CHECK(collection.history().run_count() == 4);
    CHECK(must(collection.history().errors()).at(0).saturated);
    CHECK_FALSE(must(collection.history().traffic()).at(0).wait_exact);
    collection.set(Counter::link_downed, 0, 8);
    collection.record();
    collection.record();
    CHECK(must(collection.history(collection.sample.time).errors()).empty());
}

TEST_CASE("a restart or another width begins a counter again, even at a higher value") {
    Collection collection;
    collection.set(Counter::rcv_errors, 10, 16);
    collection.record();
    collection.set(Counter::rcv_errors, 500, 64);
    CHECK(collection.record()[0].standard[Counter::rcv_errors]->raw == 10);
    collection.sample.ports[0].epoch = 1;
    collection.set(Counter::rcv_errors, 600, 64);
    CHECK(collection.record()[0].standard[Counter::rcv_errors]->raw == 610);
}

TEST_CASE("a port that does not answer has no sample, and the deadline is not its fault") {
    Collection collection;
    collection.set(Counter::xmit_data, 0);
    collection.record();
    for (const auto outcome :
         {PortSample::Outcome::skipped, PortSample::Outcome::silent, PortSample::Outcome::silent}) {
        collection.sample.ports[0].outcome = outcome;
        CHECK(collection.record()[0].standard.empty());
    }
    collection.sample.ports[0].outcome = PortSample::Outcome::read;
    collection.set(Counter::xmit_data, 120'000'000'000);
    collection.record();
    const auto steps = must(collection.history().series(collection.sample.ports[0].id));
    REQUIRE(steps.size() == 1);
    CHECK((steps[0].seconds == 240 && steps[0].share_of_link_rate() == 0.5));
    CHECK(collection.event_kinds() == std::vector<std::string>{"silent", "answering"});
}

TEST_CASE("a clock that steps changes no rate and expires nothing") {
    Collection collection;
    const days step(GENERATE(-4000, 4000));
    for (std::uint64_t count = 0; count < 6; ++count) {
        if (count == 3) collection.sample.time += step;
        collection.set(Counter::xmit_data, count * 6000);
        collection.record();
    }
    const auto steps = must(collection.history().series(collection.sample.ports[0].id));
    REQUIRE(steps.size() == 5);
    for (const Traffic& traffic : steps) CHECK(traffic.per_second(traffic.transmit_bytes) == 100);
}

TEST_CASE("a wrong clock after a restart costs no history, and dates nothing in the future") {
    Collection collection;
    const auto count = [&](std::uint64_t step) {
        collection.set(Counter::symbol_errors, step, 16);
        collection.set(Counter::xmit_data, step * 6000);
        collection.record();
    };
    for (std::uint64_t step = 0; step < 5; ++step) count(step);
    collection.sample.boot_id = "second";
    collection.sample.since_boot = {};
    collection.sample.time += days(365);
    for (std::uint64_t step = 5; step < 10; ++step) count(step);
    CHECK(collection.history().run_count() == 10);

    const bool is_set_right = GENERATE(false, true);
    collection.sample.time -= days(365);
    const WallTime now = collection.sample.time + minutes(1);
    if (is_set_right) count(9);
    const auto last_day = [&](WallTime moment) {
        return must(History::open(collection.path, {.since = moment - days(1), .now = moment}));
    };
    CHECK(must(last_day(now).errors()).at(0).amount == 9);
    CHECK(must(last_day(now).errors()).at(0).last <= now);
    CHECK(must(last_day(now).traffic()).at(0).seconds <= 600);
    CHECK(must(last_day(now + days(2)).errors()).empty());
}

TEST_CASE("thinning keeps totals and error events, and the history ends at its age") {
    Collection collection;
    const Retention retention{.thin_after = hours(1), .retain = hours(20)};
    for (std::uint64_t count = 0; count <= 12 * 60; ++count) {
        collection.set(Counter::xmit_data, count * count);
        collection.set(Counter::symbol_errors, count / 7, 16);
        collection.record(minutes(1), retention);
    }
    const auto steps = must(collection.history().series(collection.sample.ports[0].id));
    CHECK(steps.size() == 5 + 36 + 60);
    CHECK(must(collection.history().traffic()).at(0).transmit_bytes == 720U * 720);
    CHECK(must(collection.history().errors()).at(0).amount == 720 / 7);

    collection.sample.ports[0].id.guid = {0xB};
    collection.record(hours(21), retention);
    collection.record(hours(21), retention);
    CHECK(collection.history().run_count() == 1);
    CHECK(collection.history().ports().size() == 1);
}

TEST_CASE("a busy port costs at most 64 bytes a sample, even with huge values") {
    Collection collection;
    collection.sample.ports.resize(200, collection.sample.ports[0]);
    auto size_after = [&, count = 0ULL](int samples) mutable {
        for (; samples > 0; --samples, ++count) {
            for (std::size_t at = 0; at < 200; ++at) {
                collection.sample.ports[at].id.guid = {at + 1};
                for (const CounterSpec& spec : all_counters())
                    collection.sample.ports[at].counters.set(spec.id, {spec.counts_errors() ? 0 : count << 52});
            }
            collection.record();
        }
        Database(collection.path, history_schema, Database::Access::write).execute("PRAGMA wal_checkpoint");
        return std::filesystem::file_size(collection.path);
    };
    const auto before = size_after(1);
    CHECK(size_after(60) - before <= 64 * 200 * 60);
}

TEST_CASE("an account round-trips, and a damaged one is refused or sound") {
    Random random;
    for (int round = 0; round < 300; ++round) {
        Account account{Account::Condition::silent, random.bits(), random.bits(), random.bits() >> random.below(64)};
        for (auto count = random.below(5); count > 0; --count) {
            account.tallies.push_back({static_cast<std::uint32_t>(random.bits()),
                                       {random.bits(), 16, 4},
                                       random.bits() >> random.below(64),
                                       0,
                                       true});
        }
        const auto bytes = account.encode();
        REQUIRE(Account::decode(bytes) == account);
        const std::string damaged = random.mutate({bytes.begin(), bytes.end()});
        const auto decoded = Account::decode(std::vector<std::uint8_t>(damaged.begin(), damaged.end()));
        REQUIRE((!decoded || Account::decode(decoded->encode()) == decoded));
    }
}

TEST_CASE("a dead agent costs one round of retries, and two ports on one LID are not asked") {
    Bench bench;
    FakeFabric fabric;
    for (std::uint16_t lid : std::array<std::uint16_t, 4>{1, 2, 3, 3})
        fabric.truth.nodes[fabric.add(NodeType::switch_node, 40, "")].ports[0].lid = Lid{lid};
    bench.wire.script = [](const Sent& request) {
        return request.to.lid.value == 2 && request.payload()[1] > 5 ? Answer() : answer(request);
    };
    std::array<int, 4> read{};
    const auto agents = group_by_agent(fabric.truth, bench.session.port(), [](PortRef at) { return at.port != 0; });
    const CounterSink count = [&](PortRef at, const Result<CounterSet>& counters) {
        read.at(at.node) += counters ? 1 : 0;
    };
    bench.engine.run(sweep_counters(bench.engine, agents, count));
    CHECK(read == std::array{40, 5, 0, 0});
    CHECK(bench.wire.elapsed() < milliseconds(4100));
}

TEST_CASE("shards are fixed, and split the nodes evenly") {
    CHECK(must(Shard::parse("2/4")).index == 2);
    for (const char* bad : {"0/4", "5/4", "2", "1/0", "a/b"}) CHECK_FALSE(Shard::parse(bad));
    std::array<int, 4> sizes{};
    for (unsigned index = 1; index <= 4; ++index) {
        for (std::uint64_t node = 0; node < 2000; ++node)
            sizes.at(index - 1) += Shard{index, 4}.holds({0x0002C90300100000 + (16 * node)}) ? 1 : 0;
    }
    CHECK(sizes == std::array{443, 475, 527, 555});  // hosts on different releases must agree
}

TEST_CASE("times and durations read as people type them") {
    for (const char* text : {"5400", "90m", "1.5h", "1h30m", "1 Hour 30 mins", "5400000ms"})
        CHECK(must(parse_duration(text)) == minutes(90));
    for (const char* text : {"", "m", "-1s", "1h30", "nan", "inf", "1,5h", "101y", "3 months"})
        CHECK_FALSE(parse_duration(text));
    const WallTime now = must(parse_moment("2026-03-01 06:30", {}));
    const auto local = [&](const char* text) { return to_local_string(must(parse_moment(text, now))); };
    for (const char* text : {"22:00", "yesterday 22:00", "8.5h", "8h30m ago", "2026-02-28T22:00:00"})
        CHECK(local(text) == "2026-02-28 22:00:00");
    CHECK(local("today") == "2026-03-01 00:00:00");
    for (const char* text : {"Tuesday", "tue", "last TUESDAY", "Tues 0:00"})
        CHECK(local(text) == "2026-02-24 00:00:00");
    CHECK(local("sunday") == "2026-03-01 00:00:00");
    CHECK(local("last Sunday, 22:00") == "2026-02-22 22:00:00");
    CHECK(to_iso_string(must(parse_moment("2026-02-28 22:00+01:00", now))) == "2026-02-28T21:00:00.000Z");
    for (const char* text :
         {"", "2026", "01/02/2026", "2026-02-30", "25:00", "2026-02-28 22", "tu", "last", "tuesdays", "tue 25:00"})
        CHECK_FALSE(parse_moment(text, now));
    Random random;
    for (int round = 0; round < 500; ++round) {
        const WallTime time(milliseconds(random.below(3'000'000'000'000)));
        REQUIRE(must(parse_moment(to_iso_string(time), now)) == time);
        const auto mangled = parse_moment(random.mutate(to_iso_string(time)), now);
        REQUIRE((mangled || mangled.error().cause == Cause::bad_input));
    }
}

TEST_CASE("text stays text in CSV") {
    CHECK(csv_line({"=cmd()", "a,\"b\"\n", Value(), -1, " @x"}) == "'=cmd(),\"a,\"\"b\"\" \",,-1,' @x\n");
}

TEST_CASE("an options file reads the same however it was saved, and a misspelling is refused") {
    const cli::Options options{{cli::Option::ours, "fabric", "", ""}, {cli::Option::ours, "thin-after", "T", ""}};
    const std::string clean = "fabric\nthin-after=1d\n";
    const auto parse = [&](const std::string& text) {
        return capture([&] { return cli::parse_options_file(text, "f", options, {}); });
    };
    for (const std::string& text :
         {replaced(clean, "\n", "\r\n\r\n"), "Fabric collector settings\n" + clean, "[ibcollect]\n" + clean,
          std::string("Fabric = Yes\n--THIN_AFTER = \"1d\" # a day")}) {
        CHECK(must(parse(text)) == must(parse(clean)));
    }
    for (const char* text : {"fabrik", "thin-after 1d", "thin-after", "fabric=maybe"})
        CHECK(must_fail(parse(text)).message.starts_with("f:1:"));
    Random random;
    for (int round = 0; round < 1000; ++round) {
        const auto given = parse(random.mutate(clean));
        REQUIRE((given || given.error().message.starts_with("f:")));
    }
}

}  // namespace diag::test
