#include "analysis/possible_routes.hpp"
#include "analysis/story.hpp"
#include "core/files.hpp"
#include "model/counter_marks.hpp"
#include "render/metrics.hpp"
#include "scripted.hpp"
#include "store/recorder.hpp"
#include "support.hpp"
#include "workflows/sampler.hpp"

namespace diag::test {
namespace {

PortSample switch_port(std::uint64_t guid, PortNumber number, std::size_t subnet = 0) {
    return {.id = {.guid = {guid}, .number = number},
            .facts = {NodeType::switch_node, {guid}, {guid}, "switch" + std::to_string(guid), {7}, 8},
            .outcome = PortSample::Outcome::read,
            .subnet = subnet};
}

Change link_change(Change::Kind kind, PortNumber port, const std::string& peer) {
    PortSample near = switch_port(1, port);
    near.facts.peer_guid = {100U + port};
    near.facts.peer_port = 1;
    near.facts.peer_name = peer;
    return {kind, near.id, near.facts};
}

std::vector<std::string> lines_of(const std::vector<Change>& changes) {
    std::vector<std::string> lines;
    for (const Episode& episode : tell_story(changes)) lines.push_back(episode.text);
    return lines;
}

}  // namespace

TEST_CASE("whichever samples a history misses, it ends with the totals that were handed out") {
    Random random(GENERATE(range(1U, 6U)));
    const Tree tree;
    const std::string path = tree.root() + "/history.db";
    Recorder history = must(Recorder::open(path, Recorder::Keep::history));
    Recorder spare = must(Recorder::open("", Recorder::Keep::accounts_only));

    Sample sample{.time = WallTime(std::chrono::days(20000)), .ports = {{.id = {"host", "mlx5_0", {}, 1}}}};
    PortSample& port = sample.ports[0];
    port.outcome = PortSample::Outcome::read;

    std::uint64_t reading = 0;
    std::uint64_t planted = 0;
    for (int round = 0; round <= 60; ++round) {
        const std::uint64_t growth = round == 0 ? 0 : random.below(100);
        reading = growth < reading && random.below(4) == 0 ? growth : reading + growth;
        planted += growth;
        port.counters.set(Counter::symbol_errors, {reading});
        port.driver = {{"packet_seq_err", reading}};
        sample.time += seconds(30);

        const Books last = Books::load(path + ".totals");
        const bool is_missed = round % 60 != 0 && random.below(2) == 0;
        auto booked = must((is_missed ? spare : history)
                               .record(sample, {is_missed || !last.were_stored() ? &last : nullptr, {}, true}));
        if (is_missed) booked.books.note_unstored();
        must(booked.books.save(path + ".totals"));

        REQUIRE(booked.totals[0].standard[Counter::symbol_errors]->raw == planted);
        REQUIRE(booked.totals[0].driver.at(0) == planted);
    }

    const std::vector<ErrorGrowth> stored = must(must(History::open(path, {})).errors());
    REQUIRE(stored.size() == 2);
    for (const ErrorGrowth& each : stored) CHECK(each.amount == planted);

    const std::string whole = must(read_file(path + ".totals", mebibyte));
    for (int round = 0; round < 100; ++round) {
        const std::string damaged = random.mutate(whole);
        tree.write("damaged", damaged);
        CounterIds ids;
        CHECK(Books::load(tree.root() + "/damaged").pages(ids).size() == (damaged == whole ? 1U : 0U));
    }
}

TEST_CASE("a sample of two fabrics keeps them apart, in whichever order they come") {
    Recorder recorder = must(Recorder::open("", Recorder::Keep::history));
    const auto record = [&](std::vector<SampledSubnet> subnets, std::vector<PortSample> ports) {
        const Sample sample{.time = wall_now(), .subnets = std::move(subnets), .ports = std::move(ports)};
        return must(recorder.record(sample, {.remember = std::chrono::hours(1)}));
    };
    using Names = std::vector<std::string>;

    const auto first =
        record({{"here", "a"}, {"there", "b"}}, {switch_port(1, 1), switch_port(2, 1, 1), switch_port(2, 2, 1)});
    CHECK(first.fabric_names == Names{"a", "b"});

    const auto second = record({{"there", "x"}, {"here", "y"}}, {switch_port(2, 1), switch_port(1, 1, 1)});
    CHECK(second.fabric_names == Names{"b", "a"});
    REQUIRE(second.vanished.size() == 1);
    CHECK(second.vanished[0].subnet == 0);

    const auto third = record({{"there", "b"}}, {switch_port(3, 1)});
    CHECK(third.fabric_names == Names{"b-3"});
    CHECK(third.vanished.empty());
}

TEST_CASE("one sampler reads two fabrics, each under its own name") {
    const Tree tree;
    std::map<std::string, FakeFabric> fabrics;
    for (const char* device : {"mlx5_0", "mlx5_1"}) {
        const auto number = static_cast<int>(fabrics.size());
        tree.add_port(device, 1, {{"gids/0", fmt::format("fe80:0000:0000:0000:0000:0000:000{}:0101", number)}});
        tree.add_umad(number, device, 1);

        FakeFabric& fabric = fabrics[device];
        fabric.guid_base = 0x10000 * (fabrics.size() - 1);
        fabric.add(NodeType::adapter, 1, "here");
        fabric.link({0, 1}, {fabric.add(NodeType::switch_node, 4, device), 1});
    }

    Sysfs sysfs({.root = tree.root()});
    PortAccess access{sysfs};
    access.transport = [&](const LocalPort& port) {
        auto wire = std::make_unique<ScriptedTransport>();
        wire->script = [&fabric = fabrics[port.device]](const Sent& sent) {
            return is_smp(sent.mad_class()) ? fabric(sent) : answer(sent);
        };
        return wire;
    };

    const NameMap names;
    Sampler sampler(access, names,
                    {.subnets = {{"compute", PortSelector{"mlx5_0"}}, {"storage", PortSelector{"mlx5_1"}}}});
    const Sample sample = sampler.take();
    const Recorder::Booked booked = must(must(Recorder::open("", Recorder::Keep::history)).record(sample));
    REQUIRE(sample.ports.size() == 4);

    std::string text;
    MetricWriter writer([&](std::string_view part) { text += part; });
    write_metrics(writer, {.sample = sample,
                           .totals = booked.totals,
                           .vanished = booked.vanished,
                           .scope = {false, true},
                           .stored = true,
                           .fabric_names = booked.fabric_names});
    CHECK(contains(text, R"(switch="mlx5_0",fabric="compute"} 1)"));
    CHECK(contains(text, R"(switch="mlx5_1",fabric="storage"} 1)"));
    CHECK(contains(text, R"(infiniband_subnet_managers{state="master",fabric="storage"} 0)"));
}

TEST_CASE("a drop, new errors and more traffic than the links can carry are surprises") {
    std::vector ports{switch_port(1, 1)};
    const auto set = [&](std::uint64_t errors, std::uint64_t bytes) {
        ports[0].counters.set(Counter::symbol_errors, {errors});
        ports[0].counters.set(Counter::xmit_data, {bytes});
    };
    CounterMarks marks;
    const auto surprise = [&]() -> std::optional<Surprise::Kind> {
        const auto found = surprises_in(ports, marks, WallTime(seconds(1)));
        return found.empty() ? std::nullopt : std::optional(found[0].kind);
    };

    set(5, 1000);
    CHECK(surprise() == Surprise::Kind::unknown_agent);
    marks.update(ports, {});

    set(5, 1'000'000'000);
    CHECK_FALSE(surprise());
    set(6, 1000);
    CHECK(surprise() == Surprise::Kind::new_errors);

    const auto [errors, bytes] =
        GENERATE(table<std::uint64_t, std::uint64_t>({{4, 1000}, {5, 999}, {5, 10'000'000'000}}));
    set(errors, bytes);
    CHECK(surprise() == Surprise::Kind::impossible);
}

TEST_CASE("a job may have used the detour around a cable that failed") {
    // Hosts 10 and 20 are on switches 1 and 2. Those have a cable, and a longer way through 3. Switch 4 is a dead end.
    PastCabling cabling{.adapters = {{10}, {20}}};
    for (const auto& [one, other] : {std::pair{1U, 10U}, {2U, 20U}, {1U, 2U}, {1U, 3U}, {2U, 3U}, {3U, 4U}})
        cabling.cables.emplace(PortId{.guid = {one}, .number = static_cast<PortNumber>(other)},
                               PortId{.guid = {other}, .number = static_cast<PortNumber>(one)});

    CHECK(ports_on_possible_routes(cabling, {{10}, {20}}).size() == 6);
    cabling.failed.insert({.guid = {1}, .number = 2});
    CHECK(ports_on_possible_routes(cabling, {{10}, {20}}).size() == 10);
}

TEST_CASE("a story has one line for each cause") {
    using enum Change::Kind;
    using Lines = std::vector<std::string>;

    CHECK(lines_of({{.kind = routes, .after = 3000}, {.kind = routes, .after = 72}}) == Lines{"3,072 routes moved"});
    CHECK(lines_of({link_change(link_down, 1, "a mlx5_0"), link_change(link_down, 2, "b mlx5_0")}) ==
          Lines{"2 links of \"switch1\" went down"});
    CHECK(lines_of({link_change(link_down, 1, "a mlx5_0"), link_change(disabled, 1, "a mlx5_0")}) ==
          Lines{"\"switch1\" port 1, toward \"a mlx5_0\" port 1, was disabled"});

    std::vector rails{link_change(link_down, 1, "gpu7 mlx5_0"), link_change(link_down, 2, "gpu7 mlx5_1")};
    rails[1].port.guid = rails[1].facts.guid = {2};
    CHECK(lines_of(rails) == Lines{"2 links of gpu7 went down"});

    Change found{.kind = master_found, .port = {.guid = {2}}, .facts = {.name = "b"}, .time = WallTime(seconds(30))};
    CHECK(lines_of({{.kind = master_lost, .port = {.guid = {1}}, .facts = {.name = "a"}}, found}) ==
          Lines{"the master subnet manager on \"a\" is gone",
                "the subnet manager on \"b\" took over from the one on \"a\""});
}

}  // namespace diag::test
