#include <regex.h>

#include <fmt/format.h>

#include "analysis/saved_trace.hpp"
#include "core/json.hpp"
#include "core/lines.hpp"
#include "core/pattern.hpp"
#include "core/settings_file.hpp"
#include "core/text.hpp"
#include "formats/name_map_file.hpp"
#include "formats/saved_routes.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stand_in_guids.hpp"
#include "model/name_map.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

// A few switches and adapters, cabled at random. Node n has LID n + 1.
Topology random_topology(Random& random) {
    const std::array<std::string, 4> oddities{"", " {a} b", ":1/U", ", \"x\" it's"};
    Topology topology;
    const std::size_t switches = 1 + random.below(3);
    const auto add = [&](NodeType type, PortNumber port_count) {
        const Guid guid{0x100 * (topology.nodes.size() + 1)};
        const NodeIndex index = topology.add_node(NodeInfo::of(type, port_count, guid)).first;
        Node& node = topology.nodes[index];
        node.description = fmt::format("n{}{}", index, oddities.at(random.below(4)));
        node.ports[node.last_end_port()] = {.guid = guid, .lid = Lid{static_cast<std::uint16_t>(index + 1)}};
        return index;
    };
    const auto cable = [&](PortRef one, PortRef other) {
        if (!topology.connect(one, other)) return;
        topology.port(one).rate = topology.port(other).rate = {4, static_cast<Speed>(1 + random.below(8))};
    };
    const auto any_port = [&] {
        return PortRef{static_cast<NodeIndex>(random.below(switches)), static_cast<PortNumber>(2 + random.below(19))};
    };
    for (std::size_t count = 0; count < switches; ++count) add(NodeType::switch_node, 20);
    for (NodeIndex index = 0; index < switches; ++index) cable({index, 1}, {add(NodeType::adapter, 1), 1});
    for (int count = 0; count < 6; ++count) {
        const PortRef one = any_port();
        if (const PortRef other = any_port(); one != other) cable(one, other);
    }
    return topology;
}

enum class Form : std::uint8_t { lst, net_dump, port_list };

std::string line_of(const Topology& topology, PortRef at, Form form) {
    const auto end = [&](PortRef one) {
        const Node& node = topology.nodes[one.node];
        const std::string_view type = node.is_switch() ? "SW" : "CA";
        if (form == Form::port_list)
            return fmt::format("{} {:5} {:2} {}", type, one.node + 1, one.port, to_string(node.guid()));
        return fmt::format(
            "{{ {0} Ports:{1:02X} SystemGUID:0 NodeGUID:{2:016x} PortGUID:{2:016x} VenID:0 DevID:0 Rev:0 "
            "{{{3}}} LID:{4:04X} PN:{5:02X} }}",
            type, node.port_count(), node.guid().value, *node.description, one.node + 1, one.port);
    };
    const Port& port = topology.port(at);
    const std::string& name = *topology.nodes[at.node].description;
    if (!port.peer) return form == Form::port_list ? fmt::format("{} 4x SDR    '{}'\n", end(at), name) : "";
    const Node& peer = topology.nodes[port.peer->node];
    const char* figure = std::array{"", "2.5", "5", "10", "FDR10", "14", "25", "50", "100"}.at(
        static_cast<std::size_t>(port.rate.speed));
    if (form == Form::lst) return fmt::format("{} {} PHY=4x LOG=ACT SPD={}\n", end(at), end(*port.peer), figure);
    if (form == Form::port_list)
        return fmt::format("{} 4x {} - {} ( '{}' - '{}' )\n", end(at), name_of(port.rate.speed), end(*port.peer), name,
                           *peer.description);
    return fmt::format(" sw{0}p1 : {0} : ACT : 4x : {1} : {2} : {3} : {4} : \"{5}\"\n", at.port, figure,
                       to_string(peer.guid()), peer.is_switch() ? fmt::format("sw{}p1", port.peer->port) : "1",
                       port.peer->node + 1, *peer.description);
}

std::string text_of(const Topology& topology, Form form) {
    std::string text;
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        if (form == Form::net_dump && !node.is_switch()) continue;
        if (form == Form::net_dump)
            text += fmt::format(
                "\"{}\", Mellanox, {}, LID {}\n # : IB# : Sta : LWA : LSA : Neighbor Guid : N# : NLID : Neighbor "
                "Description\n",
                *node.description, to_string(node.guid()), index + 1);
        for (PortNumber port = 1; port <= node.port_count(); ++port) text += line_of(topology, {index, port}, form);
    }
    return text;
}

