#include "query/discover/discovery.hpp"

#include "mad/sa.hpp"
#include "model/name_map.hpp"
#include "query/discover/resolve.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

// Node 0 is the local host and node 1 a switch, with host N on its port N.
struct Star : Bench {
    FakeFabric fabric;

    explicit Star(PortNumber ports = 4) {
        fabric.add(NodeType::adapter, 1, "here");
        fabric.add(NodeType::switch_node, ports, "leaf");
        fabric.link({0, 1}, {1, 1});
        for (PortNumber port = 2; port <= ports; ++port)
            fabric.link({1, port}, {fabric.add(NodeType::adapter, 2, "host"), 1});
        wire.script = std::ref(fabric);
    }

    Topology walk() { return must(session.run(discover(session))); }
};

}  // namespace

TEST_CASE("any cabling is found exactly, whatever is lost on the way") {
    for (unsigned seed = 0; seed < 15; ++seed) {
        Random random(seed);
        Star star(2);
        FakeFabric& fabric = star.fabric;
        fabric.truth.nodes[2].info.write(NodeInfo::type_field, 2);
        std::vector<PortRef> free{{2, 2}};
        for (int count = 0; count < 20 && !free.empty(); ++count) {
            std::swap(free[random.below(free.size())], free.back());
            const PortRef from = free.back();
            free.pop_back();
            if (free.size() > 2 && random.below(3) == 0) {  // a loop, or a parallel link
                fabric.link(from, free.front());
                free.erase(free.begin());
                continue;
            }
            const NodeIndex node = fabric.add(NodeType::switch_node, 4, std::string(64, 'x'));
            fabric.link(from, {node, 3});
            free.insert(free.end(), {{node, 1}, {node, 2}, {node, 4}});
        }
        star.wire.script = [&](const Sent& request) { return random.below(20) == 0 ? Answer() : fabric(request); };
        const Topology found = star.walk();
        REQUIRE(found.gaps.empty());
        REQUIRE(found.nodes.size() == fabric.truth.nodes.size());
        for (NodeIndex node = 0; node < found.nodes.size(); ++node) {
            REQUIRE(found.nodes[node].description == fabric.truth.nodes[node].description);
            REQUIRE(std::ranges::equal(found.nodes[node].ports, fabric.truth.nodes[node].ports, {}, &Port::peer,
                                       &Port::peer));
        }
    }
}

TEST_CASE("two hosts and no switch are a fabric, and a host does not forward") {
    Bench bench;
    FakeFabric fabric;
    for (int count = 0; count < 3; ++count) fabric.add(NodeType::adapter, 2, "host");
    fabric.link({0, 1}, {1, 2});
    fabric.link({1, 1}, {2, 1});
    bench.wire.script = std::ref(fabric);
    const Topology found = must(bench.session.run(discover(bench.session)));
    CHECK(found.nodes.size() == 2);
    CHECK(found.port({1, 2}).lid == Lid{2});
    CHECK(found.port({1, 2}).info->read(PortInfo::m_key_field) == 0);
}

