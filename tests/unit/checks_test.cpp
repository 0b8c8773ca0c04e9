#include "analysis/routing.hpp"
#include "checks/diagnosis.hpp"
#include "core/cycles.hpp"
#include "core/host_list.hpp"
#include "formats/baseline.hpp"
#include "formats/name_map_file.hpp"
#include "query/discover/discovery.hpp"
#include "ring.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("faults that the simulator cannot have are each one finding at their place") {
    Ring ring;
    const auto at_both_ends = [&](Field field, std::uint64_t value) {
        for (const PortRef at : {PortRef{2, 1}, PortRef{3, 2}}) ring.fabric.port_info(at).write(field, value);
    };
    Words expected;
    SECTION("none") {}
    SECTION("narrower than enabled") {
        for (const Field field : {PortInfo::width_enabled_field, PortInfo::width_supported_field,
                                  PortInfo::ext_enabled_field, PortInfo::ext_supported_field})
            at_both_ends(field, 7 - (field.width == 8 ? 4 : 0));
        at_both_ends(PortInfo::width_active_field, 1);
        expected = {"link-degraded sw2:1"};
    }
    SECTION("stuck in Armed") {
        at_both_ends(PortInfo::state_field, 3);
        expected = {"link-not-active sw2:1"};
    }
    SECTION("a small MTU") {
        at_both_ends(PortInfo::mtu_cap_field, 5);
        at_both_ends(PortInfo::neighbour_mtu_field, 2);
        expected = {"link-mtu sw2:1"};
    }
    SECTION("a duplicate LID") {
        ring.fabric.port_info({8, 1}).write(PortInfo::lid_field, 8);
        expected = {"duplicate-lid node7 mlx5_0:1"};
    }
    SECTION("a duplicate GUID") {
        ring.fabric.truth.nodes[8].info = ring.fabric.truth.nodes[4].info;
        expected = {"duplicate-guid sw3:4"};
    }
    ring.route(shortest);
    if (expected.empty()) CHECK(ring.snapshot.fabrics[0].routes->pairs == 30);
    ring.snapshot.fabrics[0].routes.reset();
    CHECK(ring.warnings() == expected);
}

TEST_CASE("subnet managers, and a node that answers only in part") {
    Ring ring;
    FabricSnapshot& seen = ring.walk();
    SMInfo master;
    master.write(SMInfo::state_field, 3);
    seen.managers = {{{0, 1}, master}, {{4, 1}, SMInfo{}}};
    CHECK(ring.warnings().empty());
    (*seen.managers)[1].info = master;
    CHECK(ring.warnings() == Words{"sm-multiple node0 mlx5_0:1"});
    seen.managers->pop_back();
    seen.topology.gaps.push_back({Gap::Kind::missing_detail, 2, 5, {Cause::timeout, "no answer"}});
    CHECK(ring.warnings() == Words{"node-unreadable sw2:5"});
}