std::vector<std::string> facts_of(const Topology& topology) {
    std::vector<std::string> facts;
    for (const Node& node : topology.nodes) {
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (!port.peer) continue;
            facts.push_back(fmt::format("{} {} {} {} {} {} {} {}", name_of(node.info.type()),
                                        node.port_guid(number).value, number, node.lid(number).value,
                                        lower_case(node.description.value_or("?")), to_string(port.rate),
                                        topology.nodes[port.peer->node].guid().value, port.peer->port));
        }
    }
    return facts;
}

std::string with_spaces_as(std::string_view text, std::string_view space) {
    std::string changed;
    for (const char c : text) changed += c == ' ' ? space : std::string_view(&c, 1);
    return changed;
}

std::string tables_text(const Topology& topology, const UnicastTables& tables, bool as_fdbs) {
    std::string text;
    for (NodeIndex index = 0; topology.nodes[index].is_switch(); ++index) {
        const UnicastTable& table = *tables[index];
        const std::string guid = to_string(topology.nodes[index].guid());
        text += as_fdbs
                    ? fmt::format("osm_ucast_mgr_dump_ucast_routes: Switch {}\nLID : Port : Hops : Optimal\n", guid)
                    : fmt::format("Unicast lids [0x0-0x{:x}] of switch Lid 1 guid {} (x):\n", table.size() - 1, guid);
        for (std::size_t lid = 1; lid < table.size(); ++lid) {
            text += !as_fdbs            ? fmt::format("0x{:04x} {:03}\n", lid, table[lid])
                    : table[lid] == 255 ? fmt::format("0x{:04x} : UNREACHABLE\n", lid)
                                        : fmt::format("0x{:04x} : {:03} : 00 : yes\n", lid, table[lid]);
        }
        if (!as_fdbs) text += fmt::format("{} lids dumped\n", table.size() - 1);
    }
    return text;
}

}  // namespace

TEST_CASE("a list of links gives its fabric back, however it was saved") {
    const Form form = GENERATE(Form::lst, Form::net_dump, Form::port_list);
    Random random;
    for (int round = 0; round < 20; ++round) {
        const Topology truth = random_topology(random);
        const std::string text = text_of(truth, form);
        for (const std::string& saved : {text, lower_case(text), "$ cat it\n\x1B[0m" + text + "12:00:01 done: 0\n",
                                         with_spaces_as(text, "\u00A0")})
            REQUIRE(facts_of(must(parse_topology(saved, "f"))) == facts_of(truth));
        for (int count = 0; count < 10; ++count) {
            const auto damaged = parse_topology(random.mutate(text), "f");
            if (!damaged) REQUIRE(damaged.error().cause == Cause::bad_input);
        }
    }
}

TEST_CASE("a list of links that lacks a line is refused") {
    const Form form = GENERATE(Form::lst, Form::net_dump, Form::port_list);
    Random random;
    for (int round = 0; round < 20; ++round) {
        const Topology truth = random_topology(random);
        for (PortNumber port = 2; port <= 20; ++port) {
            if (!truth.port({0, port}).peer) continue;
            const std::string text = replaced(text_of(truth, form), line_of(truth, {0, port}, form), "");
            REQUIRE(contains(must_fail(parse_topology(text, "f")).text(), "cut short"));
        }
    }
}

TEST_CASE("a net_dump tells planes from a switch whose rows are lost") {
    const auto with_rows = [](std::string_view rate) {
        return parse_topology(fmt::format("\"s\", M, 0x1, LID 1\n# : Sta : LWA : LSA : Neighbor Guid : N# : NLID\n"
                                          "1 : ACT : {0} : 0x20 : 1 : 5\n2 : ACT : {0} : 0x20 : 2 : 5\n",
                                          rate),
                              "f");
    };
    CHECK(has_planes(must(with_rows("1x : 200"))));
    CHECK(contains(must_fail(with_rows("4x : 50")).message, "has no rows"));
}

