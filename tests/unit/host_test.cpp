#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/files.hpp"
#include "host/gid_table.hpp"
#include "host/local_counters.hpp"
#include "host/port_choice.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

struct Host : Tree {
    Sysfs sysfs{{.root = root()}};

    LocalPort choose(Purpose purpose = Purpose::local, const PortSelector& selector = {}) {
        return must(choose_port(sysfs, selector, purpose));
    }
    LocalCounters counters() { return must(read_local_counters(sysfs, choose())); }
};

constexpr const char* empty_gid = "0000:0000:0000:0000:0000:0000:0000:0000";

// Ends the read that is stuck on `fifo`, and lets no other stick.
void wake(const std::string& fifo) {
    const FileDescriptor writer = must(open_file(fifo, O_WRONLY));
    REQUIRE(unlink(fifo.c_str()) == 0);
}

}  // namespace

TEST_CASE("each kind of port says what it can do") {
    Host host;
    host.add_port("ib", 1);
    host.add_port("roce", 1, {{"link_layer", "Ethernet"}});
    host.add_port("vf", 1, {{"../../device/physfn/vendor", "0x15b3"}});
    host.add_port("opa", 1, {{"sl2sc/0", "0"}});
    host.add_port("siw", 1, {{"../../node_type", "4: RNIC"}, {"link_layer", "Ethernet"}, {"pkeys/0", ""}});
    host.add_port("efa", 1, {{"../../node_type", "7: unspecified"}, {"link_layer", "Unknown"}});
    host.add_port("unloaded", 1);
    int index = 0;
    for (const char* device : {"ib", "roce", "vf", "opa"}) host.add_umad(index++, device, 1);
    const auto abilities = [&](const char* device) {
        const LocalPort port = host.choose(Purpose::local, {device});
        return std::string(name_of(port.technology)) + (port.smi ? " smi" : "") + (port.gsi ? " gsi" : "") +
               (port.virtual_function ? " vf" : "");
    };
    CHECK(abilities("ib") == "infiniband smi gsi");
    CHECK(abilities("roce") == "roce gsi");
    CHECK(abilities("vf") == "infiniband smi gsi vf");
    CHECK(abilities("opa") == "omni_path");
    CHECK(abilities("siw") == "iwarp");
    CHECK(abilities("efa") == "other");
    CHECK(abilities("unloaded") == "infiniband");
    CHECK(contains(why_no_gsi(host.choose(Purpose::local, {"unloaded"})).hint.text, "modprobe ib_umad"));
}

TEST_CASE("an XDR adapter is paired with its SMI device by GUID, not by name") {
    Host host;
    host.add_port("z_data", 1, {{"cap_mask", "0xa651ec48"}});
    host.add_port("a_planes", 1, {{"state", "1: DOWN"}});
    host.add_port("a_planes", 2);
    host.add_port("smi0", 1, {{"gids/0", "fe80::99"}, {"state", "1: DOWN"}, {"phys_state", "2: Polling"}});
    host.add_umad(0, "z_data", 1);
    host.add_umad(1, "a_planes", 1);
    host.add_umad(2, "a_planes", 2);
    for (const char* device : {"", "z_data", "a_planes"}) {
        const LocalPort port = host.choose(Purpose::subnet, {device});
        CHECK(std::tuple(port.device, port.gsi->name, port.smi->name) == std::tuple("z_data", "umad0", "umad2"));
    }
    CHECK(must(read_inventory(host.sysfs)).data_ports().size() == 2);
}

TEST_CASE("the default port depends on what the command needs") {
    Host host;
    host.add_port("a_eth", 1, {{"link_layer", "Ethernet"}});
    host.add_port("b_down", 1, {{"state", "1: DOWN"}, {"phys_state", "2: Polling"}});
    CHECK(host.choose(Purpose::local).device == "a_eth");
    CHECK(host.choose(Purpose::subnet).device == "b_down");
    CHECK_FALSE(host.choose(Purpose::subnet).usable_lid());
    host.add_port("c_no_guid", 1, {{"gids/0", "fe80::"}});
    host.add_port("d_good", 2, {{"lid", "0xffff"}});
    CHECK(host.choose(Purpose::local).device == "d_good");
    CHECK_FALSE(host.choose().usable_lid());
    CHECK(host.choose(Purpose::local, {.number = 1}).device == "c_no_guid");
    CHECK(must_fail(choose_port(host.sysfs, {"d_good", 1}, Purpose::local)).message == "d_good has no port 1");
}

