#include <fmt/format.h>

#include "analysis/why/explanation.hpp"
#include "core/text.hpp"
#include "formats/logs/host_map_file.hpp"
#include "formats/logs/log_reader.hpp"
#include "formats/logs/prefixes.hpp"
#include "host/kernel_log.hpp"
#include "store/route_tables.hpp"
#include "store/schema.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

constexpr WallTime new_year_2027(seconds(1'798'761'600));

constexpr std::string_view mixed_log = R"(
 7: gpu07:41:41 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB ib0:192.0.2.7<0>
 3: [2026-12-31 23:00:00] gpu03:9:12 [0] net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.7<41> with status=12 opcode=0 len=0 vendor err 129 (Recv) localGid ::ffff:198.51.100.3 remoteGids::ffff:198.51.100.7 hca mlx5_2
[1798758001.000001] [gpu04:77 :0] ib_mlx5_log.c:177 UCX ERROR Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)
 remote address: LID 0x0c QPN 0x1 PSN 0x2
 GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:09
[1798758001.000002] [gpu04:77 :0] ib_mlx5_log.c:177 UCX ERROR DCI QP 0x1 wqe[4]: SEND s-e [rqpn 0x32ca rlid 19] [inl len 20]
 Failed status 12: wr_id 0 syndrom 0x81
Dec 31 23:00:02 gpu07 kernel: mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged
 7: [E1231 23:10:00.123456 ProcessGroupNCCL.cpp:616] Watchdog caught collective operation timeout: Timeout(ms)=600000
)";

JobLog read_in_pieces(std::string_view text, const std::function<std::size_t()>& next_size) {
    logs::LogReader reader({.now = new_year_2027, .zone = ZoneOffset(0)});
    reader.begin({"log"});
    while (!text.empty()) {
        const std::size_t size = std::min(text.size(), next_size());
        reader.feed(text.substr(0, size));
        text.remove_prefix(size);
    }
    reader.end();
    return std::move(reader).finish();
}

JobLog read_whole(std::string_view text) {
    return read_in_pieces(text, [] { return SIZE_MAX; });
}

std::vector<std::string> events_in(const JobLog& log) {
    std::vector<std::string> events;
    for (const LogEvent& event : log.events)
        events.push_back(fmt::format("{} {} {} {} {}", event.line, name_of(event.symptom), event.own.host,
                                     event.peer.lid.value_or(Lid{}).value, event.count));
    std::ranges::sort(events, natural_less);
    return events;
}

TEST_CASE("The lines of several libraries are told apart") {
    CHECK(events_in(read_whole(mixed_log)) ==
          std::vector<std::string>{"3 no_answer gpu03 0 1", "4 no_answer gpu04 19 1", "8 no_answer  12 1",
                                   "9 module_unplugged gpu07 0 1", "10 watchdog gpu07 0 1"});
}

TEST_CASE("Each anchor leads to its own shape") {
    logs::LineParser parser(new_year_2027);
    for (const logs::Shape& shape : logs::all_shapes()) {
        const std::string line = "x " + std::string(shape.anchor) + "x";
        const auto parsed = parser.parse(line, parser.find_anchor(line));
        REQUIRE(parsed);
        CHECK(parsed->shape->anchor == shape.anchor);
    }
}

TEST_CASE("A log gives the same events however it is cut into pieces") {
    Random random;
    std::string text;
    for (int copy = 0; copy < 6; ++copy) text += std::string(random.below(3000), 'x') + std::string(mixed_log);

    const JobLog whole = read_whole(text);
    for (const std::size_t most : {3U, 100U, 1500U, 5000U}) {
        const JobLog cut = read_in_pieces(text, [&] { return 1 + random.below(most); });
        CHECK(events_in(cut) == events_in(whole));
        CHECK(cut.files[0].lines == 60);
    }
}

TEST_CASE("A damaged log is explained without a claim that needs a history") {
    Random random;
    for (int round = 0; round < 150; ++round) {
        const std::string text = random.mutate(random.mutate(std::string(mixed_log))) + random.bytes(50);
        const JobLog log = read_whole(text);
        const why::Explanation explanation = why::explain(log, {}, {.now = new_year_2027});

        CHECK(explanation.network != why::NetworkState::healthy);
        CHECK(explanation.verdict != JobVerdict::switch_node);
        CHECK(std::ranges::all_of(log.events, [&](const LogEvent& event) { return event.line <= log.files[0].lines; }));
    }
}

