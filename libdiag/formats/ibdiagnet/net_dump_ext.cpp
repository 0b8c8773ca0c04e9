#include "formats/ibdiagnet/net_dump_ext.hpp"

#include <charconv>

#include "core/lines.hpp"
#include "formats/ibdiagnet/closing_line.hpp"
#include "formats/ibdiagnet/dump_rows.hpp"
#include "formats/scanner.hpp"
#include "model/panel.hpp"

namespace diag::ibdiagnet {
namespace {

using Plug = std::pair<Lid, std::string_view>;  // a port's LID and its label

struct PortRow {
    ListedLink link;
    std::string_view label;
    std::optional<Plug> far;
    BitErrorRates ber;
    std::optional<unsigned> fec;
};

// "15e-255" stands for no error at all.
std::optional<double> error_rate_in(std::string_view text) {
    double rate = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), rate);
    if (error != std::errc{} || stop != text.end() || !(rate >= 0 && rate <= 1)) return std::nullopt;
    return rate < 1e-200 ? 0 : rate;
}

std::optional<unsigned> fec_in(const DumpRow& row, Speed speed) {
    // As PortInfoExtended numbers them.
    constexpr auto modes = std::to_array<std::pair<std::string_view, unsigned>>({
        {"NO-FEC", 0},
        {"FIRECODE", 1},
        {"STD-RS", 2},
        {"STD-LL-RS", 3},
        {"RS_FEC_544_514", 4},
        {"MLNX_RS_544_514_PLR", 13},
        {"MLNX_RS_271_257_PLR", 14},
    });
    for (const auto& [name, mode] : modes) {
        if (equals_any_case(row["FEC mode"], name)) return fec_of(mode, starts_with_any_case(row["RTR"], "RTR"), speed);
    }
    return std::nullopt;
}

PortRow port_row(const DumpRow& row, NodeType type, std::size_t line, const LinkList& list) {
    if (!row.is_whole()) list.reject_as_cut(line, "this port's row lacks columns");
    const auto guid = parse_hex(row["GUID"]);
    if (!guid) list.reject(line, quote(row["GUID"]) + " is not a GUID");

    PortRow port{row.link(line),
                 row["#"],
                 {},
                 {error_rate_in(row["Raw BER"]), error_rate_in(row["Effective BER"]), error_rate_in(row["Symbol BER"])},
                 {}};
    port.fec = fec_in(row, port.link.rate.speed);
    port.link.near = {.type = type,
                      .node_guid = {type == NodeType::switch_node ? *guid : 0},
                      .port_guid = {*guid},
                      .number = list.port_number(line, parse_decimal(row["#IB"])),
                      .lid = list.lid(line, Scanner(row["LID"]).decimal()),
                      .description = Scanner(row["Node Desc"]).free_text()};

    // 156 (B184D0F0/0/0/1)
    Scanner far(row["Conn LID (#)"]);
    if (const auto lid = far.decimal()) port.far = {list.lid(line, lid), far.between('(', ')').value_or("")};
    return port;
}

std::vector<PortRow> port_rows(SideFile file) {
    check_closing_line(file.text, file.name).or_throw();

    const LinkList list(file.name);
    std::vector<std::string_view> headings;
    std::vector<PortRow> rows;
    std::size_t number = 0;
    for (const std::string_view line : Lines(file.text)) {
        ++number;
        if (is_net_dump_ext_line(line)) headings = cells_in(line);

        Scanner start(line);
        const auto type = start.node_type();
        if (headings.empty() || !type || !start.word(":")) continue;

        const DumpRow row(headings, line);
        if (row["#IB"] != "0") rows.push_back(port_row(row, *type, number, list));
    }
    if (rows.empty()) list.reject_as_cut(number, "it has no row for any port");
    return rows;
}

}  // namespace

bool is_net_dump_ext_line(std::string_view line) {
    Scanner scan(line);
    return scan.word("Ty") && scan.word(":") && scan.word("#") && scan.word(":");
}

Topology topology_of_net_dump_ext(SideFile file) {
    std::vector<PortRow> rows = port_rows(file);
    std::multimap<Plug, const PortRow*> by_plug;
    for (const PortRow& row : rows) by_plug.emplace(Plug{*row.link.near.lid, row.label}, &row);

    LinkList list(file.name);
    std::map<Guid, std::map<PortNumber, std::string>> labels;
    std::vector<ListedPort> unlisted;
    for (PortRow& row : rows) {
        // The planes of a port share a LID and a label, and differ in the switch that they name.
        const Plug own{*row.link.near.lid, row.label};
        const auto [first, last] = by_plug.equal_range(row.far.value_or(Plug()));
        const auto far = std::ranges::find_if(first, last, [&](const auto& each) { return each.second->far == own; });
        if (row.far && far != last) row.link.far = far->second->link.near;

        if (row.link.near.type == NodeType::switch_node)
            labels[row.link.near.node_guid][row.link.near.number] = row.label;
        if (row.far && far == last && row.link.near.type == NodeType::switch_node) unlisted.push_back(row.link.near);
        list.add(row.link);
    }

    Topology topology = std::move(list).finish(LinkList::Listed::both_ends);
    for (const auto& [guid, own] : labels) state_panel(topology.nodes[*topology.find(guid)], own);

    // A far end whose LID is known has answered, so it is not silent.
    for (const ListedPort& near : unlisted)
        topology.gaps.push_back({Gap::Kind::silent_peer,
                                 *topology.find(near.node_guid),
                                 near.number,
                                 {Cause::usage, "the file has no row for the far end"}});
    return topology;
}

void add_error_rates(CableReadings& readings, SideFile file, const Topology& topology) {
    const PortFinder ports(topology);
    for (const PortRow& row : port_rows(file)) {
        const auto at = ports.find(row.link.near.port_guid, row.link.near.number, *row.link.near.lid);
        if (!at || !topology.port(*at).is_linked() || !(row.ber.raw || row.ber.effective || row.ber.symbol)) continue;

        CableEnd& end = readings.ends[*at];
        if (!end.ber.raw && !end.ber.effective && !end.ber.symbol) end.ber = row.ber;
        if (!end.fec) end.fec = row.fec;
    }
}

}  // namespace diag::ibdiagnet
