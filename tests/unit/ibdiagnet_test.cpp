#include <fmt/format.h>
#include <infiniband/mad.h>

#include "core/text.hpp"
#include "formats/bundle/snapshot_file.hpp"
#include "formats/ibdiagnet/output.hpp"
#include "query/counters/captured_scan.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

constexpr std::string_view nodes =
    "# Running timestamp : 2022-08-25 17:45:38 CEST +0200\n\nSTART_NODES\n"
    "NodeDesc,NumPorts,NodeType,NodeGUID,PortGUID,DeviceID\n"
    "\"1, \"2\" 3\",2,2,0xa00,0xa00,54002\n\"4 5\",1,1,0x100,0x101,4129\nEND_NODES\n\n";
constexpr std::string_view links = "START_LINKS\nNodeGuid1,PortNum1,NodeGuid2,PortNum2\n0xa00,1,0x100,1\nEND_LINKS\n";

std::string database() {
    return fmt::format(
        "{}START_PORTS\nNodeGuid,PortGuid,PortNum,MKey,LID,CapMsk,LinkWidthActv,LinkWidthSup,LinkWidthEn,LinkSpeedEn,"
        "LinkSpeedActv,LinkSpeedSup,PortPhyState,PortState,NMTU,MTUCap\n"
        "0xa00,0xa00,1,0x77,0,0,2,19,19,3845,2052,3845,5,4,5,5\n0xa00,0xa00,2,0x77,0,0,2,19,19,3845,0,3845,2,1,5,5\n"
        "0xa00,0xa00,0,0x77,24,16384,0,0,0,0,0,0,0,0,0,0\n0x100,0x101,1,0x77,7,16384,2,19,19,3841,2048,3841,5,4,5,5\n"
        "END_PORTS\n\n{}\nSTART_PM_INFO\nNodeGUID,PortNumber,SymbolErrorCounter, SymbolErrorCounterExt,PortXmitData,"
        "PortXmitDataExtended\n0xa00,1,65535,70000,4294967295,5000000000\n0x100,1,9,N/A,ERR,-1\nEND_PM_INFO\n\n"
        "START_PM_DELTA\nNodeGUID,PortNumber,SymbolErrorCounter,SymbolErrorCounterExt,PortXmitDataExtended\n"
        "0xa00,1,0,5,25000000000\n0x100,1,2,0xfffffffffffffffe,-1\nEND_PM_DELTA\n",
        nodes, links);
}

std::string block(unsigned port, std::string_view power = "0.500 mW, -3.010 dBm") {
    return fmt::format(
        "-----\nPort={} Lid=0x0018 GUID=0x0000000000000a00 Port Name=S/U1\n-----\nSN: 12 3\nType: 850 nm VCSEL\n"
        "Temperature: 58C\nRX1 Power: {}\nTX1 Bias: 7.242 mA\nSupply Voltage Reporting: 3300000uV\n"
        "RXPowerHighThresh: 4\nRXPowerLowThresh: 65530\nLot: 0x2020\n\n\n",
        port, power);
}

Result<Snapshot> parsed(std::string text, std::string cables = "") {
    return ibdiagnet::parse({std::move(text), "f"}, {.cables = {std::move(cables), "c"}});
}

std::string whole(std::string text, std::string cables) {
    CHECK(ibdiagnet::is_db_csv(text));
    return to_snapshot_file(must(parsed(std::move(text), std::move(cables))));
}

std::string in_utf16(std::string_view text) {
    std::string wide = "\xFF\xFE";
    for (const char c : text) wide.append({c, '\0'});
    return wide;
}

}  // namespace

