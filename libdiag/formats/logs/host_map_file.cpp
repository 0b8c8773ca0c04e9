#include "formats/logs/host_map_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/host_list.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "model/name_map.hpp"

namespace diag::logs {
namespace {

// What stands in brackets belongs to the cell before it, as in "1 (5m ago)".
std::vector<std::string> cells_of(std::string_view line) {
    std::string plain;
    bool is_inside = false;
    for (const char c : line.substr(0, line.find('#'))) {
        if (!is_inside && c != '(') plain += c == ',' || c == ';' || c == '"' || c == '=' ? ' ' : c;
        is_inside = c == '(' || (is_inside && c != ')');
    }

    const auto words = words_in(plain);
    return {words.begin(), words.end()};
}

struct Columns {
    std::size_t name = 0, host = 1;
    std::optional<std::size_t> address{};
    std::size_t count = 2;  // a row may have fewer, since a heading may be two words
};

std::optional<Columns> headings_in(const std::vector<std::string>& cells) {
    const auto column = [&](std::string_view one, std::string_view other) -> std::optional<std::size_t> {
        for (std::size_t at = 0; at < cells.size(); ++at) {
            if (equals_any_case(cells[at], one) || equals_any_case(cells[at], other)) return at;
        }
        return std::nullopt;
    };

    const auto name = column("name", "pod");
    const auto host = column("node", "host");
    return name && host ? std::optional(Columns{*name, *host, column("ip", "address"), cells.size()}) : std::nullopt;
}

}  // namespace

Result<void> add_host_map(HostMap& map, std::string_view content, std::string_view file) {
    const std::string text = normalize_pasted_text(std::string(content));
    std::optional<Columns> headings;
    std::size_t number = 0;
    std::size_t rows = 0;

    for (const std::string_view line : Lines(text)) {
        ++number;
        const std::vector<std::string> cells = cells_of(line);
        if (const auto found = headings_in(cells)) {
            headings = found;
            continue;
        }

        const Columns columns = headings.value_or(Columns{});
        const bool is_whole = cells.size() > std::max(columns.name, columns.host) && cells.size() <= columns.count;
        if (cells.empty() || line.starts_with("```") || (!is_whole && !headings && rows == 0)) continue;  // a title
        if (!is_whole)
            return Error{Cause::bad_input,
                         fmt::format("{}, line {}: {} is no pod with its host", file, number, quote(line))};
        if (!is_host_name(cells[columns.host])) continue;  // a pod that has not been placed

        ++rows;
        const std::string host = host_in_name(cells[columns.host]);
        const std::size_t address_column = std::min(columns.address.value_or(columns.name), cells.size() - 1);
        if (const auto address = parse_gid(cells[address_column])) map.addresses[*address] = host;

        const auto [entry, is_new] = map.names.try_emplace(lower_case(host_in_name(cells[columns.name])), host);
        if (!is_new && !equals_any_case(entry->second, host))
            return Error{Cause::bad_input,
                         fmt::format("{}, line {}: {} is on {} and on {}", file, number, quote(entry->first),
                                     entry->second, host),
                         "Keep only the pods of this run of the job"};
    }

    if (rows == 0)
        return Error{Cause::bad_input, std::string(file) + " names no pod with its host",
                     "It needs the columns NAME and NODE, or a pod and its host on each line"};
    return {};
}

}  // namespace diag::logs
