// "leaf", Mellanox, 0x1070fd0300000000, LID 7
//   #     : IB# : Sta : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid : N# : NLID : Neighbor
//   Description 1/1/1 : 1   : ACT : LINK UP : 5   : 4x  : 100 : RS       : NO-RTR : 0xb83fd203    : 1  : 12   : "host
//   mlx5_0"
#include <fmt/format.h>

#include <map>
#include <set>

#include "core/lines.hpp"
#include "formats/ibdiagnet/dump_rows.hpp"
#include "formats/link_formats.hpp"
#include "formats/link_list.hpp"
#include "formats/scanner.hpp"
#include "model/panel.hpp"

namespace diag {
namespace {

using ibdiagnet::DumpRow;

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

class NetDumpParser {
public:
    explicit NetDumpParser(std::string_view file) : list_(file) {}

    void read_line(std::string_view text) {
        ++line_;
        if (const auto heading = heading_in(text)) return open_switch(*heading);
        if (!switch_ || text.find(':') == std::string_view::npos) return;
        const auto cells = ibdiagnet::cells_in(text);
        if (cells[0].starts_with('#')) {
            if (cells[0] == "#" && std::ranges::any_of(cells, [](auto cell) { return equals_any_case(cell, "Sta"); }))
                columns_ = cells;
        } else if (!columns_.empty()) {
            read_row({columns_, text});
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

        Topology topology = std::move(list_).finish(LinkList::Listed::ends_at_switches);
        for (const auto& [guid, ports] : labels_) {
            std::map<PortNumber, std::string> labels;
            for (const auto& [label, port] : ports) labels[port] = label;
            state_panel(topology.nodes[*topology.find(guid)], labels);
        }
        return topology;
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

    void read_row(const DumpRow& row) {
        ListedLink link = row.link(line_);
        link.near = *switch_;
        const auto number = parse_decimal(row[row.has_column("IB#") ? "IB#" : "#"]);
        const bool is_whole = row.is_whole();
        if (link.state == PortState::unknown && !(is_whole && number)) return;  // a prompt or a log line
        if (!is_whole && link.state != PortState::down) list_.reject_as_cut(line_, "this port's row lacks columns");
        if (number == 0U) return;  // the switch's own port has no cable

        link.near.number = list_.port_number(line_, number);

        for (const std::string_view name : {"Neighbor Guid", "N#"}) {
            if (!row.has_column(name)) list_.reject(line_, fmt::format("there is no column '{}'", name));
        }
        if (const std::string_view far = row["Neighbor Guid"]; !far.empty() && !equals_any_case(far, "N/A")) {
            const auto guid = parse_hex(far);
            if (!guid) list_.reject(line_, quote(far) + " is not a GUID");
            link.far = {.port_guid = {*guid}, .description = Scanner(row["Neighbor Description"]).free_text()};
            if (!link.far->description && row.has_column("Neighbor Description"))
                list_.reject_as_cut(line_, "the neighbour's quoted description is missing");
            if (const auto lid = parse_decimal(row["NLID"])) link.far->lid = list_.lid(line_, lid);
        }

        labels_[switch_->node_guid][lower_case(row["#"])] = link.near.number;
        far_labels_.push_back(row["N#"]);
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

        // The planes of a port may all bear one label, or labels that are no numbers. The switch's ASIC then tells.
        const auto plane = is_plane ? plane_in_name(link.near.description.value_or("")) : std::nullopt;
        std::uint64_t port = number > 1U ? *number : plane.value_or(static_cast<unsigned>(number.value_or(1)));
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
