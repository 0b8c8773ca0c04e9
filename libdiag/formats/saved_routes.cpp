#include "formats/saved_routes.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "core/lines.hpp"
#include "formats/scanner.hpp"

namespace diag {
namespace {

constexpr std::size_t max_entries = 256 * mebibyte;  // a short heading can claim a long table

// One switch's part of the file.
struct Section {
    enum class Form : std::uint8_t {
        tool,    // Unicast lids [0x0-0x34] of switch Lid 2 guid 0x.. (name):   The last line counts the rows.
        opensm,  // Unicast lids [0-52] of switch Lid 2 guid 0x.. ('name'):     The last line has the last LID.
        fdbs,    // dump_ucast_routes: Switch 0x..                              Each LID has a row, routed or not.
    };

    Form form;
    std::size_t line;
    Guid guid;
    std::uint64_t first = 0, last = 0;
    std::vector<std::pair<Lid, PortNumber>> rows{};  // by rising LID
    bool is_one_of_several = false;                  // the switch has private tables for groups of its ports
};

std::optional<std::uint64_t> hex_after(std::string_view line, std::string_view label) {
    const auto found = std::ranges::search(line, label, [](char have, char wanted) { return (have | 0x20) == wanted; });
    return found.empty() ? std::nullopt : Scanner({found.end(), line.end()}).hex();
}

class RoutesParser {
public:
    RoutesParser(const Topology& topology, std::string_view file) : topology_(topology), file_(file) {
        for (const Node& node : topology.nodes) {
            for (const Port& port : node.ports) {
                if (!port.lid || !port.lid->is_unicast()) continue;
                for (unsigned path = 0; path < 1U << port.lmc.value_or(0); ++path) lids_.insert(port.lid->value + path);
                is_first_lid_[port.lid->value] = true;
                if (port.guid) lid_of_.emplace(port.guid, *port.lid);
            }
        }
    }

    std::map<NodeIndex, Result<UnicastTable>> tables;
    std::set<Guid> strangers;

    void read_line(std::string_view text) {
        ++line_;
        Scanner scan(text);
        if (scan.word("0x")) {
            if (open_) read_row(scan);
        } else if (scan.word("Unicast") && scan.word("lids")) {
            read_heading(scan);
        } else if (scan.word("dump_ucast_routes:") || scan.word("osm_ucast_mgr_dump_ucast_routes:") ||
                   scan.word("__osm_ucast_mgr_dump_ucast_routes:")) {
            open({Section::Form::fdbs, line_, guid_in(scan.word("Switch") ? scan.hex() : std::nullopt)});
        } else if (scan.word("Multicast") && scan.word("mlids")) {
            close_without_last_line();
        } else if (open_ && scan.decimal_after("PLFT_NUM:") > 0U) {
            open_->is_one_of_several = true;
        } else if (open_ && text.find("iberror:") != std::string_view::npos) {
            // The stock tool fails on the block after the last, and prints its error in place of the count.
            if (!open_->rows.empty() && open_->rows.back().first.value == open_->last) close();
        } else if (const auto count = scan.decimal(); count && open_) {
            scan.word("valid");
            if (scan.word("lids") && scan.word("dumped")) close_at_last_line(*count);
        }
    }

    void close_without_last_line() {
        if (!open_) return;
        if (open_->form != Section::Form::fdbs) reject(open_->line, "this table lacks its last line", truncated);
        close();
    }

private:
    static constexpr std::string_view truncated = "The file is cut short, or lines are missing";

    [[noreturn]] void reject(std::size_t line, std::string_view problem, std::string_view hint = "") const {
        fail({Cause::bad_input, fmt::format("{}:{}: {}", file_, line, problem), std::string(hint)});
    }

    [[nodiscard]] Guid guid_in(std::optional<std::uint64_t> value) const {
        if (!value) reject(line_, "the switch's GUID is missing", truncated);
        return {*value};
    }

    void open(Section section) {
        close_without_last_line();
        open_ = std::move(section);
    }

    void read_heading(Scanner scan) {
        const std::string_view range = scan.between('[', ']').value_or("");
        const std::size_t dash = range.find('-');
        const auto first = parse_number(trim(range.substr(0, dash)));
        const auto last = dash == std::string_view::npos ? std::nullopt : parse_number(trim(range.substr(dash + 1)));
        if (!first || !last) reject(line_, "the range of LIDs is missing", truncated);
        open({starts_with_any_case(range, "0x") ? Section::Form::tool : Section::Form::opensm, line_,
              guid_in(hex_after(scan.rest(), " guid ")), *first,
              std::min<std::uint64_t>(*last, first_multicast_lid - 1)});
    }

    // 0x0005 003 : (Switch portguid 0x..: 'name')   0x0005 003 # Switch portguid 0x..   0x0005 : 003 : 02 : yes
    void read_row(Scanner scan) {
        Section& section = *open_;
        if (section.is_one_of_several) return;
        const bool is_fdbs = section.form == Section::Form::fdbs;
        const auto lid = scan.hex();
        scan.word(":");
        const auto port = scan.word("UNREACHABLE") ? ForwardingBlock::no_route : scan.decimal();

        if (!lid || !port || *port > UINT8_MAX) reject(line_, "a row needs a LID, and a port up to 255", truncated);
        if (is_fdbs && *port != ForwardingBlock::no_route && !scan.word(":"))
            reject(line_, "the row ends after its port", truncated);
        if (*lid >= first_multicast_lid || *lid < section.first || (!is_fdbs && *lid > section.last))
            reject(line_, fmt::format("LID {} is outside this table", *lid));
        if (!section.rows.empty() && *lid <= section.rows.back().first.value)
            reject(line_, fmt::format("LID {} is repeated or out of order", *lid), "Is a switch's heading missing?");

        section.rows.emplace_back(Lid{static_cast<std::uint16_t>(*lid)}, static_cast<PortNumber>(*port));
        if (is_fdbs) {
            section.last = *lid;
        } else if (const auto guid = hex_after(scan.rest(), "portguid ")) {
            check_owner(section.rows.back().first, {*guid});
        }
    }

