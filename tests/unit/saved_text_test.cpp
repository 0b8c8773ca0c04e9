#include "formats/name_map_file.hpp"
#include "formats/stock/topology_text.hpp"
#include "model/name_map.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

std::string clean_topology() {
    return "#\n# Initiated from node 0000000000000100 port 0000000000000101\n\n"
           "vendid=0x2c9\ndevid=0xd2f0\nsysimgguid=0xa00\nswitchguid=0xa00(a00)\n"
           "Switch\t8 \"S-0000000000000a00\"\t\t# \"leaf #1 - \"x\"\" enhanced port 0 lid 2 lmc 0\n"
           "[3]\t\"H-0000000000000100\"[1](101) \t\t# \"host\" lid 5 2xNDR\n\n"
           "vendid=0x2c9\ndevid=0x101b\nsysimgguid=0x100\ncaguid=0x100\n"
           "Ca\t2 \"H-0000000000000100\"\t\t# \"host\"\n"
           "[1](101) \t\"S-0000000000000a00\"[3]\t\t# lid 5 lmc 1 \"leaf #1 - \"x\"\" lid 2 2xNDR\n";
}

}  // namespace

TEST_CASE("topology text is read in full") {
    const Topology topology = must(parse_topology_text(clean_topology(), "f"));
    REQUIRE(topology.nodes.size() == 2);
    CHECK(topology.nodes[1].description == "leaf #1 - \"x\"");
    CHECK(topology.nodes[1].has_enhanced_port0());
    CHECK(topology.nodes[1].info.device_id() == 0xD2F0);
    CHECK(topology.port({0, 1}) ==
          Port{.guid = {0x101}, .lid = Lid{5}, .lmc = 1, .rate = {2, Speed::ndr}, .peer = PortRef{1, 3}});
    CHECK(topology.origin == PortRef{0, 1});
}

TEST_CASE("topology text reads the same however it was saved") {
    const std::string clean = clean_topology();
    for (const std::string& text :
         {replaced(clean, "\n", "\r\n"), "\xEF\xBB\xBF" + clean, replaced(clean, "\t", "    "),
          replaced(clean, "\t", ""), replaced(clean, "\n", "\n\n  "), replaced(clean, "\n\n", "\n"),
          clean.substr(0, clean.size() - 1),
          "Last login: today\n[root@head ~]# ibnetdiscover\n" + clean + "[1]+  Done  sleep 1\n[root@head ~]# ",
          replaced(clean, "[3]\t\"H", "ibwarn: [77] mad_rpc: failed\n[3]\t\"H"), replaced(clean, "[3]", "[3](1/6/2)"),
          replaced(clean, "[3]", "[3][ext 7]"), replaced(clean, "Switch\t", "\x1b[0mSWITCH "),
          replaced(clean, "0a00\"[", "0A00\"["), "Switch dump of Monday\n" + clean}) {
        INFO(text);
        CHECK(must(parse_topology_text(text, "f")).nodes == must(parse_topology_text(clean, "f")).nodes);
    }
}

TEST_CASE("truncated or contradictory topology text is refused with its line") {
    const std::string clean = clean_topology();
    const auto refusal = [](const std::string& text) { return must_fail(parse_topology_text(text, "f")).message; };
    CHECK(refusal(clean.substr(0, clean.rfind("vendid"))) == "f:9: node 'H-0000000000000100' has no record");
    CHECK(refusal(clean.substr(0, clean.rfind("Ca"))).starts_with("f:11: the file ends"));
    CHECK(refusal(clean.substr(0, clean.rfind("[1](101)"))).starts_with("f:9: 'H-0000000000000100' does not list"));
    CHECK(refusal(replaced(clean, "\"[3]", "\"[4]")).starts_with("f:16: the cable"));
    CHECK(refusal(replaced(clean, "[3]", "[9]")) == "f:9: port 9 is not within 1 to 8");
    CHECK(refusal(clean + clean).starts_with("f:24: node 'S-0000000000000a00' appears a second time"));
    CHECK(contains(refusal("hello\n"), "no saved fabric"));
}

TEST_CASE("whatever topology text is accepted has sound links") {
    Random random;
    for (int round = 0; round < 5000; ++round) {
        const auto topology = parse_topology_text(random.mutate(clean_topology()), "f");
        if (!topology) continue;
        for (const Node& node : topology->nodes) {
            for (const Port& port : node.ports)
                REQUIRE((!port.peer || &topology->port(*topology->port(*port.peer).peer) == &port));
        }
    }
}

TEST_CASE("a name map reads the same however it was saved") {
    const std::string clean = "# racks\n0x0002c90300a00000 \"leaf #1\"\n0x10 \"spine\"\n";
    for (const std::string& text :
         {clean, replaced(clean, "\n", "\r\n\r\n"), "\xEF\xBB\xBF" + clean.substr(8),
          "2026 rack plan\nGUID Name\n" + clean, replaced(clean, " \"", "\t\""), replaced(clean, " \"", ",\""),
          replaced(clean, "0x0002c9", "0X0002C9"), replaced(clean, "0x0002", "0002"),
          replaced(clean, "\"spine\"", "spine # old"), replaced(clean, "\"\n", "\" # \"a\"\n")}) {
        INFO(text);
        const NameMap map = must(parse_name_map(text, "m"));
        CHECK((map.find({0x0002c90300a00000}) == "leaf #1" && map.find({0x10}) == "spine" && !map.find({1})));
    }
    CHECK(must_fail(parse_name_map(clean + "0x1g \"x\"", "m")).message == "m:4: '0x1g' is not a GUID");
    CHECK(must_fail(parse_name_map(clean + "0x11 \"x", "m")).message.starts_with("m:4: the name"));
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const auto map = parse_name_map(random.mutate(clean), "m");
        REQUIRE((map ? map->find({0x10}) != "" : map.error().message.starts_with("m:")));
    }
}

}  // namespace diag::test
