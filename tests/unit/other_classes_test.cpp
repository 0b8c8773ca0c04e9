// Congestion control, system status and NVIDIA's vendor class.
#include <fmt/format.h>
#include <infiniband/mad.h>

#include "ibccconfig/changes.hpp"
#include "mad/sysstat.hpp"
#include "render/congestion_pages.hpp"
#include "scripted.hpp"
#include "support.hpp"
#include "vendstat/arguments.hpp"

namespace diag::test {
namespace {

constexpr Address some_agent{.lid = {7}};

template <class Wire>
Wire random_wire(Random& random) {
    Wire wire;
    for (auto& byte : wire.bytes) byte = static_cast<std::uint8_t>(random.bits());
    return wire;
}

template <class Wire>
std::string libibmad_text(ib_mad_dump_fn* dump, const Wire& wire) {
    Mad bytes{};  // it reads whole words
    copy_from(wire.bytes, 0, bytes);
    std::array<char, 2048> text{};
    dump(text.data(), text.size(), bytes.data(), static_cast<int>(wire.bytes.size()));
    return text.data();
}

Result<cli::CongestionChange> change_of(std::string_view operation, const std::vector<std::string>& values) {
    return capture([&] { return cli::congestion_operation(operation).parse(values); });
}

}  // namespace

TEST_CASE("any congestion control attribute reads as libibmad reads it") {
    Random random;
    for (int round = 0; round < 50; ++round) {
        const auto info = random_wire<cc::ClassPortInfo>(random);
        REQUIRE(cc::page_of(info).text == libibmad_text(mad_dump_classportinfo, info));
        const auto key = random_wire<cc::CongestionKeyInfo>(random);
        REQUIRE(cc::page_of(key, ShowKeys::yes).text == libibmad_text(mad_dump_cc_congestionkeyinfo, key));
        const auto setting = random_wire<cc::SwitchCongestionSetting>(random);
        REQUIRE(cc::page_of(setting).text == libibmad_text(mad_dump_cc_switchcongestionsetting, setting));
        const auto element = random_wire<cc::SwitchPortElement>(random);
        REQUIRE(cc::page_of(element, 1).text == libibmad_text(mad_dump_cc_switchportcongestionsettingelement, element));
        const auto adapter = random_wire<cc::CACongestionSetting>(random);
        const std::size_t sl = random.below(16);
        REQUIRE(contains(
            cc::page_of(adapter, static_cast<std::uint16_t>(1U << sl)).text,
            libibmad_text(mad_dump_cc_cacongestionentry, cc::CACongestionSetting::entries.at(adapter.bytes, sl))));
    }
}

TEST_CASE("a switch setting's values give the attribute back, and one more than a field holds is refused") {
    using Setting = cc::SwitchCongestionSetting;
    const std::array<std::pair<std::size_t, Field>, 5> numbers{{{0, Setting::control_map},
                                                                {3, Setting::threshold},
                                                                {4, Setting::packet_size},
                                                                {5, Setting::cs_threshold},
                                                                {7, Setting::marking_rate}}};
    Random random;
    for (int round = 0; round < 100; ++round) {
        Setting wanted;
        std::vector<std::string> values(8);
        for (const auto& [place, field] : numbers) {
            wanted.write(field, random.bits() & all_ones(field.width));
            values[place] = std::to_string(wanted.read(field));
        }
        for (const auto& [place, field] : {std::pair(1U, Setting::victim_mask), std::pair(2U, Setting::credit_mask)}) {
            for (std::size_t digit = random.below(64); digit < 64; ++digit) {
                const std::uint64_t value = random.below(16);
                wanted.write({static_cast<std::uint16_t>(field.offset + (4 * digit)), 4}, value);
                values[place] += fmt::format("{:x}", value);
            }
        }
        const std::uint64_t delay = random.bits() & 0xFFFF;
        wanted.write(Setting::cs_return_delay, delay);
        values[6] = fmt::format("{}:{}", delay >> 14, delay & 0x3FFF);
        REQUIRE(std::get<Setting>(must(change_of("ss", values))) == wanted);

        const auto& [place, field] = numbers.at(random.below(numbers.size()));
        values[place] = std::to_string(all_ones(field.width) + 1);
        REQUIRE(must_fail(change_of("SS", values)).cause == Cause::bad_input);
    }
}

TEST_CASE("a congestion control table of any length is read whole, each block once") {
    using Block = cc::CongestionControlTable;
    Random random;
    for (int round = 0; round < 30; ++round) {
        const std::size_t limit = round == 0 ? UINT16_MAX : 1 + random.below(300);
        Bench bench;
        bench.wire.script = [&](const Sent& request) {
            Block block;
            block.write(Block::ccti_limit, limit);
            for (std::size_t index = 0; index < 64; ++index)
                put(std::span(block.bytes).subspan(4 + (2 * index)), {0, 16},
                    request.read(mad_field::modifier) * 64 + index);
            return answer(request, block.bytes);
        };
        const cc::WholeTable table = must(bench.engine.run(cc::read_table(bench.engine, some_agent)));
        REQUIRE(table.entries.size() == limit + 1);
        REQUIRE(table.entries.back().read({0, 16}) == limit);
        REQUIRE(bench.wire.sent.size() == limit / 64 + 1);
    }
}

TEST_CASE("not even the kernel repeats a Set of these classes") {
    Bench bench;
    bench.wire.script = [](const Sent&) { return Answer(); };
    Engine& engine = bench.engine;
    must_fail(engine.run(cc::set(engine, some_agent, 0, cc::CongestionKeyInfo{})));
    must_fail(engine.run(nvidia::configure_counter_groups(engine, some_agent, 1, {2, 8})));
    must_fail(engine.run(nvidia::access_config_space(engine, some_agent, Method::set, {{4, 5, 6}})));
    REQUIRE(bench.wire.sent.size() == 3);
    for (const Sent& sent : bench.wire.sent) CHECK((sent.is_set() && sent.retries == 0));
}

TEST_CASE("records of the configuration space survive the command line and the wire") {
    Random random;
    Bench bench;
    for (int round = 0; round < 50; ++round) {
        const auto word = [&] { return static_cast<std::uint32_t>(random.bits()); };
        nvidia::ConfigRecords wanted(1 + random.below(nvidia::most_config_records));
        std::vector<std::string> texts;
        for (nvidia::ConfigRecord& record : wanted) {
            record = {word(), word(), word()};
            texts.push_back(fmt::format("{:x},0x{:X},{:08x}", record.address, record.data, record.mask));
        }
        const nvidia::ConfigRecords parsed = cli::parse_config_records(texts, Method::set);
        REQUIRE(must(bench.engine.run(nvidia::access_config_space(bench.engine, some_agent, Method::set, parsed))) ==
                wanted);
    }
}

TEST_CASE("a list of processors survives its text, which ends with a whole line") {
    Random random;
    for (const std::size_t count : {0U, 1U, 3U, 200U, 3000U}) {
        std::vector<Processor> processors;
        std::string cpuinfo;
        for (std::size_t number = 0; number < count; ++number) {
            Processor each;
            if (random.below(4) != 0) each.model = fmt::format("Type {}: model {} MHZ 3", random.bits(), number);
            if (random.below(4) != 0) each.mhz = std::to_string(random.below(5000));
            cpuinfo += fmt::format("processor\t: {}\nmodel\t\t: 1\nmodel name\t: {}\ncpu MHz\t\t: {}\n\n", number,
                                   each.model, each.mhz);
            processors.push_back(each);
        }
        REQUIRE(parse_cpuinfo(cpuinfo) == processors);
        const std::string text = sysstat::encode_processors(processors);
        const std::vector<Processor> decoded = sysstat::decode_processors(text);
        REQUIRE(text.size() <= sysstat::longest_text);
        REQUIRE((decoded.size() == count) == (count < 3000));
        processors.resize(decoded.size());
        REQUIRE(decoded == processors);
        const std::string damaged = random.mutate(text + "cpu 0: model MHZ");
        REQUIRE(sysstat::decode_processors(damaged).size() <=
                1U + static_cast<std::size_t>(std::ranges::count(damaged, '\n')));
    }
}

TEST_CASE("the system status server answers with RMPP only what needs it, and says what it does not know") {
    Random random;
    ScriptedTransport wire;
    wire.script = [](const Sent&) { return Answer(); };
    wire.reports_timeouts = false;
    const auto answer_to = [&](Attribute attribute, Method method, const sysstat::Answers& answers) {
        const Mad request = encode({.mad_class = sysstat::mad_class, .method = method, .attribute = attribute}, 9, {});
        wire.inject({request.begin(), request.end()});
        sysstat::answer(wire, answers, wire.now() + seconds(1), {}).or_throw();
        return wire.sent.back().mad;
    };
    for (const std::size_t size : {std::size_t{0}, std::size_t{215}, std::size_t{216}, 217 + random.below(9000)}) {
        const std::string text(size, 'c');
        auto mad = answer_to(sysstat::cpu_info, Method::get, {"host", text});
        CHECK(mad_get_field(mad.data(), 0, IB_SA_RMPP_FLAGS_F) == (size < 216 ? 0U : 1U));
        CHECK((get(mad, mad_field::transaction) == 9 && status_of(mad) == 0 && mad.back() == 0));
        CHECK(std::string(mad.begin() + 40, std::find(mad.begin() + 40, mad.end(), 0)) == text);
    }
    CHECK(status_of(answer_to({0x99}, Method::get, {})) == 0x0C);
    CHECK(status_of(answer_to(sysstat::host_info, Method::set, {})) == 0x08);
}

}  // namespace diag::test
