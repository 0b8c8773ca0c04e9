// { SW Ports:08 SystemGUID:.. NodeGUID:.. PortGUID:.. VenID:.. DevID:.. Rev:.. {name} LID:0002 PN:05 } { CA .. } PHY=4x
// LOG=ACT SPD=25, all on one line. The numbers in braces are hex.
#include <fmt/format.h>

#include "core/lines.hpp"
#include "formats/link_formats.hpp"
#include "formats/link_list.hpp"
#include "formats/scanner.hpp"

namespace diag {
namespace {

std::optional<NodeType> read_node_type(Scanner& scan) {
    if (!scan.word("{")) return std::nullopt;
    const auto type = scan.node_type();
    scan.word("-SM");
    return starts_with_any_case(scan.rest(), "Ports:") ? type : std::nullopt;
}

// A description may hold braces itself.
std::optional<std::string_view> read_description(Scanner& scan) {
    const std::string_view rest = scan.rest();
    if (!rest.starts_with('{')) return std::nullopt;
    for (auto end = rest.find('}'); end != std::string_view::npos; end = rest.find('}', end + 1)) {
        const Scanner after(rest.substr(end + 1));
        if (!starts_with_any_case(after.rest(), "LID:")) continue;
        scan = after;
        return rest.substr(1, end - 1);
    }
    return std::nullopt;
}

ListedPort read_end(Scanner& scan, const LinkList& list, std::size_t line) {
    const auto field = [&](std::string_view label) {
        const auto value = scan.word(label) ? scan.hex() : std::nullopt;
        if (!value) list.reject_as_cut(line, fmt::format("'{}' and its number are missing", label));
        return *value;
    };

    const auto type = read_node_type(scan);
    if (!type) list.reject_as_cut(line, "this link's far end is missing");
    ListedPort port{*type};
    if (const auto count = field("Ports:"); count != 0) port.port_count = list.port_number(line, count);

    port.system_image_guid = {field("SystemGUID:")};
    port.node_guid = {field("NodeGUID:")};
    port.port_guid = {field("PortGUID:")};
    port.vendor_id = static_cast<std::uint32_t>(field("VenID:") & 0xFFFFFF);
    const std::uint64_t device = field("DevID:");
    port.device_id = static_cast<std::uint16_t>(device > UINT16_MAX ? device >> 16 : device);  // old OpenSM pads it
    field("Rev:");

    port.description = read_description(scan);
    port.lid = list.lid(line, field("LID:"));
    port.number = list.port_number(line, field("PN:"));
    if (!scan.word("}")) list.reject_as_cut(line, "a closing brace is missing");
    return port;
}

}  // namespace

bool is_lst_line(std::string_view line) {
    Scanner scan(line);
    return read_node_type(scan).has_value();
}

Result<Topology> parse_lst(std::string_view text, std::string_view file) {
    return capture([&] {
        LinkList list(file);
        std::size_t number = 0;
        for (const std::string_view line : Lines(text)) {
            ++number;
            if (!is_lst_line(line)) continue;
            Scanner scan(line);

            ListedLink link{number, read_end(scan, list, number), read_end(scan, list, number)};
            const std::string_view width = scan.word("PHY=") ? scan.token() : "";
            if (!scan.word("LOG=")) list.reject_as_cut(number, "the link's width and state are missing");
            link.state = parse_listed_state(scan.token());
            link.rate = parse_listed_rate(width, scan.word("SPD=") ? scan.token() : "");
            list.add(link);
        }

        return std::move(list).finish(LinkList::Listed::all_once_or_all_twice);
    });
}

}  // namespace diag
