#include "ibccconfig/changes.hpp"

#include <fmt/format.h>

#include "cli/congestion_options.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

using Values = std::span<const std::string>;

template <class Wire>
void write_number(Wire& wire, Field field, std::string_view text, std::string_view name) {
    wire.write(field, number_in(text, 0, all_ones(field.width), name));
}

// Hex digits, with or without 0x. The last digit has the bits of ports 0 to 3.
void write_port_mask(cc::SwitchCongestionSetting& setting, Field field, std::string_view text, std::string_view name) {
    const std::string_view digits = starts_with_any_case(text, "0x") ? text.substr(2) : text;
    if (digits.empty() || digits.size() > field.width / 4U ||
        digits.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
        fail({Cause::bad_input,
              fmt::format("{} must be 1 to {} hex digits, not {}", name, field.width / 4, quote(text))});
    }
    const std::size_t first_bit = field.offset + field.width - (4 * digits.size());
    for (std::size_t at = 0; at < digits.size(); ++at)
        setting.write({static_cast<std::uint16_t>(first_bit + (4 * at)), 4},
                      parse_hex(digits.substr(at, 1)).value_or(0));
}

cc::TableEntry delay_in(std::string_view text, std::string_view name) {
    const std::vector<std::string_view> parts = split(text, ':');
    if (parts.size() != 2)
        fail({Cause::bad_input, fmt::format("{} must be SHIFT:MULTIPLIER, not {}", name, quote(text))});
    cc::TableEntry entry;
    write_number(entry, cc::TableEntry::shift, parts[0], fmt::format("the shift of {}", name));
    write_number(entry, cc::TableEntry::multiplier, parts[1], fmt::format("the multiplier of {}", name));
    return entry;
}

CongestionChange key_change(Values values) {
    using Info = cc::CongestionKeyInfo;
    Info info;
    // With the values in the wrong order any of them could be the key, so no error repeats one.
    const auto write = [&](Field field, std::string_view text, std::string_view name) {
        const auto value = parse_number(trim(text));
        if (!value || *value > all_ones(field.width))
            fail({Cause::bad_input, fmt::format("{} must be a number from 0 to {}", name, all_ones(field.width))});
        info.write(field, *value);
    };
    write(Info::protect_bit, values[1], "PROTECT_BIT");
    write(Info::lease_period, values[2], "LEASE_PERIOD");
    write(Info::violations, values[3], "VIOLATIONS");
    check_cc_key(values[0], "new CC_Key");
    info.write(Info::key, key_from(values[0], "new CC_Key"));
    return info;
}

CongestionChange switch_change(Values values) {
    using Setting = cc::SwitchCongestionSetting;
    Setting setting;
    write_number(setting, Setting::control_map, values[0], "CONTROL_MAP");
    write_port_mask(setting, Setting::victim_mask, values[1], "VICTIM_MASK");
    write_port_mask(setting, Setting::credit_mask, values[2], "CREDIT_MASK");
    write_number(setting, Setting::threshold, values[3], "THRESHOLD");
    write_number(setting, Setting::packet_size, values[4], "PACKET_SIZE");
    write_number(setting, Setting::cs_threshold, values[5], "CS_THRESHOLD");
    setting.write(Setting::cs_return_delay,
                  delay_in(values[6], "CS_RETURN_DELAY").read({0, Setting::cs_return_delay.width}));
    write_number(setting, Setting::marking_rate, values[7], "MARKING_RATE");
    return setting;
}

CongestionChange switch_port_change(Values values) {
    using Element = cc::SwitchPortElement;
    SwitchPortChange change{static_cast<PortNumber>(number_in(values[0], 0, max_port_number, "PORT"))};
    write_number(change.element, Element::valid, values[1], "VALID");
    write_number(change.element, Element::control_type, values[2], "CONTROL_TYPE");
    write_number(change.element, Element::threshold, values[3], "THRESHOLD");
    write_number(change.element, Element::packet_size, values[4], "PACKET_SIZE");
    write_number(change.element, Element::marking_rate, values[5], "MARKING_RATE");
    return change;
}