TEST_CASE("an adapter that goes by a port's GUID is recognized in another fabric") {
    const Topology listed =
        must(parse_topology("SW 1 1 0x20 4x HDR - CA 2 1 0x21 ( 's' - 'h' )\n"
                            "CA 2 1 0x21 4x HDR - SW 1 1 0x20 ( 'h' - 's' )\n",
                            "f"));
    const std::string text =
        "Switch 1 \"S-0000000000000020\"\n[1] \"H-0000000000000010\"[1]\n"
        "Ca 1 \"H-0000000000000010\"\n[1](21) \"S-0000000000000020\"[1]\n";
    const Topology whole = must(parse_topology(text, "f"));
    const Topology renamed = with_node_guids_of(listed, whole);
    CHECK(renamed.find(Guid{0x10}) == 0U);
    CHECK(renamed.port({1, 1}).peer == PortRef{0, 1});
    CHECK(with_node_guids_of(whole, listed).find(Guid{0x21}) == 1U);
    CHECK(with_node_guids_of(listed, must(parse_topology(replaced(text, "(21)", "(11)"), "f"))).find(Guid{0x21}));
}

TEST_CASE("saved tables come back whole, or not at all") {
    const bool as_fdbs = GENERATE(false, true);
    Random random;
    for (int round = 0; round < 30; ++round) {
        const Topology topology = random_topology(random);
        UnicastTables truth(topology.nodes.size(), UnicastTable());
        for (NodeIndex index = 0; topology.nodes[index].is_switch(); ++index) {
            truth[index]->assign(topology.nodes.size() + 1, 255);
            for (std::size_t lid = 1; lid < truth[index]->size(); ++lid)
                (*truth[index])[lid] = random.below(5) == 0 ? 255 : static_cast<PortNumber>(random.below(21));
        }
        const std::string text = tables_text(topology, truth, as_fdbs);
        for (const std::size_t length : {text.size(), random.below(text.size()), random.below(text.size())}) {
            UnicastTables tables;
            const bool is_read = static_cast<bool>(add_saved_routes(topology, tables, text.substr(0, length), "f"));
            REQUIRE(is_read == !tables.empty());
            if (length == text.size()) REQUIRE((is_read && !missing_tables(topology, tables)));
            for (std::size_t index = 0; index < tables.size(); ++index) {
                if (tables[index]) REQUIRE(*tables[index] == *truth[index]);
            }
        }
        UnicastTables damaged;
        static_cast<void>(add_saved_routes(topology, damaged, random.mutate(text), "f"));
        const NamedTrace trace = trace_in(topology, damaged, {}, Lid{1}, Lid{2});
        REQUIRE((trace.fault || trace.hops.back().lid == Lid{2}));
    }
}

TEST_CASE("saved tables are held against the fabric") {
    const Topology topology =
        must(parse_topology("SW 1 1 0xa 4x HDR - SW 2 1 0xb ( 'a' - 'b' )\n"
                            "SW 2 1 0xb 4x HDR - SW 1 1 0xa ( 'b' - 'a' )\n",
                            "f"));
    UnicastTables tables;
    const auto add = [&](std::string_view guid, std::string_view row) {
        return add_saved_routes(
            topology, tables, fmt::format("Unicast lids [0-2] of switch guid {} ('x'):\n{}\n2 lids dumped", guid, row),
            "f");
    };
    CHECK(contains(must_fail(add("0xa", "0x0002 001 # Switch portguid 0xa: 'a'")).message, "has LID 2 here, but 1"));
    must(add("0xa", "0x0002 001 # Switch portguid 0xb: 'b'"));
    CHECK(contains(trace_in(topology, tables, {}, Lid{1}, Lid{2}).fault->message, "was not saved"));
    must(add("0xb", "0x0002 001"));
    CHECK(contains(trace_in(topology, tables, {}, Lid{1}, Lid{2}).fault->message, "a routing loop"));
    CHECK(trace_in(topology, tables, {Guid{0xa}}, Lid{1}, Lid{2}).hops[0].adaptive);

    UnicastTables several;
    must(add_saved_routes(topology, several,
                          "dump_ucast_routes: Switch 0xa\n0x1 : 0 : 0\n0x2 : 1 : 1\nPLFT_NUM: 1\n0x1 : 1 : 1\n", "f"));
    CHECK(must_fail(several[0]).cause == Cause::unsupported);
}

