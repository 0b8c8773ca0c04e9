#include "analysis/error_rules.hpp"
#include "analysis/topology_diff.hpp"
#include "core/json.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stock/topology_cache.hpp"
#include "formats/topology_json.hpp"
#include "query/discover/discovery.hpp"
#include "render/topology_printer.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

// Switches in a row, with hosts on random ports.
FakeFabric random_fabric(Random& random) {
    FakeFabric fabric;
    PortRef end{fabric.add(NodeType::adapter, 1, "here"), 1};
    for (std::size_t count = random.below(4) + 1; count > 0; --count) {
        const NodeIndex node = fabric.add(NodeType::switch_node, 6, "sw \"#" + std::string(59, 'x'));
        fabric.link(std::exchange(end, {node, 2}), {node, 1});
        for (PortNumber port = 3; port <= 6; ++port) {
            if (random.below(3) != 0) fabric.link({node, port}, {fabric.add(NodeType::adapter, 2, "a - b"), 2});
        }
    }
    return fabric;
}

Topology walked(const FakeFabric& fabric) {
    Bench bench;
    bench.wire.script = fabric;
    return must(bench.session.run(discover(bench.session)));
}

std::string text_of(const Topology& topology) {
    std::string text;
    TopologyPrinter(topology, {}, {}).print_records([&](std::string_view part) { text += part; });
    return text;
}

}  // namespace

TEST_CASE("each saved form of a fabric reads back, also with a silent node in it") {
    Random random;
    for (int round = 0; round < 20; ++round) {
        FakeFabric fabric = random_fabric(random);
        if (round % 2 == 1) fabric.silent.insert(static_cast<NodeIndex>(fabric.truth.nodes.size() - 1));
        const Topology live = walked(fabric);
        for (const std::string& saved : {text_of(live), to_topology_json(live), to_topology_cache(live)}) {
            const Topology loaded = must(parse_topology(saved, "f"));
            REQUIRE(text_of(loaded) == text_of(live));
            CHECK(compare(live, loaded, {.cables = true, .lids = true, .descriptions = true}).empty());
            if (saved != text_of(live)) CHECK(loaded.gaps.size() == live.gaps.size());
        }
    }
}

TEST_CASE("a cache or JSON that is cut short is refused, and a damaged one never gives a one-sided cable") {
    Random random;
    const Topology live = walked(random_fabric(random));
    for (const std::string& saved : {to_topology_json(live), to_topology_cache(live)}) {
        for (int round = 0; round < 150; ++round) {
            REQUIRE_FALSE(parse_topology(saved.substr(0, random.below(saved.size() - 2)), "f"));
            const auto loaded = parse_topology(random.mutate(saved), "f");
            for (const Node& node : loaded ? std::span(loaded->nodes) : std::span<const Node>()) {
                for (const Port& port : node.ports)
                    REQUIRE((!port.peer || &loaded->port(*loaded->port(*port.peer).peer) == &port));
            }
        }
    }
}

TEST_CASE("an unknown speed is shown raw, and an aggregation node is told from a host") {
    Random random;
    FakeFabric fabric = random_fabric(random);
    fabric.port_info({1, 1}).write(PortInfo::ext_active_field, 3);
    CHECK(contains(text_of(walked(fabric)), "4xundefined(4,3,0)"));
    CHECK_FALSE(contains(to_topology_json(walked(fabric)), "aggregation_node"));
    fabric.truth.nodes[0].description = "Mellanox Technologies Aggregation Node";
    CHECK(contains(to_topology_json(walked(fabric)), "\"aggregation_node\": true"));
}

TEST_CASE("thresholds read the same however they were saved") {
    const std::string clean = "SymbolErrorCounter=10\nPortXmitWait=5\n";
    const Thresholds expected{{Counter::symbol_errors, 10}, {Counter::xmit_wait, 5}};
    for (const std::string& text : {clean, replaced(clean, "\n", "\r\n\r\n"), "\xEF\xBB\xBF" + clean,
                                    "Our limits\n" + replaced(clean, "=", " = "), replaced(clean, "Port", "PORT")})
        CHECK(must(parse_thresholds(text, "t", {})) == expected);
    CHECK(must_fail(parse_thresholds(clean + "VL15Dropped=-1", "t", {})).message.starts_with("t:3:"));
    Random random;
    for (int round = 0; round < 1000; ++round) {
        const auto parsed = parse_thresholds(random.mutate(clean), "t", {});
        REQUIRE((parsed || parsed.error().message.starts_with("t:")));
    }
    CounterSet counters;
    counters.set(Counter::symbol_errors, {10, 16});
    counters.set(Counter::xmit_wait, {6, 32});
    CHECK(ErrorRules{expected}.exceeded(counters) == std::vector{Counter::xmit_wait});
}

}  // namespace diag::test
