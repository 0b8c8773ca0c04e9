#include "fabric/cable/ber_limits.hpp"

#include <charconv>

#include "core/csv_reader.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

enum Column : std::uint8_t { asic, speed, fec, medium, raw, effective, symbol, column_count };
constexpr std::array<std::string_view, column_count> headings{
    "ASIC", "Speed", "FEC OPCODE", "Media Type", "Pre-FEC BER Error", "Post-FEC BER Error", "Symbol BER Error"};

BerLimit limit_in(const std::function<std::string(Column)>& cell) {
    const auto reject = [&](Column column) {
        fail({Cause::bad_input, quote(cell(column)) + " is no " + std::string(headings.at(column))});
    };
    const auto rate = [&](Column column) -> std::optional<double> {
        std::string text = cell(column);
        std::ranges::replace(text, ',', '.');
        if (text.empty()) return std::nullopt;
        double value = 0;
        if (std::from_chars(text.data(), text.data() + text.size(), value).ptr != text.data() + text.size() ||
            !(value > 0 && value < 1))
            reject(column);
        return value;
    };
    const std::string process = lower_case(cell(asic));
    const auto nanometres = process.empty() ? 0 : parse_decimal(trim(process.substr(0, process.find("nm"))));
    if (!nanometres || *nanometres > 1000) reject(asic);
    if (parse_speed(cell(speed)) == Speed::unknown) reject(speed);
    if (parse_decimal(cell(fec)).value_or(UINT64_MAX) > UINT16_MAX) reject(fec);
    const std::string kind = lower_case(cell(medium));
    const bool is_copper = kind.starts_with("dac") || kind.starts_with("acc") || kind == "copper";
    if (!kind.empty() && !is_copper && !kind.starts_with("active") && kind != "optical") reject(medium);
    return {static_cast<unsigned>(*nanometres),
            parse_speed(cell(speed)),
            static_cast<unsigned>(*parse_decimal(cell(fec))),
            kind.empty() ? std::nullopt : std::optional(is_copper),
            {rate(raw), rate(effective), rate(symbol)}};
}

}  // namespace

// The error levels of NVIDIA's table, version V05, which has no XDR.
BerLimits default_ber_limits() {
    using enum Speed;
    // clang-format off
return {
    {7, ndr, 12, true, {1e-6, 1e-11, 1e-14}}, {7, ndr, 12, false, {1e-5, 1e-11, 1e-14}},
    {7, ndr, 14, true, {1e-6, 1e-11, 1e-14}}, {7, ndr, 14, false, {1e-5, 1e-11, 1e-14}},
    {7, ndr, 7, true, {1e-7, 1e-13, 1e-13}}, {7, ndr, 7, false, {1e-5, 1e-13, 1e-13}},
    {7, hdr, 12, {}, {1e-7, 1e-13, 1e-14}}, {7, hdr, 13, {}, {1e-7, 1e-13, 1e-14}},
    {7, hdr, 3, {}, {1e-7, 1e-13, 1e-13}}, {7, hdr, 7, {}, {1e-7, 1e-13, 1e-13}},
    {16, hdr, 3, {}, {1e-5, 1e-13, 1e-13}}, {16, hdr, 7, {}, {1e-5, 1e-13, 1e-13}},
    {16, hdr, 12, {}, {1e-5, 1e-13, 1e-13}}, {16, hdr, 13, {}, {1e-5, 1e-13, 1e-13}},
    {7, edr, 2, {}, {1e-12, 1e-13, 1e-13}}, {16, edr, 2, {}, {1e-9, 1e-13, 1e-13}},
    {0, edr, 3, {}, {1e-12, 1e-13, 1e-13}}, {0, edr, 0, {}, {1e-13, 1e-13, 1e-13}},
};
    // clang-format on
}

Result<BerLimits> parse_ber_limits(std::string_view content, std::string_view file) {
    const auto rows = parse_csv(content);
    if (!rows) return rows.error().in(file);
    BerLimits limits;
    std::optional<std::array<std::size_t, column_count>> columns;
    for (const auto& [line, cells] : *rows) {
        std::array<std::size_t, column_count> found{};
        for (std::size_t column = 0; column < column_count; ++column) {
            const auto named = std::ranges::find_if(
                cells, [&](const std::string& cell) { return equals_any_case(cell, headings.at(column)); });
            found.at(column) = named == cells.end() ? SIZE_MAX : static_cast<std::size_t>(named - cells.begin());
        }
        const bool is_heading = std::max({found[speed], found[fec], found[raw]}) != SIZE_MAX;
        if (is_heading) columns = found;
        if (is_heading || !columns || cells[0].starts_with('#')) continue;
        const auto limit = capture([&, &row = cells] {
            return limit_in(
                [&](Column column) { return columns->at(column) < row.size() ? row[columns->at(column)] : ""; });
        });
        if (!limit) return limit.error().in("line " + std::to_string(line)).in(file);
        limits.push_back(*limit);
    }
    if (limits.empty())
        return Error{Cause::bad_input, "it has no rows under the headings Speed, FEC OPCODE and Pre-FEC BER Error"}.in(
            file);
    return limits;
}

BitErrorRates limits_for(const BerLimits& limits, Speed speed, const CableEnd& end, const Asic* asic) {
    const unsigned process = asic == nullptr ? 0 : asic->process_nm.value_or(0);
    const Module::Kind kind = end.module ? end.module->kind : Module::Kind::unknown;
    BitErrorRates most;
    for (const BerLimit& row : limits) {
        // An active cable may be of copper or of fibre.
        const bool is_other_medium = row.copper && kind == (*row.copper ? Module::Kind::optical : Module::Kind::copper);
        if (row.speed != speed || row.fec != end.fec || is_other_medium ||
            (process != 0 && row.process_nm != 0 && row.process_nm != process))
            continue;
        most = {std::max(most.raw, row.most.raw), std::max(most.effective, row.most.effective),
                std::max(most.symbol, row.most.symbol)};
    }
    return most;
}

}  // namespace diag
