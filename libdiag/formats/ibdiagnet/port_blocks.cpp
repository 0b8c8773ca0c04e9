#include "formats/ibdiagnet/port_blocks.hpp"

#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "formats/ibdiagnet/closing_line.hpp"

namespace diag::ibdiagnet {
namespace {

constexpr std::size_t max_block_lines = 1000;
constexpr std::size_t max_key = 64;

std::string_view word_after(std::string_view line, std::string_view label) {
    const auto at = line.find(label);
    if (at == std::string_view::npos) return {};
    line = trim(line.substr(at + label.size()));
    return line.substr(0, line.find_first_of(" \t"));
}

// Port=1 Lid=0x0018 GUID=0x0002c90300a00000 Port Name=leaf1/U1/P1
std::optional<PortBlock> block_under(std::string_view heading) {
    const std::string line = lower_case(heading.substr(0, 200));
    const auto port = parse_decimal(word_after(line, "port="));
    const auto lid = parse_hex(word_after(line, "lid="));
    const auto guid = parse_hex(word_after(line, "guid="));
    if (!port || *port > max_port_number || !guid || !lid || *lid > UINT16_MAX) return std::nullopt;

    PortBlock block{{*guid}, static_cast<PortNumber>(*port), {static_cast<std::uint16_t>(*lid)}};
    block.device_id = static_cast<std::uint16_t>(parse_decimal(word_after(line, "device=")).value_or(0));
    if (const auto name = line.find("name="); name != std::string::npos) block.name = heading.substr(name + 5);
    return block;
}

}  // namespace

void for_each_block(SideFile file, char separator, const std::function<void(const PortBlock&)>& take) {
    check_closing_line(file.text, file.name).or_throw();

    std::optional<PortBlock> block;
    bool has_closing_line = false;
    std::string last_key;
    std::set<std::string> endings;  // of the blocks that another one follows
    LineCursor lines(file.text);
    const auto place = [&] { return fmt::format("{}:{}", file.name, lines.number()); };
    bool ends_with_a_value = true;
    std::size_t last_line = 0;

    while (lines.next()) {
        const std::string_view line = lines.line();
        has_closing_line = has_closing_line || is_closing_line(line);
        if (line.starts_with('#')) continue;

        const auto mark = line.find(separator);
        last_line = lines.number();
        if (starts_with_any_case(line, "Port=")) {
            if (block) take(*block);
            if (endings.size() < max_block_lines) endings.insert(std::exchange(last_key, ""));
            block = block_under(line);
            if (!block) fail({Cause::bad_input, place() + ": " + quote(line) + " lacks its port, LID or GUID"});
            block->line = lines.number();
            ends_with_a_value = false;
        } else if (block && mark != std::string_view::npos) {
            last_key = key_of(line.substr(0, std::min(mark, max_key)));
            block->values.emplace(last_key, unless_missing(trim(line.substr(mark + 1))));
            if (block->values.size() > max_block_lines)
                fail(
                    {Cause::bad_input, fmt::format("{}: past the limit of {} lines a port", place(), max_block_lines)});
            ends_with_a_value = true;
        } else if (block || line.starts_with('-')) {
            ends_with_a_value = false;
        }
    }
    // In a file without a closing line, the last block is whole if blank lines follow, or it ends as others do.
    const bool is_closed = has_closing_line || lines.number() > last_line || endings.contains(last_key);
    if (!ends_with_a_value || (block && !is_closed)) reject_as_cut(place(), "the last port's lines break off");
    if (block) take(*block);
}

PortFinder::PortFinder(const Topology& topology) : topology_(topology) {
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        owners_.emplace(node.guid(), index);
        for (PortNumber number = 0; number <= node.last_end_port(); ++number)
            owners_.emplace(node.port_guid(number), index);
    }
}

std::optional<PortRef> PortFinder::find(Guid guid, PortNumber port, Lid lid) const {
    const auto owner = owners_.find(guid);
    if (!guid || owner == owners_.end()) return std::nullopt;

    const Node& node = topology_.nodes[owner->second];
    if (port == 0 || port > node.port_count() || node.lid(port) != lid) return std::nullopt;
    return PortRef{owner->second, port};
}

}  // namespace diag::ibdiagnet
