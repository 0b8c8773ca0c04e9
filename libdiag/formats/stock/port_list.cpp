// SW     2  1 0x0002c90300a00000 4x HDR - CA     5  1 0x0002c90300b00001 ( 'leaf' - 'host' )
// SW     2  7 0x0002c90300a00000 4x SDR                                    'leaf'
#include "core/lines.hpp"
#include "formats/link_formats.hpp"
#include "formats/link_list.hpp"
#include "formats/scanner.hpp"

namespace diag {
namespace {

struct Address {
    NodeType type;
    std::uint64_t lid, port;
    Guid guid;
};

std::optional<Address> read_address(Scanner& scan) {
    const auto type = scan.node_type();
    if (!type) return std::nullopt;
    const auto lid = scan.decimal();
    const auto port = scan.decimal();
    const auto guid = scan.word("0x") ? scan.hex() : std::nullopt;
    if (!lid || !port || !guid) return std::nullopt;
    return Address{*type, *lid, *port, {*guid}};
}

ListedLink read_link(Scanner scan, const LinkList& list, std::size_t line) {
    const auto read_end = [&] {
        const auto address = read_address(scan);
        if (!address) list.reject_as_cut(line, "this port's far end is missing");
        return ListedPort{.type = address->type,
                          .node_guid = address->type == NodeType::switch_node ? address->guid : Guid{},
                          .port_guid = address->guid,
                          .number = list.port_number(line, address->port),
                          .lid = list.lid(line, address->lid)};
    };
    ListedLink link{line, read_end()};
    const std::string_view width = scan.token();
    link.rate = parse_listed_rate(width, scan.token());
    // A width or a speed that is not defined takes several words.
    while (!scan.rest().empty() && !scan.rest().starts_with('\'') && !scan.rest().starts_with('-')) scan.token();
    if (scan.word("-")) link.far = read_end();

    const bool is_opened = !link.far || scan.word("(");
    std::string_view names = scan.rest();
    const bool is_closed = !link.far || names.ends_with(')');
    if (link.far && is_closed) names = trim(names.substr(0, names.size() - 1));
    if (!is_opened || !is_closed || names.size() < 2 || !names.starts_with('\'') || !names.ends_with('\''))
        list.reject_as_cut(line, "the quoted names at the end of the line are missing");
    names = names.substr(1, names.size() - 2);

    constexpr std::string_view between = "' - '";
    const std::size_t at = names.find(between);
    if (!link.far) {
        link.near.description = names;
    } else if (at != std::string_view::npos && at == names.rfind(between)) {  // else nothing says where they part
        link.near.description = names.substr(0, at);
        link.far->description = names.substr(at + between.size());
    }
    return link;
}

}  // namespace

bool is_port_list_line(std::string_view line) {
    Scanner scan(line);
    return read_address(scan).has_value();
}

Result<Topology> parse_port_list(std::string_view text, std::string_view file) {
    return capture([&] {
        LinkList list(file);
        std::size_t number = 0;
        for (const std::string_view line : Lines(text)) {
            ++number;
            if (is_port_list_line(line)) list.add(read_link(Scanner(line), list, number));
        }
        return std::move(list).finish(LinkList::Listed::both_ends);
    });
}

}  // namespace diag
