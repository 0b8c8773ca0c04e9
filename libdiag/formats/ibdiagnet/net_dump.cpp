// "leaf", Mellanox, 0x1070fd0300000000, LID 7
//   #     : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid : N# : NLID : Neighbor
//   Description 1/1/1 : 1   : ACT : LINK UP : 5   : 4x  : 100 : RS       : NO-RTR : 0xb83fd203    : 1  : 12   : "host
//   mlx5_0"
#include <fmt/format.h>

#include <map>
#include <set>

#include "core/lines.hpp"
#include "formats/link_formats.hpp"
#include "formats/link_list.hpp"
#include "formats/scanner.hpp"

namespace diag {
namespace {

constexpr std::size_t max_columns = 64;
constexpr std::uint64_t max_adapter_ports = 8;

struct Heading {
    std::string_view description;
    Guid guid;
    std::uint64_t lid;
};

std::optional<Heading> heading_in(std::string_view line) {
    Scanner scan(line);
    const auto description = scan.free_text();
    if (!description || !scan.word(",")) return std::nullopt;
    const std::string_view rest = scan.rest();
    const std::size_t last = rest.rfind(',');
    if (last == std::string_view::npos) return std::nullopt;
    const std::string_view before = rest.substr(0, last);
    const auto guid = parse_hex(trim(before.substr(before.rfind(',') + 1)));
    const auto lid = Scanner(rest.substr(last + 1)).decimal_after("LID");
    return guid && lid ? std::optional(Heading{*description, {*guid}, *lid}) : std::nullopt;
}

// The last of `most` cells takes the rest of the line, since a description may hold colons.
std::vector<std::string_view> cells_in(std::string_view line, std::size_t most) {
    std::vector<std::string_view> cells;
    for (auto at = line.find(':'); at != std::string_view::npos && cells.size() + 1 < most; at = line.find(':')) {
        cells.push_back(trim(line.substr(0, at)));
        line.remove_prefix(at + 1);
    }
    cells.push_back(trim(line));
    return cells;
}

PhysicalState physical_state_of(std::string_view word) {
    if (starts_with_any_case(word, "POLL")) return PhysicalState::polling;
    if (starts_with_any_case(word, "DISABLE")) return PhysicalState::disabled;
    return starts_with_any_case(word, "SLEEP") ? PhysicalState::sleep : PhysicalState::unknown;
}

class NetDumpParser {
public:
    explicit NetDumpParser(std::string_view file) : list_(file) {}

    void read_line(std::string_view text) {
        ++line_;
        if (const auto heading = heading_in(text)) return open_switch(*heading);
        if (!switch_ || text.find(':') == std::string_view::npos) return;
        const auto cells = cells_in(text, max_columns);
        if (cells[0].starts_with('#')) {
            if (cells[0] == "#" && std::ranges::any_of(cells, [](auto cell) { return equals_any_case(cell, "Sta"); }))
                columns_ = cells;
        } else if (!columns_.empty()) {
            read_row(cells_in(text, columns_.size()));
        }
    }

    Topology finish() && {
        close_switch();
        for (std::size_t at = 0; at < far_labels_.size(); ++at) {
            ListedLink& link = list_.links()[at];
            if (!link.far) continue;
            if (const auto found = labels_.find(link.far->port_guid); found != labels_.end()) {
                place_at_switch(link, found->second, far_labels_[at]);
            } else {
                place_at_adapter(link, far_labels_[at]);
            }
        }
        return std::move(list_).finish(LinkList::Listed::ends_at_switches);
    }

private:
    using Labels = std::map<std::string, PortNumber>;

    void open_switch(const Heading& heading) {
        close_switch();
        switch_ = {.type = NodeType::switch_node,
                   .node_guid = heading.guid,
                   .port_guid = heading.guid,
                   .lid = list_.lid(line_, heading.lid),
                   .description = heading.description};
        switch_line_ = line_;
        if (!labels_.try_emplace(heading.guid).second)
            list_.reject(line_, to_string(heading.guid) + " appears a second time", "Keep one dump in a file");
    }

    void close_switch() const {
        if (switch_ && labels_.at(switch_->node_guid).empty())
            list_.reject_as_cut(switch_line_, "this switch has no column headings, or no ports");
    }

    [[nodiscard]] std::size_t column(std::string_view name) const {
        const auto found = std::ranges::find_if(columns_, [&](auto each) { return equals_any_case(each, name); });
        return static_cast<std::size_t>(found - columns_.begin());
    }

