#include "formats/ibdiagnet/modules.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/text.hpp"
#include "model/panel.hpp"

namespace diag::ibdiagnet {
namespace {

constexpr std::size_t max_text = 64;
constexpr unsigned most_lanes = 8;

// The number of "58C" or "7.2 mA", if it has just that unit and lies in that range.
std::optional<double> quantity(std::string_view text, std::string_view unit, double least, double most) {
    text = trim(text);
    double value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
    const bool fits = error == std::errc{} && equals_any_case(trim({stop, text.end()}), unit);
    return fits && value >= least && value <= most ? std::optional(value) : std::nullopt;
}

std::optional<double> celsius_in(std::string_view text) { return quantity(text, "C", -128, 128); }

std::optional<double> volts_in(std::string_view text) {
    const auto microvolts = quantity(text, "uV", 1, 6.6e6);
    return microvolts ? std::optional(*microvolts / 1e6) : std::nullopt;
}

double milliwatts_of(double dbm) { return std::pow(10, dbm / 10); }

// Whole dBm, as an unsigned 16-bit number.
std::optional<double> whole_dbm_in(std::string_view text) {
    const auto raw = parse_decimal(text);
    if (!raw || *raw > UINT16_MAX) return std::nullopt;
    const auto dbm = static_cast<std::int16_t>(*raw);
    return dbm >= -40 && dbm <= 15 ? std::optional(milliwatts_of(dbm)) : std::nullopt;
}

// "0.912 mW, -0.400 dBm". Version 2.10 has whole dBm as an unsigned number, and works out the milliwatts wrongly at and
// below 0 dBm: "-999.999 mW, 0.000 dBm", and "inf mW, 65534.000 dBm" for -2.
std::optional<double> power_in(std::string_view text) {
    const auto comma = text.find(',');
    const std::string_view first = trim(text.substr(0, comma));
    const auto milliwatts = quantity(first, "mW", 0, 100);
    if (comma == std::string_view::npos) return milliwatts;

    const auto dbm = quantity(text.substr(comma + 1), "dBm", -1000, UINT16_MAX);
    if (dbm == 0.0 && starts_with_any_case(first, "-999.999")) return 1.0;
    if (dbm > INT16_MAX && starts_with_any_case(first, "inf")) return whole_dbm_in(fmt::format("{}", *dbm));

    // Other versions mix up the two units, and then the figures disagree.
    const bool agree = milliwatts && dbm && std::abs(milliwatts_of(*dbm) - *milliwatts) <= 0.002 + *milliwatts / 50;
    return agree ? milliwatts : std::nullopt;
}

// A module without limits shows 0 for both.
Bounds bounds_of(const ValueOf& value_of, std::string_view name, std::optional<double> (*convert)(std::string_view)) {
    const Bounds bounds{convert(value_of(fmt::format("{}lowthresh", name))),
                        convert(value_of(fmt::format("{}highthresh", name)))};
    return bounds.low && bounds.low < bounds.high ? bounds : Bounds{};
}

// Newer versions ask for microwatts. No upper limit is above 30 dBm, or as low as that in microwatts.
Bounds light_bounds_of(const ValueOf& value_of, std::string_view name) {
    const auto high = parse_decimal(value_of(fmt::format("{}highthresh", name)));
    if (high <= 30U || high > 32'767U) return bounds_of(value_of, name, whole_dbm_in);

    return bounds_of(value_of, name, [](std::string_view text) {
        const auto microwatts = parse_decimal(text);
        return microwatts ? std::optional(static_cast<double>(*microwatts) / 1000) : std::nullopt;
    });
}

Module::Kind kind_of(std::string_view type, bool has_length) {
    const std::string words = lower_case(type);
    const auto says = [&](const char* word) { return words.find(word) != std::string::npos; };
    if (says("copper")) return says("active") ? Module::Kind::active_cable : Module::Kind::copper;
    if (!says(" nm")) return Module::Kind::unknown;
    return has_length ? Module::Kind::active_cable : Module::Kind::optical;
}

}  // namespace

std::optional<Module> module_from(const ValueOf& value_of, const Node& node, PortNumber port) {
    const auto text_of = [&](std::string_view key) { return std::string(value_of(key).substr(0, max_text)); };
    Module module{Module::Kind::unknown, text_of("vendor"), text_of("pn"), text_of("sn")};
    if (module.vendor.empty() && module.part.empty() && module.serial.empty()) return std::nullopt;
    for (const char* key : {"length", "lengthdesc", "lengthcopperoractive"}) {
        if (!module.length_m) module.length_m = quantity(value_of(key), "m", 0.01, 10'000);
    }
    module.kind = kind_of(value_of(value_of("typedesc").empty() ? "type" : "typedesc"), module.length_m.has_value());
    if (module.kind == Module::Kind::copper) return module;  // it shows zeros, and has no monitors

    module.celsius = celsius_in(value_of("temperature"));
    module.volts = volts_in(value_of("supplyvoltagereporting"));
    if (module.celsius == 0.0 && !module.volts) module.celsius.reset();
    module.celsius_bounds = bounds_of(value_of, "alarmtemperature", celsius_in);
    module.volts_bounds = bounds_of(value_of, "alarmvoltage", volts_in);
    module.receive_bounds = light_bounds_of(value_of, "rxpower");
    module.transmit_bounds = light_bounds_of(value_of, "txpower");

    // A module without monitors shows 0 dBm too.
    const bool has_monitors = module.celsius || module.volts || module.receive_bounds.low;
    for (unsigned lane = 1; has_monitors && lane <= most_lanes; ++lane)
        module.lanes.push_back({power_in(value_of(fmt::format("rx{}power", lane))),
                                power_in(value_of(fmt::format("tx{}power", lane))),
                                quantity(value_of(fmt::format("tx{}bias", lane)), "mA", 0, 1100)});

    // The ports of a cage all show the module's lanes from its first on, and most often only four of them.
    const bool is_osfp =
        starts_with_any_case(value_of("identifier"), "OSFP") || starts_with_any_case(value_of("identifierstr"), "OSFP");
    if (node.is_switch()) keep_lanes(module, module_lanes_of(node, port, is_osfp));
    drop_unused_lanes(module);

    const auto is_whole = [](std::optional<double> mw) {
        return mw && std::abs(dbm_of(*mw) - std::round(dbm_of(*mw))) < 0.02;
    };
    module.in_whole_dbm = !module.lanes.empty() && std::ranges::all_of(module.lanes, [&](const Lane& lane) {
        return is_whole(lane.receive_mw) && is_whole(lane.transmit_mw);
    });
    return module;
}

}  // namespace diag::ibdiagnet