    // Against other LIDs than their own, sound tables would look broken everywhere.
    void check_owner(Lid lid, Guid owner) const {
        const auto known = lid_of_.find(owner);
        if (known == lid_of_.end() || known->second == lid || !is_first_lid_[lid.value]) return;
        reject(line_,
               fmt::format("port {} has LID {} here, but {} in the saved fabric", to_string(owner), lid.value,
                           known->second.value),
               "Save the fabric and its tables at the same time");
    }

    void close_at_last_line(std::uint64_t count) {
        if (open_->form == Section::Form::tool && count != open_->rows.size())
            reject(line_, fmt::format("this table has {}, not {}", counted(open_->rows.size(), "row"), count),
                   truncated);
        close();
    }

    // A LID of the fabric on which the section is silent, as opposed to saying that there is no route.
    [[nodiscard]] std::optional<unsigned> lid_left_out(const Section& section, const Node& node) const {
        if (section.form == Section::Form::opensm || lids_.empty()) return std::nullopt;
        if (section.form == Section::Form::tool) {
            const unsigned top = node.switch_info ? node.switch_info->linear_top() : 0;
            if (*lids_.begin() < section.first) return *lids_.begin();
            const auto beyond = lids_.upper_bound(static_cast<unsigned>(section.last));
            return beyond == lids_.end() || (top != 0 && top <= section.last) ? std::nullopt : std::optional(*beyond);
        }
        auto row = section.rows.begin();
        for (const unsigned lid : lids_) {
            while (row != section.rows.end() && row->first.value < lid) ++row;
            if (row == section.rows.end() || row->first.value != lid) return lid;
        }
        return std::nullopt;
    }

    [[nodiscard]] Result<UnicastTable> table_of(const Section& section, const Node& node) const {
        const std::string place = fmt::format("its table at {}:{}", file_, section.line);
        if (section.is_one_of_several) return Error{Cause::unsupported, place + " is one of several private ones"};
        if (const auto lid = lid_left_out(section, node)) {
            return Error{Cause::not_found, fmt::format("{} stops short of LID {}", place, *lid),
                         "Save whole tables, at the same time as the fabric"};
        }
        UnicastTable table(section.last + 1, ForwardingBlock::no_route);
        for (const auto& [lid, port] : section.rows) table[lid.value] = port;
        return table;
    }

    void close() {
        const Section section = *std::exchange(open_, std::nullopt);
        entries_ += section.last + 1;
        if (entries_ > max_entries) reject(section.line, fmt::format("past the limit of {} entries", max_entries));

        const auto node = topology_.find(section.guid);
        if (!node || !topology_.nodes[*node].is_switch()) {
            strangers.insert(section.guid);
            return;
        }

        Result<UnicastTable> table = table_of(section, topology_.nodes[*node]);
        const auto earlier = tables.find(*node);
        if (earlier != tables.end() && earlier->second && !section.is_one_of_several) {
            if (!table || *table == *earlier->second) return;
            reject(section.line, fmt::format("switch {} has another table above", to_string(section.guid)),
                   "Keep one dump in a file");
        }
        tables.insert_or_assign(*node, std::move(table));
    }

    const Topology& topology_;
    std::string_view file_;
    std::set<unsigned> lids_;
    std::vector<bool> is_first_lid_ = std::vector<bool>(first_multicast_lid);
    std::unordered_map<Guid, Lid> lid_of_;
    std::size_t line_ = 0, entries_ = 0;
    std::optional<Section> open_;
};

}  // namespace

Result<std::vector<Guid>> add_saved_routes(const Topology& topology, UnicastTables& tables, std::string_view content,
                                           std::string_view file) {
    return capture([&] {
        const std::string text = normalize_pasted_text(std::string(content));
        RoutesParser parser(topology, file);
        for (const std::string_view line : Lines(text)) parser.read_line(line);
        parser.close_without_last_line();

        if (parser.tables.empty() && parser.strangers.empty()) {
            fail({Cause::bad_input, fmt::format("{}: it has no unicast forwarding table", file),
                  "Each table starts with 'Unicast lids' or 'dump_ucast_routes:'"});
        }
        if (parser.tables.empty()) {
            fail({Cause::bad_input, fmt::format("{}: none of its switches, such as {}, is in the saved fabric", file,
                                                to_string(*parser.strangers.begin()))});
        }

        tables.resize(topology.nodes.size(), UnicastTable());
        for (NodeIndex node = 0; node < tables.size(); ++node) {
            if (topology.nodes[node].is_switch() && tables[node] && tables[node]->empty())
                tables[node] = Error{Cause::not_found, "its forwarding table was not saved"};
        }
        for (auto& [node, table] : parser.tables) {
            if (table || !tables[node]) tables[node] = std::move(table);
        }
        return std::vector(parser.strangers.begin(), parser.strangers.end());
    });
}

std::optional<Error> missing_tables(const Topology& topology, const UnicastTables& tables) {
    const auto is_missing = [](const Result<UnicastTable>& table) { return !table; };
    const auto first = std::ranges::find_if(tables, is_missing);
    if (first == tables.end()) return std::nullopt;
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(tables, is_missing));
    const Node& node = topology.nodes[static_cast<std::size_t>(first - tables.begin())];
    return first->error().in(fmt::format("the routes through {} are unknown; {}{}", counted(count, "switch", "es"),
                                         count > 1 ? "for example, " : "", to_string(node.guid())));
}

}  // namespace diag
