#include "store/subnet_memory.hpp"

#include "core/archive.hpp"
#include "core/json.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stock/topology_cache.hpp"
#include "store/varint.hpp"

namespace diag {

constexpr void describe(auto& field, Type<ManagerMark> /*type*/) {
    field("roles", &ManagerMark::roles);
    field("master", &ManagerMark::master);
    field("activity", &ManagerMark::activity);
    field("time", &ManagerMark::time);
}

constexpr void describe(auto& field, Type<RouteMark> /*type*/) {
    field("sign", &RouteMark::sign);
    field("paid_until", &RouteMark::paid_until);
}

namespace {

constexpr std::string_view subnet_format = "fabric-diags subnet 1";
constexpr std::uint8_t no_path = 0xFE, not_asked = 0xFF;

struct Heading {
    std::string format{};
    WallTime found{}, paths_since{};
    Lid sm_lid{};
    std::string levels{};  // in hex, by LID
    ManagerMark managers{};
    RouteMark routes{};
    WallTime counted{};
    std::string sums{};  // in hex: each agent's GUID, errors and bytes
};

constexpr void describe(auto& field, Type<Heading> /*type*/) {
    field("format", &Heading::format);
    field("found", &Heading::found);
    field("paths_since", &Heading::paths_since);
    field("sm_lid", &Heading::sm_lid);
    field("service_levels", &Heading::levels);
    field("managers", &Heading::managers);
    field("routes", &Heading::routes);
    field("counted", &Heading::counted);
    field("sums", &Heading::sums);
}

std::string sums_in_hex(const CounterMarks& marks) {
    std::vector<std::uint8_t> bytes;
    for (const auto& [guid, sums] : marks.by_agent) {
        for (const std::uint64_t number : {guid.value, sums.errors, sums.bytes}) append_varint(bytes, number);
    }
    return to_hex(bytes);
}

CounterMarks counter_marks_in(const Heading& heading) {
    CounterMarks marks{heading.counted};
    const auto all = from_hex(heading.sums).value_or(std::vector<std::uint8_t>());
    for (Bytes bytes = all; const auto guid = take_varint(bytes);)
        marks.by_agent[{*guid}] = {take_varint(bytes).value_or(0), take_varint(bytes).value_or(0)};
    return marks;
}

}  // namespace

std::string to_memory_file(const SubnetMemory& memory) {
    // Those that were not renewed are saved as old, so that the next run asks for them again.
    auto known = memory.paths.levels;
    known.insert(memory.paths.last_known.begin(), memory.paths.last_known.end());
    const WallTime since = memory.paths.levels.empty() ? WallTime() : memory.paths.since;

    std::vector<std::uint8_t> levels;
    for (const auto& [lid, level] : known) {
        levels.resize(lid.value, not_asked);
        levels.push_back(level.value_or(no_path));
    }
    const Heading heading{std::string(subnet_format),
                          memory.found,
                          since,
                          memory.paths.sm_lid,
                          to_hex(levels),
                          memory.managers,
                          memory.routes,
                          memory.counters.time,
                          sums_in_hex(memory.counters)};
    return to_json(pack(heading), JsonLayout::one_line) + to_topology_cache(*memory.topology);
}

Result<SubnetMemory> parse_memory_file(std::string_view content, std::string_view file) {
    return capture([&] {
        const std::size_t end = content.find('\n');
        Heading heading;
        unpack(parse_json(content.substr(0, end)).or_throw(), heading);
        const auto levels = from_hex(heading.levels);
        if (heading.format != subnet_format || end == std::string_view::npos || !levels || levels->size() > 0xC000)
            fail({Cause::bad_input, std::string(file) + ": it is no file that this version knows"});

        SubnetMemory memory{parse_topology_cache(content.substr(end + 1), file).or_throw(),
                            heading.found,
                            {{}, heading.paths_since, heading.sm_lid},
                            heading.managers,
                            heading.routes,
                            counter_marks_in(heading)};
        for (std::size_t lid = 0; lid < levels->size(); ++lid) {
            const std::uint8_t level = (*levels)[lid];
            if (level != not_asked)
                memory.paths.levels[{static_cast<std::uint16_t>(lid)}] =
                    level < 16 ? std::optional(level) : std::nullopt;
        }
        return memory;
    });
}

std::map<Lid, std::uint8_t> recall_levels(const std::string& path, const LocalPort& port, const Topology& now) {
    const auto content = read_file(path, max_topology_size);
    auto memory = content ? parse_memory_file(*content, path) : content.error();
    if (!memory || !memory->topology->origin ||
        memory->topology->end_port(*memory->topology->origin).guid != port.guid())
        return {};

    std::map<Lid, std::uint8_t> levels;
    memory->paths.forget_moved(*memory->topology, now);
    for (const auto& [lid, level] : memory->paths.levels) {
        if (level) levels[lid] = *level;
    }
    return levels;
}

}  // namespace diag