TEST_CASE("a db_csv gives ports, counters and their growth") {
    const Snapshot snapshot = must(parsed(database()));
    CHECK(to_iso_string(snapshot.time) == "2022-08-25T15:45:38.000Z");
    const Topology& topology = snapshot.fabrics.at(0).topology;
    CHECK(topology.nodes.at(1).description == "1, \"2\" 3");
    CHECK(topology.port({1, 1}).peer == PortRef{0, 1});
    CHECK(topology.port({0, 1}).guid == Guid{0x101});
    CHECK(topology.port({1, 1}).info->read(PortInfo::m_key_field) == 0);
    CHECK(topology.gaps.empty());
    CHECK_FALSE(snapshot.fabrics[0].managers);

    REQUIRE(snapshot.activity.size() == 2);
    const Activity& host = snapshot.activity[0];
    const Activity& leaf = snapshot.activity[1];
    CHECK(host.port.counters[Counter::symbol_errors] == Reading{9, 16});
    CHECK_FALSE(host.port.counters[Counter::xmit_data]);
    CHECK(host.grown(Counter::symbol_errors) == 2);
    CHECK(leaf.port.counters[Counter::symbol_errors] == Reading{70000});
    CHECK(leaf.port.counters[Counter::xmit_data]->value() == 20'000'000'000U);
    CHECK(leaf.grown(Counter::symbol_errors) == 5);
    CHECK(leaf.seconds == 2);  // 100 GB do not fit into one second at 400 Gb/s
}

TEST_CASE("each of ibdiagnet's speeds is read") {
    using enum Speed;
    const auto [code, speed] = GENERATE(table<unsigned, Speed>({{1, sdr},
                                                                {2, ddr},
                                                                {4, qdr},
                                                                {65540, fdr10},
                                                                {256, fdr},
                                                                {516, edr},
                                                                {1024, hdr},
                                                                {2048, ndr},
                                                                {16779268, xdr},
                                                                {131072, unknown},
                                                                {4100, unknown}}));
    const Snapshot snapshot = must(parsed(replaced(database(), ",2052,", fmt::format(",{},", code))));
    CHECK(snapshot.fabrics[0].topology.port({1, 1}).rate == LinkRate{4, speed});
}

TEST_CASE("the columns of PORTS land where libibmad reads them") {
    // clang-format off
    const std::vector<std::tuple<const char*, MAD_FIELDS, unsigned>> columns{
        {"LID", IB_PORT_LID_F, 16}, {"MSMLID", IB_PORT_SMLID_F, 16}, {"CapMsk", IB_PORT_CAPMASK_F, 32},
        {"DiagCode", IB_PORT_DIAG_F, 16}, {"M_KeyLeasePeriod", IB_PORT_MKEY_LEASE_F, 16},
        {"LocalPortNum", IB_PORT_LOCAL_PORT_F, 8}, {"LinkWidthEn", IB_PORT_LINK_WIDTH_ENABLED_F, 8},
        {"LinkWidthSup", IB_PORT_LINK_WIDTH_SUPPORTED_F, 8}, {"LinkWidthActv", IB_PORT_LINK_WIDTH_ACTIVE_F, 8},
        {"LinkSpeedSup", IB_PORT_LINK_SPEED_SUPPORTED_F, 3}, {"LinkSpeedEn", IB_PORT_LINK_SPEED_ENABLED_F, 3},
        {"LinkSpeedActv", IB_PORT_LINK_SPEED_ACTIVE_F, 1}, {"PortState", IB_PORT_STATE_F, 4},
        {"PortPhyState", IB_PORT_PHYS_STATE_F, 4}, {"LinkDownDefState", IB_PORT_LINK_DOWN_DEF_F, 4},
        {"MKeyProtBits", IB_PORT_MKEY_PROT_BITS_F, 2}, {"LMC", IB_PORT_LMC_F, 3}, {"NMTU", IB_PORT_NEIGHBOR_MTU_F, 4},
        {"MSMSL", IB_PORT_SMSL_F, 4}, {"VLCap", IB_PORT_VL_CAP_F, 4}, {"InitType", IB_PORT_INIT_TYPE_F, 4},
        {"VLHighLimit", IB_PORT_VL_HIGH_LIMIT_F, 8}, {"VLArbHighCap", IB_PORT_VL_ARBITRATION_HIGH_CAP_F, 8},
        {"VLArbLowCap", IB_PORT_VL_ARBITRATION_LOW_CAP_F, 8}, {"InitTypeReply", IB_PORT_INIT_TYPE_REPLY_F, 4},
        {"MTUCap", IB_PORT_MTU_CAP_F, 4}, {"VLStallCnt", IB_PORT_VL_STALL_COUNT_F, 3}, {"HoQLife", IB_PORT_HOQ_LIFE_F, 5},
        {"OpVLs", IB_PORT_OPER_VLS_F, 4}, {"PartEnfInb", IB_PORT_PART_EN_INB_F, 1},
        {"PartEnfOutb", IB_PORT_PART_EN_OUTB_F, 1}, {"FilterRawInb", IB_PORT_FILTER_RAW_INB_F, 1},
        {"FilterRawOutb", IB_PORT_FILTER_RAW_OUTB_F, 1}, {"MKeyViolations", IB_PORT_MKEY_VIOL_F, 16},
        {"PKeyViolations", IB_PORT_PKEY_VIOL_F, 16}, {"QKeyViolations", IB_PORT_QKEY_VIOL_F, 16},
        {"GUIDCap", IB_PORT_GUID_CAP_F, 8}, {"ClientReregister", IB_PORT_CLIENT_REREG_F, 1},
        {"SubnTmo", IB_PORT_SUBN_TIMEOUT_F, 5}, {"RespTimeValue", IB_PORT_RESP_TIME_VAL_F, 5},
        {"LocalPhyError", IB_PORT_LOCAL_PHYS_ERR_F, 4}, {"OverrunErrs", IB_PORT_OVERRUN_ERR_F, 4},
        {"MaxCreditHint", IB_PORT_MAX_CREDIT_HINT_F, 16}, {"LinkRoundTripLatency", IB_PORT_LINK_ROUND_TRIP_F, 24},
        {"CapMsk2", IB_PORT_CAPMASK2_F, 16}};
    // clang-format on
    Random random;
    for (int round = 0; round < 20; ++round) {
        auto order = columns;
        std::ranges::rotate(order, order.begin() + static_cast<long>(random.below(order.size())));
        std::string headings = "NodeGuid,PortGuid,PortNum";
        std::string row = "0x100,0x101,1";
        PortInfo expected;
        for (const auto& [name, field, width] : order) {
            const auto value = static_cast<std::uint32_t>(random.bits() & all_ones(width));
            mad_set_field(expected.bytes.data(), 0, field, value);
            headings += fmt::format(",{}", name);
            row += random.below(2) == 0 ? fmt::format(",{}", value) : fmt::format(",{:#x}", value);
        }
        const Snapshot snapshot =
            must(parsed(fmt::format("{}START_PORTS\n{}\n{}\nEND_PORTS\n{}", nodes, headings, row, links)));
        CHECK(snapshot.fabrics[0].topology.port({0, 1}).info->bytes == expected.bytes);
    }
}

TEST_CASE("a module has only the figures that are sure") {
    const auto module_of = [](const std::string& cables) {
        return *must(parsed(database(), cables)).cables->ends.at(0).module;
    };
    const Module module = module_of(block(1));
    CHECK(std::tuple(module.kind, module.celsius, module.volts) == std::tuple(Module::Kind::optical, 58.0, 3.3));
    CHECK(module.lanes.at(0).receive_mw == 0.5);
    CHECK(std::round(dbm_of(*module.receive_bounds.low)) == -6);
    for (const char* none : {"-999.999 mW, 2.000 dBm", "inf mW, -1.000 dBm", "3.010 mW, 2.000 dBm", "nan mW", "1"})
        CHECK_FALSE(module_of(block(1, none)).lanes.at(0).receive_mw);
    CHECK(module_of(block(2)).lanes.empty());  // they are those of the cage's first port
    const Module copper = module_of(replaced(block(1), "850 nm VCSEL", "Copper cable- unequalized\nLength: 1.5 m"));
    CHECK((copper.kind == Module::Kind::copper && copper.length_m == 1.5 && !copper.celsius && copper.lanes.empty()));
}

TEST_CASE("ibdiagnet's files read the same however they were saved") {
    using Change = std::string (*)(const std::string&);
    const std::array<Change, 9> changes{[](const std::string& text) { return replaced(text, "\n", "\r\n"); },
                                        [](const std::string& text) { return "\xEF\xBB\xBF" + text; },
                                        [](const std::string& text) { return in_utf16(text); },
                                        [](const std::string& text) { return lower_case(text); },
                                        [](const std::string& text) { return replaced(text, "\n", "\n\n  "); },
                                        [](const std::string& text) { return "Pod 7: after the move\n" + text; },
                                        [](const std::string& text) { return replaced(text, " ", "\u00A0"); },
                                        [](const std::string& text) { return std::string(trim(text)); },
                                        [](const std::string& text) { return replaced(text, "\nEND", ",,\nEND"); }};
    const std::string cables = block(1) + block(2);
    for (const Change change : changes) {
        INFO(change(database()));
        CHECK(whole(change(database()), change(cables)) == whole(database(), cables));
    }
}

TEST_CASE("a db_csv that is cut short passes only at the end of a section, and without the rest") {
    const std::string text = database();
    for (std::size_t length = 0; length < text.size(); ++length) {
        const std::string_view cut = trim(std::string_view(text).substr(0, length));
        const bool is_boundary = cut.ends_with("END_LINKS") || cut.ends_with("END_PM_INFO") || cut == trim(text);
        const auto snapshot = parsed(text.substr(0, length));
        REQUIRE(static_cast<bool>(snapshot) == is_boundary);
        if (snapshot && cut != trim(text)) CHECK(std::ranges::none_of(snapshot->activity, &Activity::seconds));
    }
    CHECK(contains(must_fail(parsed("# INDEX_TABLE offset: 999\n" + text)).message, "cut short"));
}

TEST_CASE("a cables file that is cut short gives no part of a module") {
    const std::string cables = block(1) + replaced(block(2), "12 3", "45 6");
    const Snapshot all = must(parsed(database(), cables));
    for (std::size_t length = 0; length < cables.size(); ++length) {
        const auto snapshot = parsed(database(), cables.substr(0, length));
        for (std::size_t at = 0; snapshot && at < snapshot->cables->ends.size(); ++at)
            REQUIRE(snapshot->cables->ends[at].module->receive_bounds.low ==
                    all.cables->ends[at].module->receive_bounds.low);
    }
}

TEST_CASE("a db_csv that contradicts itself is refused with its line") {
    const auto refusal = [](std::string_view from, const std::string& to) {
        return must_fail(parsed(replaced(database(), from, to))).message;
    };
    CHECK(refusal("0xa00,1,0x100,1", "0xa00,1,0x200,1") ==
          "f:19: in LINKS, node 0x0000000000000200 is not in the section NODES");
    CHECK(refusal("0xa00,1,0x100,1", "0xa00,3,0x100,1") == "f:19: in LINKS, PortNum1 is 3, and can be at most 2");
    CHECK(contains(refusal("END_LINKS", "0xa00,2,0x100,1\nEND_LINKS"), "has another link"));
    CHECK(contains(refusal(",5000000000", ",5E+09"), "'5E+09' is not a whole number for PortXmitData"));
    CHECK(contains(refusal(",70000,", ","), "the row has 5 values under 6 headings"));
    CHECK(contains(refusal("NMTU", "Other"), "there is no column NMTU"));
    CHECK(contains(refusal("END_LINKS\n", "END_LINKS\n" + std::string(links)), "appears a second time"));
    CHECK(contains(refusal("0xa00,1,0x100,1", std::string(5000, ',') + "1"), "more than 1000 columns"));
    std::string many;
    for (unsigned node = 1; node < 16'000; ++node) many += fmt::format("n,254,2,{},0,0\n", node << 16);
    CHECK(contains(refusal("END_NODES", many + "END_NODES"), "past the limit"));
}

TEST_CASE("whatever is accepted of damaged ibdiagnet files can be saved and scanned") {
    Random random;
    int accepted = 0;
    for (int round = 0; round < 1500; ++round) {
        const auto snapshot =
            round % 3 == 0 ? parsed(database(), random.mutate(block(1))) : parsed(random.mutate(database()));
        if (!snapshot) {
            REQUIRE(snapshot.error().cause == Cause::bad_input);
            continue;
        }
        ++accepted;
        const Topology& topology = snapshot->fabrics.at(0).topology;
        for (const Node& node : topology.nodes) {
            for (const Port& port : node.ports)
                REQUIRE((!port.peer || &topology.port(*topology.port(*port.peer).peer) == &port));
        }
        if (const auto scanned = scan_captured_errors(*snapshot, topology, {}))
            REQUIRE(scanned->scan.nodes_checked == topology.nodes.size());
        if (round % 10 == 0) must(parse_snapshot(to_snapshot_file(*snapshot), "saved"));
    }
    CHECK(accepted > 200);
}

TEST_CASE("a scan of a capture takes no reading from the history") {
    Snapshot snapshot = must(parsed(database()));
    const Topology& topology = snapshot.fabrics[0].topology;
    CHECK(must(scan_captured_errors(snapshot, topology, {})).scan.reports.size() == 3);
    snapshot.activity[1].from_history = true;
    const Scan scan = must(scan_captured_errors(snapshot, topology, {})).scan;
    CHECK((scan.reports.size() == 1 && scan.failures.contains({1, 1})));
}

TEST_CASE("a capture without a fabric is scanned by its host's ports") {
    Snapshot snapshot;
    Topology topology;
    CHECK(must_fail(scan_captured_host(snapshot, topology, {})).cause == Cause::not_found);
    for (const PortNumber number : {PortNumber{1}, PortNumber{2}}) {
        PortSample port{.id = {"node1", "mlx5_0", {}, number}, .facts = {.name = "node1 mlx5_0"}};
        port.driver = {{"packet_seq_err", number - 1U}};
        snapshot.activity.push_back({port});
    }
    const Scan scan = must(scan_captured_host(snapshot, topology, {})).scan;
    REQUIRE((scan.nodes_checked == 1 && scan.ports_checked == 2 && scan.reports.size() == 1));
    CHECK(scan.reports[0].at == PortRef{0, 2});
    CHECK(topology.nodes[0].port_count() == 2);
}

}  // namespace diag::test
