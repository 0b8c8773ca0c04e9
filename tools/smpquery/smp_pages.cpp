#include "smpquery/smp_pages.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

constexpr Attribute guid_info{0x14, "GUIDInfo"};
constexpr Attribute pkey_table{0x16, "P_KeyTable"};
constexpr Attribute sl_to_vl_table{0x17, "SLtoVLMappingTable"};
constexpr Attribute arbitration_table{0x18, "VLArbitrationTable"};

template <class Wire>
Wire read(const SmpQuery& query, std::uint32_t modifier = 0) {
    return query.engine.run(smp_get<Wire>(query.engine, query.address, modifier)).or_throw();
}

// `count` numbers of `width` bits, from as many blocks as they fill. `per_block` is how many each block holds.
std::vector<std::uint64_t> read_table(const SmpQuery& query, Attribute attribute, std::uint16_t width,
                                      std::size_t count, std::uint32_t first_modifier, std::uint32_t step = 1,
                                      std::size_t per_block = 0) {
    if (per_block == 0) per_block = 512 / width;
    std::vector<std::uint32_t> modifiers;
    for (std::uint32_t block = 0; block * per_block < count; ++block)
        modifiers.push_back(first_modifier + (block * step));
    std::vector<std::uint64_t> numbers;
    for (const SmpBlock& block :
         query.engine.run(smp_get_blocks(query.engine, query.address, attribute, modifiers, is_not_empty)).or_throw())
        std::ranges::copy(numbers_in(block.bytes, width, per_block), std::back_inserter(numbers));
    return numbers;
}

Page titled(std::string heading, Page body) {
    body.text.insert(0, "# " + std::move(heading) + "\n");
    return body;
}

Page node_info(const SmpQuery& query) {
    return titled("Node info: " + query.place, page_of(Layout::node_info, read<NodeInfo>(query).bytes));
}

Page switch_info(const SmpQuery& query) {
    return titled("Switch info: " + query.place, page_of(Layout::switch_info, read<SwitchInfo>(query).bytes));
}

Page node_description(const SmpQuery& query) {
    const Node node{read<NodeInfo>(query), query.engine.run(read_description(query.engine, query.address)).or_throw()};
    const std::string name = printable(query.names.name_of(node));
    return {"Node Description:" + std::string(name.size() < 32 ? 32 - name.size() : 1, '.') + name + "\n",
            {{"description", node.description}, {"name", query.names.name_of(node)}}};
}

Page port_info(const SmpQuery& query) {
    const auto info = read<PortInfo>(query, query.port | (query.extended_speeds ? PortInfo::knows_extended_speeds : 0));
    return titled(fmt::format("Port info: {} port {}", query.place, query.port),
                  page_of(Layout::port_info, info.bytes, query.keys));
}

Page port_info_extended(const SmpQuery& query) {
    if (!read<PortInfo>(query, read<NodeInfo>(query).is_switch() ? 0 : query.port)
             .capabilities()
             .has_port_info_extended())
        fail({Cause::unsupported, "this node does not have PortInfoExtended"});
    return titled(fmt::format("Port info Extended: {} port {}", query.place, query.port),
                  page_of(Layout::port_info_extended, read<PortInfoExtended>(query, query.port).bytes));
}

Page mlnx_ext_port_info(const SmpQuery& query) {
    return titled(fmt::format("MLNX ext Port info: {} port {}", query.place, query.port),
                  page_of(Layout::mlnx_ext_port_info, read<MlnxExtPortInfo>(query, query.port).bytes));
}

Page indexed_rows(std::vector<std::uint64_t> numbers, std::size_t count, std::size_t per_row, std::string_view format,
                  const char* what) {
    Page page;
    for (std::size_t at = 0; at < count; at += per_row)
        page.text += fmt::format("{:4}:{}\n", at, format_each(std::span(numbers).subspan(at, per_row), format));
    page.text += fmt::format("{} {} capacity for this port\n", count, what);
    numbers.resize(count);
    page.record.push_back({what, Value::list_of(numbers, [&](std::uint64_t number) {
                               return std::string(trim(fmt::format(fmt::runtime(format), number)));
                           })});
    return page;
}

