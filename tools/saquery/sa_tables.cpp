#include "saquery/sa_tables.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "saquery/sa_records.hpp"

namespace diag::sa_tables {

Page port_info_table(Bytes record, ShowKeys keys, Parts parts) {
    Page page = page_of(Layout::port_info, record.subspan(4), keys, parts, "\t\t");
    return {"\tPortInfo dump:\n" + page.text, {{"port_info", std::move(page.record)}}};
}

Page sl_table(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    const auto lanes = numbers_in(record.subspan(8), 4, 16);
    return {"\t\tSL: 0| 1| 2| 3| 4| 5| 6| 7| 8| 9|10|11|12|13|14|15|\n\t\tVL:" + format_each(lanes, "{:2}|") + "\n",
            {{"vl_by_sl", Value::list_of(lanes)}}};
}

Page pkey_table(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    const auto keys = numbers_in(record.subspan(8), 16, 32);
    std::string text = "\t\tPKey Table:\n";
    for (std::size_t at = 0; at < keys.size(); at += 8)
        text += "\t\t" + format_each(std::span(keys).subspan(at, 8), " 0x{:04x}").substr(1) + "\n";
    return {text + "\n",
            {{"pkeys", Value::list_of(keys, [](std::uint64_t key) { return fmt::format("0x{:04x}", key); })}}};
}

Page arbitration_table(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    std::vector<std::uint64_t> lanes;
    std::vector<std::uint64_t> weights;
    for (const std::uint64_t pair : numbers_in(record.subspan(8), 16, 32)) {
        lanes.push_back(pair >> 8);
        weights.push_back(pair & 255);
    }
    Page page{"", {{"vls", Value::list_of(lanes)}, {"weights", Value::list_of(weights)}}};
    for (const std::size_t at : {0U, 16U})
        page.text +=
            fmt::format("\t\tVL    :{}\n\t\tWeight:{}\n", format_each(std::span(lanes).subspan(at, 16), "{:2}|"),
                        format_each(std::span(weights).subspan(at, 16), "{:2}|"));
    return page;
}

Page unicast_table(Bytes record, ShowKeys /*keys*/, Parts parts) {
    const auto ports = numbers_in(record.subspan(8), 8, 64);
    std::string text = "\t\tLFT:\n\t\tLID\tPort Number\n";
    std::uint64_t lid = 64 * get(record, {16, 16});
    for (const std::uint64_t port : ports)
        text.append("\t\t").append(std::to_string(lid++)).append(1, '\t').append(std::to_string(port)) += '\n';
    return {text + "\n", {{"ports", parts == Parts::text ? Value() : Value::list_of(ports)}}};
}

Page multicast_table(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    const auto masks = numbers_in(record.subspan(8), 16, 32);
    std::string text = "\t\tMFT:\n\t\tMLID\tPort Mask\n";
    for (std::size_t at = 0; at < masks.size(); ++at)
        text += fmt::format("\t\t0x{:04x}\t0x{:04x}\n", 0xC000 + (32 * get(record, {23, 9})) + at, masks[at]);
    return {text + "\n", {{"port_masks", Value::list_of(masks)}}};
}

Page guid_table(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    const auto guids = numbers_in(record.subspan(8), 64, 8);
    Page page{"", {{"guids", Value::list_of(guids, [](std::uint64_t value) { return Guid{value}; })}}};
    for (std::size_t at = 0; at < guids.size(); ++at)
        page.text += sa_line(fmt::format("GUID {}", at), to_string(Guid{guids[at]}), 27);
    return page;
}

Page service_data(Bytes record, ShowKeys /*keys*/, Parts /*parts*/) {
    Page page;
    Bytes rest = record.subspan(112);
    for (std::uint16_t width = 8; width <= 64; width *= 2, rest = rest.subspan(16)) {
        const auto numbers = numbers_in(rest, width, 128U / width);
        for (std::size_t at = 0; at < numbers.size(); ++at)
            page.text += sa_line(fmt::format("ServiceData{}.{}", width, at + 1),
                                 fmt::format(fmt::runtime(width == 64 ? "0x{:016x}" : "0x{:X}"), numbers[at]), 24);
        page.record.push_back({fmt::format("service_data{}", width),
                               width == 64 ? Value::list_of(numbers, [](std::uint64_t value) { return Guid{value}; })
                                           : Value::list_of(numbers)});
    }
    return page;
}

// Its last fields mean something else for a vendor's trap.
Page subscription(Bytes record, ShowKeys keys, Parts parts) {
    const bool generic = get(record, {368, 8}) != 0;
    const SaRecordType rest{"",
                            "",
                            {},
                            0,
                            "",
                            24,
                            {{generic ? "trap_num" : "dev_id", {400, 16}, generic ? "{}" : "0x{:X}"},
                             {"qpn", {416, 24}, "0x{:06X}", "", 0, true},
                             {"resp_time_val", {443, 5}, "0x{:X}"},
                             {generic ? "node_type" : "vendor_id", {456, 24}, "0x{:06X}"}}};
    return rest.page(record, keys, parts);
}

}  // namespace diag::sa_tables
