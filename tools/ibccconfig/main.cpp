#include <fmt/format.h>

#include "analysis/port_names.hpp"
#include "cli/congestion_options.hpp"
#include "core/text.hpp"
#include "ibccconfig/changes.hpp"
#include "render/congestion_pages.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    std::string summary =
        "Changes a node's congestion control settings.\n"
        "Wrong settings can stall traffic, so try --dry-run first. The operations and their values are:";
    for (const CongestionOperation& each : congestion_operations())
        summary += fmt::format("\n  {} ({})\n      {}", each.attribute.name, each.alias, wrapped(each.values, 6));
    const Options own{{Option::ours, "dry-run", "", "show what would be set, and set nothing"}};
    return {"ibccconfig", "OPERATION DESTINATION VALUE...", summary, stock_program, own + congestion_options()};
}

// Sends a change to one node, or shows it in a dry run.
class Setter {
public:
    Setter(Tool& tool, const Address& address, cc::PortsPerBlock block_size)
        : tool_(tool), engine_(tool.session(Purpose::subnet).engine()), address_(address), block_size_(block_size) {}

    void operator()(const cc::CongestionKeyInfo& info) const {
        set(0, info, [](const auto& wire) { return cc::page_of(wire, ShowKeys::no); });
    }

    void operator()(const cc::SwitchCongestionSetting& setting) const {
        set(0, setting, [](const auto& wire) { return cc::page_of(wire); });
    }

    void operator()(const cc::CACongestionSetting& setting) const {
        const auto sl_mask = setting.read<std::uint16_t>(cc::CACongestionSetting::control_map);
        set(0, setting, [&](const auto& wire) { return cc::page_of(wire, sl_mask); });
    }

    // The other ports of the block, and the reserved bits, are written back as they are.
    void operator()(const SwitchPortChange& change) const {
        using Block = cc::SwitchPortCongestionSetting;
        switch_port_count(tool_, address_, change.port);
        const cc::ElementPlace place = cc::place_of(change.port, block_size_);
        Block block = engine_.run(cc::read<Block>(engine_, address_, place.block)).or_throw();
        using Element = cc::SwitchPortElement;
        Element wanted = change.element;
        wanted.write(Element::reserved, Block::elements.at(block.bytes, place.index).read(Element::reserved));
        Block::elements.put(block.bytes, place.index, wanted);
        set(place.block, block, [&](const Block& wire) {
            const std::array element{Block::elements.at(wire.bytes, place.index)};
            return cc::page_of(element, change.port);
        });
    }

    void operator()(const TableBlockChange& change) const {
        using Block = cc::CongestionControlTable;
        set(change.number, change.block, [&](const Block& wire) {
            cc::WholeTable part{wire.read<std::uint16_t>(Block::ccti_limit)};
            for (std::size_t index = 0; index < change.entries; ++index)
                part.entries.push_back(Block::entries.at(wire.bytes, index));
            return cc::page_of(part, change.number * Block::entries.count);
        });
    }

private:
    template <class Wire, class Describe>
    void set(std::uint32_t modifier, const Wire& wanted, const Describe& describe) const {
        tool_.add("address", record_of(address_));
        tool_.add("attribute", Wire::attribute.name);
        if (tool_.args.has("dry-run")) {
            Page page = describe(wanted);
            tool_.print("Would set:\n# {}: {}\n{}", Wire::attribute.name, stock_text(address_), page.text);
            tool_.add("would_set", std::move(page.record));
        } else {
            tool_.add("after", describe(engine_.run(cc::set(engine_, address_, modifier, wanted)).or_throw()).record);
        }
    }

    Tool& tool_;
    Engine& engine_;
    Address address_;
    cc::PortsPerBlock block_size_;
};

// A wrong guess would change another port.
cc::PortsPerBlock block_size_for(const CommandLine& args, const CongestionChange& change) {
    if (const auto size = ports_per_block(args)) return *size;
    const auto* one = std::get_if<SwitchPortChange>(&change);
    if (one == nullptr || cc::place_of(one->port, cc::PortsPerBlock::narrow).block == 0)
        return cc::PortsPerBlock::narrow;
    fail({Cause::bad_input,
          fmt::format("where port {} has its setting depends on how many ports the switch has in a block", one->port),
          "Give --ports-per-block 32 or 48, as 'man ibccconfig' explains"});
}

void ibccconfig(Tool& tool) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty()) fail({Cause::usage, "the operation is missing"});
    const std::size_t values_at = tool.args.has("node") ? 1 : 2;
    if (operands.size() < values_at) fail({Cause::usage, "the destination is missing"});
    check_cc_key(tool.args.value("cckey").value_or(""), "CC_Key");

    // Only a port's setting starts with a port, which the node must tell the number of if it is a label.
    std::vector<std::string> values(operands.begin() + static_cast<std::ptrdiff_t>(values_at), operands.end());
    if (congestion_operation(operands[0]).alias == std::string_view("SP") && !values.empty() &&
        is_port_label(values[0])) {
        const auto name = tool.args.value("node");
        const Destination node =
            name ? destination_named(tool, *name) : parse_destination(operands[1], notation_of(tool.args)).or_throw();
        values[0] = std::to_string(PortOperand(values[0]).at(tool, address_of(tool, node)));
    }

    const CongestionChange change = congestion_operation(operands[0]).parse(values);
    const cc::PortsPerBlock block_size = block_size_for(tool.args, change);
    // The usual error repeats the operand, which is the key if the two were swapped.
    if (std::holds_alternative<cc::CongestionKeyInfo>(change) && !tool.args.has("node") &&
        !parse_destination(operands[1], notation_of(tool.args)))
        fail({Cause::bad_input, "the destination is not a LID or, with -G, a port GUID", "Give it before the new key"});
    std::visit(Setter(tool, address_of(tool, take_required_destination(tool, 1)), block_size), change);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibccconfig); }
