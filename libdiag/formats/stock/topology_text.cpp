#include "formats/stock/topology_text.hpp"

#include <fmt/format.h>

#include "core/lines.hpp"
#include "formats/saved_topology.hpp"
#include "formats/scanner.hpp"

namespace diag {
namespace {

// The key=value lines above a node.
struct Preamble {
    std::size_t line = 0;
    std::uint64_t vendor_id = 0, device_id = 0, system_image_guid = 0, guid = 0, port_guid = 0;
};

struct Cable {
    std::size_t line;
    PortRef from;
    std::string peer_name;
    PortNumber peer_port;
};

LinkRate rate_in(Scanner& scan) {
    const auto lanes = scan.decimal();
    if (!lanes || *lanes > 12 || !scan.word("x")) return {};
    const std::string_view rest = scan.rest();
    return {static_cast<std::uint8_t>(*lanes), parse_speed(rest.substr(0, rest.find_first_of(" \t(")))};
}

// A node's type and its number of ports, if its quoted name follows.
std::optional<std::pair<NodeType, std::uint64_t>> read_opening(Scanner& scan) {
    NodeType type = NodeType::adapter;
    if (scan.word("Switch")) {
        type = NodeType::switch_node;
    } else if (scan.word("Rt")) {
        type = NodeType::router;
    } else if (!scan.word("Ca") && !scan.word("Hca")) {
        return std::nullopt;
    }
    const auto port_count = scan.decimal();
    if (!port_count || !scan.rest().starts_with('"')) return std::nullopt;
    return std::pair(type, *port_count);
}

class TextParser {
public:
    explicit TextParser(std::string_view file) : file_(file) { topology_.source = Topology::Source::file; }

    void read_line(std::string_view text) {
        ++line_;
        Scanner scan(text);
        if (scan.word("#")) {
            if (scan.word("Initiated from node")) origin_ = scan.rest();
        } else if (scan.rest().starts_with('[')) {
            read_port(scan);
        } else if (!read_node(scan)) {
            read_preamble(scan);
        }
    }

    Topology finish() && {
        if (preamble_.line != 0) reject(preamble_.line, "the file ends before this node's record", truncated);
        if (topology_.nodes.empty()) {
            fail({Cause::bad_input, fmt::format("{}: no Switch, Ca or Rt line, so it is no saved fabric", file_),
                  Hint{"Discover a fabric, and save it", Advice::save_fabric}});
        }

        for (const Cable& cable : cables_) connect(cable);
        for (const Cable& cable : cables_) {
            const PortRef peer = *topology_.port(cable.from).peer;
            if (!listed_[peer.node][peer.port]) {
                reject(cable.line, fmt::format("{} does not list its port {}", quote(cable.peer_name), peer.port),
                       truncated);
            }
        }

        find_origin();
        topology_.sort();
        return std::move(topology_);
    }

private:
    static constexpr std::string_view truncated = "The file is cut short, or lines are missing";

    [[noreturn]] void reject(std::size_t line, std::string_view problem, std::string_view hint = "") const {
        fail({Cause::bad_input, fmt::format("{}:{}: {}", file_, line, problem), std::string(hint)});
    }

    [[nodiscard]] std::uint64_t in_range(std::uint64_t value, std::uint64_t least, std::uint64_t most,
                                         std::string_view what) const {
        if (value < least || value > most)
            reject(line_, fmt::format("{} {} is not within {} to {}", what, value, least, most));
        return value;
    }

