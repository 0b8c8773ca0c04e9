#include "query/counters/counter_query.hpp"
#include "host/port_choice.hpp"
#include "perfquery/options.hpp"
#include "render/counter_text.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

// An agent whose every counter byte holds its own offset.
struct Agent : Bench {
    std::uint16_t mask = 0x9200;
    std::uint32_t mask2 = 0;
    Sysfs sysfs;

    explicit Agent(LocalPort port = infiniband_port(), SysfsOptions options = {})
        : Bench(std::move(port)), sysfs(std::move(options)) {
        wire.script = [this](const Sent& request) { return serve(request); };
    }

    [[nodiscard]] Answer serve(const Sent& request) const {
        auto payload = decode<PerfPayload>(request.payload());
        for (std::uint8_t at = 4; at < 192; ++at) payload.bytes[at] = at;
        if (request.attribute() == 1) {
            payload.write({16, 16}, mask);
            payload.write({32, 27}, mask2);
        }
        return answer(request, payload.bytes);
    }

    Result<CounterReport> run(const CounterQuery& query) { return session.run(run_query(session, sysfs, query)); }
};

std::optional<CounterLine> line(const CounterReport& report, std::string_view name) {
    const auto& lines = report.pages.at(0).lines;
    const auto found = std::ranges::find(lines, name, &CounterLine::name);
    return found == lines.end() ? std::nullopt : std::optional(*found);
}

const CounterGroup* group_with(std::uint16_t id) {
    return &*std::ranges::find(optional_groups(), id, [](const CounterGroup& group) { return group.attribute.id; });
}

}  // namespace

TEST_CASE("every optional group asks for its attribute and decodes to its last field") {
    const std::map<std::string, std::tuple<unsigned, std::string, std::string>> expected{
        {"xmtsl,X", {0x36, "XmtDataSL15", "1078018627"}},
        {"rcvsl,S", {0x37, "RcvDataSL15", "1078018627"}},
        {"xmtdisc,D", {0x16, "PortSwHOQLifetimeLimitDiscards", "2571"}},
        {"rcverr,E", {0x15, "PortLoopingErrors", "3599"}},
        {"extended_speeds,T", {0x1F, "FECUncorrectableBlockCtrLane11", "2290715275"}},
        {"oprcvcounters", {0x17, "PortOpRcvData", "134810123"}},
        {"flowctlcounters", {0x18, "PortRcvFlowPkts", "134810123"}},
        {"vloppackets", {0x19, "PortVLOpPackets15", "8739"}},
        {"vlopdata", {0x1A, "PortVLOpData15", "1078018627"}},
        {"vlxmitflowctlerrors", {0x1B, "PortVLXmitFlowCtlUpdateErrors15", "3"}},
        {"vlxmitcounters", {0x1C, "PortVLXmitWait15", "8739"}},
        {"swportvlcong", {0x30, "SWPortVLCongestion15", "8739"}},
        {"rcvcc", {0x31, "PortPktRcvBECN", "134810123"}},
        {"slrcvfecn", {0x32, "PortSLRcvFECN15", "1078018627"}},
        {"slrcvbecn", {0x33, "PortSLRcvBECN15", "1078018627"}},
        {"xmitcc", {0x34, "PortXmitTimeCong", "67438087"}},
        {"vlxmittimecc", {0x35, "PortVLXmitTimeCong14", "1010646591"}},
        {"smplctl,c", {0x10, "SamplesOnlyOptionMask", "0x48494a4b4c4d4e4f"}},
    };
    REQUIRE(optional_groups().size() == expected.size());
    REQUIRE(cli::group_options().size() == expected.size());
    for (const cli::GroupOption& option : cli::group_options()) {
        const CounterGroup& group = optional_group(option.attribute);
        Agent agent;
        const CounterLine last =
            must(agent.run({.destination = Lid{5}, .group = &group, .ports = {2}})).pages.at(0).lines.back();
        CHECK(std::tuple(agent.wire.sent.back().attribute(), last.name, value_text(last)) == expected.at(option.names));
        CHECK(agent.wire.enabled == std::set{MadClass::performance});
    }
}

TEST_CASE("what an agent does not advertise is no counter") {
    Agent agent;
    const CounterQuery narrow{.destination = Lid{5}};
    const CounterQuery wide{.destination = Lid{5}, .group = &main_group(Width::wide)};
    CHECK(value_text(*line(must(agent.run(narrow)), "QP1Dropped")) == std::to_string(0x1415));
    CHECK(line(must(agent.run(wide)), "PortMulticastRcvPkts"));
    CHECK_FALSE(line(must(agent.run(wide)), "SymbolErrorCounter"));
    agent.mask2 = 2;
    CHECK(value_text(*line(must(agent.run(wide)), "QP1Dropped")) == "12732154106453800631");
    agent.mask = 0x0400;
    CHECK_FALSE(line(must(agent.run(wide)), "PortUnicastXmitPkts"));
    CHECK(line(must(agent.run(narrow)), "PortXmitWait")->role == CounterLine::Role::placeholder);
}

