#include "formats/mesh_files.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/csv_reader.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr SheetLimits table_limits{.rows = 2'000'000, .cells = 32'000'000};
constexpr std::size_t most_row_errors = 10;

using TableColumns = std::array<std::size_t, 3>;

std::optional<TableColumns> table_columns_in(const std::vector<std::string>& cells) {
    TableColumns columns{};
    std::size_t found = 0;
    for (const std::string_view name : {"from", "to", "gbps"}) {
        const auto cell =
            std::ranges::find_if(cells, [&](const std::string& each) { return equals_any_case(each, name); });
        if (cell == cells.end()) return std::nullopt;
        columns.at(found++) = static_cast<std::size_t>(cell - cells.begin());
    }
    return columns;
}

MeshEnd mesh_end_in(std::string text) {
    if (const auto address = parse_gid(text)) return {.address = ip_address_of(*address)};
    if (const auto guid = starts_with_any_case(text, "0x") ? parse_guid(text) : std::nullopt)
        return {.device = to_string(*guid), .guid = guid};

    std::ranges::replace_if(text, [](char c) { return c == ':' || c == '/'; }, ' ');
    const auto words = words_in(text);
    if (words.empty() || words.size() > 3) fail({Cause::bad_input, quote(text) + " names no host or adapter"});

    MeshEnd end{lower_case(words[0])};
    if (words.size() > 1) end.device = lower_case(words[1]);
    return end;
}

// Many spreadsheets write 388,5. With three digits after the comma it could be thousands.
double gbps_in(std::string text) {
    const std::size_t comma = text.find(',');
    const bool is_ambiguous = comma == 1 && text[0] != '0' && text.size() == 5;
    std::ranges::replace(text, ',', '.');

    double gbps = 0;
    const auto [stop, problem] = std::from_chars(text.data(), text.data() + text.size(), gbps);
    if (is_ambiguous || problem != std::errc{} || stop != text.data() + text.size() || !(gbps >= 0 && gbps < 1e6))
        fail({Cause::bad_input, quote(text) + " is no plain number of Gb/s"});
    return gbps;
}

}  // namespace

bool is_bandwidth_table(std::string_view content) {
    const std::string start = lower_case(normalize_text(content.substr(0, 8192)));
    for (const std::string_view line : Lines(start)) {
        const auto rows = line.find("gbps") == std::string_view::npos ? std::vector<CsvRow>() : parse_csv(line);
        if (rows && !rows->empty() && table_columns_in(rows->front().cells)) return true;
    }
    return false;
}

Result<Mesh> parse_bandwidth_table(std::string_view content) {
    const auto rows = parse_csv(content, table_limits);
    if (!rows) return rows.error();

    Mesh mesh;
    std::optional<TableColumns> columns;
    std::size_t bad_rows = 0;
    for (const CsvRow& row : *rows) {
        if (const auto headings = table_columns_in(row.cells); headings || !columns) {
            columns = headings;
            continue;
        }

        const auto cell = [&](std::size_t column) {
            return columns->at(column) < row.cells.size() ? row.cells[columns->at(column)] : "";
        };
        const auto read = capture([&] {
            return MeshPair{.from = mesh_end_in(cell(0)),
                            .to = mesh_end_in(cell(1)),
                            .state = MeshPair::State::ok,
                            .is_load = true,
                            .gbps = gbps_in(cell(2))};
        });
        if (read) mesh.pairs.push_back(*read);
        if (!read && ++bad_rows <= most_row_errors)
            mesh.errors.push_back(read.error().in(fmt::format("line {}", row.line)));
    }

    if (bad_rows > most_row_errors)
        mesh.errors.push_back({Cause::bad_input, counted(bad_rows - most_row_errors, "more row") + " cannot be read"});
    if (mesh.pairs.empty())
        return mesh.errors.empty() ? Error{Cause::bad_input, "it has no row under the headings from, to and gbps"}
                                   : mesh.errors[0];
    return mesh;
}

Result<SwitchNames> parse_switch_names(std::string_view content) {
    std::string text = normalize_text(content);
    std::ranges::replace_if(text, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');

    SwitchNames names;
    std::size_t number = 0;
    for (const std::string_view line : Lines(text)) {
        ++number;
        const auto words = words_in(line.substr(0, line.find('#')));
        const auto address = words.size() < 2 ? std::nullopt : parse_gid(words[0]);

        if (address) {
            names[ip_address_of(*address)] = words[1];
        } else if (!words.empty() && !names.empty()) {
            return Error{Cause::bad_input, fmt::format("line {}: {} is no address with a name", number, quote(line))};
        }
    }

    if (names.empty()) return Error{Cause::bad_input, "it has no line with an address and then a switch's name"};
    return names;
}

}  // namespace diag
