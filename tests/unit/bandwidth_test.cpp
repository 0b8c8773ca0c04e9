#include <fmt/format.h>

#include <random>
#include <set>

#include "analysis/mesh/load_plan.hpp"
#include "analysis/mesh/verdict.hpp"
#include "catch.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "formats/mesh_files.hpp"
#include "render/metrics.hpp"

namespace diag {
namespace {

using Verdict = std::vector<std::string>;

// Every pair of 6 hosts on 3 rails. `share` gives what an adapter sends or takes of 390 Gb/s.
Verdict verdict_on_shares(unsigned seed, const std::function<double(unsigned, unsigned, bool)>& share) {
    std::mt19937_64 random(seed);
    std::normal_distribution<double> noisy(390, 8);
    const auto adapter = [](unsigned host, unsigned rail) {
        return MeshEnd{.host = fmt::format("h{}", host),
                       .device = fmt::format("mlx5_{}", rail),
                       .rail = static_cast<std::uint8_t>(rail),
                       .rate_gbps = 400};
    };

    Mesh mesh;
    for (unsigned at = 0; at < 108; ++at) {
        const unsigned from = at % 6, to = at / 6 % 6, rail = at / 36;
        const double gbps = noisy(random) * std::min(share(from, rail, true), share(to, rail, false));
        if (from != to)
            mesh.pairs.push_back({.from = adapter(from, rail),
                                  .to = adapter(to, rail),
                                  .state = MeshPair::State::ok,
                                  .is_load = true,
                                  .gbps = gbps});
    }

    Verdict names;
    for (const Suspect& each : judge_mesh(mesh, {}))
        names.emplace_back(trim(fmt::format("{} {}", name_of(each.kind), place_label(each))));
    std::ranges::sort(names);
    return names;
}

TEST_CASE("one slow part gives one suspect") {
    for (unsigned seed = 0; seed < 20; ++seed) {
        const auto where = [&](const auto& is_slow) {
            return verdict_on_shares(seed, [&](auto... adapter) { return is_slow(adapter...) ? 0.5 : 1; });
        };
        CHECK(where([](auto, auto, auto) { return false; }).empty());
        CHECK(where([](auto host, auto rail, auto) { return host == 2 && rail == 1; }) == Verdict{"adapter h2 mlx5_1"});
        CHECK(where([](auto host, auto rail, auto sends) { return host == 2 && rail == 1 && sends; }) ==
              Verdict{"adapter h2 mlx5_1"});
        CHECK(where([](auto host, auto, auto) { return host == 2; }) == Verdict{"host h2"});
        CHECK(where([](auto, auto rail, auto) { return rail == 1; }) == Verdict{"rail 1"});
        CHECK(where([](auto host, auto rail, auto) { return host == 2 || rail == 1; }) == Verdict{"host h2", "rail 1"});
        CHECK(where([](auto, auto, auto) { return true; }) == Verdict{"path"});
    }
}

TEST_CASE("no host has two pairs in a round, and all meet in the fewest rounds") {
    for (std::size_t size = 2; size < 40; ++size) {
        std::vector<std::string> hosts;
        while (hosts.size() < size) hosts.push_back(fmt::format("h{}", hosts.size()));

        const LoadPlan plan = plan_by_hosts(hosts, 100);
        std::set<std::pair<std::size_t, std::size_t>> met;
        for (const auto& round : plan.rounds) {
            std::set<std::size_t> busy;
            for (const auto& [first, second] : round) {
                REQUIRE((busy.insert(first.host).second && busy.insert(second.host).second));
                REQUIRE(met.insert(std::minmax(first.host, second.host)).second);
            }
        }
        REQUIRE(met.size() == size * (size - 1) / 2);
        REQUIRE(plan.rounds.size() == size - 1 + size % 2);
        REQUIRE(plan_by_hosts(hosts, 8).rounds.size() == std::min<std::size_t>(plan.rounds.size(), 8));
    }
}

TEST_CASE("a table of bandwidths is read back, and a damaged one gains no row") {
    std::mt19937_64 random(1);
    for (int round = 0; round < 300; ++round) {
        std::vector<double> figures(1 + (random() % 9));
        std::string text = "from,to,gbps\n";
        for (double& gbps : figures) {
            gbps = static_cast<double>(random() % 8000) / 10;
            text += fmt::format("gpu{} mlx5_0,10.0.0.{},{}\n", random() % 99, random() % 255, gbps);
        }

        REQUIRE(is_bandwidth_table(text));
        const Mesh mesh = parse_bandwidth_table(text).or_throw();
        REQUIRE(mesh.errors.empty());
        REQUIRE(
            std::ranges::equal(mesh.pairs, figures, {}, [](const MeshPair& pair) { return pair.gbps.value_or(-1); }));

        text[random() % text.size()] = static_cast<char>(random());
        if (const auto damaged = parse_bandwidth_table(text)) REQUIRE(damaged->pairs.size() <= figures.size());
    }

    CHECK(!parse_bandwidth_table("from;to;gbps\na;b;1,200\n"));
    CHECK(!parse_bandwidth_table("from,to,gbps\na,b,nan\n"));
}

TEST_CASE("switches' names are read back, and a damaged list gains no name") {
    std::mt19937_64 random(2);
    for (int round = 0; round < 300; ++round) {
        SwitchNames names;
        std::string text =
            "\xEF\xBB\xBF"
            "Our switches\r\n\r\n";
        for (std::size_t count = 1 + (random() % 9); names.size() < count;) {
            const std::string address =
                fmt::format(fmt::runtime(random() % 2 == 0 ? "10.0.0.{}" : "2001:db8::{}"), names.size() + 1);
            names[address] = fmt::format("spine{}", random() % 99);
            text +=
                fmt::format("{}{}{} # rack 7\r\n", address, std::string_view(" \t,;")[random() % 4], names[address]);
        }
        REQUIRE(parse_switch_names(text).or_throw() == names);

        text[random() % text.size()] = static_cast<char>(random());
        if (const auto damaged = parse_switch_names(text)) REQUIRE(damaged->size() <= names.size());
    }
}

}  // namespace
}  // namespace diag