    void read_preamble(Scanner scan) {
        using Key = std::pair<std::string_view, std::uint64_t Preamble::*>;
        for (const auto& [key, member] :
             {Key{"vendid", &Preamble::vendor_id}, Key{"devid", &Preamble::device_id},
              Key{"sysimgguid", &Preamble::system_image_guid}, Key{"switchguid", &Preamble::guid},
              Key{"caguid", &Preamble::guid}, Key{"rtguid", &Preamble::guid}}) {
            if (!scan.word(key)) continue;
            if (!scan.word("=")) return;

            const std::string_view number = scan.rest().substr(0, scan.rest().find_first_of(" \t(#"));
            const auto value = parse_hex(number);
            if (!value) reject(line_, fmt::format("{} is not a number for {}", quote(number), key));

            preamble_.*member = *value;
            if (preamble_.line == 0) preamble_.line = line_;
            scan.word(number);
            if (const auto guid = scan.between('(', ')')) preamble_.port_guid = parse_hex(*guid).value_or(0);
            return;
        }
    }

    // Switch 36 "S-0002c903007b78b0" # "name" enhanced port 0 lid 19 lmc 0
    bool read_node(Scanner scan) {
        const auto opening = read_opening(scan);
        if (!opening) return false;
        const auto [type, port_count] = *opening;
        const auto name = scan.between('"', '"');
        if (!name) reject(line_, "the node's name has no closing quote", truncated);

        Node& node = add_node(type, in_range(port_count, 1, max_port_number, "port count"), *name);
        if (scan.word("#") && scan.rest().starts_with('"')) {
            node.description = scan.free_text();
            if (!node.description) reject(line_, "the description has no closing quote", truncated);
        }

        if (!node.is_switch()) return true;
        if (const bool enhanced = scan.word("enhanced"); enhanced || scan.word("base")) {
            node.switch_info.emplace().write(SwitchInfo::enhanced_port0_field, enhanced ? 1 : 0);
        }
        scan.decimal_after("port");
        read_lids(scan, node.ports[0]);
        return true;
    }

    Node& add_node(NodeType type, std::uint64_t port_count, std::string_view name) {
        const Preamble preamble = std::exchange(preamble_, {});
        const auto named = name.size() == 18 && name[1] == '-' ? parse_hex(name.substr(2)) : std::nullopt;
        const Guid guid{named.value_or(preamble.guid)};
        if (!guid) reject(line_, fmt::format("node {} has no GUID", quote(name)));

        // For a director's board, ibdiagnet 2.6 has the chassis' GUID there, and the node's own in brackets.
        const bool is_of_a_chassis = preamble.guid == preamble.system_image_guid && preamble.port_guid == guid.value;
        if (preamble.guid != 0 && preamble.guid != guid.value && !is_of_a_chassis) {
            reject(line_, fmt::format("node {} stands under GUID {}", quote(name), to_string(Guid{preamble.guid})));
        }
        if (const auto fits = size_.add_node(port_count); !fits) reject(line_, fits.error().message);

        NodeInfo info = NodeInfo::of(type, static_cast<PortNumber>(port_count), guid);
        info.write(NodeInfo::system_image_guid_field, preamble.system_image_guid);
        info.write(NodeInfo::vendor_id_field, preamble.vendor_id);
        info.write(NodeInfo::device_id_field, preamble.device_id);
        info.write(NodeInfo::port_guid_field, preamble.port_guid);

        const auto [index, is_new] = topology_.add_node(info);
        if (!is_new || !by_name_.try_emplace(lower_case(name), index).second) {
            reject(line_, fmt::format("node {} appears a second time", quote(name)), "Keep one dump in a file");
        }

        listed_.emplace_back(port_count + 1);
        topology_.nodes[index].ports[0].guid = {preamble.port_guid};
        return topology_.nodes[index];
    }

    void read_lids(Scanner& scan, Port& port) const {
        if (const auto lid = scan.decimal_after("lid"))
            port.lid = Lid{static_cast<std::uint16_t>(in_range(*lid, 0, 0xFFFF, "LID"))};
        if (const auto lmc = scan.decimal_after("lmc"))
            port.lmc = static_cast<std::uint8_t>(in_range(*lmc, 0, 7, "LMC"));
    }

