#include "mad/sa.hpp"
#include "mad/smp.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

Request get_from(unsigned lid, MadClass mad_class = MadClass::performance, std::uint32_t modifier = 0) {
    return {.to = {.lid = {static_cast<std::uint16_t>(lid)}},
            .mad_class = mad_class,
            .attribute = {0x12, "Thing"},
            .modifier = modifier};
}

// Asks `agents` agents `each` times, all at once, and counts the answers.
std::size_t ask_many(Bench& bench, MadClass mad_class, unsigned agents, unsigned each) {
    std::vector<Task<Result<Reply>>> tasks;
    tasks.reserve(agents * each);
    for (unsigned at = 0; at < agents * each; ++at)
        tasks.push_back(ask(bench.engine, get_from(1 + (at / each), mad_class, at % each)));
    std::size_t answered = 0;
    for (auto& task : tasks) answered += bench.engine.run(std::move(task)) ? 1U : 0U;
    return answered;
}

}  // namespace

TEST_CASE("the windows are filled, and never exceeded") {
    Bench bench;
    const bool smp = GENERATE(true, false);
    CHECK(ask_many(bench, smp ? MadClass::subnet : MadClass::performance, 200, 5) == 1000);
    CHECK(bench.wire.most_in_flight == (smp ? 8 : 128));
    CHECK(bench.wire.sent.size() == 1000);
    CHECK(bench.wire.deepest_queue <= 2);
    CHECK(bench.wire.enabled.size() == 1);
}

TEST_CASE("silent nodes never leave the kernel with as many SMPs as it holds back") {
    Bench bench;
    const int silent_share = GENERATE(2, 3, 10);
    bench.wire.script = [&](const Sent& request) {
        const auto hops = request.to.route->hops();
        return !hops.empty() && hops.back() % silent_share == 0 ? Answer() : answer(request);
    };

    std::vector<Task<Result<Reply>>> tasks;
    std::size_t expected = 0;
    for (PortNumber leaf = 1; leaf <= 40; ++leaf) {
        for (PortNumber host = 1; host <= 30 && leaf % silent_share != 0; ++host) {
            tasks.push_back(ask(
                bench.engine, smp_request({.route = DirectedRoute().then(1).then(leaf).then(host)}, {0x12, "Thing"})));
            expected += host % silent_share == 0 ? 0U : 1U;
        }
    }

    std::size_t answered = 0;
    for (auto& task : tasks) answered += bench.engine.run(std::move(task)) ? 1U : 0U;
    CHECK(answered == expected);
    CHECK(bench.wire.most_in_flight > 100);
    CHECK(bench.wire.most_in_flight < 128);
}

TEST_CASE("a lost Get is asked again long before its timeout") {
    Bench bench;
    Random random;
    bench.wire.script = [&](const Sent& request) { return random.below(50) == 0 ? Answer() : answer(request); };
    CHECK(ask_many(bench, MadClass::subnet, 100, 30) == 3000);
    CHECK(bench.wire.elapsed() < milliseconds(300));
    CHECK(bench.engine.statistics().asked_again > 30);
    CHECK(bench.engine.statistics().strays == 0);
}

