#include "analysis/derive.hpp"
#include "analysis/plan_matching.hpp"
#include "formats/bundle/bundle.hpp"
#include "formats/plans/plan_file.hpp"
#include "render/work_list.hpp"
#include "ring.hpp"
#include "workflows/expectations.hpp"

namespace diag::test {
namespace {

constexpr const char* sheet =
    "Ring\nRack,Source,Source port,Destination,Destination port,Speed\n"
    "r1,sw1,1,SW2,Port 2,\nr1,sw1,4,node4,mlx5_0/P1,HDR\nr2,sw2,3,node6 mlx5_0,1,\nr2,sw9,1,sw2,1,200G\n";
constexpr const char* topo = "MQM8700 sw1\n P1 -4x-50G-> MQM8700 sw2 P2\n P4 -> HCA node4 U1/P1\n";

Snapshot with_plan(Plan plan) {
    Ring ring;
    ring.walk();
    expect(ring.snapshot, {.plans = {std::move(plan)}}).or_throw();
    derive(ring.snapshot).or_throw();
    return std::move(ring.snapshot);
}

std::string bundle_of(Snapshot snapshot, Identities identities) {
    std::string file;
    write_bundle({std::move(snapshot)}, identities, [&](std::string_view bytes) { file += bytes; }).or_throw();
    return file;
}

}  // namespace

TEST_CASE("rates as plans write them") {
    const LinkRate hdr{4, Speed::hdr};
    const LinkRate split{2, Speed::hdr};
    for (const char* text : {"4xHDR", "4X HDR", "200000", "200,000", "200G", "200 Gb/s", "200G HDR cable", "hdr200"}) {
        CAPTURE(text);
        const PlannedRate rate = PlannedRate::parse(text).value();
        CHECK(rate.admits(hdr));
        CHECK((!rate.admits(split) && rate.is_above(split)));
    }
    CHECK(PlannedRate::parse("HDR100")->admits(split));
    CHECK_FALSE(PlannedRate::parse("HDR100")->admits({4, Speed::edr}));
    CHECK(PlannedRate::parse("FDR10")->parts.speed == Speed::fdr10);
    CHECK(PlannedRate::parse("4xXDR")->parts == LinkRate{4, Speed::xdr});
    for (const char* text : {"fast", "3x", "123G", "100 200"}) CHECK_FALSE(PlannedRate::parse(text));
}

TEST_CASE("a damaged plan is refused with its name, or each of its rows is accounted for") {
    Random random;
    std::size_t accepted = 0;
    for (int round = 0; round < 300; ++round) {
        auto plan = parse_plan(random.mutate(round % 2 == 0 ? sheet : topo), "f");
        if (!plan) CHECK(plan.error().message.starts_with("f: "));
        if (!plan) continue;
        ++accepted;
        const Snapshot snapshot = with_plan(std::move(*plan));
        const Diagnosis diagnosis = diagnose(snapshot);
        work_list(snapshot, diagnosis);
        for (const PlanRow& row : snapshot.fabrics[0].plans[0].rows) {
            const auto cites_it = [&](const Finding& finding) {
                return std::ranges::count(finding.facts.plan_lines, row.line, &PlanLine::line) != 0;
            };
            CHECK((agrees(row, snapshot.fabrics[0].topology) || std::ranges::any_of(diagnosis.findings, cites_it)));
        }
    }
    CHECK(accepted > 100);
}

TEST_CASE("a damaged bundle is refused with its name, or can still be checked") {
    const std::string file = bundle_of(with_plan(must(parse_plan(sheet, "site.csv"))), Identities::kept);
    std::string text;
    gunzip(file, mebibyte, [&](std::string_view piece) { text += piece; }).or_throw();
    CHECK(contains(text, "site.csv"));
    CHECK(contains(must_fail(gunzip(file, 100, [](std::string_view) {})).message, "more than the limit"));
    Random random;
    for (int round = 0; round < 200; ++round) {
        CHECK_FALSE(parse_bundle(file.substr(0, random.below(file.size())), "f"));
        auto bundle = parse_bundle(random.mutate(text), "f");
        if (!bundle) CHECK(bundle.error().message.starts_with("f: "));
        if (!bundle || !derive(bundle->snapshot)) continue;
        work_list(bundle->snapshot, diagnose(bundle->snapshot));
        CHECK(parse_bundle(bundle_of(bundle->snapshot, Identities::replaced), "g"));
    }
}

}  // namespace diag::test
