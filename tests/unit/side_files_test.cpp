// Seeded damage to the files that come beside a fabric: each is read or refused, and what is read can be judged.
#include <fmt/format.h>

#include "analysis/derive.hpp"
#include "checks/diagnosis.hpp"
#include "core/csv_reader.hpp"
#include "formats/plans/workbook.hpp"
#include "formats/saved_lanes.hpp"
#include "formats/saved_snapshot.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

const char* const whole_net_dump_ext =
    "Ty : # : #IB : GUID : LID : Sta : PhysSta : LWA : LSA : Conn LID (#) : FEC mode : RTR : Raw BER : Effective BER : "
    "Symbol BER : Node Desc\n"
    "SW : 1/1/1 : 1 : 0xa00 : 24 (0x18) : ACT : LINK UP : 4x : 100 : 7 (B1D0F0/0/0/1) : RS_FEC_544_514 : NO-RTR : 1e-9 "
    ": 15e-255 : 15e-255 : \"MF0;a:b/U1\"\n"
    "SW : 1/1/2 : 2 : 0xa00 : 24 (0x18) : DOWN : POLL : N/A : N/A : : N/A : N/A : : : : \"MF0;a:b/U1\"\n"
    "CA : B1D0F0/0/0/1 : 1 : 0x101 : 7 (0x7) : ACT : LINK UP : 4x : 100 : 24 (1/1/1) : RS_FEC_544_514 : NO-RTR : 2e-9 "
    ": 1e-15 : 15e-255 : \"gpu1 mlx5_0\"\n";

const char* const whole_pm =
    "Port=1 Lid=0x0018 GUID=0xa00 Device=54002 Port "
    "Name=leaf/U1/P1/1/1\nsymbol_error_counter=0x05\nport_xmit_discard=0x02\n\n"
    "Port=1 Lid=0x0007 GUID=0x101 Device=4129 Port "
    "Name=gpu1/mlx5_0/1\nsymbol_error_counter=0xffff\nsymbol_error_counter_extended=0x12345\n\n\n";

}  // namespace

TEST_CASE("a damaged .net_dump_ext or .pm is read or refused") {
    const std::string whole = GENERATE(whole_net_dump_ext, whole_pm);
    CHECK(must(parse_saved(whole, "f")).snapshot.fabrics.at(0).topology.nodes.size() == 2);

    Random random;
    std::size_t read = 0;
    for (int round = 0; round < 1000; ++round) {
        auto saved = parse_saved(random.mutate(whole), "f");
        if (!saved) {
            REQUIRE(contains(saved.error().message, "f"));
            continue;
        }

        ++read;
        must(derive(saved->snapshot));
        REQUIRE_FALSE(diagnose(saved->snapshot).coverage.empty());
    }
    CHECK(read > 50);
}

TEST_CASE("a damaged file of lanes adds all of its lines or none") {
    const std::string whole =
        "0x0002c90300100000 17 3\n0x0002c90300a00000 1 2 0x01 0x23 0x45 0x67 0x89 0xab 0xcd 0xe7\n";
    LaneSettings lanes;
    REQUIRE(is_lanes_file(whole));
    must(add_saved_lanes(lanes, whole, "f"));
    CHECK((lanes.levels.at(0).by_lid.at(17) == 3 && lanes.tables.at(0).lane_of(3) == 3 &&
           lanes.tables[0].lane_of(15) == 7));

    Random random;
    for (int round = 0; round < 1000; ++round) {
        LaneSettings damaged;
        if (!add_saved_lanes(damaged, random.mutate(whole), "f"))
            REQUIRE(damaged.levels.size() + damaged.tables.size() == 0);
    }
}

TEST_CASE("a stray quote never costs a row in silence") {
    Random random;
    for (int round = 0; round < 2000; ++round) {
        std::string sheet = "From,Port,To,Port,Note\n";
        const std::size_t start = sheet.size();
        for (int row = 0; row < 6; ++row) sheet += fmt::format("leaf1,{0},gpu{0},1,\n", row);
        for (std::size_t quotes = 1 + random.below(3); quotes > 0; --quotes)
            sheet.insert(start + random.below(sheet.size() - start), "\"");

        CAPTURE(sheet);
        const auto rows = parse_csv(sheet);
        REQUIRE((rows ? rows->size() == 7 : contains(rows.error().message, "quote")));
    }
}

TEST_CASE("noise is no workbook") {
    Random random;
    for (int round = 0; round < 200; ++round)
        REQUIRE(contains(must_fail(parse_workbook("PK\x03\x04" + random.mutate(whole_pm), "f")).message, "workbook"));
}

}  // namespace diag::test
