#include "formats/ber_limits_file.hpp"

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

}  // namespace diag