TEST_CASE("there is no limit on devices, ports or names") {
    Host host;
    const std::string name = "a_device_name_longer_than_libibumad_holds_";
    for (int device = 0; device < 70; ++device) host.add_port(name + std::to_string(device), 1);
    for (int port = 2; port <= 12; ++port) host.add_port(name + "1", port);
    host.add_umad(300, name + "1", 12);
    const Inventory inventory = must(read_inventory(host.sysfs));
    REQUIRE(inventory.devices.size() == 70);
    CHECK(inventory.devices[2].name == name + "2");
    CHECK(inventory.devices[1].ports.back().number == 12);
    CHECK(host.choose(Purpose::local, {name + "1", 12}).gsi->name == "umad300");
    CHECK(must_fail(read_inventory(host.sysfs, name)).cause == Cause::not_found);
}

TEST_CASE("a rate may lack its speed, or be missing") {
    Host host;
    host.add_port("a", 1, {{"rate", "10 Gb/sec (4X)"}});
    host.add_port("a", 2, {{"rate", ""}});
    host.add_port("a", 3, {{"rate", "800 Gb/sec (4X XDR)"}});
    const auto ports = must(read_inventory(host.sysfs)).data_ports();
    CHECK((ports[0].rate_gbps == 10 && ports[0].rate == LinkRate{4, Speed::unknown}));
    CHECK((!ports[1].rate_gbps && ports[1].rate == LinkRate{}));
    CHECK(ports[2].rate == LinkRate{4, Speed::xdr});
}

TEST_CASE("a stuck device costs its deadline and hides no other; an excluded one is not touched") {
    Host host;
    host.add_port("good", 1);
    host.add_port("stuck", 1, {{"rate", ""}});
    const std::string fifo = host.root() + "/class/infiniband/stuck/ports/1/rate";
    REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
    Sysfs impatient({.root = host.root(), .time_limit = milliseconds(700)});
    const Inventory inventory = must(read_inventory(impatient));
    CHECK(inventory.devices.size() == 1);
    CHECK(inventory.errors.at(0).message == "stuck: reading its sysfs files does not finish");
    Sysfs careful({.root = host.root(), .excluded = {"st*"}});
    CHECK(must(read_inventory(careful)).errors.empty());

    wake(fifo);
    const Instant give_up = Clock::now() + seconds(30);
    while (must(read_inventory(impatient)).devices.size() < 2) REQUIRE(Clock::now() < give_up);
}

TEST_CASE("what a reader throws on its thread reaches the caller") {
    Host host;
    const auto reader = [](const Directory&, std::size_t) -> int { throw std::bad_alloc(); };
    CHECK_THROWS_AS(host.sysfs.read_devices({"a", "b", "c"}, reader), std::bad_alloc);
}

TEST_CASE("the management P_Key and the subnet prefix come from the port") {
    Host host;
    host.add_port("a", 1,
                  {{"pkeys/0", "0x8001"}, {"pkeys/2", "0x7fff"}, {"pkeys/10", "0xffff"}, {"gids/0", "fec0:0:0:7::1"}});
    host.add_port("a", 2, {{"pkeys/0", "0x8001"}, {"pkeys/2", "0x7fff"}});
    const auto ports = must(read_inventory(host.sysfs)).data_ports();
    CHECK(ports[0].management_pkey_index == 10);
    CHECK(ports[1].management_pkey_index == 2);
    CHECK(ports[0].gid->prefix() == 0xFEC0000000000007);
    CHECK(find_pkey_index(host.sysfs, ports[0], 0x0001) == 0);
}