TEST_CASE("Times in front of a line") {
    const auto [line, expected, has_zone] = GENERATE(table<std::string, std::string, bool>({
        {"[2026-12-31 23:00:05] a", "2026-12-31T23:00:05.000Z", false},
        {"2026-12-31t23:00:05.123456789z a", "2026-12-31T23:00:05.123Z", true},
        {"2026-12-31t23:00:05+0530 host", "2026-12-31T17:30:05.000Z", true},
        {"2026-12-31 23:00:05,250 -08:00", "2027-01-01T07:00:05.250Z", true},
        {"dec 31 23:00:05 host kernel:", "2026-12-31T23:00:05.000Z", false},
        {"jan  1 07:00:05 host kernel:", "2027-01-01T07:00:05.000Z", false},
        {"tue feb 27 20:11:35 2018[1,3]<stderr>:", "2018-02-27T20:11:35.000Z", false},
        {"[rank1]:[e218 04:54:22.864467604 x.cpp:6]", "2026-02-18T04:54:22.864Z", false},
        {"error 01-29 07:44:33 worker.py:4]", "2026-01-29T07:44:33.000Z", false},
        {"17:03:46 [1505656948.510874] [a:1:0]", "2017-09-17T14:02:28.510Z", true},
        {"2026-02-30 10:00:00", "", false},
        {"rmac 00:00:5e:00:53:08 and 12:00:00 elapsed", "", false},
    }));

    const auto time = logs::time_in(line, new_year_2027);
    CHECK((time ? to_iso_string(time->clock) : "") == expected);
    CHECK((time && time->has_zone) == has_zone);
}

TEST_CASE("A list of pods") {
    HostMap map;
    must(logs::add_host_map(map,
                            "\xEF\xBB\xBF"
                            "Our pods of Tuesday\r\n\r\nPod,Node\r\nTrain-0,gpu07.example.org\r\n",
                            "f"));
    must(logs::add_host_map(map, "NAME RESTARTS IP NODE\nb 2 (5m ago) 192.0.2.9 gpu09\nc 0 <none> <none>\n", "f"));
    CHECK(map.names == std::map<std::string, std::string>{{"b", "gpu09"}, {"train-0", "gpu07"}});
    CHECK(map.addresses.at(*parse_gid("192.0.2.9")) == "gpu09");
    CHECK(contains(must_fail(logs::add_host_map(map, "b gpu10\n", "f")).message, "on gpu09 and on gpu10"));
    CHECK(contains(must_fail(logs::add_host_map(map, "pod,node\nd e,gpu10\n", "f")).message, "line 2"));

    Random random;
    for (int round = 0; round < 300; ++round) {
        HostMap other;
        const auto read = logs::add_host_map(other, random.mutate("NAME IP NODE\na 192.0.2.1 x\nb 192.0.2.2 y\n"), "f");
        CHECK((read ? !other.names.empty() : read.error().cause == Cause::bad_input));
    }
}

TEST_CASE("The kernel's records") {
    const std::string records =
        "6,1,9000000,-;mlx5_core 0000:3b:00.1: Port module event: module 1, Cable unplugged\n"
        " SUBSYSTEM=pci\n"
        "6,2,500000000,-;mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged\n"
        "14,3,550000000,-;mlx5_core 0000:3b:00.0: Fatal error 1 detected\n"
        "6,4,600000000,-;mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged\n";

    const std::vector<KernelEvent> events = parse_kernel_log(records, new_year_2027);
    REQUIRE(events.size() == 1);
    CHECK(events[0].address == "0000:3b:00.0");
    CHECK(events[0].count == 2);
    CHECK(events[0].last - new_year_2027 == seconds(600));

    Random random;
    for (int round = 0; round < 50; ++round) {
        for (const KernelEvent& event : parse_kernel_log(random.mutate(records), new_year_2027))
            CHECK(event.first >= new_year_2027);
    }
}

TEST_CASE("A switch's tables are read back as they were") {
    Database database("", history_schema, Database::Access::write);
    const Guid guid{0xA};
    const std::vector<UnicastTable> versions{{255, 1, 2}, {255, 3, 2, 4}, {255, 3, 5, 4}};
    for (std::size_t at = 0; at < versions.size(); ++at)
        write_route_tables(database, 10 * static_cast<std::int64_t>(at + 1),
                           {.packed_tables = {{guid, pack_table(versions[at])}}});

    CHECK(read_route_tables(database, guid, 12, 15) == std::vector<UnicastTable>{{255, 1, 2, 255}});
    CHECK(read_route_tables(database, guid, 25, 30) == std::vector{versions[2], versions[1]});
    CHECK(read_route_tables(database, guid, 30, 99) == std::vector<UnicastTable>{versions[2]});
    CHECK(read_route_tables(database, Guid{0xB}, 0, 99).empty());
}

}  // namespace
}  // namespace diag::test
