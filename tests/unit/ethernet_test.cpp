#include "host/lldp.hpp"
#include "model/ethernet_counters.hpp"
#include "support.hpp"

namespace diag::test {

TEST_CASE("four drivers' Ethernet counters get the same names") {
    const std::string text =
        GENERATE(as<std::string>(),
                 "NIC statistics:\r\n  rx_prio3_pause: 7\r\n  rx_crc_errors_phy: 2\r\n  rx_prio3_bytes: 9\r\n",
                 "  [0]: rx_discards: 1\n  rx_pfc_ena_frames_pri3: 7\n  rx_fcs_err_frames: 2\n",
                 "rx_priority_3_xon.nic: 5\nrx_priority_3_xoff.nic: 7\nrx_crc_errors.nic: 2");
    std::vector<NamedCounter> counters;
    add_ethernet_counters(parse_statistics(text), counters);
    CHECK(counters == std::vector<NamedCounter>{{"eth_rx_pauses_prio3", 7}, {"eth_crc_errors", 2}});
    add_ethernet_counters(parse_statistics("frames_rx_bad_fcs: 1\nrx_pripause_3_1us_count: 8\n"), counters);
    CHECK(counters.at(1).value == 3);
    CHECK(counts_flow_control(counters.at(2).name));
    CHECK(longest_pause(counters, "eth_rx_paused_usec", 16e-6).share == 0.5);
}

TEST_CASE("an LLDP frame gives the switch and its port, and a changed one never crashes") {
    const auto frame = *from_hex(
        "020704020000000009"
        "040405457431"
        "06020078"
        "0a056c65616639"
        "100c0501c000020b020000000100"
        "fe0600120f042400"
        "0000");
    const LldpNeighbour found = parse_lldp_frame(frame).value();
    CHECK((found.name == "leaf9" && found.port == "Et1" && found.address == "192.0.2.11" && found.max_frame == 9216U));
    Random random;
    for (int round = 0; round < 3000; ++round) {
        const std::string changed = random.mutate({frame.begin(), frame.end()});
        const auto other = parse_lldp_frame(std::vector<std::uint8_t>(changed.begin(), changed.end()));
        if (other) REQUIRE_FALSE(other->port.empty());
    }
}

TEST_CASE("lldpctl's JSON is understood in each of its shapes") {
    const std::string named = R"({"eth0": {"chassis": {"sw": {"id": {"value": "x"}, "mgmt-ip": ["192.0.2.1", "::1"]}},
                                          "port": {"id": {"value": "p1"}, "mfs": "9216"}}})";
    const std::string unnamed = R"({"eth1": {"chassis": {"id": {"value": "02:00"}}, "port": {"id": {"value": "p2"}}}})";
    const std::string text = R"({"lldp": {"interface": [)" + named + "," + unnamed + "]}}";
    const auto both = must(parse_lldpctl_json(text));
    CHECK(
        (both.at("eth0").name == "sw" && both.at("eth0").address == "192.0.2.1" && both.at("eth0").max_frame == 9216U));
    CHECK(both.at("eth1").name == "02:00");
    CHECK(must(parse_lldpctl_json(R"({"lldp": {"interface": )" + named + "}}")).at("eth0").port == "p1");
    CHECK(must(parse_lldpctl_json(R"({"lldp": {}})")).empty());
    Random random;
    for (int round = 0; round < 1000; ++round) {
        if (const auto read = parse_lldpctl_json(random.mutate(text)); !read)
            CHECK(read.error().cause == Cause::bad_input);
    }
}

}  // namespace diag::test
