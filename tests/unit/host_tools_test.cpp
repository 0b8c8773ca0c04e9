#include <rdma/rdma_netlink.h>

#include "diag/verbs.hpp"
#include "host/neighbour_text.hpp"
#include "host/resource_filter.hpp"
#include "mad/sa.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/reach.hpp"
#include "scripted.hpp"
#include "support.hpp"

namespace diag::test {
namespace {

// A provider that queues requests and completes them on demand, with stale immediate data.
struct FakeProvider {
    ibv_context context{};  // first, so that the callbacks can get from it to the rest
    ibv_cq cq{};
    std::array<ibv_qp, 2> qps{};
    std::array<ibv_wc, 64> posted{};
    std::size_t count = 0;
    std::size_t room = 64;
    ibv_wc next{};

    FakeProvider() {
        cq.context = &context;
        for (ibv_qp& qp : qps) {
            qp.context = &context;
            qp.send_cq = &cq;
            qp.qp_num = &qp == qps.data() ? 17 : 18;
        }
        context.ops.post_send = [](ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** bad) {
            auto& self = *reinterpret_cast<FakeProvider*>(qp->context);
            for (; request != nullptr && self.count < self.room; request = request->next) {
                ibv_wc& completion = self.posted.at(self.count++);
                completion.wr_id = request->wr_id;
                completion.qp_num = qp->qp_num;
                completion.wc_flags = IBV_WC_WITH_IMM;
            }
            *bad = request;
            return request == nullptr ? 0 : EIO;
        };
        context.ops.poll_cq = [](ibv_cq* queue, int, ibv_wc* out) {
            *out = reinterpret_cast<FakeProvider*>(queue->context)->next;
            return 1;
        };
    }

