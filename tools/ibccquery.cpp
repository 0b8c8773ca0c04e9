#include <fmt/format.h>

#include "cli/congestion_options.hpp"
#include "core/text.hpp"
#include "render/congestion_pages.hpp"

namespace diag::cli {
namespace {

struct Query {
    Tool& tool;
    Engine& engine;
    Address address;
    PortNumber port;  // 0: all
    cc::PortsPerBlock block_size;

    template <class Wire>
    [[nodiscard]] Wire read() const {
        return engine.run(cc::read<Wire>(engine, address)).or_throw();
    }
};

template <class Wire>
Page plain_page(const Query& query) {
    return cc::page_of(query.read<Wire>());
}

Page key_page(const Query& query) { return cc::page_of(query.read<cc::CongestionKeyInfo>(), ShowKeys::yes); }

Page log_page(const Query& query) {
    return cc::page_of(query.engine.run(cc::read_log(query.engine, query.address)).or_throw());
}

Page ports_page(const Query& query) {
    const PortNumber count = switch_port_count(query.tool, query.address, query.port);
    const PortNumber last = query.port == 0 ? count : query.port;
    const auto elements =
        query.engine.run(cc::read_ports(query.engine, query.address, query.port, last, query.block_size)).or_throw();
    return query.port == 0 ? cc::page_of(elements, 0) : cc::page_of(elements.front(), query.port);
}

Page adapter_page(const Query& query) { return cc::page_of(query.read<cc::CACongestionSetting>(), UINT16_MAX); }

Page table_page(const Query& query) {
    return cc::page_of(query.engine.run(cc::read_table(query.engine, query.address)).or_throw(), 0);
}

struct Operation {
    Attribute attribute;
    const char* alias;
    Page (*read)(const Query&);
    bool takes_port = false;
};

constexpr std::array<Operation, 9> operations{{
    {cc::ClassPortInfo::attribute, "CP", plain_page<cc::ClassPortInfo>},
    {cc::CongestionInfo::attribute, "CI", plain_page<cc::CongestionInfo>},
    {cc::CongestionKeyInfo::attribute, "CK", key_page},
    {cc::CongestionLog::attribute, "CL", log_page},
    {cc::SwitchCongestionSetting::attribute, "SS", plain_page<cc::SwitchCongestionSetting>},
    {cc::SwitchPortCongestionSetting::attribute, "SP", ports_page, true},
    {cc::CACongestionSetting::attribute, "CS", adapter_page},
    {cc::CongestionControlTable::attribute, "CT", table_page},
    {cc::Timestamp::attribute, "TI", plain_page<cc::Timestamp>},
}};

ToolSpec spec() {
    std::string summary = "Shows a node's congestion control settings or its log of congestion. The operations are:";
    for (const Operation& each : operations)
        summary += fmt::format("\n  {} ({}){}", each.attribute.name, each.alias, each.takes_port ? " [PORT]" : "");
    return {"ibccquery", "OPERATION DESTINATION [PORT]", summary, stock_program, congestion_options()};
}

void ibccquery(Tool& tool) {
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty()) fail({Cause::usage, "the operation is missing"});
    if (operands.size() < 2 && !tool.args.has("node")) fail({Cause::usage, "the destination is missing"});
    const auto operation = std::ranges::find_if(operations, [&](const Operation& each) {
        return equals_any_case(operands[0], each.attribute.name) || equals_any_case(operands[0], each.alias);
    });
    if (operation == operations.end())
        fail({Cause::bad_input, quote(operands[0]) + " is no operation", "ibccquery --help lists them"});
    const std::size_t port_at = tool.args.has("node") ? 1 : 2;
    const PortOperand port(operation->takes_port && operands.size() > port_at ? operands[port_at] : "0");
    const cc::PortsPerBlock block_size = ports_per_block(tool.args).value_or(cc::PortsPerBlock::full);
    check_cc_key(tool.args.value("cckey").value_or(""), "CC_Key");

    const Address address = address_of(tool, take_required_destination(tool, 1));
    Page page =
        operation->read({tool, tool.session(Purpose::subnet).engine(), address, port.at(tool, address), block_size});
    tool.print("# {}: {}\n{}", operation->attribute.name, stock_text(address), page.text);
    tool.add("address", record_of(address));
    tool.add("attribute", operation->attribute.name);
    tool.add("fields", std::move(page.record));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibccquery); }
