#include "analysis/placement.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::string_view higher_prefix = "tier";

bool fits_a_label(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; }

std::string as_dns_label(const std::string& name) {
    std::string label = lower_case(name);
    std::ranges::replace_if(label, std::not_fn(fits_a_label), '-');
    label.erase(0, label.find_first_not_of('-'));
    return label.erase(label.find_last_not_of('-') + 1);
}

// A leaf, with the switch of the tree that stands for it on each level.
struct Lineage {
    std::string name;
    std::vector<std::size_t> entries;
};

std::vector<Lineage> lineages_in(const std::vector<SlurmSwitch>& tree) {
    std::map<std::string, std::size_t> by_name;
    std::map<std::size_t, std::size_t> parents;
    std::vector<std::size_t> heights(tree.size());
    for (std::size_t at = 0; at < tree.size(); ++at) {
        by_name[tree[at].name] = at;
        if (tree[at].members.empty()) continue;  // it only joins parts that no cable joins

        for (const std::string& child : tree[at].switches) {
            parents[by_name.at(child)] = at;
            heights[at] = std::max(heights[at], heights[by_name.at(child)] + 1);
        }
    }

    std::vector<Lineage> leaves;
    for (std::size_t leaf = 0; leaf < tree.size(); ++leaf) {
        if (tree[leaf].hosts.empty()) continue;

        std::vector<std::size_t> entries{leaf};
        for (std::size_t level = 1; level <= std::ranges::max(heights); ++level) {
            const auto parent = parents.find(entries.back());
            entries.push_back(parent != parents.end() && heights[parent->second] == level ? parent->second
                                                                                          : entries.back());
        }
        leaves.push_back({as_dns_label(tree[leaf].name), std::move(entries)});
    }
    return leaves;
}

void make_names_unique(std::vector<Lineage>& leaves, const std::vector<SlurmSwitch>& tree, const Topology& topology) {
    std::multiset<std::string> names;
    for (const Lineage& leaf : leaves) names.insert(leaf.name);

    for (Lineage& leaf : leaves) {
        if (!leaf.name.empty() && names.count(leaf.name) == 1 && !leaf.name.starts_with(higher_prefix)) continue;
        const Guid guid = topology.nodes[tree[leaf.entries[0]].members[0]].guid();
        leaf.name = fmt::format("{}{:016x}", leaf.name.empty() ? "s" : leaf.name.substr(0, 36) + "-", guid.value);
    }
}

// By name, as far as that keeps each higher group together.
void sort_by_nearness(std::vector<Lineage>& leaves) {
    std::ranges::sort(leaves, natural_less, &Lineage::name);
    for (std::size_t level = 1; level < leaves[0].entries.size(); ++level) {
        std::map<std::size_t, std::size_t> ranks;
        for (const Lineage& leaf : leaves) ranks.try_emplace(leaf.entries[level], ranks.size());
        std::ranges::stable_sort(leaves, {}, [&](const Lineage& leaf) { return ranks.at(leaf.entries[level]); });
    }
}

}  // namespace

Levels levels_of(const std::vector<SlurmSwitch>& tree, const Topology& topology) {
    std::vector<Lineage> leaves = lineages_in(tree);
    if (leaves.empty()) return {};
    make_names_unique(leaves, tree, topology);
    sort_by_nearness(leaves);

    Levels levels(leaves[0].entries.size());
    for (std::size_t at = 0; at < leaves.size(); ++at) {
        const Lineage& leaf = leaves[at];
        for (std::size_t level = 0; level < levels.size(); ++level) {
            if (at == 0 || leaves[at - 1].entries[level] != leaf.entries[level])
                levels[level].push_back(
                    {level == 0 ? leaf.name : fmt::format("{}{}-{}", higher_prefix, level, leaf.name)});

            HostGroup& group = levels[level].back();
            std::ranges::copy(tree[leaf.entries[0]].hosts, std::back_inserter(group.hosts));
            if (level != 0 && std::ranges::count(group.parts, levels[level - 1].size() - 1) == 0)
                group.parts.push_back(levels[level - 1].size() - 1);
        }
    }
    return levels;
}

std::vector<std::size_t> block_sizes(const Levels& levels) {
    const auto hosts_in = [](const HostGroup& group) { return group.hosts.size(); };
    std::vector sizes{hosts_in(std::ranges::min(levels[0], {}, hosts_in))};

    for (const std::vector<HostGroup>& level : std::span(levels).subspan(1)) {
        const std::size_t parts = level[0].parts.size();
        const auto is_alike = [&](const HostGroup& group) { return group.parts.size() == parts; };
        if (!std::has_single_bit(parts) || !std::ranges::all_of(level, is_alike)) break;
        if (parts > 1) sizes.push_back(sizes.back() * parts);
    }
    return sizes;
}

bool is_dns_label(std::string_view name) {
    return !name.empty() && name.size() <= 63 && std::ranges::all_of(name, fits_a_label) && name.front() != '-' &&
           name.back() != '-';
}

bool is_dns_name(std::string_view name) {
    return !name.empty() && name.size() <= 253 && std::ranges::all_of(split(name, '.'), is_dns_label);
}

}  // namespace diag
