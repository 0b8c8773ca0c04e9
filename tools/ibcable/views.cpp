#include "ibcable/views.hpp"

#include "core/archive.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/link_down.hpp"
#include "render/csv.hpp"
#include "render/finding_records.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

using Side = SeenCable::Side;
using Light = std::optional<double> Lane::*;

CableEnd told_by(const Side& side) { return side.told == nullptr ? CableEnd{} : *side.told; }

std::string text_of(std::optional<double> value, const char* format) {
    return value ? fmt::format(fmt::runtime(format), *value) : "";
}
std::string ber_text(std::optional<double> ber) { return ber == 0.0 ? "no errors" : text_of(ber, "{:.0e}"); }
std::optional<double> in_dbm(std::optional<double> mw) { return mw ? std::optional(dbm_of(*mw)) : std::nullopt; }
std::string end_text(const End& end) { return end.name + " port " + port_text(end.panel, *end.port); }

std::string type_text(Module::Kind kind) {
    std::string text(name_of(kind));
    std::ranges::replace(text, '_', ' ');
    return text;
}

std::optional<double> weakest(const Module& module, Light light) {
    return module.lanes.empty() ? std::nullopt : in_dbm(std::ranges::min(module.lanes, {}, light).*light);
}

std::string remark_on(const SeenCable& cable, const CableEnd& told) {
    std::vector<std::string> words;
    if (!cable.is_up) words.push_back(told.down_reason.empty() ? "down" : "down: " + told.down_reason);
    if (const auto reason = link_down_reason(told.last_down))
        words.push_back(fmt::format("last down because {}", reason->text));
    if (told.corrected_blocks)
        words.push_back(
            fmt::format("{} FEC blocks corrected, {} not", *told.corrected_blocks, *told.uncorrectable_blocks));
    if (told.unread)
        words.emplace_back(told.unread->cause == Cause::unsupported ? "not supported" : "could not be read");
    return join(words, "; ");
}

Value last_down_of(const CableEnd& told) {
    if (const auto reason = link_down_reason(told.last_down))
        return Record{{"code", told.last_down}, {"kind", name_of(reason->kind)}, {"reason", reason->text}};
    if (told.last_down > 1U) return Record{{"code", told.last_down}};
    return {};
}

std::string bounds_text(const Bounds& bounds, const char* format, bool is_light = false) {
    if (!bounds.low || !bounds.high) return "";
    return " (limits " + text_of(is_light ? in_dbm(bounds.low) : bounds.low, format) + " to " +
           text_of(is_light ? in_dbm(bounds.high) : bounds.high, format) + ")";
}

std::string lanes_text(const Module& module, Light figure, const Bounds& bounds) {
    const bool is_light = figure != &Lane::bias_ma;
    std::string text;
    for (const Lane& lane : module.lanes) text += text_of(is_light ? in_dbm(lane.*figure) : lane.*figure, "{:.1f} ");
    return text.empty() ? "" : text + (is_light ? "dBm" : "mA") + bounds_text(bounds, "{:.1f}", is_light);
}

Record flat_record(const SeenCable& cable, const Side& side, const Side* far) {
    const CableEnd told = told_by(side);
    const Module module = told.module.value_or(Module{});
    const auto lanes = [&](Light figure) {
        return Value::list_of(module.lanes, [&](const Lane& lane) { return Value(lane.*figure); });
    };

    return {{"name", side.at.name},
            {"guid", unless_zero(side.at.guid)},
            {"port", side.at.port},
            {"label", label_of(side.at.panel, side.at.port.value_or(0))},
            {"peer_name", far == nullptr ? Value() : far->at.name},
            {"peer_port", far == nullptr ? Value() : far->at.port},
            {"up", cable.is_up},
            {"rate_gbps", unless_zero(cable.rate.data_gbps())},
            {"type", name_of(module.kind)},
            {"length_m", module.length_m},
            {"vendor", module.vendor},
            {"part", module.part},
            {"serial", module.serial},
            {"celsius", module.celsius},
            {"volts", module.volts},
            {"receive_mw", lanes(&Lane::receive_mw)},
            {"transmit_mw", lanes(&Lane::transmit_mw)},
            {"bias_ma", lanes(&Lane::bias_ma)},
            {"fec", told.fec ? fec_text(*told.fec) : ""},
            {"raw_ber", told.ber.raw},
            {"effective_ber", told.ber.effective},
            {"symbol_ber", told.ber.symbol},
            {"margin_db", cable.margin_db()},
            {"remark", remark_on(cable, told)}};
}

}  // namespace