CongestionChange adapter_change(Values values) {
    using Setting = cc::CACongestionSetting;
    using Entry = cc::CACongestionEntry;
    Setting setting;
    write_number(setting, Setting::port_control, values[0], "PORT_CONTROL");
    write_number(setting, Setting::control_map, values[1], "CONTROL_MAP");
    Entry entry;
    write_number(entry, Entry::ccti_timer, values[2], "CCTI_TIMER");
    write_number(entry, Entry::ccti_increase, values[3], "CCTI_INCREASE");
    write_number(entry, Entry::trigger_threshold, values[4], "TRIGGER_THRESHOLD");
    write_number(entry, Entry::ccti_min, values[5], "CCTI_MIN");
    for (std::size_t sl = 0; sl < Setting::entries.count; ++sl) {
        if ((setting.read(Setting::control_map) >> sl & 1) != 0) Setting::entries.put(setting.bytes, sl, entry);
    }
    return setting;
}

CongestionChange table_change(Values values) {
    using Table = cc::CongestionControlTable;
    TableBlockChange change{.entries = values.size() - 2};
    write_number(change.block, Table::ccti_limit, values[0], "CCTI_LIMIT");
    change.number = static_cast<std::uint32_t>(
        number_in(values[1], 0, all_ones(Table::ccti_limit.width) / Table::entries.count, "BLOCK"));

    const std::size_t first = change.number * Table::entries.count;
    const std::uint64_t limit = change.block.read(Table::ccti_limit);
    if (limit != 0 && limit + 1 != first + change.entries) {
        fail({Cause::bad_input,
              fmt::format("CCTI_LIMIT is {}, but block {} with {} makes a table of {}", limit, change.number,
                          counted(change.entries, "value"), first + change.entries),
              "Give the index of the last entry as the limit, or 0"});
    }

    for (std::size_t index = 0; index < change.entries; ++index)
        Table::entries.put(change.block.bytes, index,
                           delay_in(values[2 + index], fmt::format("entry {}", first + index)));
    return change;
}

}  // namespace

CongestionChange CongestionOperation::parse(std::span<const std::string> given) const {
    if (given.size() < least || given.size() > most) {
        fail({Cause::bad_input,
              fmt::format("{} takes {} values after the destination, not {}", attribute.name,
                          least == most ? std::to_string(least) : fmt::format("{} to {}", least, most), given.size()),
              fmt::format("Give {}", values)});
    }
    return convert(given);
}

std::span<const CongestionOperation> congestion_operations() {
    static constexpr std::array<CongestionOperation, 5> operations{{
        {cc::CongestionKeyInfo::attribute, "CK", "KEY PROTECT_BIT LEASE_PERIOD VIOLATIONS", 4, 4, key_change},
        {cc::SwitchCongestionSetting::attribute, "SS",
         "CONTROL_MAP VICTIM_MASK CREDIT_MASK THRESHOLD PACKET_SIZE CS_THRESHOLD CS_RETURN_DELAY MARKING_RATE", 8, 8,
         switch_change},
        {cc::SwitchPortCongestionSetting::attribute, "SP", "PORT VALID CONTROL_TYPE THRESHOLD PACKET_SIZE MARKING_RATE",
         6, 6, switch_port_change},
        {cc::CACongestionSetting::attribute, "CS",
         "PORT_CONTROL CONTROL_MAP CCTI_TIMER CCTI_INCREASE TRIGGER_THRESHOLD CCTI_MIN", 6, 6, adapter_change},
        {cc::CongestionControlTable::attribute, "CT", "CCTI_LIMIT BLOCK [SHIFT:MULTIPLIER]...", 2,
         2 + cc::CongestionControlTable::entries.count, table_change},
    }};
    return operations;
}

const CongestionOperation& congestion_operation(std::string_view name) {
    for (const CongestionOperation& each : congestion_operations()) {
        if (equals_any_case(name, each.attribute.name) || equals_any_case(name, each.alias)) return each;
    }
    // A number in this place could be a key.
    const bool is_number = name.find_first_of("0123456789") == 0;
    fail({Cause::bad_input, (is_number ? "a number" : quote(name)) + " is no operation",
          "ibccconfig --help lists them"});
}

}  // namespace diag::cli
