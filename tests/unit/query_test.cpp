#include <infiniband/mad.h>

#include "ibportstate/operations.hpp"
#include "mad/ping.hpp"
#include "mad/smp.hpp"
#include "saquery/sa_records.hpp"
#include "scripted.hpp"
#include "smpquery/smp_pages.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("PortInfoExtended, which the simulator lacks, prints as libibmad dumps it") {
    Bench bench;
    SmpBlock extended{{0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0, 9, 1, 0}};
    FakeFabric fabric;
    fabric.add(NodeType::adapter, 1, "here");
    fabric.port_info({0, 0}).write(PortInfo::capability_mask2_field, 2);
    bench.wire.script = [&](const Sent& request) {
        return request.attribute() == 0x33 ? answer(request, extended.bytes) : fabric(request);
    };
    std::array<char, 2048> expected{};
    mad_dump_portinfo_ext(expected.data(), expected.size(), extended.bytes.data(), 64);
    const auto operation = std::ranges::find(smp_operations(), "PIE", &SmpOperation::alias);
    CHECK(operation->read({bench.engine, {.lid = {1}}, "Lid 1", 0, {}}).text ==
          "# Port info Extended: Lid 1 port 0\n" + std::string(expected.data()));
}

TEST_CASE("any bytes make an SA record's page, and a selector lands where the page reads it") {
    Random random;
    for (const SaRecordType& type : sa_record_types()) {
        for (int round = 0; round < 20; ++round) {
            SaRow row(type.size);
            std::ranges::generate(row, [&] { return static_cast<std::uint8_t>(random.bits()); });
            if (type.alias == "PIR") row[35] = 2;  // libibmad warns of any other width on standard error
            const Page page = type.page(row, ShowKeys::no);
            REQUIRE((page.text.starts_with(type.heading) && page.text.find('\x1B') == std::string::npos));
        }
        for (const SaField& field : type.fields) {
            REQUIRE(field.field.offset + field.field.width <= 8 * type.size);
            if (field.selector.empty() || field.label.empty() || field.field.width > 32) continue;
            Selection selection;
            type.select(selection, field.selector, "1").or_throw();
            const Request request = selection.request({}, Method::get_table, type.attribute);
            CHECK(request.component_mask == field.components);
            CHECK(*Value(type.page(request.payload, ShowKeys::no).record)
                       .find(json_name(field.label))
                       ->as<std::uint64_t>() == 1);
            CHECK_FALSE(type.select(selection, field.selector, "0x100000000"));
        }
    }
}

TEST_CASE("a port change writes only what was asked for") {
    PortInfo current;
    current.bytes.fill(0x55);
    const auto sent_for = [&](const std::vector<std::string>& words) {
        return must(cli::parse_operations(words).applied_to(current, {}, true));
    };
    const PortInfo nothing = sent_for({});
    CHECK((nothing.state() == PortState::unknown && nothing.read(PortInfo::width_enabled_field) == 0 &&
           nothing.lid() == current.lid()));
    PortInfo expected = nothing;
    expected.write(PortInfo::physical_state_field, 3);
    expected.write(PortInfo::lmc_field, 2);
    CHECK(sent_for({"disable", "lmc", "2"}) == expected);
}

TEST_CASE("a Set whose answer is lost is not sent again") {
    Bench bench;
    bench.wire.script = [](const Sent&) { return Answer(); };
    CHECK(contains(must_fail(bench.engine.run(smp_set(bench.engine, {.lid = {3}}, 1, SMInfo{}))).hint.text,
                   "may or may not"));
    REQUIRE(bench.wire.sent.size() == 1);
    CHECK((bench.wire.sent[0].is_set() && bench.wire.sent[0].retries == 0));
}

TEST_CASE("a ping is one packet in the stock class, and a silent server is asked again") {
    Bench bench;
    bench.wire.script = [](const Sent&) { return Answer(); };
    CHECK_FALSE(bench.engine.run(ping(bench.engine, {.lid = {3}}, openib_oui)));
    bench.wire.script = [](const Sent& request) { return answer(request, std::array<std::uint8_t, 2>{'h', 'i'}); };
    CHECK(must(bench.engine.run(ping(bench.engine, {.lid = {3}}, openib_oui))) == "hi");
    REQUIRE(bench.wire.sent.size() == 2);
    std::uint8_t* mad = bench.wire.sent[0].mad.data();
    CHECK(mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == IB_VENDOR_OPENIB_PING_CLASS);
    CHECK(mad_get_field(mad, 0, IB_VEND2_OUI_F) == IB_OPENIB_OUI);
    CHECK(payload_offset(ping_class) == IB_VENDOR_RANGE2_DATA_OFFS);
}

}  // namespace diag::test
