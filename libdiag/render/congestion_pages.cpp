#include "render/congestion_pages.hpp"

#include <fmt/format.h>

#include "render/table.hpp"

namespace diag::cc {
namespace {

enum class Base : bool { decimal, hex };

struct Line {
    const char* label;
    Field field;
    Base base = Base::decimal;
};

Page page_of_lines(Bytes bytes, std::initializer_list<Line> lines) {
    Page page;
    for (const Line& line : lines) {
        std::string name = json_name(line.label);
        const unsigned size = (line.field.width + 7U) / 8;
        if (line.field.width > 64) {
            std::string digits;
            for (const std::uint8_t byte : bytes.subspan(line.field.offset / 8U, size))
                digits += fmt::format("{:02x}", byte);
            page.text += dotted_line(line.label, digits);
            page.record.push_back({std::move(name), "0x" + digits});
            continue;
        }

        const std::uint64_t value = get(bytes, line.field);
        const std::string text =
            line.base == Base::hex ? fmt::format("0x{:0{}x}", value, 2 * size) : std::to_string(value);
        page.text += dotted_line(line.label, text);
        // Many readers of JSON would round a number of 64 bits.
        page.record.push_back({std::move(name), line.field.width > 32 ? Value(text) : Value(value)});
    }
    return page;
}

Page numbered(const char* label, std::size_t number, Page entry) {
    Page page{dotted_line(label, std::to_string(number)), {{json_name(label), number}}};
    page += std::move(entry);
    return page;
}

// In the text, an empty line follows each entry.
Page page_of_list(const char* name, std::vector<Page> entries) {
    Page page;
    Value::List records;
    for (Page& entry : entries) {
        page.text += entry.text + '\n';
        records.emplace_back(std::move(entry.record));
    }
    page.record.push_back({name, std::move(records)});
    return page;
}

Page with_list(Page head, const char* name, std::vector<Page> entries) {
    head.text += '\n';
    head += page_of_list(name, std::move(entries));
    return head;
}

Page entry_page(const SwitchLogEvent& event) {
    using Event = SwitchLogEvent;
    return page_of_lines(
        event.bytes,
        {{"SLID", Event::slid}, {"DLID", Event::dlid}, {"SL", Event::sl}, {"Timestamp", Event::timestamp}});
}

Page entry_page(const CALogEvent& event) {
    using Event = CALogEvent;
    return page_of_lines(event.bytes, {{"Local_QP_CN_Entry", Event::local_qp},
                                       {"SL_CN_Entry", Event::sl},
                                       {"Service_Type_CN_Entry", Event::service_type, Base::hex},
                                       {"Remote_QP_Number_CN_Entry", Event::remote_qp},
                                       {"Local_LID_CN", Event::local_lid},
                                       {"Remote_LID_CN_Entry", Event::remote_lid},
                                       {"Timestamp_CN_Entry", Event::timestamp}});
}

Page entry_page(const SwitchPortElement& element) {
    using Element = SwitchPortElement;
    return page_of_lines(element.bytes, {{"Valid", Element::valid},
                                         {"Control_Type", Element::control_type},
                                         {"Threshold", Element::threshold, Base::hex},
                                         {"Packet_Size", Element::packet_size},
                                         {"Cong_Parm_Marking_Rate", Element::marking_rate}});
}

Page entry_page(const CACongestionEntry& entry) {
    using Entry = CACongestionEntry;
    return page_of_lines(entry.bytes, {{"CCTI_Timer", Entry::ccti_timer},
                                       {"CCTI_Increase", Entry::ccti_increase},
                                       {"Trigger_Threshold", Entry::trigger_threshold},
                                       {"CCTI_Min", Entry::ccti_min}});
}

Page entry_page(const TableEntry& entry) {
    return page_of_lines(entry.bytes, {{"CCT_Shift", TableEntry::shift}, {"CCT_Multiplier", TableEntry::multiplier}});
}

template <class Event>
std::vector<Page> event_pages(const CongestionLog& log, EntryList<Event> events) {
    std::vector<Page> pages;
    for (std::size_t index = 0; index < events.count; ++index) {
        if (const Event event = events.at(log.bytes, index); event != Event{}) pages.push_back(entry_page(event));
    }
    return pages;
}

}  // namespace

Page page_of(const ClassPortInfo& info) {
    using Info = ClassPortInfo;
    return page_of_lines(info.bytes, {{"BaseVersion", Info::base_version},
                                      {"ClassVersion", Info::class_version},
                                      {"CapabilityMask", Info::capability_mask, Base::hex},
                                      {"CapabilityMask2", Info::capability_mask2, Base::hex},
                                      {"RespTimeVal", Info::resp_time_value},
                                      {"RedirectGID", Info::redirect_gid},
                                      {"RedirectTC", Info::redirect_tc, Base::hex},
                                      {"RedirectSL", Info::redirect_sl},
                                      {"RedirectFL", Info::redirect_fl, Base::hex},
                                      {"RedirectLID", Info::redirect_lid},
                                      {"RedirectPKey", Info::redirect_pkey, Base::hex},
                                      {"RedirectQP", Info::redirect_qp, Base::hex},
                                      {"RedirectQKey", Info::redirect_qkey, Base::hex},
                                      {"TrapGID", Info::trap_gid},
                                      {"TrapTC", Info::trap_tc, Base::hex},
                                      {"TrapSL", Info::trap_sl},
                                      {"TrapFL", Info::trap_fl, Base::hex},
                                      {"TrapLID", Info::trap_lid},
                                      {"TrapPKey", Info::trap_pkey, Base::hex},
                                      {"TrapHL", Info::trap_hl},
                                      {"TrapQP", Info::trap_qp, Base::hex},
                                      {"TrapQKey", Info::trap_qkey, Base::hex}});
}

Page page_of(const CongestionInfo& info) {
    return page_of_lines(info.bytes, {{"CongestionInfo", CongestionInfo::congestion_info, Base::hex},
                                      {"ControlTableCap", CongestionInfo::control_table_cap}});
}

Page page_of(const CongestionKeyInfo& info, ShowKeys keys) {
    using Info = CongestionKeyInfo;
    Page page = keys == ShowKeys::yes ? page_of_lines(info.bytes, {{"CC_Key", Info::key, Base::hex}})
                                      : Page{dotted_line("CC_Key", hidden_key)};
    page += page_of_lines(info.bytes, {{"CC_KeyProtectBit", Info::protect_bit},
                                       {"CC_KeyLeasePeriod", Info::lease_period},
                                       {"CC_KeyViolations", Info::violations}});
    return page;
}

Page page_of(const CongestionLog& log) {
    using Log = CongestionLog;
    Page page =
        page_of_lines(log.bytes, {{"LogType", Log::log_type}, {"CongestionFlags", Log::congestion_flags, Base::hex}});
    if (log.type() == Log::Type::of_switch) {
        page += page_of_lines(log.bytes, {{"LogEventsCounter", Log::switch_events_counter},
                                          {"CurrentTimeStamp", Log::switch_timestamp},
                                          {"PortMap", Log::port_map}});
        return with_list(std::move(page), "events", event_pages(log, Log::switch_events));
    }
    page += page_of_lines(log.bytes, {{"ThresholdEventCounter", Log::ca_events_counter},
                                      {"ThresholdCongestionEventMap", Log::ca_event_map, Base::hex},
                                      {"CurrentTimeStamp", Log::ca_timestamp}});
    return with_list(std::move(page), "events", event_pages(log, Log::ca_events));
}

Page page_of(const SwitchCongestionSetting& setting) {
    using Setting = SwitchCongestionSetting;
    return page_of_lines(setting.bytes, {{"Control_Map", Setting::control_map, Base::hex},
                                         {"Victim_Mask", Setting::victim_mask},
                                         {"Credit_Mask", Setting::credit_mask},
                                         {"Threshold", Setting::threshold, Base::hex},
                                         {"Packet_Size", Setting::packet_size},
                                         {"CS_Threshold", Setting::cs_threshold, Base::hex},
                                         {"CS_ReturnDelay", Setting::cs_return_delay, Base::hex},
                                         {"Marking_Rate", Setting::marking_rate}});
}

Page page_of(const Timestamp& timestamp) {
    return page_of_lines(timestamp.bytes, {{"Timestamp", Timestamp::timestamp}});
}

Page page_of(const SwitchPortElement& element, PortNumber port) {
    return {entry_page(element).text, page_of(std::span(&element, 1), port).record};
}

Page page_of(std::span<const SwitchPortElement> elements, PortNumber first_port) {
    std::vector<Page> pages;
    for (const SwitchPortElement& element : elements)
        pages.push_back(numbered("Port", first_port + pages.size(), entry_page(element)));
    return page_of_list("ports", std::move(pages));
}

Page page_of(const CACongestionSetting& setting, std::uint16_t sl_mask) {
    using Setting = CACongestionSetting;
    std::vector<Page> pages;
    for (std::size_t sl = 0; sl < Setting::entries.count; ++sl) {
        if ((sl_mask >> sl & 1) != 0)
            pages.push_back(numbered("SL", sl, entry_page(Setting::entries.at(setting.bytes, sl))));
    }
    return with_list(page_of_lines(setting.bytes, {{"Port_Control", Setting::port_control, Base::hex},
                                                   {"Control_Map", Setting::control_map, Base::hex}}),
                     "entries", std::move(pages));
}

Page page_of(const WholeTable& table, std::size_t first_index) {
    std::vector<Page> pages;
    for (const TableEntry& entry : table.entries)
        pages.push_back(numbered("Entry", first_index + pages.size(), entry_page(entry)));
    return with_list({dotted_line("CCTI_Limit", std::to_string(table.limit)), {{"ccti_limit", table.limit}}}, "entries",
                     std::move(pages));
}

}  // namespace diag::cc
