#include <fmt/format.h>

#include "cli/command_line.hpp"
#include "core/bits.hpp"
#include "core/config.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "mad/address.hpp"
#include "perfquery/options.hpp"
#include "render/table.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("a bit field round-trips and touches nothing else") {
    Random random;
    for (int round = 0; round < 2000; ++round) {
        std::array<std::uint8_t, 24> bytes{};
        for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
        const auto before = bytes;
        const Field field{static_cast<std::uint16_t>(random.below(128)),
                          static_cast<std::uint16_t>(1 + random.below(64))};
        const std::uint64_t value = random.bits();
        put(bytes, field, value);
        REQUIRE(get(bytes, field) == (value & all_ones(field.width)));
        put(bytes, field, get(before, field));
        REQUIRE(bytes == before);
    }
    CHECK(get(std::array<std::uint8_t, 2>{0x12, 0x34}, {4, 20}) == 0x23400);
}

TEST_CASE("GUIDs, GIDs and routes round-trip through text") {
    Random random;
    for (int round = 0; round < 500; ++round) {
        const Guid guid{random.bits() >> random.below(64)};
        const Gid gid = Gid::from(random.bits() >> random.below(64), guid);
        REQUIRE(parse_guid(to_string(guid)) == guid);
        REQUIRE(parse_guid(to_string(guid).substr(2)) == guid);
        REQUIRE(parse_gid(to_string(gid)) == gid);
        REQUIRE(parse_gid(to_long_string(gid)) == gid);
        DirectedRoute route;
        for (auto hops = random.below(64); hops > 0; --hops)
            route = route.then(static_cast<PortNumber>(random.below(255)));
        REQUIRE(must(DirectedRoute::parse(to_string(route))) == route);
    }
    CHECK(parse_guid("0002:c903:0010:0001") == Guid{0x0002c90300100001});
    CHECK(ip_address_of(*parse_gid("192.0.2.1")) == "192.0.2.1");
    for (const char* bad : {"", "0x", "-1", "0x10000000000000000", "12 ", "08"}) CHECK_FALSE(parse_guid(bad));
    CHECK_FALSE(DirectedRoute::parse("0,256"));
    CHECK(contains(must_fail(DirectedRoute::parse(replaced(std::string(65, 'x'), "x", "1,"))).message, "63 hops"));
}

TEST_CASE("port lists take numbers and ranges") {
    CHECK(must(cli::parse_port_list("1,0x3-5,9")) == std::vector<PortNumber>{1, 3, 4, 5, 9});
    CHECK(must(cli::parse_port_list("255")) == std::vector<PortNumber>{255});
    for (const char* bad : {"", "3-1", "256", "1,255", "1-2-3", "x", "0-254,1"}) CHECK_FALSE(cli::parse_port_list(bad));
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const auto ports = cli::parse_port_list(random.mutate("1,7-120,254"));
        REQUIRE((!ports || (!ports->empty() && ports->size() <= 255)));
    }
}

TEST_CASE("numbers in names sort as numbers") {
    std::vector<std::string> names{"mlx5_10", "mlx5_bond_0", "mlx5_2", "mlx5_02", "mlx5", "mlx4_99"};
    std::ranges::sort(names, natural_less);
    CHECK(names == std::vector<std::string>{"mlx4_99", "mlx5", "mlx5_02", "mlx5_2", "mlx5_10", "mlx5_bond_0"});
}

TEST_CASE("any bytes become harmless text") {
    CHECK(printable("a\x1b[2J\n\xc2\x9b\xff b\xc3\xa9") == "a [2J    b\xc3\xa9");
    CHECK(to_json(Record{{"a\"", "\x1b\xff"}, {"unknown", Value()}}, JsonLayout::one_line) ==
          "{\"a\\\"\":\"\\u001b\\u00ff\"}\n");
    CHECK(dotted_line("SDMAInt10,32\n", "5", 8) == "SDMAInt10,32 :.5\n");
    Random random;
    for (int round = 0; round < 1000; ++round) {
        const std::string text = random.bytes(40);
        REQUIRE(valid_utf8(valid_utf8(text)) == valid_utf8(text));
        REQUIRE(valid_utf8(printable(text)) == printable(text));
        REQUIRE(std::ranges::none_of(printable(text), [](unsigned char c) { return c < 0x20 || c == 0x7F; }));
        REQUIRE(std::ranges::all_of(to_json(text), [](char c) { return c >= 0x20 || c == '\n'; }));
    }
}

TEST_CASE("the configuration reads the same however it was saved") {
    const std::string clean = "# defaults\nCA=mlx5_1\nPort=2\ntimeout=50\nMLX_EPI=false\nm_key=0x10\nsa_key=7\n";
    std::string utf16 = "\xFF\xFE";
    for (const char c : clean) utf16 += {c, '\0'};
    for (const std::string& text :
         {clean, replaced(clean, "\n", "\r\n\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean.substr(11),
          lower_case(clean), "Site settings\n" + clean, replaced(clean, "=", " = "), replaced(clean, "\n", " # note\n"),
          replaced(clean, "mlx5_1", "\"mlx5_1\""), utf16}) {
        const Config config = must(parse_config(text, "conf", {}));
        CHECK(std::tuple(config.device, config.port, config.timeout, config.ask_fdr10, config.m_key, config.sa_key) ==
              std::tuple("mlx5_1", 2, milliseconds(50), false, 0x10U, 7U));
    }
    const Error error = must_fail(parse_config("\nm_key=0xSECRET\n", "conf", {}));
    CHECK(contains(error.message, "conf:2: m_key"));
    CHECK_FALSE(contains(error.text(), "SECRET"));
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const auto config = parse_config(random.mutate(clean), "conf", {});
        REQUIRE((config ? config->timeout.count() > 0 : config.error().message.starts_with("conf:")));
    }
}

TEST_CASE("a file past its limit is refused") {
    CHECK(contains(must_fail(read_file("/dev/zero", mebibyte)).message, "limit of 1 MiB"));
}

TEST_CASE("command lines are read as getopt_long reads them") {
    using cli::Option;
    const cli::Options options{{Option::stock, "debug,d", "", ""},    {Option::stock, "Ca,C", "X", ""},
                               {Option::stock, "extended,x", "", ""}, {Option::stock, "extended_speeds", "", ""},
                               {Option::stock, "timeout", "MS", ""},  {Option::ours, "dgid", "GID", ""}};
    const auto line =
        must(cli::CommandLine::parse({"7", "-dxCa", "--d", "--time", "5", "-C", "b", "--", "-d"}, options));
    CHECK(line.operands == std::vector<std::string>{"7", "-d"});
    CHECK(line.count("debug") == 2);
    CHECK(line.values("Ca") == std::vector<std::string>{"a", "b"});
    CHECK(line.number("timeout", 1, 9) == 5U);
    CHECK(must(cli::CommandLine::parse({"--ti=6", "--extended"}, options)).value("timeout") == "6");
    for (const char* bad : {"--ext", "--dg=1", "-C", "-q", "--debug=1"}) {
        CHECK(must_fail(cli::CommandLine::parse({bad}, options)).cause == Cause::usage);
    }
    CHECK_FALSE(contains(must_fail(cli::CommandLine::parse({"--mkey=1234"}, options)).message, "1234"));
}

}  // namespace diag::test