TEST_CASE("speeds from SDR to XDR, with a switch's capabilities from port 0") {
    Star star(12);
    star.fabric.port_info({1, 0}).write(PortInfo::capability_mask2_field, 0x1800);
    struct CheckInput {
        unsigned basic, extended, extended2;
        Speed speed;
    };
    const std::vector<CheckInput> cases{{1, 0, 0, Speed::sdr},    {2, 0, 0, Speed::ddr}, {4, 0, 0, Speed::qdr},
                                        {4, 0, 0, Speed::fdr10},  {4, 1, 0, Speed::fdr}, {4, 2, 0, Speed::edr},
                                        {4, 4, 0, Speed::hdr},    {4, 8, 0, Speed::ndr}, {4, 8, 1, Speed::xdr},
                                        {4, 8, 2, Speed::unknown}};
    for (PortNumber at = 0; at < 10; ++at) {
        PortInfo& info = star.fabric.port_info({1, static_cast<PortNumber>(at + 2)});
        info.write(PortInfo::speed_active_field, cases[at].basic);
        info.write(PortInfo::ext_active_field, cases[at].extended);
        info.write({449, 2}, cases[at].extended2);
    }
    star.fabric.port_info({12, 1}).write({449, 2}, 1);  // means nothing without its capability bit
    star.wire.script = [&](const Sent& request) -> Answer {
        if (request.attribute() != 0xFF90) return star.fabric(request);
        std::array<std::uint8_t, 16> vendor{};
        vendor[15] = request.read(mad_field::modifier) == 5 ? 1 : 0;
        return answer(request, vendor);
    };
    const Topology found = star.walk();
    for (PortNumber at = 0; at < 10; ++at) CHECK(found.nodes[1].ports[at + 2U].rate == LinkRate{4, cases[at].speed});
    CHECK(found.port({12, 1}).rate.speed == Speed::hdr);
    CHECK(LinkRate{4, Speed::xdr}.data_gbps() == 800);
}

TEST_CASE("ten silent nodes cost one round of retries, and each is named by the port that faces it") {
    Star star(30);
    for (NodeIndex node = 5; node < 15; ++node) star.fabric.silent.insert(node);
    const Topology found = star.walk();
    CHECK(star.wire.elapsed() < milliseconds(4200));
    CHECK(found.nodes.size() == 21);
    REQUIRE(found.gaps.size() == 10);
    CHECK(describe(found.gaps[0], found, {})
              .message.starts_with("the node behind switch \"leaf\" (0x0000000000000200) port 5:"));
}

TEST_CASE("a silent PortInfo, even port 0's, costs only that port") {
    Star star(8);
    const unsigned silent = GENERATE(0U, 3U);
    star.wire.script = [&](const Sent& request) {
        const bool hit = request.attribute() == PortInfo::attribute.id && request.read(mad_field::modifier) == silent;
        return hit ? Answer() : star.fabric(request);
    };
    const Topology found = star.walk();
    CHECK(found.nodes.size() == (silent == 0 ? 9 : 8));
    CHECK(found.gaps.size() == 1);
    CHECK(found.port({1, 2}).rate.speed == (silent == 0 ? Speed::unknown : Speed::hdr));
}

TEST_CASE("a duplicate GUID is reported, not merged") {
    Star star;
    star.fabric.truth.nodes[3].info = star.fabric.truth.nodes[2].info;
    const Topology found = star.walk();
    REQUIRE(found.gaps.size() == 1);
    CHECK(found.gaps[0].kind == Gap::Kind::duplicate_guid);
}

TEST_CASE("a port that registers for SMPs and drops them is found out, and the SA is asked") {
    Bench bench;
    bench.wire.script = [](const Sent& request) {
        return is_smp(request.mad_class()) ? Answer() : table_answer(request, {});
    };
    CHECK(must(bench.session.run(discover(bench.session))).source == Topology::Source::subnet_administrator);
    CHECK(bench.wire.elapsed() < milliseconds(1100));
}

TEST_CASE("a GUID is resolved with the port's own subnet prefix, and brings its SL") {
    Bench bench;
    Sysfs sysfs;
    bench.wire.script = [](const Sent& request) {
        auto path = decode<PathRecord>(request.payload());
        path.write({320, 16}, 42);
        path.write({428, 4}, 3);
        return answer(request, path.bytes);
    };
    const Address address = must(bench.session.run(resolve(bench.session, sysfs, Guid{0xABC})));
    CHECK((address.lid == Lid{42} && address.sl == 3));
    CHECK(bench.wire.sent[0].read(mad_field::sa_component_mask) == 0xC);
    CHECK(to_string(decode<PathRecord>(bench.wire.sent[0].payload()).dgid()) == "fec0::abc");
    CHECK(bench.wire.enabled == std::set{MadClass::administration});
}

}  // namespace diag::test
