#include "formats/saved_lanes.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "formats/ibdiagnet/closing_line.hpp"

namespace diag {
namespace {

constexpr std::size_t max_levels = 256 * mebibyte;  // one short line can claim a long list
constexpr std::size_t words_of_a_level = 3, words_of_a_table = 11;

// A row of a forwarding table starts with a LID, which is shorter.
bool starts_with_a_guid(const std::vector<std::string_view>& words) {
    return !words.empty() && words[0].size() > 10 && starts_with_any_case(words[0], "0x") && parse_hex(words[0]);
}

// 0x0002c90300a00000 1 2 0x01 0x23 0x45 0x67 0x01 0x23 0x45 0x67
std::optional<LaneTable> lane_table_in(const std::vector<std::string_view>& words) {
    const auto in = parse_decimal(words[1]);
    const auto out = parse_decimal(words[2]);
    if (!in || !out || *in > max_port_number || *out > max_port_number) return std::nullopt;

    LaneTable table{{*parse_hex(words[0])}, static_cast<PortNumber>(*in), static_cast<PortNumber>(*out)};
    for (const std::string_view word : std::span(words).subspan(3)) {
        const auto two_lanes = parse_hex(word);
        if (!two_lanes || *two_lanes > UINT8_MAX) return std::nullopt;
        table.lanes = table.lanes << 8 | *two_lanes;
    }
    return table;
}

// 0x0002c90300100000 17 3
bool add_level(const std::vector<std::string_view>& words, std::map<Guid, PathLevels>& sources, std::size_t& size) {
    const auto lid = parse_decimal(words[1]);
    const auto level = parse_decimal(words[2]);
    if (!lid || !level || *lid >= first_multicast_lid || *level > 15) return false;

    const Guid source{*parse_hex(words[0])};
    std::vector<std::uint8_t>& levels = sources.try_emplace(source, PathLevels{source}).first->second.by_lid;
    if (*lid >= levels.size()) {
        size += *lid + 1 - levels.size();
        levels.resize(*lid + 1, unknown_level);
    }
    levels[*lid] = static_cast<std::uint8_t>(*level);
    return true;
}

}  // namespace

bool is_lanes_file(std::string_view content) {
    const std::string top = normalize_pasted_text(std::string(content.substr(0, mebibyte / 16)));
    for (const std::string_view line : Lines(top)) {
        const auto words = words_in(line);
        if (!words.empty() && starts_with_any_case(words[0], "0x"))
            return starts_with_a_guid(words) && (words.size() == words_of_a_level || words.size() == words_of_a_table);
    }
    return false;
}

Result<void> add_saved_lanes(LaneSettings& lanes, std::string_view content, std::string_view file) {
    const std::string text = normalize_pasted_text(std::string(content));
    if (auto closed = ibdiagnet::check_closing_line(text, file); !closed) return closed;

    std::map<Guid, PathLevels> sources;
    std::vector<LaneTable> tables;
    std::size_t size = 0;
    std::size_t number = 0;
    for (const std::string_view line : Lines(text)) {
        ++number;
        const auto words = words_in(line);
        if (!starts_with_a_guid(words)) continue;

        const auto table = words.size() == words_of_a_table ? lane_table_in(words) : std::nullopt;
        if (table) tables.push_back(*table);
        if (!table && (words.size() != words_of_a_level || !add_level(words, sources, size)))
            return Error{
                Cause::bad_input,
                fmt::format("{}:{}: after its GUID, a line needs a LID and a service level, or two ports and 8 bytes",
                            file, number)};
        if (size > max_levels)
            return Error{Cause::bad_input, fmt::format("{}:{}: past the limit of {} paths", file, number, max_levels)};
    }

    for (auto& source : sources) lanes.levels.push_back(std::move(source.second));
    std::ranges::move(tables, std::back_inserter(lanes.tables));
    return {};
}

}  // namespace diag
