// What real fabrics do and the simulator does not: pause, change, and have keys and planes.
#include <fmt/format.h>

#include "analysis/derive.hpp"
#include "analysis/host_layout.hpp"
#include "analysis/outage.hpp"
#include "analysis/routing.hpp"
#include "mad/sa.hpp"
#include "query/counters/sweep.hpp"
#include "query/discover/port_keys.hpp"
#include "query/discover/resolve.hpp"
#include "query/port_change.hpp"
#include "ring.hpp"
#include "store/subnet_memory.hpp"
#include "workflows/fabric_survey.hpp"

namespace diag::test {
namespace {

// Node 0 is the local host. Leaves 1 to 6 have hosts on ports 1 to 4, and spines 7 to 10 on ports 5 to 8.
struct TwoTiers : Bench {
    FakeFabric fabric;

    explicit TwoTiers(EngineOptions options = {}) : Bench(infiniband_port(), std::move(options)) {
        fabric.add(NodeType::adapter, 1, "node0 mlx5_0");
        for (int count = 1; count <= 10; ++count) fabric.add(NodeType::switch_node, 8, fmt::format("sw{}", count));
        for (PortNumber leaf = 1; leaf <= 6; ++leaf) {
            for (PortNumber port = 1; port <= 4; ++port) {
                const NodeIndex host =
                    leaf == 1 && port == 1
                        ? 0
                        : fabric.add(NodeType::adapter, 1, fmt::format("node{} mlx5_0", fabric.truth.nodes.size()));
                fabric.link({leaf, port}, {host, 1});
                fabric.link({leaf, static_cast<PortNumber>(port + 4)}, {port + 6U, leaf});
            }
        }
        wire.script = std::ref(fabric);
    }

    // From SMP number `first` on, the first switch holds what it gets for that long.
    void pause(std::size_t first, Duration length) {
        wire.service_time = [this, first, length](const Sent& request) -> Duration {
            if (wire.sent.size() < first || request.to.route->hops().empty()) return microseconds(200);
            return std::max<Duration>(wire.sent[first - 1].at + length - request.at, microseconds(200));
        };
    }

    Findings warnings() {
        Snapshot snapshot;
        snapshot.fabrics.push_back({must(session.run(discover(session)))});
        must(derive(snapshot));
        seen = snapshot.fabrics[0].topology;
        Findings findings = diagnose(snapshot).findings;
        std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::note; });
        return findings;
    }

    Topology seen;
};

// Two hosts on each of two leaves, and a spine, each switch being one ASIC on each of four planes.
Topology with_planes() {
    FakeFabric fabric;
    for (int host = 1; host <= 4; ++host) fabric.add(NodeType::adapter, 4, fmt::format("gpu0{} mlx5_0", host));
    for (PortNumber plane = 1; plane <= 4; ++plane) {
        const auto asic = [&](const char* name) {
            return fabric.add(NodeType::switch_node, 4, fmt::format("MF0;{}:Q3400_RA/U{}", name, plane));
        };
        const std::array leaves{asic("leaf01"), asic("leaf02")};
        const NodeIndex spine = asic("spine01");
        for (PortNumber leaf = 0; leaf < 2; ++leaf)
            fabric.link({leaves.at(leaf), 3}, {spine, static_cast<PortNumber>(leaf + 1)});
        for (NodeIndex host = 0; host < 4; ++host)
            fabric.link({host, plane}, {leaves.at(host / 2), static_cast<PortNumber>((host % 2) + 1)});
    }
    for (Node& node : fabric.truth.nodes) {
        for (PortNumber number = 0; number <= node.port_count(); ++number) {
            if (node.is_switch() == (number == 0)) node.ports[number].guid = node.guid();
            if (node.is_switch() || number != 0) node.set_port_info(number, *node.ports[number].info);
        }
    }
    fabric.truth.origin = PortRef{0, 1};
    return fabric.truth;
}