TEST_CASE("GIDs are found anywhere in the table, and chosen by address and version") {
    Host host;
    host.add_port("a", 1,
                  {{"link_layer", "Ethernet"},
                   {"gids/0", empty_gid},
                   {"gids/3", empty_gid},
                   {"gids/4", "fe80::1"},
                   {"gids/10", "::ffff:c000:201"},
                   {"gid_attrs/types/10", "IB/RoCE v1"},
                   {"gids/11", "::ffff:c000:201"},
                   {"gid_attrs/types/11", "RoCE v2"},
                   {"gids/12", "::ffff:c633:6401"},
                   {"gid_attrs/types/12", "RoCE v2"}});
    CHECK(to_string(*host.choose().gid) == "fe80::1");
    const auto table = must(read_gid_table(host.sysfs, host.choose()));
    CHECK(table.size() == 4);
    CHECK(choose_source_gid(table, *parse_gid("192.0.2.9"))->index == 11);
    CHECK(choose_source_gid(table, *parse_gid("198.51.100.9"))->index == 12);
    CHECK(choose_source_gid(table, *parse_gid("fe80::2"))->index == 4);
    CHECK_FALSE(choose_source_gid(table, *parse_gid("2001:db8::1")));
}

TEST_CASE("sysfs counters have the right unit and top, and an unreadable one is absent") {
    Host host;
    host.add_port("a", 1,
                  {{"counters/port_xmit_data", "1000"},
                   {"counters/symbol_error", "N/A (no PMA)"},
                   {"counters/port_rcv_errors/is_a_directory", "1"},
                   {"counters/link_downed", "255"},
                   {"counters/port_xmit_discards", "65535"},
                   {"counters/port_xmit_wait", "4294967295"},
                   {"counters/VL15_dropped", "70000"},
                   {"counters/port_rcv_data", "4294967295"},
                   {"counters/unicast_rcv_packets", "1"},
                   {"hw_counters/tx_bytes", "5"}});
    const CounterSet counters = host.counters().standard;
    CHECK(counters[Counter::xmit_data]->value() == 4000U);
    CHECK((!counters[Counter::symbol_errors] && !counters[Counter::rcv_errors]));
    for (const Counter stuck : {Counter::link_downed, Counter::xmit_discards, Counter::xmit_wait})
        CHECK(counters[stuck]->saturated());
    CHECK((!counters[Counter::vl15_dropped]->saturated() && !counters[Counter::rcv_data]->saturated()));
}

TEST_CASE("driver counters get the common name and unit, and unknown ones pass through") {
    Host host;
    const std::string file = GENERATE("tx_bytes", "hw_tx_bytes_cnt");
    host.add_port("a", 1,
                  {{"counters/port_xmit_data", "N/A (no PMA)"},
                   {"hw_counters/" + file, "1000"},
                   {"hw_counters/lifespan", "10"},
                   {"hw_counters/SDMAInt10,32", "3"}});
    const LocalCounters local = host.counters();
    CHECK(local.source == LocalCounters::Source::hw_counters);
    CHECK(local.standard[Counter::xmit_data]->value() == 1000U);
    CHECK(local.standard[Counter::xmit_data]->stock_value(Unit::data) == 250);
    CHECK(local.driver == std::vector<NamedCounter>{{"SDMAInt10,32", 3}, {file, 1000}});
}

TEST_CASE("a stuck device costs the library one thread however often it is asked, and is read again once it wakes") {
    Host host;
    host.add_port("good", 1);
    host.add_port("stuck", 1, {{"rate", ""}});
    const std::string fifo = host.root() + "/class/infiniband/stuck/ports/1/rate";
    REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
    const auto devices_read = [&] {
        Sysfs fresh({.root = host.root(), .time_limit = milliseconds(700)});
        return must(read_inventory(fresh)).devices.size();
    };
    const auto left_behind = [] {
        const Directory tasks(Directory::fetch_directly, "/proc/self/task");
        return std::ranges::count_if(tasks.names(), [&](const std::string& task) {
            return (tasks / task).text("comm").value_or("").starts_with("diag-");
        });
    };
    const auto before = left_behind();
    for (int call = 0; call < 5; ++call) CHECK(devices_read() == 1);
    CHECK(left_behind() == before + 1);

    wake(fifo);
    for (const Instant give_up = Clock::now() + seconds(30); left_behind() > before;) REQUIRE(Clock::now() < give_up);
    CHECK(devices_read() == 2);
}

}  // namespace diag::test
