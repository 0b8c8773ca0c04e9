#include "model/name_map.hpp"

#include <map>

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>

#include "core/host_list.hpp"
#include "core/text.hpp"
#include "model/panel.hpp"

namespace diag {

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
