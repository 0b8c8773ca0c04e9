#include <fmt/format.h>

#include <random>

#include "analysis/mesh/suspect.hpp"
#include "catch.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "workflows/mesh_survey.hpp"

namespace diag {
namespace {

using State = MeshPair::State;
using Pairs = std::vector<MeshPair>;
using Names = std::vector<std::string>;
using Random = std::mt19937_64;

MeshEnd end_at(std::size_t host, std::size_t rail) {
    return {fmt::format("h{}", host), fmt::format("mlx5_{}", rail), fmt::format("10.{}.0.{}", rail, host),
            static_cast<std::uint8_t>(rail)};
}

MeshPair pair_of(std::size_t from, std::size_t to, State state, std::size_t rail = 0) {
    return {end_at(from, rail), end_at(to, rail), state, Losses{16, state == State::ok ? 0U : 16U}};
}

// Every pair of 6 hosts on 3 rails.
Pairs job(const std::function<State(std::size_t, std::size_t, std::size_t)>& state_of) {
    Pairs pairs;
    for (std::size_t at = 0; at < 108; ++at) {
        const std::size_t from = at % 6, to = at / 6 % 6, rail = at / 36;
        if (from != to) pairs.push_back(pair_of(from, to, state_of(from, to, rail), rail));
    }
    return pairs;
}

// 64 flows. `flow` gives the hops of one, and the chance that it loses a datagram.
MeshPair traced(Random& random, std::size_t to, const std::function<std::pair<Names, double>()>& flow) {
    MeshPair pair = pair_of(0, to, State::lossy);
    MeshPath all;
    for (int at = 0; at < 64; ++at) {
        const auto [hops, chance] = flow();
        const auto lost = [&, p = chance](std::uint32_t sent) {
            return std::binomial_distribution<std::uint32_t>(sent, p)(random);
        };
        MeshPath path{hops, {1, 0}, {8, lost(8)}, {4, lost(4)}};
        path.flows.lost = path.small.lost + path.full.lost > 0 ? 1 : 0;
        all += pair.paths.emplace_back(path);
    }
    pair.flows = all.flows;
    pair.small = all.small;
    pair.full = all.full;
    return pair;
}

Names verdict(const Pairs& pairs) {
    Names names;
    for (const Suspect& each : find_suspects(pairs))
        names.emplace_back(
            trim(fmt::format("{} {}", name_of(each.kind), each.place.address.value_or(each.place.host.value_or("")))));
    std::ranges::sort(names);
    return names;
}

MeshPacket random_packet(Random& random) {
    const auto byte = [&] { return static_cast<std::uint8_t>(random()); };
    const auto qp = [&] { return static_cast<std::uint32_t>(random() >> 40); };
    MeshPacket packet{static_cast<MeshPacket::Kind>(random() % 6),
                      random(),
                      byte(),
                      static_cast<std::uint8_t>(byte() % 32),
                      qp(),
                      byte(),
                      byte(),
                      byte() % 2 == 0};
    if (packet.kind == MeshPacket::Kind::tally) {
        packet.arrived.resize(random() % (max_mesh_flows + 1));
        for (auto& bits : packet.arrived) bits = static_cast<std::uint32_t>(random());
    }
    if (packet.kind == MeshPacket::Kind::welcome) {
        packet.host.assign(random() % 65, 'h');
        packet.rails.resize(random() % (max_mesh_rails + 1));
        for (auto& rail : packet.rails)
            rail = {Gid::from(random(), {random()}), qp(), static_cast<std::uint16_t>(random()), byte(),
                    std::string(random() % 33, 'd')};
    }
    return packet;
}

TEST_CASE("a mesh packet survives the wire, and a damaged one does no harm") {
    Random random(1);
    for (int round = 0; round < 2000; ++round) {
        const MeshPacket packet = random_packet(random);
        auto bytes = encode_mesh_packet(packet);
        REQUIRE(bytes.size() <= mesh_request_size);
        REQUIRE((decode_mesh_packet(bytes) == packet));
        REQUIRE(!decode_mesh_packet(Bytes(bytes).first(random() % bytes.size())));
        bytes[random() % mesh_header_size] = static_cast<std::uint8_t>(random());
        if (const auto read = decode_mesh_packet(bytes)) REQUIRE(encode_mesh_packet(*read).size() <= bytes.size());
    }
}

TEST_CASE("mesh results are read back from mixed lines, and damage is never silent") {
    Random random(2);
    for (int round = 0; round < 100; ++round) {
        Pairs pairs;
        std::vector<Names> outputs(3);
        for (std::size_t host = 0; host < outputs.size(); ++host) {
            MeshPair& pair = pairs.emplace_back(pair_of(host, 9, static_cast<State>(random() % 14)));
            pair.to.host = "";
            for (int at = 0; at < 8; ++at) *pair.to.host += std::string_view("{}\"\\: a\n")[random() % 8];
            const std::string text = to_json(Record{{"schema", 1}, {"pairs", pack(Pairs{pair})}},
                                             random() % 2 == 0 ? JsonLayout::indented : JsonLayout::one_line);
            for (const auto line : split(text, '\n'))
                outputs[host].insert(outputs[host].begin(), fmt::format("n{}: {}\r\n", host, line));
        }
        std::string mixed;
        while (!std::ranges::all_of(outputs, &Names::empty)) {
            Names& lines = outputs[random() % outputs.size()];
            if (lines.empty()) continue;
            mixed += lines.back();
            lines.pop_back();
        }
        const Mesh mesh = parse_mesh("\xEF\xBB\xBF" + mixed).or_throw();
        REQUIRE(mesh.errors.empty());
        REQUIRE(std::ranges::is_permutation(mesh.pairs, pairs));

        const auto cut = parse_mesh(mixed.substr(0, mixed.rfind('}')));
        REQUIRE((cut && cut->pairs.size() == 2 && cut->errors.size() == 1));
        for (int at = 0; at < 3; ++at) mixed[random() % mixed.size()] = static_cast<char>(random());
        if (const auto damaged = parse_mesh(mixed))
            REQUIRE(find_suspects(damaged->pairs).size() <= damaged->pairs.size());
    }
}

TEST_CASE("a sample of peers is bounded, mutual, and leaves nobody out") {
    for (std::size_t size = 2; size < 70; ++size) {
        for (std::size_t own = 0; own < size; ++own) {
            const auto peers = sample_of(size, own, 8);
            REQUIRE(peers.size() == std::min<std::size_t>(size - 1, 8));
            REQUIRE(std::ranges::count(peers, own) == 0);
            for (const std::size_t peer : peers) REQUIRE(std::ranges::count(sample_of(size, peer, 8), own) == 1);
        }
    }
}

TEST_CASE("one cause in a job gives one suspect") {
    const auto where = [](const auto& fails, State state = State::silent) {
        return verdict(job(
            [&](auto from, auto to, auto rail) { return fails(from, rail) || fails(to, rail) ? state : State::ok; }));
    };
    CHECK(where([](auto, auto) { return false; }).empty());
    CHECK(where([](auto host, auto) { return host == 2; }, State::untested).empty());
    CHECK(where([](auto host, auto rail) { return host == 2 && rail == 1; }) == Names{"adapter 10.1.0.2"});
    CHECK(where([](auto host, auto) { return host == 2; }) == Names{"host h2"});
    CHECK(where([](auto, auto rail) { return rail == 1; }) == Names{"rail"});
    CHECK(where([](auto host, auto rail) { return host < 3 && rail == 1; }) == Names{"group"});
    CHECK(where([](auto, auto) { return true; }) == Names{"path"});
    CHECK(verdict(job([](auto from, auto to, auto) { return from / 3 == to / 3 ? State::ok : State::silent; })) ==
          Names{"path"});
}

TEST_CASE("an adapter is not blamed on thin evidence") {
    const MeshPair witness = pair_of(0, 1, State::ok);
    MeshPair deaf = pair_of(0, 2, State::ip_only);
    CHECK(verdict({deaf}) == Names{"path"});
    CHECK(verdict({witness, deaf}) == Names{"adapter 10.0.0.2"});
    CHECK(verdict({witness, pair_of(0, 2, State::silent)}) == Names{"path"});
    CHECK(verdict({witness, pair_of(0, 2, State::no_route)}) == Names{"route 10.0.0.0"});
    deaf.ip = Losses{16, 5};
    CHECK(verdict({witness, deaf}) == Names{"path"});
    deaf.ip.reset();
    deaf.to = {deaf.to.host, std::nullopt, deaf.to.address};  // as without a responder
    CHECK(verdict({witness, deaf}) == Names{"path"});
}

TEST_CASE("a switch is blamed only when the flows show it") {
    Random random(3);
    const auto pick = [&](const char* name, unsigned count) { return name + std::to_string(random() % count); };
    const auto judged = [&](std::size_t count, const auto& flow) {
        Pairs pairs;
        for (std::size_t to = 1; to <= count; ++to) pairs.push_back(traced(random, to, flow));
        return verdict(pairs);
    };
    for (int round = 0; round < 50; ++round) {
        CHECK(judged(1, [&] {
                  const std::string spine = pick("spine", 3);
                  return std::pair(Names{"leaf", spine, "after-" + spine}, spine == "spine1" ? 0.3 : 0);
              }) == Names{"switch spine1"});
        CHECK(judged(4, [&] {
                  const std::string spine = pick("spine", 4);
                  return std::pair(Names{"leaf", spine, "far"}, spine < "spine2" ? 0.3 : 0);
              }) == Names{"switch spine0", "switch spine1"});
        // The switch before a bad core is healthy.
        CHECK(judged(4, [&] {
                  const std::string middle = pick("middle", 2), core = middle + pick("core", 4);
                  return std::pair(Names{"leaf", middle, core, "far"}, core == "middle1core2" ? 1.0 : 0);
              }) == Names{"switch middle1core2"});
        // So is the one before a switch that does not answer.
        CHECK(judged(1, [&] {
                  const std::string spine = pick("spine", 3);
                  return spine == "spine1" ? std::pair(Names{"leaf", "", ""}, 1.0)
                                           : std::pair(Names{"leaf", spine, "far"}, 0.0);
              }) == Names{"path"});
        // Traces that do not follow the datagrams.
        CHECK(judged(2, [&] {
                  return std::pair(Names{"leaf", pick("spine", 16), "far"}, random() % 3 == 0 ? 1.0 : 0);
              }) == Names{"path"});
    }
}

}  // namespace
}  // namespace diag
