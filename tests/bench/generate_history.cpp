// Writes a history of busy ports, a sample a minute up to now, through the same code as ibcollect.
// usage: generate_history FILE PORTS SAMPLES thinned|unthinned
#include <fmt/format.h>

#include <random>

#include "store/recorder.hpp"
#include "workflows/sampler.hpp"

namespace diag {
namespace {

PortSample leaf_port(unsigned index) {
    const Guid guid{0x0002C90300A00000ULL + (index / 40)};
    return {.id = {.guid = guid, .number = static_cast<PortNumber>((index % 40) + 1)},
            .facts = {NodeType::switch_node,
                      guid,
                      guid,
                      fmt::format("leaf{:03}", index / 40),
                      {1},
                      400,
                      {0x0002C90300100000ULL + index},
                      1,
                      fmt::format("node{:05} mlx5_0", index)},
            .outcome = PortSample::Outcome::read};
}

// A minute at 40 to 80 percent of 400 Gb/s. One port in a hundred has errors all the time, and flaps now and then.
void advance(PortSample& port, bool is_bad, std::mt19937_64& random) {
    for (const CounterSpec& spec : all_counters()) {
        const std::uint64_t words = 300'000'000'000 + (random() % 300'000'000'000);
        std::uint64_t growth = spec.unit == Unit::data ? words : words / 500;
        if (spec.counts_errors()) growth = 0;
        if (is_bad && spec.id == Counter::symbol_errors) growth = 1 + random() % 50;
        if (is_bad && spec.id == Counter::link_downed) growth = random() % 300 == 0 ? 1 : 0;
        const std::uint8_t scale = spec.unit == Unit::data ? 4 : 1;
        port.counters.set(spec.id, {port.counters[spec.id].value_or(Reading{}).raw + growth, 64, scale});
    }
}

void generate(const std::string& path, unsigned ports, int samples, bool thinned) {
    Recorder recorder = Recorder::open(path, Recorder::Keep::history).or_throw();
    Sample sample{
        .time = wall_now() - std::chrono::minutes(samples), .boot_id = "generated", .duration = milliseconds(90)};
    for (unsigned index = 0; index < ports; ++index) sample.ports.push_back(leaf_port(index));
    std::mt19937_64 random(1);
    for (int taken = 0; taken < samples; ++taken) {
        sample.time += std::chrono::minutes(1);
        sample.since_boot += std::chrono::minutes(1);
        for (unsigned index = 0; index < ports; ++index) advance(sample.ports[index], index % 100 == 91, random);
        recorder.record(sample).or_throw().stored.or_throw();
        if (thinned) recorder.tidy({}).or_throw();
    }
}

}  // namespace
}  // namespace diag

int main(int argc, char** argv) {
    if (argc != 5) return std::puts("usage: generate_history FILE PORTS SAMPLES thinned|unthinned"), 2;
    diag::generate(argv[1], static_cast<unsigned>(std::stoul(argv[2])), std::stoi(argv[3]),
                   std::string(argv[4]) == "thinned");
}
