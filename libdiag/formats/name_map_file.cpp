#include "formats/name_map_file.hpp"

#include <fmt/format.h>

#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// The name that follows a GUID, without its quotes or a comment after it.
std::optional<std::string_view> name_in(std::string_view rest) {
    using Quotes = std::pair<std::string_view, std::string_view>;
    for (const auto& [open, close] : {Quotes{"\"", "\""}, Quotes{"'", "'"}, Quotes{"\u201C", "\u201D"}}) {
        if (!rest.starts_with(open)) continue;
        rest.remove_prefix(open.size());
        for (auto end = rest.find(close); end != std::string_view::npos; end = rest.find(close, end + 1)) {
            const std::string_view after = trim(rest.substr(end + close.size()));
            if (after.empty() || after.starts_with('#')) return rest.substr(0, end);
        }
        return std::nullopt;
    }
    if (rest.starts_with('#')) return std::nullopt;
    return trim(rest.substr(0, std::min(rest.find(" #"), rest.find("\t#"))));
}

}  // namespace

Result<NameMap> parse_name_map(std::string_view content, std::string_view file, const Log& log) {
    NameMap map;
    const std::string text = normalize_text(content);
    std::size_t number = 0;
    bool has_text = false;

    for (std::string_view line : Lines(text)) {
        ++number;
        line = trim(line);
        if (line.empty() || line.starts_with('#')) continue;
        has_text = true;

        const auto problem = [&](std::string_view what) {
            return Error{Cause::bad_input, fmt::format("{}:{}: {}", file, number, what),
                         "A line is a GUID and a name, as in: 0x0002c90300a00070 \"leaf07\""};
        };

        const std::string_view first = line.substr(0, line.find_first_of(" \t,;\""));
        const auto guid = starts_with_any_case(first, "0x") || first.size() >= 16 ? parse_guid(first) : std::nullopt;
        if (!guid) {
            if (starts_with_any_case(first, "0x") || !map.all().empty())
                return problem(quote(first) + " is not a GUID");
            log.verbose(problem("taken for a title").message);
            continue;
        }

        std::string_view rest = trim(line.substr(first.size()));
        if (rest.starts_with(',') || rest.starts_with(';')) rest = trim(rest.substr(1));
        const auto name = name_in(rest);
        if (!name || name->empty()) return problem("the name is missing, or its closing quote is");

        map.add(*guid, std::string(*name));
        if (map.find(*guid) != *name) {
            log.notice(problem(to_string(*guid) + " already has a name; line ignored").message);
        }
    }

    if (has_text && map.all().empty()) {
        return Error{Cause::bad_input, fmt::format("{}: no line starts with a GUID, so it is no node name map", file)};
    }
    return map;
}

Result<NameMap> load_name_map(const std::string& path, const Log& log) {
    const std::string file = path.empty() ? std::string(default_name_map_path) : path;
    const auto content = read_file(file, max_name_map_size);
    if (content) return parse_name_map(*content, file, log);
    if (path.empty()) return NameMap();
    return content.error();
}

}  // namespace diag