    void read_row(const std::vector<std::string_view>& cells) {
        const auto cell = [&](std::string_view name) {
            return column(name) < cells.size() ? cells[column(name)] : std::string_view();
        };

        ListedLink link{line_, *switch_};
        link.state = parse_listed_state(cell("Sta"));
        const auto number = parse_decimal(cell(column("IB#") < columns_.size() ? "IB#" : "#"));
        const bool is_whole = cells.size() == columns_.size();
        if (link.state == PortState::unknown && !(is_whole && number)) return;  // a prompt or a log line
        if (!is_whole && link.state != PortState::down) list_.reject_as_cut(line_, "this port's row lacks columns");
        if (number == 0U) return;  // the switch's own port has no cable

        link.near.number = list_.port_number(line_, number);
        link.physical_state = physical_state_of(cell("PhysSta"));
        link.rate = parse_listed_rate(cell("LWA"), cell("LSA"));

        for (const std::string_view name : {"Neighbor Guid", "N#"}) {
            if (column(name) == columns_.size()) list_.reject(line_, fmt::format("there is no column '{}'", name));
        }
        if (const std::string_view far = cell("Neighbor Guid"); !far.empty() && !equals_any_case(far, "N/A")) {
            const auto guid = parse_hex(far);
            if (!guid) list_.reject(line_, quote(far) + " is not a GUID");
            link.far = {.port_guid = {*guid}, .description = Scanner(cell("Neighbor Description")).free_text()};
            if (!link.far->description && column("Neighbor Description") < columns_.size())
                list_.reject_as_cut(line_, "the neighbour's quoted description is missing");
            if (const auto lid = parse_decimal(cell("NLID"))) link.far->lid = list_.lid(line_, lid);
        }

        labels_[switch_->node_guid][lower_case(cells[0])] = link.near.number;
        far_labels_.push_back(cell("N#"));
        list_.add(link);
    }

    // The far port goes by its front-panel label, which that switch's own rows explain.
    void place_at_switch(ListedLink& link, const Labels& labels, std::string_view label) const {
        const auto found = labels.find(lower_case(label));
        if (found == labels.end()) {
            list_.reject_as_cut(link.line,
                                fmt::format("switch {} has no row {}", to_string(link.far->port_guid), quote(label)));
        }
        link.far->type = NodeType::switch_node;
        link.far->node_guid = link.far->port_guid;
        link.far->number = found->second;
    }

    // Only switches have rows, so whatever has none is an adapter, unless it shows that its rows are lost.
    void place_at_adapter(ListedLink& link, std::string_view label) {
        ListedPort& far = *link.far;
        const auto number = parse_decimal(label);
        const bool is_plane = link.rate.speed == Speed::xdr;
        const unsigned links = ++links_to_[{far.port_guid, far.lid.value_or(Lid{})}];
        const std::string_view name = far.description.value_or("");
        const bool has_a_switch_name =
            starts_with_any_case(name, "MF0;") && lower_case(name).find("/u") != std::string::npos;
        if (number > max_adapter_ports || has_a_switch_name || (links > 1 && !is_plane && far.lid > Lid{}))
            list_.reject_as_cut(link.line, fmt::format("switch {} has no rows", to_string(far.port_guid)));
        // The planes of a port may all bear one label, or labels that are no numbers.
        std::uint64_t port = number.value_or(1);
        while (!taken_.emplace(far.port_guid, port).second && is_plane && port <= max_port_number) ++port;
        far.number = list_.port_number(link.line, port);
    }

    LinkList list_;
    std::size_t line_ = 0, switch_line_ = 0;
    std::optional<ListedPort> switch_;
    std::vector<std::string_view> columns_;
    std::map<Guid, Labels> labels_;             // of each switch
    std::vector<std::string_view> far_labels_;  // by link
    std::map<std::pair<Guid, Lid>, unsigned> links_to_;
    std::set<std::pair<Guid, std::uint64_t>> taken_;
};

}  // namespace

bool is_net_dump_line(std::string_view line) { return heading_in(line).has_value(); }

Result<Topology> parse_net_dump(std::string_view text, std::string_view file) {
    return capture([&] {
        NetDumpParser parser(file);
        for (const std::string_view line : Lines(text)) parser.read_line(line);
        return std::move(parser).finish();
    });
}

}  // namespace diag
