// Partitions, the ledger of isolated links, required firmware, and what a switch tells of its power.
#include <random>

#include "catch.hpp"
#include "checks/optics/required_firmware.hpp"
#include "model/partitions.hpp"
#include "query/cable/chassis.hpp"
#include "store/isolation_ledger.hpp"

namespace diag {
namespace {

TEST_CASE("two limited members of a partition cannot talk") {
    CHECK(keys_in_use({0x8001, 0, 0x0001, 0x8000, 0x7FFF, 0x8001}) == PKeys{0x7FFF, 0x8001});
    CHECK(share_a_partition({0x7FFF, 0x8001}, {0x0001}));
    CHECK_FALSE(share_a_partition({0x0001, 0x7FFF}, {0x0001, 0x7FFF, 0x8002}));
    CHECK(keys_lacking_in({0x0001, 0xFFFF}, {0x7FFF, 0x8001}) == PKeys{0x8001});
}

TEST_CASE("firmware is compared by its numbers") {
    const auto meets = [](const char* firmware, const char* required) {
        return RequiredFirmware::parse(required).or_throw().is_met_by(firmware);
    };
    CHECK(meets("27.2012.0900", "MT_1:27.2012.900"));
    CHECK(meets("28.100.1", "MT_1 = 28.43.1014+"));
    CHECK_FALSE(meets("28.43.1016", "MT_1:28.43.1014"));
    CHECK_FALSE(meets("unknown", "MT_1:28.43.1014+"));
}

TEST_CASE("random bytes are hardly ever taken for a failed power supply") {
    std::mt19937 chance(1);
    std::size_t believed = 0;
    for (int round = 0; round < 2000; ++round) {
        std::vector<std::uint8_t> bytes(chance() % 200);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(chance()); });
        believed += decode_supplies(bytes).empty() ? 0U : 1U;
    }
    CHECK(believed < 30);
}

TEST_CASE("a ledger reads back as it was written, and a damaged one is read or refused") {
    std::mt19937_64 chance(1);
    const auto text = [&] { return std::string(chance() % 9, "\"\\\n,x"[chance() % 5]) + "\u00e9"; };
    const auto end = [&] {
        return Isolation::End{{chance()}, {chance()}, static_cast<PortNumber>(chance()), text(), Panel::qm9700};
    };

    for (int round = 0; round < 100; ++round) {
        Isolations entries(1 + (chance() % 3));
        for (Isolation& each : entries) {
            each = {chance(), static_cast<Isolation::State>(chance() % 7), {{end(), end()}}, {4, Speed::ndr}};
            each.taken = {text(), WallTime(milliseconds(chance() % (1ULL << 41))), text(), text()};
            if (!each.is_open()) each.ended = each.taken;
        }

        std::string file = to_ledger_file(entries);
        CHECK(to_ledger_file(parse_ledger("\xEF\xBB\xBF" + file, "f").or_throw()) == file);
        CHECK_FALSE(parse_ledger(file.substr(0, 1 + (chance() % (file.size() - 3))), "f"));

        file[chance() % file.size()] = static_cast<char>(chance());
        const auto damaged = parse_ledger(file, "f");
        CHECK((damaged ? std::ranges::none_of(*damaged, [](const Isolation& each) { return each.links.empty(); })
                       : damaged.error().message.starts_with("f")));
    }
}

}  // namespace
}  // namespace diag