    // What may follow "[12]": a chassis's "[ext 3]", a cage label such as "(1/6/2)", or a port GUID, which it returns.
    static Guid read_port_suffixes(Scanner& scan) {
        Guid guid;
        for (;;) {
            if (const auto text = scan.between('(', ')')) {
                if (const auto value = parse_hex(*text)) guid = {*value};
            } else if (!scan.between('[', ']')) {
                return guid;
            }
        }
    }

    // [1](ec0d9a03007d7d0b) "S-b8599f0300fc6de4"[24] # lid 28 lmc 0 "name" lid 13 4xEDR
    void read_port(Scanner scan) {
        const auto number = parse_decimal(scan.between('[', ']').value_or(""));
        if (!number) return;  // a prompt or a timestamp
        const Guid guid = read_port_suffixes(scan);
        if (!scan.rest().empty() && !scan.rest().starts_with('"')) return;  // a shell's job notice
        const auto peer_name = scan.between('"', '"');
        const auto peer_port = parse_decimal(scan.between('[', ']').value_or(""));
        if (!peer_name || !peer_port) reject(line_, "this port's far end is missing", truncated);
        if (topology_.nodes.empty() || preamble_.line != 0) reject(line_, "a port without its node", truncated);

        const auto index = static_cast<NodeIndex>(topology_.nodes.size() - 1);
        Node& node = topology_.nodes.back();
        const PortRef at{index, static_cast<PortNumber>(in_range(*number, 1, node.port_count(), "port"))};
        if (listed_[index][at.port]) reject(line_, fmt::format("port {} appears a second time", at.port));
        listed_[index][at.port] = true;
        cables_.push_back({line_, at, std::string(*peer_name),
                           static_cast<PortNumber>(in_range(*peer_port, 1, max_port_number, "port"))});

        Port& port = topology_.port(at);
        if (!node.is_switch()) port.guid = guid;
        read_port_suffixes(scan);
        if (!scan.word("#")) return;
        if (!node.is_switch()) read_lids(scan, port);
        scan.free_text();
        scan.decimal_after("lid");
        port.rate = rate_in(scan);
    }

    void connect(const Cable& cable) {
        const auto peer = by_name_.find(lower_case(cable.peer_name));
        if (peer == by_name_.end())
            reject(cable.line, fmt::format("node {} has no record", quote(cable.peer_name)), truncated);
        if (!topology_.connect(cable.from, {peer->second, cable.peer_port})) {
            reject(cable.line, fmt::format("the cable to {} port {} contradicts another line", quote(cable.peer_name),
                                           cable.peer_port));
        }
    }

    // "0c42a103008b40d0 port 0c42a103008b40d0"
    void find_origin() {
        const auto words = split(origin_, ' ');
        const auto index = topology_.find({parse_hex(words.front()).value_or(0)});
        if (!index) return;
        const std::vector<Port>& ports = topology_.nodes[*index].ports;
        const auto port = std::ranges::find(ports, Guid{parse_hex(words.back()).value_or(0)}, &Port::guid);
        if (port != ports.end()) topology_.origin = PortRef{*index, static_cast<PortNumber>(port - ports.begin())};
    }

    std::string_view file_;
    std::size_t line_ = 0;
    SavedSize size_;
    Topology topology_;
    Preamble preamble_;
    std::string origin_;
    std::unordered_map<std::string, NodeIndex> by_name_;
    std::vector<Cable> cables_;
    std::vector<std::vector<bool>> listed_;  // by node and port: whether it has a line of its own
};

}  // namespace

bool is_node_line(std::string_view line) {
    Scanner scan(line);
    return read_opening(scan).has_value();
}

Result<Topology> parse_topology_text(std::string_view content, std::string_view file) {
    return capture([&] {
        const std::string text = normalize_pasted_text(std::string(content));
        TextParser parser(file);
        for (const std::string_view line : Lines(text)) parser.read_line(line);
        return std::move(parser).finish();
    });
}

}  // namespace diag