TEST_CASE("a slow agent among fast ones is read in full, and not flooded") {
    Bench bench;
    bench.wire.service_time = [](const Sent& request) {
        return microseconds(request.to.lid.value == 30 ? 300'000 : 200);
    };
    CHECK(ask_many(bench, MadClass::subnet, 30, 40) == 1200);
    CHECK(bench.wire.deepest_queue <= 4);
    CHECK(bench.wire.sent.size() < 1210);
}

TEST_CASE("silent agents cost one round of retries together") {
    Bench bench;
    bench.wire.script = [](const Sent& request) { return request.to.lid.value % 2 == 0 ? Answer() : answer(request); };
    CHECK(ask_many(bench, MadClass::subnet, 40, 40) == 800);
    CHECK(bench.wire.elapsed() > seconds(4));
    CHECK(bench.wire.elapsed() < milliseconds(4200));

    const std::size_t sent = bench.wire.sent.size();
    CHECK(must_fail(bench.engine.run(ask(bench.engine, get_from(2, MadClass::subnet)))).cause == Cause::timeout);
    CHECK(bench.wire.sent.size() == sent);
    bench.wire.script = [](const Sent& request) { return answer(request); };
    bench.engine.forget_silent_agents();
    CHECK(bench.engine.run(ask(bench.engine, get_from(2, MadClass::subnet))));
}

TEST_CASE("overdue requests have a bound of their own") {
    Bench bench;
    bench.wire.script = [](const Sent& request) { return request.to.lid.value > 1 ? Answer() : answer(request); };
    CHECK(ask_many(bench, MadClass::subnet, 301, 1) == 1);
    const auto early = std::ranges::count_if(bench.wire.sent, [&](const Sent& request) {
        return request.retries == 3 && request.at < bench.wire.sent[0].at + seconds(4);
    });
    CHECK(early <= 48 + 16 + 16);  // the overdue ones, the window, and the probes that were answered
    CHECK(early > 48);
}

TEST_CASE("one unanswered request does not condemn an agent that answers others") {
    Bench bench;
    bench.wire.script = [](const Sent& request) {
        return request.read(mad_field::modifier) == 3 ? Answer() : answer(request);
    };
    CHECK(ask_many(bench, MadClass::subnet, 1, 40) == 39);
    CHECK(bench.engine.run(ask(bench.engine, get_from(1, MadClass::subnet))));
}

TEST_CASE("a Set goes out once") {
    Bench bench;
    bench.wire.script = [](const Sent&) { return Answer(); };
    Request request = get_from(5);
    request.method = Method::set;
    CHECK(contains(must_fail(bench.engine.run(ask(bench.engine, request))).hint.text, "may or may not"));
    REQUIRE(bench.wire.sent.size() == 1);
    CHECK(bench.wire.sent[0].retries == 0);
}

TEST_CASE("a send that vanishes without a report still ends") {
    Bench bench;
    bench.wire.script = [](const Sent&) { return Answer(); };
    bench.wire.reports_timeouts = false;
    CHECK(must_fail(bench.engine.run(ask(bench.engine, get_from(5)))).message == "Thing at LID 5: no answer in 4 s");
    CHECK(bench.wire.elapsed() == seconds(5));
}

TEST_CASE("a busy agent is asked again, but not for ever") {
    Bench bench;
    const std::size_t busy_times = GENERATE(3U, 1000U);
    bench.wire.script = [&](const Sent& request) {
        return answer(request, {}, bench.wire.sent.size() <= busy_times ? status_busy : 0);
    };
    const auto reply = bench.engine.run(ask(bench.engine, get_from(5)));
    if (busy_times == 3) {
        CHECK((reply && bench.wire.sent.size() == 4));
    } else {
        CHECK(must_fail(reply).cause == Cause::busy);
        CHECK(bench.wire.elapsed() <= seconds(4));
    }
}

TEST_CASE("a redirect is followed, but not in circles") {
    Bench bench(infiniband_port(),
                {.find_pkey_index = [](std::uint16_t pkey) { return std::optional<std::uint16_t>(pkey & 0xF); }});
    WireBytes<72> target;
    target.write({200, 4}, 6);
    target.write({224, 16}, 77);
    target.write({240, 16}, 0x8003);
    target.write({264, 24}, 0x1234);
    target.write({288, 32}, 0xABCD);
    const bool circular = GENERATE(false, true);
    bench.wire.script = [&](const Sent& request) {
        return request.to.lid.value == 77 && !circular ? answer(request)
                                                       : answer(request, target.bytes, status_redirect);
    };
    CHECK(static_cast<bool>(bench.engine.run(ask(bench.engine, get_from(5)))) == !circular);
    CHECK(bench.wire.sent.size() == (circular ? 4 : 2));
    CHECK(bench.wire.sent.back().to == Address{.lid = {77}, .sl = 6, .pkey_index = 3, .qp = 0x1234, .qkey = 0xABCD});
}

TEST_CASE("strays are counted, and garbage is asked for again") {
    Bench bench;
    FakeFabric fabric;
    fabric.add(NodeType::adapter, 1, "a");
    bench.wire.inject({1, 2, 3});
    bench.wire.inject(std::vector<std::uint8_t>(256, 0xEE));
    bench.wire.script = [&](const Sent& request) {
        auto mad = *fabric(request);
        if (bench.wire.sent.size() == 1) mad.resize(70);
        if (bench.wire.sent.size() == 2) mad[64 + 36] = 99;  // a port that the node does not have
        return mad;
    };
    CHECK(must(bench.engine.run(smp_get<NodeInfo>(bench.engine, {.lid = {1}}))).local_port() == 1);
    CHECK(bench.wire.sent.size() == 3);
    CHECK(bench.engine.statistics().strays == 2);
}

TEST_CASE("the deadline ends everything that is open") {
    Bench bench;
    bench.wire.script = [](const Sent& request) { return request.to.lid.value > 3 ? Answer() : answer(request); };
    bench.engine.set_deadline(bench.engine.now() + milliseconds(500));
    CHECK(ask_many(bench, MadClass::subnet, 400, 1) == 3);
    CHECK(bench.wire.elapsed() == milliseconds(500));
    CHECK(must_fail(bench.engine.run(ask(bench.engine, get_from(1)))).cause == Cause::deadline);
}

TEST_CASE("under any mix of faults, every request ends with its own answer or an error") {
    for (unsigned seed = 0; seed < 30; ++seed) {
        Bench bench;
        Random random(seed);
        bench.wire.service_time = [&](const Sent&) { return microseconds(1 << random.below(21)); };
        bench.wire.script = [&](const Sent& request) {
            return random.below(3) == 0 ? Answer()
                                        : answer(request, {}, static_cast<std::uint16_t>(random.below(24) / 20));
        };
        std::vector<Task<Result<Reply>>> tasks;
        tasks.reserve(100);
        for (unsigned at = 0; at < 100; ++at)
            tasks.push_back(ask(bench.engine, get_from(1 + (at % 7), MadClass::subnet, at)));
        for (unsigned at = 0; at < 100; ++at) {
            auto task = std::move(tasks[at]);
            if (random.below(5) == 0) continue;  // withdrawn, wherever it stands
            const auto reply = bench.engine.run(std::move(task));
            REQUIRE((!reply || get(reply->mad, mad_field::modifier) == at));
        }
    }
}

TEST_CASE("keys go on the wire and never into the log") {
    std::string logged;
    const Log log([&](std::string_view line) { logged += line; }, Log::Level::debug);
    Bench bench(infiniband_port(), {.keys = {0x77665544, 0x33221199}, .log = log});
    const Address route{.route = must(DirectedRoute::parse("0,1,4"))};
    must(bench.engine.run(ask(bench.engine, smp_request(route, PortInfo::attribute))));
    must(bench.engine.run(
        ask(bench.engine, Selection().request(must(bench.session.sa_address()), Method::get, {1, "X"}))));
    const std::vector<std::uint8_t>& smp = bench.wire.sent[0].mad;
    CHECK(get(smp, {24 * 8, 64}) == 0x77665544);
    CHECK(std::tuple(smp[1], smp[7], smp[129], smp[130]) == std::tuple(0x81, 2, 1, 4));
    CHECK(get(bench.wire.sent[1].mad, {36 * 8, 64}) == 0x33221199);
    CHECK(std::pair(bench.wire.sent[1].to.lid.value, bench.wire.sent[1].to.sl) ==
          std::pair<std::uint16_t, std::uint8_t>(9, 2));
    CHECK(contains(logged, "PortInfo at route 0,1,4"));
    for (const std::string& key : {std::string("77665544"), std::to_string(0x77665544), std::string("33221199")})
        CHECK_FALSE(contains(logged, key));
}

TEST_CASE("an SA table of many packets is split, and a cut one refused") {
    Bench bench;
    std::vector<LinkRecord> links(1000);
    std::vector<Bytes> rows;
    for (LinkRecord& link : links) {
        link.write(LinkRecord::by_to_lid.field, rows.size());
        rows.emplace_back(link.bytes);
    }
    const std::size_t cut = GENERATE(0U, 5U);
    bench.wire.script = [&](const Sent& request) {
        auto mad = table_answer(request, rows);
        mad.resize(mad.size() - cut);
        return mad;
    };
    const auto table = bench.engine.run(sa_table<LinkRecord>(bench.engine, {.lid = {9}}));
    CHECK((cut == 0 ? must(table) == links : must_fail(table).cause == Cause::bad_reply));
}

}  // namespace diag::test
