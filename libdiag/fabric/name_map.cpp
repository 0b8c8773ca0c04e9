#include "fabric/name_map.hpp"

#include <map>

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>

#include "core/host_list.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "fabric/panel.hpp"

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

Result<NameMap> NameMap::parse(std::string_view content, std::string_view file, const Log& log) {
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
            if (starts_with_any_case(first, "0x") || !map.names_.empty())
                return problem(quote(first) + " is not a GUID");
            log.verbose(problem("taken for a title").message);
            continue;
        }
        std::string_view rest = trim(line.substr(first.size()));
        if (rest.starts_with(',') || rest.starts_with(';')) rest = trim(rest.substr(1));
        const auto name = name_in(rest);
        if (!name || name->empty()) return problem("the name is missing, or its closing quote is");
        if (const auto [entry, added] = map.names_.try_emplace(*guid, *name); !added && entry->second != *name) {
            log.notice(problem(to_string(*guid) + " already has a name; line ignored").message);
        }
    }
    if (has_text && map.names_.empty()) {
        return Error{Cause::bad_input, fmt::format("{}: no line starts with a GUID, so it is no node name map", file)};
    }
    return map;
}

Result<NameMap> NameMap::load(const std::string& path, const Log& log) {
    const std::string file = path.empty() ? std::string(default_name_map_path) : path;
    const auto content = read_file(file, max_name_map_size);
    if (content) return parse(*content, file, log);
    if (path.empty()) return NameMap();
    return content.error();
}

std::optional<std::string> NameMap::find(Guid node_guid) const {
    const auto found = names_.find(node_guid);
    return found == names_.end() ? std::nullopt : std::optional(found->second);
}

std::string NameMap::name_of(const Node& node) const {
    return find(node.guid()).value_or(node.description.value_or(""));
}

std::string short_name(const std::string& name) {
    const auto start = name.find(';');
    if (!name.starts_with("MF") || start == std::string::npos) return name;
    return name.substr(start + 1, name.find(':', start) - start - 1);
}

std::string host_in_name(std::string_view name) {
    const auto words = words_in(name);
    if (words.empty()) return "";
    const bool is_address = words[0].find_first_not_of("0123456789.") == std::string_view::npos;
    return std::string(is_address ? words[0] : words[0].substr(0, words[0].find('.')));
}

std::string slurm_name(const std::string& name) {
    std::string plain = short_name(name);
    std::ranges::replace_if(plain, [](char c) { return !is_host_name({&c, 1}); }, '_');
    return plain.substr(0, 40);
}

std::string slurm_name(Guid node_guid) { return fmt::format("s{:016x}", node_guid.value); }

std::vector<std::string> forms_of(const std::string& name) {
    return {short_name(name), host_in_name(name), name, name.substr(0, name.find(' ')),
            printable(name),  slurm_name(name)};
}

bool name_matches(const std::string& typed, const std::string& name) {
    const auto fits = [&](const std::string& text) {
        return equals_any_case(typed, text) || fnmatch(typed.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
    };
    return std::ranges::any_of(forms_of(name), fits) || typed == slurm_name(name).append(hosts_ending);
}

std::string describe_place(const Node& node, std::optional<PortNumber> port, const NameMap& names) {
    const std::string_view kind = node.info.type() == NodeType::adapter ? "adapter" : name_of(node.info.type());
    const std::string place = fmt::format("{} \"{}\" ({})", kind, names.name_of(node), to_string(node.guid()));
    return port ? fmt::format("{} port {}", place, port_text(panel_of(node), *port)) : place;
}

Error describe(const Gap& gap, const Topology& topology, const NameMap& names) {
    const std::string place = describe_place(topology.nodes[gap.node], gap.port, names);
    if (gap.kind == Gap::Kind::missing_detail) return gap.error.in(place);
    Error error = gap.error.in("the node behind " + place);
    if (!error.hint.empty() || error.cause != Cause::timeout) return error;
    return error.with_hint("The link is up: check that node's firmware and driver, and its M_Key");
}

std::vector<PlacedError> describe_gaps(const Topology& topology, const NameMap& names,
                                       const std::function<bool(NodeIndex)>& matters) {
    std::vector<PlacedError> errors;
    std::map<Cause, std::vector<const Gap*>> limits;
    for (const Gap& gap : topology.gaps) {
        if (matters && !matters(gap.node) && gap.error.cause != Cause::deadline) continue;
        if (gap.is_a_fault()) errors.push_back({describe(gap, topology, names), gap.node, gap.port});
        if (!gap.is_a_fault()) limits[gap.error.cause].push_back(&gap);
    }
    for (const auto& [cause, gaps] : limits) {
        Error error = describe(*gaps[0], topology, names);
        if (gaps.size() > 1) error.message += "; likewise at " + counted(gaps.size() - 1, "more place");
        errors.push_back({error, gaps[0]->node, gaps[0]->port});
    }
    return errors;
}

}  // namespace diag