TEST_CASE("a sum stops at the top, and is neither shown nor cleared if a port is missing") {
    Agent agent;
    const CounterQuery query{.destination = Lid{5}, .ports = {1, 2, 3, 4, 5, 6}, .sum = true, .clear = true};
    const CounterReport whole = must(agent.run(query));
    CHECK(line(whole, "SymbolErrorCounter")->reading.raw == 6 * 0x0405);
    CHECK(line(whole, "ExcessiveBufferOverrunErrors")->reading.saturated());
    CHECK(whole.cleared.size() == 6);
    agent.wire.script = [&](const Sent& request) {
        return request.payload()[1] == 3 ? answer(request, {}, 0x1C) : agent.serve(request);
    };
    const CounterReport partial = must(agent.run(query));
    CHECK((partial.pages.empty() && partial.cleared.empty() && partial.errors.size() == 1));
}

TEST_CASE("a reset sends exactly the mask asked for") {
    Agent agent;
    agent.mask2 = 2;
    const auto selected = [&](const CounterGroup* group, std::optional<std::uint64_t> mask, Field second) {
        must(agent.run(
            {.destination = Lid{5}, .group = group, .ports = {1}, .read = false, .clear = true, .clear_mask = mask}));
        REQUIRE(agent.wire.sent.back().is_set());
        return std::pair(get(agent.wire.sent.back().payload(), {16, 16}),
                         get(agent.wire.sent.back().payload(), second));
    };
    using Masks = std::pair<std::uint64_t, std::uint64_t>;
    CHECK(selected(&main_group(Width::narrow), {}, {144, 8}) == Masks{0xFFFF, 3});
    CHECK(selected(&main_group(Width::narrow), 0x10001, {144, 8}) == Masks{1, 1});
    CHECK(selected(&main_group(Width::wide), {}, {32, 32}) == Masks{0xFF, 0x3FFF});
    CHECK(selected(&main_group(Width::wide), 3, {32, 32}) == Masks{3, 0});
    CHECK(selected(group_with(0x1F), 0x100000003, {64, 64}) == Masks{0, 0x100000003});
}

TEST_CASE("the extended speeds layout follows the link's error correction") {
    Agent agent;
    agent.mask = 0x4000;
    const unsigned mode = GENERATE(1U, 2U);
    FakeFabric fabric;
    fabric.add(NodeType::switch_node, 2, "leaf");
    fabric.port_info({0, 0}).write(PortInfo::capability_mask2_field, 2);
    agent.wire.script = [&](const Sent& request) -> Answer {
        if (!is_smp(request.mad_class())) return agent.serve(request);
        if (request.attribute() != 0x33) return fabric(request);
        return answer(request, std::array<std::uint8_t, 6>{0, 0, 0, 1, 0, static_cast<std::uint8_t>(mode)});
    };
    const CounterReport report = must(agent.run({.destination = Lid{1}, .group = group_with(0x1F), .ports = {1}}));
    CHECK(line(report, "PortFECCorrectedSymbolCtr").has_value() == (mode == 2));
}

TEST_CASE("a local port without SMI gets 100 ms to answer, and then sysfs is read") {
    const Tree tree;
    tree.add_port("a", 1, {{"link_layer", GENERATE("Ethernet", "InfiniBand")}, {"counters/symbol_error", "9"}});
    tree.add_umad(0, "a", 1);
    Sysfs sysfs({.root = tree.root()});
    Agent agent(must(choose_port(sysfs, {}, Purpose::local)), sysfs.options());
    agent.wire.has_smi = false;
    CHECK(must(agent.run({})).agent.has_value());

    agent.wire.script = [](const Sent&) { return Answer(); };
    const Instant start = agent.wire.now();
    CHECK(value_text(*line(must(agent.run({})), "SymbolErrorCounter")) == "9");
    CHECK(agent.wire.now() - start == milliseconds(100));
    CHECK(contains(must_fail(agent.run({.clear = true})).message, "cannot be reset"));
    CHECK(must_fail(agent.run({.source = CounterQuery::Source::mad})).cause == Cause::timeout);
}

TEST_CASE("RoCE traffic that PortCounters leaves at 0 comes from the wide attribute") {
    const Tree tree;
    tree.add_port("a", 1, {{"link_layer", "Ethernet"}});
    tree.add_umad(0, "a", 1);
    Sysfs sysfs({.root = tree.root()});
    Agent agent(must(choose_port(sysfs, {}, Purpose::local)), sysfs.options());
    agent.wire.script = [&](const Sent& request) {
        return request.attribute() == 0x12 ? answer(request) : agent.serve(request);
    };
    CHECK(line(must(agent.run({})), "PortXmitData")->reading.saturated());
}

TEST_CASE("a stale or missing LID is never queried") {
    LocalPort port = infiniband_port();
    if (GENERATE(true, false)) {
        port.state = PortState::down;
    } else {
        port.lid = Lid{0xFFFF};
    }
    Agent agent(port);
    CHECK(must_fail(agent.run({.source = CounterQuery::Source::mad})).cause == Cause::port_down);
    CHECK(agent.wire.sent.empty());
}

}  // namespace diag::test
