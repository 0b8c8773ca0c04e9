#include "formats/ibdiagnet/modules.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/text.hpp"
#include "formats/ibdiagnet/closing_line.hpp"

namespace diag::ibdiagnet {
namespace {

constexpr std::size_t max_block_lines = 1000;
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
std::optional<double> power_limit_in(std::string_view text) {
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
    if (dbm > INT16_MAX && starts_with_any_case(first, "inf")) return power_limit_in(fmt::format("{}", *dbm));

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

Module::Kind kind_of(std::string_view type, bool has_length) {
    const std::string words = lower_case(type);
    const auto says = [&](const char* word) { return words.find(word) != std::string::npos; };
    if (says("copper")) return says("active") ? Module::Kind::active_cable : Module::Kind::copper;
    if (!says(" nm")) return Module::Kind::unknown;
    return has_length ? Module::Kind::active_cable : Module::Kind::optical;
}

// The ports of a cage all show the module's lanes from its first on, and most often only four of them.
std::pair<unsigned, unsigned> lanes_of_port(const ValueOf& value_of, const Node& node, PortNumber port) {
    const bool is_split = node.is_switch() && (node.port_count() / 2 == 40 || node.port_count() / 2 == 64);
    const unsigned step = is_split ? 2 : 4;
    const Port& own = node.ports[port];
    const unsigned width = own.is_linked() && own.rate.lanes != 0 ? own.rate.lanes : step;
    if (!node.is_switch()) return {0, width};
    const bool is_twin = node.info.device_id() == 0xD2F2 || starts_with_any_case(value_of("identifier"), "OSFP") ||
                         starts_with_any_case(value_of("identifierstr"), "OSFP");
    return {(port - 1U) * step % (is_twin ? most_lanes : 4), width};
}

std::string_view word_after(std::string_view line, std::string_view label) {
    const auto at = line.find(label);
    if (at == std::string_view::npos) return {};
    line = trim(line.substr(at + label.size()));
    return line.substr(0, line.find_first_of(" \t"));
}

// Port=1 Lid=0x0018 GUID=0x0002c90300a00000 Port Name=leaf1/U1/P1
std::optional<CableBlock> block_under(std::string_view heading) {
    const std::string line = lower_case(heading.substr(0, 200));
    const auto port = parse_decimal(word_after(line, "port="));
    const auto lid = parse_hex(word_after(line, "lid="));
    const auto guid = parse_hex(word_after(line, "guid="));
    if (!port || *port > max_port_number || !guid || !lid || *lid > UINT16_MAX) return std::nullopt;
    return CableBlock{{*guid}, static_cast<PortNumber>(*port), {static_cast<std::uint16_t>(*lid)}};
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
    module.receive_bounds = bounds_of(value_of, "rxpower", power_limit_in);
    module.transmit_bounds = bounds_of(value_of, "txpower", power_limit_in);

    // A module without monitors shows 0 dBm too.
    const bool has_monitors = module.celsius || module.volts || module.receive_bounds.low;
    const auto [first, count] = lanes_of_port(value_of, node, port);
    for (unsigned lane = first + 1; has_monitors && lane <= std::min(first + count, most_lanes); ++lane)
        module.lanes.push_back({power_in(value_of(fmt::format("rx{}power", lane))),
                                power_in(value_of(fmt::format("tx{}power", lane))),
                                quantity(value_of(fmt::format("tx{}bias", lane)), "mA", 0, 1100)});
    keep_own_lanes(module, 0, 0);

    const auto is_whole = [](std::optional<double> mw) {
        return mw && std::abs(dbm_of(*mw) - std::round(dbm_of(*mw))) < 0.02;
    };
    module.in_whole_dbm = !module.lanes.empty() && std::ranges::all_of(module.lanes, [&](const Lane& lane) {
        return is_whole(lane.receive_mw) && is_whole(lane.transmit_mw);
    });
    return module;
}

void for_each_block(CablesFile file, const std::function<void(const CableBlock&)>& take) {
    check_closing_line(file.text, file.name).or_throw();

    std::optional<CableBlock> block;
    bool has_closing_line = false;
    std::string last_key;
    std::set<std::string> endings;  // of the blocks that another one follows
    LineCursor lines(file.text);
    const auto place = [&] { return fmt::format("{}:{}", file.name, lines.number()); };
    bool ends_with_a_value = true;
    std::size_t last_line = 0;

    while (lines.next()) {
        const std::string_view line = lines.line();
        has_closing_line = has_closing_line || is_closing_line(line);
        if (line.starts_with('#')) continue;

        const auto colon = line.find(':');
        last_line = lines.number();
        if (starts_with_any_case(line, "Port=")) {
            if (block) take(*block);
            if (endings.size() < max_block_lines) endings.insert(std::exchange(last_key, ""));
            block = block_under(line);
            if (!block) fail({Cause::bad_input, place() + ": " + quote(line) + " lacks its port, LID or GUID"});
            ends_with_a_value = false;
        } else if (block && colon != std::string_view::npos) {
            last_key = key_of(line.substr(0, std::min(colon, max_text)));
            block->values.emplace(last_key, unless_missing(trim(line.substr(colon + 1))));
            if (block->values.size() > max_block_lines)
                fail(
                    {Cause::bad_input, fmt::format("{}: past the limit of {} lines a port", place(), max_block_lines)});
            ends_with_a_value = true;
        } else if (block || line.starts_with('-')) {
            ends_with_a_value = false;
        }
    }
    // In a file without a closing line, the last block is whole if blank lines follow, or it ends as others do.
    const bool is_closed = has_closing_line || lines.number() > last_line || endings.contains(last_key);
    if (!ends_with_a_value || (block && !is_closed)) reject_as_cut(place(), "the last port's lines break off");
    if (block) take(*block);
}

}  // namespace diag::ibdiagnet
