#include "analysis/derive.hpp"
#include "core/json.hpp"
#include "formats/bundle/snapshot_file.hpp"
#include "formats/name_map_file.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stock/topology_cache.hpp"
#include "formats/topology_json.hpp"
#include "render/finding_records.hpp"
#include "render/page/html_page.hpp"
#include "ring.hpp"

namespace diag::test {
namespace {

Activity activity_at(const Topology& topology, PortRef at, std::uint64_t symbol_errors) {
    const PortRef peer = *topology.port(at).peer;
    Activity activity{.port = {.id = id_of(topology, at), .outcome = PortSample::Outcome::read}, .seconds = 2};
    activity.port.facts = {.node_guid = topology.nodes[at.node].guid(),
                           .guid = activity.port.id.guid,
                           .name = *topology.nodes[at.node].description,
                           .peer_guid = id_of(topology, peer).guid,
                           .peer_port = peer.port};
    activity.port.counters.set(Counter::symbol_errors, {symbol_errors + 3, 16});
    activity.growth[static_cast<std::size_t>(Counter::symbol_errors)] = Growth{symbol_errors};
    return activity;
}

// Something of everything that a snapshot can hold, and a fault in most of it.
Snapshot sick_snapshot() {
    Ring expected;
    Ring ring;
    ring.fabric.truth.nodes[8].info = ring.fabric.truth.nodes[4].info;
    ring.fabric.silent.insert(6);
    ring.route([](NodeIndex, NodeIndex) { return PortNumber{1}; });
    Snapshot snapshot = std::move(ring.snapshot);
    snapshot.host_name = "login1";
    snapshot.time = WallTime(milliseconds(1'798'000'000'123));
    snapshot.names = must(parse_name_map("0x200 \"first \xC3\xA9\"", "names"));
    snapshot.host_pattern = "^(node[0-9]+)";

    FabricSnapshot& fabric = snapshot.fabrics[0];
    SMInfo master;
    master.write(SMInfo::state_field, 3);
    master.write(SMInfo::sm_key_field, 0x5EC2E7);
    fabric.managers = {{{0, 1}, master}, {{4, 1}, master}, {{5, 1}, {}}};
    fabric.remembered = Reference{expected.walk().topology};
    fabric.expected = fabric.remembered;
    fabric.tables[2] = Error{Cause::timeout, "no answer"};

    HostPort roce{infiniband_port(),        "MT4129", PciLink{"0000:01:00.0", 8, 32, 8, 16},
                  std::vector<GidEntry>(1), "eth0",   1500};
    roce.port.gid = parse_gid("10.0.0.1");
    roce.port.technology = Technology::roce;
    HostPort infiniband{.port = infiniband_port(), .no_mads = why_no_gsi(LocalPort{})};
    infiniband.port.device = "mlx5_1";
    snapshot.host = HostSnapshot{{roce, infiniband}, {{{Cause::timeout, "stuck"}, "mlx5_9"}}, 65536, true, true};
    snapshot.activity = {activity_at(fabric.topology, {1, 1}, 7), activity_at(fabric.topology, {2, 2}, 0)};
    snapshot.activity.push_back({.port = {.id = {"login1", "mlx5_0", {}, 1},
                                          .driver = {{"packet_seq_err", 9}},
                                          .local = std::make_shared<LocalPort>(roce.port)},
                                 .seconds = 60,
                                 .driver_growth = {{"packet_seq_err", 4}},
                                 .from_history = true});
    snapshot.counter_problems = {{Problem::Part::switches, {Cause::timeout, "silent"}, {0x400}, "sw3"}};
    snapshot.timelines = {{snapshot.activity[0].port.id,
                           {{snapshot.time, snapshot.time + seconds(60), 0.5, {}, 3}},
                           {{snapshot.time, 7}}}};
    snapshot.gaps = {{Problem::Part::discovery, {Cause::deadline, "too late"}}};
    derive(snapshot).or_throw();
    return snapshot;
}

std::string page_of(const Snapshot& snapshot) {
    return html_page({snapshot, diagnose(snapshot), "summary", snapshot.host_name});
}

Finding only(const Snapshot& snapshot, std::string_view check) {
    Findings findings = diagnose(snapshot).findings;
    std::erase_if(findings, [&](const Finding& finding) { return finding.check != check; });
    REQUIRE(findings.size() == 1);
    return findings[0];
}

}  // namespace

TEST_CASE("a snapshot comes back from its file with the same findings and the same page") {
    const Snapshot snapshot = sick_snapshot();
    const std::string file = to_snapshot_file(snapshot);
    const Snapshot again = must(parse_snapshot("\xEF\xBB\xBF\r\n" + file, "f"));
    CHECK(to_snapshot_file(again) == file);
    CHECK(page_of(again) == page_of(snapshot));
    CHECK(again.gaps.at(0).error == snapshot.gaps[0].error);
    for (const char* check :
         {"duplicate-guid", "silent-node", "sm-multiple", "link-errors", "retransmissions", "counters-unreadable",
          "pcie-link", "roce-mtu", "umad-access", "locked-memory", "device-unreadable"}) {
        CAPTURE(check);
        CHECK(only(again, check).next_step == only(snapshot, check).next_step);
    }
    CHECK(contains(page_of(again), "\"source\":\"login1\""));
    CHECK(contains(page_of(again),
                   R"("times":[1798000000123,1798000060123],"sent":[4.0],"received":[null],"wait":[3.0])"));
    CHECK_FALSE(contains(file, "5ec2e7"));
}

TEST_CASE("a damaged snapshot is refused with its name, or can still be checked and shown") {
    const std::string file = to_snapshot_file(sick_snapshot());
    CHECK(must_fail(parse_snapshot(replaced(file, "snapshot 1", "snapshot 2"), "f"))
              .message.starts_with("f: its \"format\""));
    CHECK(must_fail(parse_snapshot(replaced(file, "\"sm_sl\":2", "\"sm_sl\":256"), "f")).message ==
          "f: host: ports: local_port: sm_sl: it is not within its range");
    Random random;
    int accepted = 0;
    for (int round = 0; round < 200; ++round) {
        // Other digits leave it JSON, and so reach the checks.
        std::string damaged = round % 4 == 0 ? random.mutate(file) : file;
        for (int count = 0; count < 3; ++count) {
            const std::size_t at = damaged.find_first_of("0123456789", random.below(damaged.size() + 1));
            if (at != std::string::npos) damaged[at] = static_cast<char>('0' + random.below(10));
        }
        const auto parsed = parse_snapshot(damaged, "f");
        if (parsed) ++accepted;
        REQUIRE((parsed ? contains(page_of(*parsed), "\"rates\"") : parsed.error().message.starts_with("f: ")));
    }
    CHECK(accepted > 20);
}

TEST_CASE("a saved fabric keeps its gaps, so a duplicate GUID stays one") {
    const Topology live = sick_snapshot().fabrics[0].topology;
    for (const std::string& saved : {to_topology_json(live), to_topology_cache(live)}) {
        Snapshot snapshot{.fabrics = {{must(parse_topology(saved, "f"))}}};
        CHECK(only(snapshot, "duplicate-guid").evidence == "more than one node has GUID 0x0000000000000500");
        CHECK(only(snapshot, "silent-node").places.size() == 1);
        CHECK(snapshot.fabrics[0].topology.gaps.size() == 2);
    }
}

TEST_CASE("a finding has its figures as facts, and keeps its ID while they and the worse end change") {
    Snapshot snapshot = sick_snapshot();
    const Finding first = only(snapshot, "link-errors");
    const Value facts = *Value(record_of(first)).find("facts");
    CHECK(to_json(facts, JsonLayout::one_line)
              .starts_with(R"({"counter":"symbol_error","amount":7,"interval_seconds":2.0,"limit":1,"counts":[{)"));
    CHECK(to_json(*Value(record_of(only(snapshot, "roce-mtu"))).find("facts"), JsonLayout::one_line) ==
          "{\"expected\":4192,\"actual\":1500,\"unit\":\"bytes\"}\n");

    const Topology& topology = snapshot.fabrics[0].topology;
    snapshot.activity = {activity_at(topology, {1, 1}, 1), activity_at(topology, {2, 2}, 5000)};
    const Finding later = only(snapshot, "link-errors");
    CHECK((later.id == first.id && later.severity == Severity::critical && later.places[0][0].name == "sw2" &&
           later.facts.limit == 1000U));
    snapshot.activity = {activity_at(topology, {2, 1}, 7)};
    CHECK(only(snapshot, "link-errors").id != first.id);

    const std::string silent = only(snapshot, "silent-node").id;
    snapshot.fabrics[0].remembered.reset();
    snapshot.fabrics[0].expected.reset();
    CHECK(only(snapshot, "silent-node").id == silent);
}

}  // namespace diag::test