// The subnet administrator of `topology`, with one NodeRecord for each GUID.
Answer from_tables(const Topology& topology, const Sent& request) {
    std::vector<std::vector<std::uint8_t>> rows;
    const auto add = [&](std::uint16_t lid, PortNumber port, Bytes rest) {
        rows.push_back({static_cast<std::uint8_t>(lid >> 8), static_cast<std::uint8_t>(lid), port, 0});
        rows.back().insert(rows.back().end(), rest.begin(), rest.end());
    };
    for (const Node& node : topology.nodes) {
        NodeInfo info = node.info;
        info.write(NodeInfo::local_port_field, 1);
        info.write(NodeInfo::port_guid_field, node.guid().value);
        const std::uint16_t lid = node.lid(1).value;
        if (request.attribute() == NodeRecord::attribute.id) {
            add(lid, 0, info.bytes);
            rows.back().insert(rows.back().end(), node.description->begin(), node.description->end());
            rows.back().resize(sizeof(NodeRecord));
        }
        if (request.attribute() == SwitchInfoRecord::attribute.id && node.is_switch()) add(lid, 0, SwitchInfo{}.bytes);
        for (PortNumber number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (request.attribute() == PortInfoRecord::attribute.id) add(lid, number, port.info->bytes);
            if (request.attribute() != LinkRecord::attribute.id || !port.peer) continue;
            const std::uint16_t far = topology.nodes[port.peer->node].lid(port.peer->port).value;
            add(lid, number, std::array{static_cast<std::uint8_t>(far >> 8), static_cast<std::uint8_t>(far)});
            rows.back()[3] = port.peer->port;
        }
    }
    return table_answer(request, {rows.begin(), rows.end()});
}

std::vector<std::string> checks_in(Topology topology, Severity least = Severity::warning) {
    Snapshot snapshot;
    snapshot.fabrics.push_back({std::move(topology)});
    must(derive(snapshot));
    std::vector<std::string> checks;
    for (const Finding& finding : diagnose(snapshot).findings) {
        if (finding.severity >= least) checks.emplace_back(finding.check);
    }
    return checks;
}

}  // namespace

TEST_CASE("a pause holds at most twice the window") {
    const unsigned window = GENERATE(4U, 8U, 16U);
    for (std::size_t first = 5; first < 150; first += 7) {
        TwoTiers tree({.smp_window = window});
        tree.pause(first, milliseconds(500));
        CHECK(tree.warnings().empty());
        const Instant start = tree.wire.sent[first - 1].at;
        const auto held = std::ranges::count_if(tree.wire.sent, [&](const Sent& request) {
            return request.at > start && request.at < start + milliseconds(500) && !request.to.route->hops().empty();
        });
        CHECK(held <= 2 * window);
    }
}

TEST_CASE("the late answers that end a pause do not each send a probe") {
    const unsigned window = GENERATE(8U, 16U);
    const milliseconds length = GENERATE(milliseconds(6), milliseconds(50), milliseconds(500));
    std::size_t deepest = 0;
    for (std::size_t first = 5; first < 150; first += 7) {
        TwoTiers tree({.smp_window = window});
        tree.pause(first, length);
        // The first switch passes on what it held before its own agent answers.
        tree.wire.service_time = [held = tree.wire.service_time](const Sent& request) {
            return held(request) + milliseconds(request.to.route->hops().size() == 1 ? 2 : 0);
        };
        CHECK(tree.warnings().empty());
        deepest = std::max(deepest, tree.wire.deepest_queue);
    }
    CHECK(deepest <= 2 + 5);  // as docs/production.md says
}

TEST_CASE("no healthy part is blamed for a cable that is pulled, a switch that stops or a pause") {
    std::map<std::string, int> verdicts;
    for (unsigned seed = 0; seed < 100; ++seed) {
        INFO("seed " << seed);
        Random random(seed);
        TwoTiers tree;
        const std::size_t moment = 3 + random.below(200);
        const PortRef uplink{static_cast<NodeIndex>(1 + random.below(6)), static_cast<PortNumber>(5 + random.below(4))};
        const auto victim = static_cast<NodeIndex>(2 + random.below(9));
        const unsigned fault = seed % 3;
        if (fault == 2) tree.pause(moment, milliseconds(10 << random.below(10)));
        tree.wire.script = [&](const Sent& request) {
            if (tree.wire.sent.size() == moment && fault == 0 && tree.fabric.truth.port(uplink).peer)
                tree.fabric.unlink(uplink);
            if (tree.wire.sent.size() == moment && fault == 1) tree.fabric.stopped.insert(victim);
            return tree.fabric(request);
        };
        const Findings findings = tree.warnings();
        std::string said;
        for (const Finding& finding : findings)
            said += finding.evidence + " at " + to_string(finding.places.at(0)) + "\n";
        INFO(said);
        CHECK(findings.size() <= (fault == 2 ? 0 : 1));
        CHECK(tree.wire.elapsed() < seconds(15));
        if (fault != 1) CHECK(tree.seen.nodes.size() == tree.fabric.truth.nodes.size());
        for (const Finding& finding : findings) {
            ++verdicts[std::string(finding.check)];
            for (const Place& place : finding.places) {
                const NodeIndex node = *tree.fabric.truth.find(place[0].node_guid);
                if (fault == 1) {
                    CHECK(tree.fabric.truth.port({node, place[0].port.value()}).peer->node == victim);
                } else if (place[0].port) {
                    CHECK((PortRef{node, *place[0].port} == uplink ||
                           PortRef{node, *place[0].port} ==
                               PortRef{uplink.port + 2U, static_cast<PortNumber>(uplink.node)}));
                } else {
                    CHECK(node == uplink.node);  // it was gone before the walk came by
                }
            }
        }
    }
    CHECK(verdicts["link-lost"] > 0);
    CHECK(verdicts["silent-node"] > 0);
}