void print_table(const Tool& tool, const std::vector<SeenCable>& cables) {
    Table table(
        {"END", "TYPE", ">LENGTH", "PART", "SERIAL", ">TEMP", ">RX dBm", ">TX dBm", ">RAW BER", ">MARGIN", "REMARK"});
    for (const SeenCable& cable : cables) {
        for (const Side& side : cable.sides) {
            const bool is_first = &side == cable.sides.data();
            const CableEnd told = told_by(side);
            const Module module = told.module.value_or(Module{});
            table.add({(is_first ? "" : "  to ") + end_text(side.at), type_text(module.kind),
                       text_of(module.length_m, "{:g} m"), module.part, module.serial,
                       text_of(module.celsius, "{:.0f} C"), text_of(weakest(module, &Lane::receive_mw), "{:.1f}"),
                       text_of(weakest(module, &Lane::transmit_mw), "{:.1f}"), ber_text(told.ber.raw),
                       is_first ? text_of(cable.margin_db(), "{:.1f} dB") : "", remark_on(cable, told)});
        }
    }
    tool.write(table.text());
}

void print_in_full(const Tool& tool, const SeenCable& cable) {
    const auto line = [&](std::string_view name, const std::string& value) {
        if (!trim(value).empty()) tool.print("    {}: {}\n", name, printable(value));
    };

    for (const Side& side : cable.sides) {
        const CableEnd told = told_by(side);
        const Module module = told.module.value_or(Module{});
        tool.print("{}{}\n", &side == cable.sides.data() ? "" : "to ", printable(end_text(side.at)));
        line("Type", type_text(module.kind) + text_of(module.length_m, ", {:g} m"));
        line("Vendor and part", module.vendor + " " + module.part);
        line("Serial number", module.serial);

        if (module.celsius)
            line("Temperature", text_of(module.celsius, "{:.1f} C") + bounds_text(module.celsius_bounds, "{:g}"));
        if (module.volts)
            line("Supply", text_of(module.volts, "{:.2f} V") + bounds_text(module.volts_bounds, "{:.2f}"));
        line("Light received", lanes_text(module, &Lane::receive_mw, module.receive_bounds));
        line("Light sent", lanes_text(module, &Lane::transmit_mw, module.transmit_bounds));
        line("Bias", lanes_text(module, &Lane::bias_ma, module.bias_bounds));

        line("Link", (cable.is_up && cable.rate.known() ? to_string(cable.rate) : "") +
                         (told.fec ? ", FEC " + fec_text(*told.fec) : ""));
        for (const auto& [name, rate] : {std::pair{"Raw BER", &BitErrorRates::raw},
                                         {"Effective BER", &BitErrorRates::effective},
                                         {"Symbol BER", &BitErrorRates::symbol}}) {
            if (told.ber.*rate) line(name, ber_text(told.ber.*rate) + text_of(side.most.*rate, " (limit {:.0e})"));
        }
        line("Remark", remark_on(cable, told) + (told.unread ? " (" + told.unread->message + ")" : ""));
    }
    tool.write("\n");
}

void print_csv(const Tool& tool, const std::vector<SeenCable>& cables) {
    std::vector<Record> records;
    for (const SeenCable& cable : cables) {
        for (std::size_t at = 0; at < cable.sides.size(); ++at)
            records.push_back(
                flat_record(cable, cable.sides[at], cable.sides.size() == 2 ? &cable.sides[1 - at] : nullptr));
    }
    tool.write(to_csv(records, flat_record({}, {{}, nullptr}, nullptr)));
}

Record record_of(const SeenCable& cable, const CableSurvey& survey) {
    const auto end = [&](const Side& side) {
        const CableEnd told = told_by(side);
        const Asic* asic = survey.asic_of(side.at.node_guid);
        return diag::record_of(side.at) +
               Record{{"module", pack(told.module)},
                      {"fec", told.fec ? Value(fec_text(*told.fec)) : Value()},
                      {"ber", pack(told.ber)},
                      {"ber_limits", pack(side.most)},
                      {"corrected_blocks", told.corrected_blocks},
                      {"uncorrectable_blocks", told.uncorrectable_blocks},
                      {"down_reason", unless_empty(told.down_reason)},
                      {"last_down", last_down_of(told)},
                      {"unread", told.unread ? Value(diag::record_of(*told.unread)) : Value()},
                      {"firmware", asic == nullptr ? Value() : unless_empty(asic->firmware)}};
    };

    return Record{{"up", cable.is_up}, {"margin_db", cable.margin_db()}} +
           diag::record_of(cable.is_up ? cable.rate : LinkRate{}) + Record{{"ends", Value::list_of(cable.sides, end)}};
}

}  // namespace diag::cli
