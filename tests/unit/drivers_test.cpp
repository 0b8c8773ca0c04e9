#include "model/driver_counters.hpp"

#include "core/near_miss.hpp"
#include "formats/baseline.hpp"
#include "model/growth.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("a narrow driver's counter loses no count, however often it wraps") {
    Random random;
    std::uint64_t counted = 0;
    std::uint64_t truth = 0;
    for (int step = 0; step < 5000; ++step) {
        const std::uint64_t before = truth & UINT32_MAX;
        truth += 1 + random.below(1U << 30);
        const auto growth =
            driver_growths(Driver::mlx5, {before}, {{"rx_write_requests", truth & UINT32_MAX}}, Interim::quiet)[0];
        REQUIRE_FALSE(growth->growth.reset);
        counted += growth->growth.amount;
    }
    CHECK(counted == truth);
}

TEST_CASE("a drop is a reset if another counter shows that the driver began again") {
    const auto growths = driver_growths(Driver::mlx5, {4'000'000'000, 70},
                                        {{"rx_write_requests", 5}, {"np_cnp_sent", 2}}, Interim::quiet);
    CHECK(growths[0]->growth.reset);
    CHECK(growths[0]->growth.amount == 5);
}

TEST_CASE("a driver is known by its module, or else by its counters") {
    CHECK(driver_of("bnxt_en", {{"out_of_sequence", 0}}) == Driver::bnxt_re);
    CHECK(driver_of("", {{"sent_pkts", 0}, {"duplicate_request", 0}}) == Driver::rxe);
    CHECK(driver_of("", {{"SDMAInt10,32", 0}}) == Driver::unknown);
}

TEST_CASE("a baseline that is cut anywhere is damaged, and a changed one never crashes") {
    Sample sample{.boot_id = "boot", .since_boot = seconds(9)};
    sample.ports.push_back(
        {.id = {"host", "mlx5_0", {}, 1}, .outcome = PortSample::Outcome::read, .driver = {{"a", 4}}});
    const std::string text = Baseline().text_with(sample);
    Baseline whole;
    REQUIRE(whole.read(text, sample));
    CHECK(whole.before(sample).ports.at(0).driver == sample.ports[0].driver);
    for (std::size_t size = 1; size + 2 < text.size(); ++size)
        CHECK(must_fail(Baseline().read(text.substr(0, size), sample)).cause == Cause::inconsistent);
    Random random;
    for (int round = 0; round < 500; ++round) {
        Baseline changed;
        if (changed.read(random.mutate(text), sample)) CHECK(changed.before(sample).ports.size() <= 1);
    }
}

TEST_CASE("only a near name is suggested") {
    const std::vector<std::string> known{"leaf01", "spine01", "gpu7"};
    CHECK(contains(did_you_mean("laef01", known), "leaf01"));
    CHECK(contains(did_you_mean("GPU07", known), "gpu7"));
    CHECK(did_you_mean("storage", known).empty());
}

}  // namespace diag::test