Page pkeys(const SmpQuery& query) {
    const auto node = read<NodeInfo>(query);
    if (query.port > node.port_count()) fail({Cause::bad_input, fmt::format("this node has no port {}", query.port)});
    const std::size_t count =
        node.is_switch() && query.port != 0 ? read<SwitchInfo>(query).read({112, 16}) : node.read({224, 16});
    return indexed_rows(read_table(query, pkey_table, 16, count, node.is_switch() ? query.port * 0x10000U : 0), count,
                        8, " 0x{:04x}", "pkeys");
}

Page guids(const SmpQuery& query) {
    const std::size_t count = read<PortInfo>(query).read({400, 8});
    return indexed_rows(read_table(query, guid_info, 64, count, 0), count, 2, " 0x{:016x}", "guids");
}

Page sl_to_vl(const SmpQuery& query) {
    const auto node = read<NodeInfo>(query);
    const PortNumber out = node.is_switch() ? query.port : 0;
    const std::size_t rows = node.is_switch() ? node.port_count() + 1U : 1;
    const std::vector<std::uint64_t> lanes = read_table(query, sl_to_vl_table, 4, 16 * rows, out, 0x100, 16);
    std::string text = "#                 SL: | 0| 1| 2| 3| 4| 5| 6| 7| 8| 9|10|11|12|13|14|15|\n";
    Value::List tables;
    for (std::size_t in = 0; in < rows; ++in) {
        const auto row = std::span(lanes).subspan(16 * in, 16);
        text += fmt::format("ports: in {:2}, out {:2}: |{}\n", in, out, format_each(row, "{:2}|"));
        tables.emplace_back(Record{{"in_port", in}, {"out_port", out}, {"vl_by_sl", Value::list_of(row)}});
    }
    return titled("SL2VL table: " + query.place, {text, {{"tables", std::move(tables)}}});
}

Page arbitration(const SmpQuery& query) {
    if (query.port == 0 && read<NodeInfo>(query).is_switch() && !read<SwitchInfo>(query).has_enhanced_port0())
        return titled(fmt::format("No VLArbitration tables (BSP0): {} port 0", query.place), {});

    const auto info = read<PortInfo>(query, query.port);
    const auto capacity = [&](bool high) {
        return std::min<std::size_t>(info.read(high ? Field{312, 8} : Field{320, 8}), 64);
    };

    Page page;
    for (const bool high : {false, true}) {
        std::vector<std::uint64_t> lanes;
        std::vector<std::uint64_t> weights;
        Value::List entries;
        const auto pairs = read_table(query, arbitration_table, 16, capacity(high),
                                      (high ? 0x30000U : 0x10000U) | query.port, 0x10000);

        if (!pairs.empty()) page.text += fmt::format("# {} priority VL Arbitration Table:\n", high ? "High" : "Low");
        for (const std::uint64_t pair : std::span(pairs).first(capacity(high))) {
            entries.emplace_back(
                Record{{"vl", lanes.emplace_back(pair >> 8 & 15)}, {"weight", weights.emplace_back(pair & 255)}});
            if (lanes.size() < 32 && entries.size() < capacity(high)) continue;
            page.text += fmt::format("VL    : |{}\nWEIGHT: |{}\n", format_each(std::exchange(lanes, {}), "0x{:<2X}|"),
                                     format_each(std::exchange(weights, {}), "0x{:<2X}|"));
        }
        page.record.push_back({high ? "high_priority" : "low_priority", std::move(entries)});
    }

    return titled(fmt::format("VLArbitration tables: {} port {} LowCap {} HighCap {}", query.place, query.port,
                              capacity(false), capacity(true)),
                  page);
}

constexpr std::array<SmpOperation, 10> operations{{{"NodeInfo", "NI", node_info},
                                                   {"NodeDesc", "ND", node_description},
                                                   {"PortInfo", "PI", port_info},
                                                   {"PortInfoExtended", "PIE", port_info_extended},
                                                   {"SwitchInfo", "SI", switch_info},
                                                   {"PKeyTable", "PKeys", pkeys},
                                                   {"SL2VLTable", "SL2VL", sl_to_vl},
                                                   {"VLArbitration", "VLArb", arbitration},
                                                   {"GUIDInfo", "GI", guids},
                                                   {"MlnxExtPortInfo", "MEPI", mlnx_ext_port_info}}};

}  // namespace

std::span<const SmpOperation> smp_operations() { return operations; }

}  // namespace diag