TEST_CASE("every kind of space is a space") {
    const std::string space = GENERATE("\u00A0", "\xA0", "\u202F", "\u2009", " \u200B");
    const Topology topology = must(parse_topology(
        with_spaces_as("Switch 2 \"S-000000000000000a\" # \"a b\" base port 0 lid 2 lmc 0\n"
                       "[1] \"S-000000000000000a\"[2] # \"a b\" lid 2 4xHDR \n[2] \"S-000000000000000a\"[1]\n",
                       space),
        "f"));
    CHECK(topology.port({0, 1}).rate == LinkRate{4, Speed::hdr});
    CHECK(topology.nodes[0].description == "a b");
    CHECK(parse_settings(with_spaces_as("key = 5 # why", space)).at(0).value == "5");
    CHECK(must(parse_name_map(with_spaces_as("0xa \"voil\u00E0\" ", space), "f")).find(Guid{0xa}) == "voil\u00E0");
}

TEST_CASE("lines come as split gives them") {
    for (const std::string_view text : {"", "\n", "a", "a\n\nb\n"}) {
        std::vector<std::string_view> lines;
        for (const std::string_view line : Lines(text)) lines.push_back(line);
        CHECK(lines == split(text, '\n'));
    }
}

TEST_CASE("JSON may have many values only if it names them") {
    const auto list_of = [](std::string_view item, std::size_t count) {
        std::string text = "[0";
        for (; count > 0; --count) text.append(",").append(item);
        return parse_json(text + "]");
    };
    CHECK(contains(must_fail(list_of("[]", 1'000'000)).message, "too many values"));
    CHECK(list_of(R"({"port":1})", 510'000));
}

TEST_CASE("a pattern matches what it does as a POSIX extended expression") {
    const std::string text = GENERATE(
        "^rack[0-9]+-([^ ]+)", "gpu|gpu[0-9]+", "(a|ab)(c|bcd)?", "^(.*)-", R"(^([^\.]+))", R"([\w]+)", R"((\w+)\s)",
        R"(\d+)", R"(\<([a-z]+[0-9]+)\>)", R"(\`(\S+))", R"(([0-9])\')", "^([a-z]{,3})", "[0-9]{02}", "([]a[]+)", "1)",
        "([[.-.][=g=]]+)", "([[:upper:]-]+)", "(x)?gpu", "^([a-z]+?)", "(.)$", "^(..)", "(a*)*b", "a++", "()", "^$");
    regex_t reference{};
    REQUIRE(regcomp(&reference, text.c_str(), REG_EXTENDED) == 0);
    const Pattern pattern = must(Pattern::compile(text));

    for (const std::string name : {"rack12-gpu007.lab mlx5_0", "node-a-3 HCA-1", "abcd", "w\\dd.x (1) [a]",
                                   "\xC3\xA9t\xE9 1", "two\nlines", ""}) {
        std::array<regmatch_t, 2> found{};
        std::string expected;
        if (regexec(&reference, name.c_str(), found.size(), found.data(), 0) == 0) {
            const regmatch_t& part = found[1].rm_so >= 0 ? found[1] : found[0];
            expected.assign(name.begin() + part.rm_so, name.begin() + part.rm_eo);
        }
        CAPTURE(text, name);
        CHECK(pattern.part_of(name) == expected);
    }
    regfree(&reference);
}

TEST_CASE("a pattern that could cost without bound is refused") {
    for (const std::string text :
         {"(a{1000}){1000}{1000}", "a{,999}{999,}", R"((a*)(a*)\2\1)", "[]a](a{99}){99}", "[[:alpha:]]{99}{99}",
          "a)(b{99}){99}", R"(a{9\,}{999})", "a{99999999999999999999}", "a{4000000000}", "(", "[a", "a{1", "a\\"}) {
        CAPTURE(text);
        CHECK_FALSE(Pattern::compile(text));
    }
    for (const std::string text :
         {"^([^ .]+)", R"(^(gpu[0-9]{1,3})(\.[a-z]{1,63})* )", R"(\b([[:alnum:]\1{]+)(.*)?$)", "(gpu07|cpu|)"}) {
        const Pattern pattern = must(Pattern::compile(text));
        for (int round = 0; round < 500; ++round) REQUIRE(pattern.part_of("gpu07.lab mlx5_0 HCA-1") == "gpu07");
    }
}

}  // namespace diag::test