    ibv_wc complete(SendTracker& tracker, ibv_wc completion) {
        next = completion;
        REQUIRE(tracker.poll(1, &completion) == 1);
        return completion;
    }
};

std::vector<ibv_send_wr> chain_of(std::uint32_t first, std::size_t length) {
    std::vector<ibv_send_wr> chain(length);
    for (ibv_send_wr& request : chain) {
        request.wr_id = first;
        request.imm_data = 1000 + first;
        request.opcode = first++ % 2 == 0 ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
        request.next = &request == &chain.back() ? nullptr : &request + 1;
    }
    return chain;
}

std::string attribute(std::uint16_t type, Bytes content) {
    const std::array<std::uint16_t, 2> header{static_cast<std::uint16_t>(content.size() + 4), type};
    std::string bytes(reinterpret_cast<const char*>(header.data()), 4);
    bytes.append(content.begin(), content.end());
    bytes.resize((bytes.size() + 3) / 4 * 4);
    return bytes;
}

Resource connection_in(const std::string& entry) {
    Resource resource = decode_resource(
        ResourceType::cm_id, NetlinkAttributes({reinterpret_cast<const std::uint8_t*>(entry.data()), entry.size()}));
    resource.device = std::make_shared<RdmaDevice>(RdmaDevice{0, "mlx5_0", "ib"});
    return resource;
}

}  // namespace

TEST_CASE("the send tracker gives each completion its own wr_id and immediate data") {
    FakeProvider provider;
    SendTracker tracker(&provider.cq);
    for (const ibv_qp& qp : provider.qps) tracker.add(&qp, 4);
    ibv_send_wr* bad = nullptr;
    for (std::uint32_t first = 0; first < 60; first += 6) {
        provider.count = 0;
        auto one = chain_of(first, 3);
        auto other = chain_of(first + 3, 3);
        REQUIRE(tracker.post_send(provider.qps.data(), one.data(), &bad) == 0);
        REQUIRE(tracker.post_send(&provider.qps[1], other.data(), &bad) == 0);
        CHECK((one[1].wr_id == first + 1 && one[1].next == &one[2]));
        // Only the last of each chain is signalled.
        const ibv_wc plain = provider.complete(tracker, provider.posted[5]);
        CHECK((plain.wr_id == first + 5 && plain.wc_flags == 0));
        const ibv_wc with_data = provider.complete(tracker, provider.posted[2]);
        CHECK((with_data.wr_id == first + 2 && with_data.imm_data == 1002 + first));
    }
    ibv_wc receive = provider.posted[0];
    receive.wr_id = 1;
    receive.status = IBV_WC_WR_FLUSH_ERR;
    CHECK(provider.complete(tracker, receive).wr_id == 1);
}

TEST_CASE("the send tracker keeps count when a chain is refused halfway") {
    FakeProvider provider;
    SendTracker tracker(&provider.cq);
    auto chain = chain_of(0, 6);
    ibv_qp* qp = provider.qps.data();
    ibv_send_wr* bad = nullptr;
    CHECK(tracker.post_send(qp, chain.data(), &bad) == EINVAL);
    tracker.add(qp, 4);
    provider.room = 1;
    CHECK((tracker.post_send(qp, chain.data(), &bad) == EIO && bad == &chain[1]));
    provider.room = 64;
    CHECK((tracker.post_send(qp, bad, &bad) == ENOMEM && bad == &chain[4] && chain[3].next == &chain[4]));
    CHECK(provider.complete(tracker, provider.posted[1]).wr_id == 1);
    CHECK(tracker.post_send(qp, bad, &bad) == 0);
    CHECK(provider.complete(tracker, provider.posted[4]).imm_data == 1004);
}

TEST_CASE("a resource is decoded past attributes that are new or malformed, and filtered") {
    const std::string entry =
        attribute(999, bytes_of(7U)) + attribute(RDMA_NLDEV_ATTR_RES_CM_IDN, bytes_of(5U)) +
        attribute(RDMA_NLDEV_ATTR_RES_LQPN, bytes_of(std::array<char, 3>{})) +
        attribute(RDMA_NLDEV_ATTR_RES_DST_ADDR, bytes_of(socket_address(*parse_gid("2001:db8::1"), 7174, "")));
    const auto matches = [&](const std::vector<std::string>& words) {
        return must(ResourceFilter::parse(ResourceType::cm_id, words)).matches(connection_in(entry));
    };
    CHECK(matches({"dst-port", "1,7000-7200", "DST-ADDR", "2001:DB8:0::1", "link", "mlx5_0/-", "cm-idn", "0x5"}));
    CHECK_FALSE((matches({"dst-port", "7175"}) || matches({"lqpn", "0-99999999"}) || matches({"link", "mlx5_0/1"})));
    const std::vector<std::string> unknown{"dport", "1"};
    CHECK(contains(must_fail(ResourceFilter::parse(ResourceType::cm_id, unknown)).hint.text, " dst-port "));
    Random random;
    for (int round = 0; round < 3000; ++round) {
        REQUIRE(connection_in(random.mutate(entry)).fields.size() <= 7);
        const std::vector<std::string> words{"dst-port", random.mutate("1,7000-7200")};
        const auto filter = ResourceFilter::parse(ResourceType::cm_id, words);
        REQUIRE((filter || filter.error().message.starts_with("dst-port takes")));
    }
}

TEST_CASE("a neighbour table reads the same however it was saved") {
    const std::string clean =
        "10.0.0.7 dev ib0.8001 lladdr 80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:10:00:7a STALE\n"
        "fe80::1 dev eth0 lladdr 02:00:00:00:00:01 router REACHABLE\n10.0.0.8 dev ib0  FAILED\n";
    const std::vector<Neighbour> table = must(parse_neighbours(clean, "n"));
    REQUIRE(table.size() == 3);
    CHECK(to_string(*gid_in(table[0].link_address)) == "fe80::2:c903:10:7a");
    CHECK((table[0].netdev == "ib0.8001" && !gid_in(table[1].link_address) &&
           table[2].state == Neighbour::State::failed));
    for (const std::string& text :
         {replaced(clean, "\n", " \r\n\r\n"), "\xEF\xBB\xBF" + clean, "[root@head ~]# ip neigh\n" + clean,
          replaced(clean, " ", "\t"), replaced(clean, " ", "\u00A0"),
          replaced(clean, "10.0.0.7", "\x1b[35m10.0.0.7\x1b[0m"), replaced(clean, "7a STALE", "7A stale")})
        CHECK(must(parse_neighbours(text, "n")) == table);
    CHECK(must_fail(parse_neighbours(clean.substr(0, 60), "n")).message.starts_with("n:1:"));
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const auto parsed = parse_neighbours(random.mutate(clean), "n");
        REQUIRE((parsed || parsed.error().message.starts_with("n:")));
    }
}

TEST_CASE("an alias GUID is found through the subnet administrator") {
    Bench bench;
    FakeFabric fabric;
    fabric.link({fabric.add(NodeType::adapter, 1, "here"), 1}, {fabric.add(NodeType::adapter, 1, "there"), 1});
    bench.wire.script = [&](const Sent& request) -> Answer {
        if (is_smp(request.mad_class())) return fabric(request);
        auto path = decode<PathRecord>(request.payload());
        path.write(PathRecord::by_dlid.field, 2);
        return answer(request, path.bytes, path.dgid().guid() == Guid{0xA11A5} ? 0 : 0x300);
    };
    const Topology topology = must(bench.session.run(discover(bench.session)));
    Sysfs sysfs;
    const NameMap names;
    for (const Guid guid : {Guid{0xA11A5}, Guid{0xDEAD}}) {
        Reach reach = first_look({.asked = "x", .gid = Gid::from(bench.session.port().subnet_prefix(), guid)}, {});
        bench.session.run(find_on_fabric(reach, bench.session, sysfs, topology, names));
        CHECK(reach.verdict == (guid == Guid{0xDEAD} ? Reach::Verdict::not_connected : Reach::Verdict::connected));
        CHECK((guid == Guid{0xDEAD} ? !reach.port : reach.port == PortRef{1, 1}));
    }
}

}  // namespace diag::test