TEST_CASE("routes that all go one way round a ring are a credit loop, and the shortest are none") {
    Ring good;
    good.route(shortest);
    CHECK(good.warnings().empty());
    CHECK(good.snapshot.fabrics[0].routes->load.at({1, 1}) == 4);
    Ring bad;
    bad.route([](NodeIndex, NodeIndex) { return PortNumber{1}; });
    FabricSnapshot& seen = bad.snapshot.fabrics[0];
    CHECK(seen.routes->credit_loop.size() == 3);
    CHECK(bad.warnings().empty());
    CHECK(diagnose(bad.snapshot).coverage_of("credit-loop")->judged == 0);

    for (NodeIndex node = 1; node <= 3; ++node) {
        for (PortNumber in = 1; in <= 4; ++in)
            seen.lanes.tables.push_back({seen.topology.nodes[node].guid(), in, 1, 0x0123'4567'0123'4567});
    }
    for (const auto& host : every_host_port(seen.topology))
        seen.lanes.levels.push_back({seen.topology.port(host[0]).guid, std::vector<std::uint8_t>(10, 0)});
    CHECK(bad.warnings() == Words{"credit-loop sw1:1"});

    // The hosts of one switch get a lane of their own, which breaks the cycle; level 8 shares lane 0 again.
    for (const auto& [level, expected] : {std::pair{1, Words{}}, {8, Words{"credit-loop sw1:1"}}}) {
        for (PathLevels& from : std::span(seen.lanes.levels).first(2))
            from.by_lid.assign(10, static_cast<std::uint8_t>(level));
        CHECK(bad.warnings() == expected);
        CHECK(diagnose(bad.snapshot).coverage_of("credit-loop")->judged == 30);
    }
}

TEST_CASE("a graph has a cycle just if some vertex reaches itself") {
    Random random;
    for (int round = 0; round < 500; ++round) {
        std::vector<std::vector<std::size_t>> edges(1 + random.below(8));
        for (std::size_t count = random.below(10); count > 0; --count)
            edges[random.below(edges.size())].push_back(random.below(edges.size()));
        const Cycles cycles = find_cycles(edges);

        bool has_one = false;
        for (std::size_t start = 0; start < edges.size(); ++start) {
            std::set reached(edges[start].begin(), edges[start].end());
            for (std::size_t step = 0; step < edges.size(); ++step) {
                for (const std::size_t from : std::set(reached)) reached.insert(edges[from].begin(), edges[from].end());
            }
            has_one = has_one || reached.contains(start);
            if (reached.contains(start)) REQUIRE(cycles.touched[start]);
        }

        REQUIRE(cycles.one.empty() == !has_one);
        for (std::size_t at = 0; at < cycles.one.size(); ++at)
            REQUIRE(std::ranges::count(edges[cycles.one[at]], cycles.one[(at + 1) % cycles.one.size()]) != 0);
    }
}

TEST_CASE("the route analysis equals following each pair, for any tables") {
    Random random;
    for (int round = 0; round < 200; ++round) {
        Ring ring;
        ring.route([&](NodeIndex, NodeIndex) {
            return static_cast<PortNumber>(random.below(5) == 0 ? random.below(8) : 1 + random.below(2));
        });
        const FabricSnapshot& seen = ring.snapshot.fabrics[0];
        std::uint64_t lost = 0;
        std::map<PortRef, std::uint64_t> load;
        for (const auto& from : every_host_port(seen.topology)) {
            for (const auto& to : every_host_port(seen.topology)) {
                if (from == to) continue;
                std::vector<PortRef> way;
                std::optional<PortRef> at = seen.topology.port(from[0]).peer;
                while (at && seen.topology.nodes[at->node].is_switch() && way.size() < 9) {
                    way.push_back({at->node, (*seen.tables[at->node])[to[0].node + 1]});
                    at = way.back().port <= 6 ? seen.topology.port(way.back()).peer : std::nullopt;
                }
                lost += at != to[0] ? 1U : 0U;
                ++load[from[0]];
                if (at != to[0]) continue;
                for (const PortRef hop : way) ++load[hop];
            }
        }
        for (const RouteFault& fault : seen.routes->faults) lost -= fault.sources;
        REQUIRE((lost == 0 && load == seen.routes->load));
    }
}

TEST_CASE("a parallel link that gets all the destinations") {
    Ring ring;
    ring.fabric.link({1, 5}, {2, 5});
    ring.route([](NodeIndex from, NodeIndex to) -> PortNumber { return from < to ? 1 : 2; });
    CHECK(ring.warnings() == Words{"route-imbalance sw1:1"});
}

TEST_CASE("host lists round-trip") {
    CHECK(must(parse_host_list("gpu[08-10,20], a[1-2]b[3,4]\nlogin,login")) ==
          Words{"gpu08", "gpu09", "gpu10", "gpu20", "a1b3", "a1b4", "a2b3", "a2b4", "login"});
    CHECK(to_host_list({"gpu20", "gpu02", "gpu01", "n9", "n10", "login"}) == "gpu[01-02,20],login,n[9-10]");
    for (const char* bad :
         {"a[1-", "a[3-1]", "a[]", "a]", "a[1-99999999999]", "a[1-999]b[1-999]", "a[0-18446744073709551615]", "a;b"})
        CHECK_FALSE(parse_host_list(bad));
    Random random;
    for (int round = 0; round < 1000; ++round) {
        std::set<std::string> names;
        for (std::size_t count = random.below(30); count > 0; --count) {
            names.insert(std::array{"", "n", "r1-n", "n0"}.at(random.below(4)) + std::string(random.below(3), '0') +
                         std::to_string(random.below(2) * 90 + random.below(14)) + (random.below(9) == 0 ? "-ib" : ""));
        }
        const std::string list = to_host_list({names.begin(), names.end()});
        const Words again = must(parse_host_list(list));
        REQUIRE(std::set(again.begin(), again.end()) == names);
        const auto damaged = parse_host_list(random.mutate(list));
        REQUIRE((!damaged || std::ranges::all_of(*damaged, is_host_name)));
    }
}

TEST_CASE("adapters make hosts by name, map or pattern, and unnamed ones never do") {
    FakeFabric fabric;
    for (const char* name : {"gpu7 mlx5_0", "GPU7.example.org HCA-2", "localhost HCA-1", "ubuntu mlx5_0",
                             "MT4129 ConnectX7   Mellanox Technologies", "twin mlx5_0", "twin mlx5_0", "",
                             "Mellanox Technologies Aggregation Node"})
        fabric.add(NodeType::adapter, 1, name);
    const Hosts plain = must(Hosts::group(fabric.truth, {}));
    CHECK((plain.all.size() == 1 && plain.find("gpu7.other.org") != nullptr &&
           plain.unidentified == std::vector<NodeIndex>{2, 3, 4, 5, 6, 7}));
    const NameMap names = must(parse_name_map("0x300 \"gpu8\"\n0x400 \"gpu8\"", "m"));
    CHECK(must(Hosts::group(fabric.truth, names)).unidentified.size() == 4);
    CHECK(must(Hosts::group(fabric.truth, {}, "^gp(u[0-9]+)")).all.at(0).name == "u7");
    CHECK_FALSE(Hosts::group(fabric.truth, {}, "("));
}

TEST_CASE("a baseline of format 1 counts from the last run, in the same boot only") {
    const std::string stored = R"({"format": "fabric-diags baseline 1", "boot_id": "b", "since_boot_ms": 1000,
        "ports": {"mlx5_0/1": {"symbol_error": 5, "driver out_of_sequence": 9}}})";
    Sample now{.boot_id = "b", .since_boot = seconds(61)};
    PortSample& port = now.ports.emplace_back(PortSample{
        .id = {"h", "mlx5_0", {}, 1}, .outcome = PortSample::Outcome::read, .driver = {{"out_of_sequence", 2}}});
    port.counters.set(Counter::symbol_errors, {12, 16});
    const auto parse_baseline = [&](const std::string& text) -> Result<Sample> {
        Baseline baseline;
        const auto read = baseline.read(text, now);
        return read ? Result<Sample>(baseline.before(now)) : read.error();
    };
    const Activity activity = activity_between(readings_of(must(parse_baseline(stored))), now).at(0);
    CHECK((activity.seconds == 60 && activity.grown(Counter::symbol_errors) == 7 &&
           activity.driver_growth.at(0).value == 2));
    CHECK(must(parse_baseline(Baseline().text_with(now))).ports.at(0).counters == port.counters);
    CHECK(must(parse_baseline(replaced(stored, "\"b\"", "\"a\""))).ports.empty());
    for (std::size_t length = 1; length < stored.size(); ++length)
        REQUIRE(parse_baseline(stored.substr(0, length)).error().cause == Cause::inconsistent);
    Random random;
    // Damage may change a figure, but never makes one up, and is mostly refused.
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
        const std::string damaged = random.mutate(stored);
        const auto parsed = parse_baseline(damaged);
        if (!parsed) ++refused;
        if (!parsed || parsed->ports.empty()) continue;
        REQUIRE(contains(damaged, std::to_string(parsed->ports[0].since_boot->count())));
        const auto errors = parsed->ports[0].counters[Counter::symbol_errors];
        REQUIRE((!errors || (contains(damaged, "symbol_error") && contains(damaged, std::to_string(errors->raw)))));
    }
    CHECK(refused > 250);
}

TEST_CASE("every check is explained, and has a name of its own") {
    std::set<std::string_view> names;
    for (const Check* check : all_checks()) {
        CAPTURE(check->name);
        CHECK(names.insert(check->name).second);
        for (const std::string_view part : {check->title, check->finds, check->trigger, check->causes, check->remedy})
            CHECK_FALSE(part.empty());
    }
}

}  // namespace diag::test
