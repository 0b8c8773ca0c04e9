#include "analysis/congestion.hpp"
#include "checks/acknowledgement.hpp"
#include "cli/spool.hpp"
#include "core/json.hpp"
#include "support.hpp"
#include "workflows/snapshot_builder.hpp"

namespace diag::test {
namespace {

// Nodes below 100 are switches.
struct Loads {
    std::deque<std::pair<PortId, PortFacts>> ports;
    std::vector<PortLoad> loads;

    void add(std::uint64_t from, std::uint64_t to, double wait, double share = 0) {
        const auto& [id, facts] = ports.emplace_back(
            PortId{.guid = {from}, .number = static_cast<PortNumber>(ports.size() + 1)},
            PortFacts{.node_type = from < 100 ? NodeType::switch_node : NodeType::adapter, .peer_guid = {to}});
        loads.push_back({&id, &facts, wait, share});
    }
};

}  // namespace

TEST_CASE("waiting is followed to a slow host or a full link") {
    Loads fabric;
    fabric.add(1, 101, 50, 0.2);
    fabric.add(9, 1, 80);
    fabric.add(2, 9, 90);
    fabric.add(102, 2, 99);
    fabric.add(3, 8, 0, 0.97);
    fabric.add(103, 3, 70);
    fabric.add(8, 4, 0);
    const std::vector<Jam> jams = trace_congestion(fabric.loads, 10);
    REQUIRE(jams.size() == 2);
    CHECK((jams[0].kind == Jam::Root::slow_host && jams[0].root == 0));
    CHECK(jams[0].victims == std::vector<std::size_t>{1, 2, 3});
    CHECK((jams[1].kind == Jam::Root::full_link && jams[1].root == 4 && jams[1].victims.size() == 1));
}

TEST_CASE("every waiting port is in exactly one jam, cycles included") {
    Random random;
    for (int round = 0; round < 200; ++round) {
        Loads fabric;
        for (int port = 0; port < 30; ++port)
            fabric.add(94 + random.below(9), 94 + random.below(9), static_cast<double>(random.below(20)),
                       static_cast<double>(random.below(11)) / 10);
        std::multiset<std::size_t> members;
        for (const Jam& jam : trace_congestion(fabric.loads, 10)) {
            members.insert(jam.victims.begin(), jam.victims.end());
            members.insert(jam.root);
        }
        for (std::size_t at = 0; at < fabric.loads.size(); ++at) {
            if (fabric.loads[at].wait >= 10) REQUIRE(members.count(at) == 1);
        }
    }
}

TEST_CASE("an acknowledgement ends when its finding gets worse, and survives its file") {
    Finding finding{Severity::warning, {{{"leaf"}}}, "slow", "", {LinkRate{4, Speed::hdr}, LinkRate{2, Speed::hdr}}};
    const std::string file = to_acknowledgements_file({Acknowledgement::of(finding, {WallTime(seconds(9)), "\"<é"})});
    const Acknowledgement known = must(parse_acknowledgements(file, "f")).at(0);
    CHECK(to_acknowledgements_file({known}) == file);
    CHECK_FALSE(known.is_outgrown_by(finding));
    const int change = GENERATE(0, 1, 2);
    if (change == 0) finding.severity = Severity::critical;
    if (change == 1) finding.places.push_back({{"other"}});
    if (change == 2) finding.facts.actual = LinkRate{1, Speed::hdr};
    CHECK(known.is_outgrown_by(finding));
    Random random;
    for (int round = 0; round < 200; ++round) {
        if (const auto read = parse_acknowledgements(random.mutate(file), "f"); !read)
            CHECK(read.error().cause == Cause::bad_input);
    }
}

TEST_CASE("streamed JSON is the same as whole JSON") {
    const JsonLayout layout = GENERATE(JsonLayout::indented, JsonLayout::one_line);
    const Value::List items(GENERATE(0U, 1U, 3U), Record{{"a", Value::List{1, "x"}}});
    const Record first{{"inner", Record{{"b", 2}}}};
    std::string text;
    write_json(first, {"items", items.size(), [&](std::size_t at) { return items[at]; }}, layout,
               [&](std::string_view piece) { text += piece; });
    CHECK(text == to_json(first + Record{{"items", items}}, layout));
}

TEST_CASE("a spool gives back what it was given") {
    Random random;
    std::string given;
    cli::SpoolWriter writer;
    for (int piece = 0; piece < 300; ++piece) {
        const std::string text = random.bytes(3000);
        writer.write(text);
        given += text;
    }
    cli::SpoolReader reader(writer.finish());
    std::string taken;
    std::array<char, 7777> chunk{};
    while (const std::size_t size = reader.read(chunk)) taken.append(chunk.data(), size);
    CHECK(taken == given);
}

TEST_CASE("a watch measures each port's growth from its own last reading, whatever counters it has") {
    Random random;
    Sample before;
    for (std::uint64_t guid = 200; guid > 0; --guid) {
        PortSample& port = before.ports.emplace_back(PortSample{.id = {.guid = {guid}, .number = 1},
                                                                .facts = {.node_type = NodeType::switch_node},
                                                                .outcome = PortSample::Outcome::read});
        for (const CounterSpec& spec : all_counters()) {
            if (random.below(4) == 0) continue;
            const std::uint8_t width = random.below(2) == 0 ? 32 : 64;
            port.counters.set(spec.id, {random.below(2) * random.below(1'000'000), width, 4});
        }
    }
    SnapshotBuilder builder;
    for (std::uint64_t round = 0; round < 3; ++round) {
        Sample now = before;
        for (PortSample& port : now.ports) {
            for (const CounterSpec& spec : all_counters()) {
                if (const auto was = port.counters[spec.id]; was && round > 0)
                    port.counters.set(spec.id, {was->raw + port.id.guid.value, was->width, was->scale});
            }
        }
        Snapshot snapshot;
        builder.add_sample(snapshot, now);
        REQUIRE(snapshot.activity.size() == now.ports.size());
        for (const Activity& activity : snapshot.activity) {
            for (const CounterSpec& spec : all_counters()) {
                const bool has_grown = round > 0 && activity.port.counters[spec.id];
                REQUIRE(activity.grown(spec.id) == (has_grown ? 4 * activity.port.id.guid.value : 0));
            }
        }
        before = now;
    }
}

}  // namespace diag::test
