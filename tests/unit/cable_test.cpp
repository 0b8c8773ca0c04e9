#include <random>

#include "core/csv_reader.hpp"
#include "formats/ber_limits_file.hpp"
#include "formats/eeprom.hpp"
#include "model/ber_limits.hpp"
#include "query/cable/registers.hpp"
#include "render/csv.hpp"
#include "store/history.hpp"
#include "store/recorder.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("any module memory or register decodes to sane figures") {
    Random random;
    const auto noise = [&](std::size_t size) {
        std::vector<std::uint8_t> bytes(size);
        for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
        return bytes;
    };
    for (int round = 0; round < 1000; ++round) {
        const auto read = [&](std::optional<unsigned> page) {
            auto bytes = noise(random.below(9) == 0 ? 5 : 128);
            if (!page) bytes[0] = round % 2 == 0 ? 0x11 : 0x19;
            return bytes;
        };
        for (Module module : {decode_eeprom(read).value_or(Module{}), decode_module_page(noise(random.below(220)))}) {
            std::vector<unsigned> own(1 + random.below(4));
            for (unsigned& lane : own) lane = static_cast<unsigned>(random.below(12));
            keep_lanes(module, own);
            drop_unused_lanes(module);
            REQUIRE(module.lanes.size() <= own.size());
            for (const Lane& lane : module.lanes) REQUIRE(std::isfinite(dbm_of(lane.receive_mw.value_or(1))));
        }
        REQUIRE(decode_statistics(noise(212)).raw.value_or(0) >= 0);
    }
}

TEST_CASE("CSV that we write is read back") {
    Random random;
    for (int round = 0; round < 500; ++round) {
        std::vector<std::string> cells{"a", "b", "c", "d", "e", "f", "g"};
        for (int letter = 0; letter < 5; ++letter) cells[random.below(7)].insert(1, 1, "\",; x"[random.below(5)]);
        for (std::string& cell : cells) cell += '.';
        REQUIRE(must(parse_csv("\xEF\xBB\xBF\r\n" + csv_line({cells.begin(), cells.end()}))).at(0).cells == cells);
    }
    CHECK(contains(must_fail(parse_csv("a\n\"b,c\n")).message, "line 2"));
}

TEST_CASE("the limit depends on the ASIC, the speed, the FEC and the medium") {
    CableEnd end{.module = Module{Module::Kind::copper}, .fec = 12};
    const Asic newer{.process_nm = 7};
    const BerLimits limits = default_ber_limits();
    CHECK(limits_for(limits, Speed::ndr, end, &newer).raw == 1e-6);
    CHECK(limits_for(limits, Speed::hdr, end, &newer).raw == 1e-7);
    CHECK(limits_for(limits, Speed::hdr, end, nullptr).raw == 1e-5);
    CHECK_FALSE(limits_for(limits, Speed::xdr, end, &newer).raw);
    end.module->kind = Module::Kind::optical;
    CHECK(limits_for(limits, Speed::ndr, end, &newer).raw == 1e-5);

    const std::string table = "ASIC,Speed,FEC OPCODE,Media Type,Pre-FEC BER Error\n7nm,XDR,12,Active,2.00E-06\n";
    CHECK(limits_for(must(parse_ber_limits(table, "f")), Speed::xdr, end, &newer).raw == 2e-6);
    Random random;
    for (int round = 0; round < 1000; ++round) {
        if (const auto read = parse_ber_limits(random.mutate(table), "f"); !read)
            REQUIRE(read.error().cause == Cause::bad_input);
    }
}

TEST_CASE("one fading lane among 1,000 noisy ones is ranked first, and alone") {
    const Tree tree;
    const std::string path = tree.root() + "/history.db";
    Recorder recorder = must(Recorder::open(path, Recorder::Keep::history));
    Sample sample{.time = WallTime(std::chrono::days(20000)), .boot_id = "boot"};
    const WallTime start = sample.time;
    constexpr std::uint64_t cables = 251;
    for (std::uint64_t guid = 1; guid <= cables; ++guid)
        sample.ports.push_back({.id = {.guid = {guid}, .number = 1}, .outcome = PortSample::Outcome::read});
    std::mt19937 generator(1);
    std::normal_distribution<double> noise(0, 0.25);
    std::vector<CableEnd> ends(cables);
    for (int step = 0; step < 120; ++step) {
        const double day = step / 4.0;
        std::vector<CableGauges> gauges;
        for (std::size_t at = 0; at < cables; ++at) {
            ends[at].module = Module{.serial = "SN" + std::to_string(at), .receive_bounds = {0.1, 3}};
            ends[at].ber.raw = std::pow(10, -9 + noise(generator));
            for (int lane = 0; lane < 4; ++lane) {
                const double dbm = -1 - (0.3 * lane) + (0.3 * std::sin(6.283 * day)) + noise(generator) -
                                   (at == 77 && lane == 0 ? 0.1 * day : 0);
                ends[at].module->lanes.push_back({std::pow(10, dbm / 10)});
            }
            gauges.push_back({sample.ports[at].id, &ends[at]});
        }
        must(must(recorder.record(sample)).stored);
        must(recorder.record(gauges));
        must(recorder.tidy({}));
        sample.time += std::chrono::hours(6);
        sample.since_boot += std::chrono::hours(6);
    }
    const auto [judged, worsening] = must(must(History::open(path, {})).cable_trends());
    CHECK(judged == cables);
    REQUIRE(worsening.size() == 1);
    CHECK((worsening[0].serial == "SN77" && worsening[0].lane == 1U));
    CHECK(std::chrono::abs(*worsening[0].crossing - (start + std::chrono::days(90))) < std::chrono::days(10));
}

}  // namespace diag::test