TEST_CASE("the cap on MADs a second holds") {
    TwoTiers tree({.mads_per_second = 100});
    CHECK(tree.warnings().empty());
    for (std::size_t at = 101; at < tree.wire.sent.size(); ++at)
        REQUIRE(tree.wire.sent[at].at - tree.wire.sent[at - 101].at >= seconds(1));
    CHECK(tree.wire.elapsed() <= milliseconds(10) * tree.wire.sent.size());
}

TEST_CASE("an unanswered attribute never makes a link slow, or a host nameless") {
    for (NodeIndex node = 1; node < 13; ++node) {
        for (const std::uint16_t attribute :
             {PortInfo::attribute.id, NodeDescription::attribute.id, SwitchInfo::attribute.id}) {
            for (const unsigned port : {0U, 1U, 2U, 5U}) {
                TwoTiers tree;
                tree.wire.script = [&](const Sent& request) {
                    const bool hit = tree.fabric.arrival_of(request.to)->node == node &&
                                     request.attribute() == attribute && request.read(mad_field::modifier) == port;
                    return hit ? Answer() : tree.fabric(request);
                };
                for (const Finding& finding : tree.warnings()) CHECK(finding.check == "node-unreadable");
            }
        }
    }
}

TEST_CASE("links that are all slower in one way are one note, and a lone one is a warning") {
    const std::size_t slow_leaves = GENERATE(0U, 1U, 6U);
    const bool is_split = GENERATE(false, true);
    TwoTiers tree;
    for (NodeIndex node = 0; node < tree.fabric.truth.nodes.size(); ++node) {
        for (Port& port : tree.fabric.truth.nodes[node].ports) {
            for (const Field field : {PortInfo::ext_supported_field, PortInfo::ext_enabled_field})
                port.info->write(field, 7);
            for (const Field field : {PortInfo::width_supported_field, PortInfo::width_enabled_field})
                port.info->write(field, 19);
        }
    }
    const auto slow_down = [&](PortRef at) {
        for (const PortRef end : {at, *tree.fabric.truth.port(at).peer})
            tree.fabric.port_info(end).write(is_split ? PortInfo::width_active_field : PortInfo::ext_active_field,
                                             is_split ? 16 : 2);
    };
    slow_down({1, 2});
    for (NodeIndex leaf = 1; leaf <= slow_leaves; ++leaf) {
        for (PortNumber port = 1; port <= 4; ++port) slow_down({leaf, port});
    }
    CHECK(tree.warnings().size() == (slow_leaves == 0 ? 1 : 0));
    CHECK(checks_in(tree.seen, Severity::note) == Words{"link-degraded"});
    if (slow_leaves == 0) return;
    Snapshot own;
    own.fabrics.push_back(must(tree.session.run(survey_link(tree.session, false, true))).value());
    CHECK(diagnose(own).count(Severity::warning) == 0);
}

TEST_CASE("a table is asked for once and awaited, and one odd record costs only itself") {
    Bench bench;
    Topology truth = with_planes();
    truth.nodes[3].ports[1].lid = Lid{0};
    truth.nodes[4].info.write(NodeInfo::type_field, 2);
    bench.wire.service_time = [](const Sent& request) {
        return is_smp(request.mad_class()) ? milliseconds(1) : seconds(5);
    };
    bench.wire.has_smi = false;
    bench.wire.script = [&](const Sent& request) { return from_tables(truth, request); };
    const Topology view = must(bench.session.run(discover_quickly(bench.session)));
    CHECK(view.nodes.size() == truth.nodes.size());
    CHECK(bench.wire.sent.size() == 4);
    CHECK(std::ranges::all_of(bench.wire.sent, [](const Sent& request) { return request.retries == 0; }));
    CHECK(view.gaps.size() >= 4);
    CHECK(describe_gaps(view, {}).size() == 1);
    CHECK(checks_in(view).empty());
}

TEST_CASE("a LinearFDBTop that no table can hold costs nothing else") {
    TwoTiers tree;
    SwitchInfo& info = tree.fabric.truth.nodes[2].switch_info.emplace();
    info.write(SwitchInfo::linear_capacity_field, 1024);
    info.write(SwitchInfo::linear_top_field, 0xFFFF);
    CHECK(tree.warnings().empty());
    CHECK(tree.seen.nodes[2].switch_info->linear_top() == 1023);
}

TEST_CASE("a port without LIDs is set with valid ones") {
    const PortInfo sent = must(PortChange{PortChange::Action::enable}.applied_to({}, {}, true));
    CHECK((sent.lid().is_unicast() && sent.sm_lid().is_unicast()));
    CHECK(must(PortChange{PortChange::Action::enable}.applied_to(sent, {}, true)).lid() == sent.lid());
}

TEST_CASE("another subnet's GID is refused before anything is sent") {
    Bench bench;
    Sysfs sysfs;
    CHECK(contains(must_fail(bench.session.run(resolve(bench.session, sysfs, *parse_gid("fec0:0:0:7::abc")))).message,
                   "another subnet"));
    CHECK(bench.wire.sent.empty());
}

TEST_CASE("an adapter's planes are one port") {
    Bench bench;
    const Topology truth = with_planes();
    bench.wire.script = [&](const Sent& request) { return from_tables(truth, request); };
    Topology view = must(bench.session.run(ask_subnet_administrator(bench.session)));
    CHECK(view.gaps.empty());
    CHECK(view.nodes[2].planes_of(3) == std::vector<PortNumber>{1, 2, 3, 4});
    CHECK(checks_in(view, Severity::note).empty());

    const auto agents = group_by_agent(view, bench.session.port(), [&](PortRef at) { return at.node < 4; });
    CHECK(agents.size() == 4);
    CHECK(
        std::ranges::all_of(agents, [](const AgentPorts& agent) { return agent.address && agent.ports.size() == 4; }));

    UnicastTables tables(view.nodes.size(), UnicastTable());
    for (NodeIndex first = 4; first < view.nodes.size(); first += 3) {
        tables[first] = UnicastTable{255, 1, 2, 3, 3};
        tables[first + 1] = UnicastTable{255, 3, 3, 1, 2};
        tables[first + 2] = UnicastTable{255, 1, 1, 2, 2};
    }
    const RouteAnalysis routes = analyse_routes(view, tables, every_host_port(view));
    CHECK((routes.pairs == 12 && routes.faults.empty() && routes.load.at({13, 3}) == 4));

    const Hosts hosts = must(Hosts::group(view, {}));
    const OutageEffect whole = effect_of({{4, 7, 10, 13}}, view, hosts);
    CHECK((whole.cut_off == Words{"gpu01", "gpu02"} && whole.lose_a_rail.empty() && whole.switches.empty()));

    view.port(*view.port({1, 3}).peer) = {};
    view.port({1, 3}) = {};
    CHECK(checks_in(view) == Words{"plane-lost"});
    CHECK(analyse_routes(view, tables, every_host_port(view)).faults.empty());
}

TEST_CASE("a walk that sees one plane says so") {
    TwoTiers tree;
    CHECK(tree.warnings().empty());
    Snapshot snapshot;
    snapshot.fabrics.push_back({.topology = tree.seen, .one_plane = true});
    CHECK(contains(diagnose(snapshot).findings.at(0).evidence, "only one plane"));
}

TEST_CASE("a file of keys is read whole or refused, and no error shows a key") {
    const std::string text = "0x0002c90300000001 0x00000000005ec2e7\n\n0x0002c90300000002 0x0000000000000007\n";
    CHECK(must(parse_port_keys(text, "f")) == PortKeys{{{0x0002c90300000001}, 0x5ec2e7}, {{0x0002c90300000002}, 7}});
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const auto keys = parse_port_keys(random.mutate(text), "f");
        REQUIRE((keys ? !keys->empty() : !contains(keys.error().text(), "5ec")));
    }
}

TEST_CASE("what a sampler remembers survives its file, and a damaged one is refused") {
    const SubnetMemory memory{with_planes(),
                              WallTime(seconds(1'800'000'000)),
                              {{{Lid{2}, 5}, {Lid{7}, std::nullopt}}, WallTime(seconds(5)), Lid{9}}};
    const std::string file = to_memory_file(memory);
    const SubnetMemory read = must(parse_memory_file(file, "f"));
    CHECK((read.found == memory.found && read.paths.levels == memory.paths.levels && read.paths.sm_lid == Lid{9}));
    CHECK(to_memory_file(read) == file);
    Random random;
    for (int round = 0; round < 100; ++round) {
        CHECK_FALSE(parse_memory_file(file.substr(0, random.below(file.size())), "f"));
        const auto odd = parse_memory_file(random.mutate(file), "f");
        REQUIRE((!odd || odd->topology->origin));
    }
}

}  // namespace diag::test
