#include "fabric/hosts.hpp"

#include <regex.h>

#include <map>

#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

class Pattern {
public:
    explicit Pattern(const std::string& text) {
        if (text.size() > 1000 || regcomp(&compiled_, text.c_str(), REG_EXTENDED) != 0)
            fail({Cause::bad_input, "the host pattern " + quote(text) + " is no extended regular expression"});
    }
    Pattern(const Pattern&) = delete;
    Pattern& operator=(const Pattern&) = delete;
    ~Pattern() { regfree(&compiled_); }

    [[nodiscard]] std::string host_in(const std::string& name) const {
        std::array<regmatch_t, 2> found{};
        if (regexec(&compiled_, name.c_str(), found.size(), found.data(), 0) != 0) return "";
        const regmatch_t& part = found[1].rm_so >= 0 ? found[1] : found[0];
        return {name.begin() + part.rm_so, name.begin() + part.rm_eo};
    }

private:
    regex_t compiled_{};
};

std::string without_domain(std::string_view name) {
    const bool is_address = name.find_first_not_of("0123456789.") == std::string_view::npos;
    return std::string(is_address ? name : name.substr(0, name.find('.')));
}

std::string first_word(std::string_view name) {
    const auto words = words_in(name);
    return words.empty() ? "" : without_domain(words[0]);
}

}  // namespace

bool is_factory_name(std::string_view description) {
    const std::string text = lower_case(description);
    const std::string word = first_word(text);
    const auto has = [&](const char* part) { return text.find(part) != std::string::npos; };
    constexpr std::array stock_words{"", "localhost", "ubuntu", "debian", "(none)", "linux", "unknown"};
    return std::ranges::count(stock_words, word) != 0 || word.starts_with("hca-") || word.starts_with("mlx5_") ||
           word.starts_with("mlx4_") || has("mellanox technologies") || has("connectx") || has("infinipath") ||
           has("bluefield");
}

Result<Hosts> Hosts::group(const Topology& topology, const NameMap& names, const std::string& pattern) {
    return capture([&] {
        std::optional<Pattern> compiled;
        if (!pattern.empty()) compiled.emplace(pattern);
        std::map<std::string, unsigned> uses;
        for (const Node& node : topology.nodes) ++uses[node.description.value_or("")];

        Hosts hosts;
        std::map<std::string, Host> grouped;
        for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
            const Node& node = topology.nodes[index];
            if (!node.is_host_adapter()) continue;
            const std::string name = names.name_of(node);
            const std::string host = compiled ? compiled->host_in(name) : first_word(name);
            // Two "node07 mlx5_0" cannot be one host. Only a map, or a description without the device, may repeat.
            const bool is_doubtful =
                !names.find(node.guid()) && (is_factory_name(name) || (uses[name] > 1 && words_in(name).size() > 1));
            if (is_doubtful || !is_host_name(host)) {
                hosts.unidentified.push_back(index);
                continue;
            }
            Host& entry = grouped.try_emplace(lower_case(host), Host{host, {}}).first->second;
            for (PortNumber port = 1; port <= node.port_count(); ++port) {
                if (node.ports[port].peer) entry.ports.push_back({index, port});
                if (node.ports[port].peer && !node.is_further_plane(port)) ++entry.port_count;
            }
        }
        for (auto& entry : grouped) hosts.all.push_back(std::move(entry.second));
        std::ranges::sort(hosts.all, natural_less, &Host::name);
        for (std::size_t at = 0; at < hosts.all.size(); ++at) hosts.by_name_[lower_case(hosts.all[at].name)] = at;
        return hosts;
    });
}

const Host* Hosts::find(std::string_view name) const {
    auto found = by_name_.find(lower_case(name));
    if (found == by_name_.end()) found = by_name_.find(lower_case(without_domain(name)));
    return found == by_name_.end() ? nullptr : &all[found->second];
}

std::vector<NodeIndex> switches_beside(const Topology& topology, NodeIndex node) {
    std::vector<NodeIndex> found;
    for (const Port& port : topology.nodes[node].ports) {
        if (port.peer && port.peer->node != node && topology.nodes[port.peer->node].is_switch())
            found.push_back(port.peer->node);
    }
    return found;
}

std::size_t host_ports_beside(const Topology& topology, NodeIndex node) {
    const auto faces_a_host = [&](const Port& port) {
        return port.peer && topology.nodes[port.peer->node].is_host_adapter();
    };
    return static_cast<std::size_t>(std::ranges::count_if(topology.nodes[node].ports, faces_a_host));
}

std::vector<unsigned> tiers_of(const Topology& topology) {
    std::vector<std::size_t> hosts(topology.nodes.size());
    for (NodeIndex index = 0; index < hosts.size(); ++index) hosts[index] = host_ports_beside(topology, index);
    std::vector<unsigned> tiers(hosts.size());
    std::vector<std::vector<NodeIndex>> beside(hosts.size());
    std::vector<NodeIndex> queue;
    for (NodeIndex index = 0; index < tiers.size(); ++index) {
        if (!topology.nodes[index].is_switch()) continue;
        beside[index] = switches_beside(topology, index);
        std::ranges::sort(beside[index]);
        beside[index].erase(std::unique(beside[index].begin(), beside[index].end()), beside[index].end());
        // A spine may carry a manager or two.
        const auto fuller =
            std::ranges::count_if(beside[index], [&](NodeIndex other) { return hosts[other] > 2 * hosts[index]; });
        if (hosts[index] > 0 && fuller < 2) queue.push_back(index);
    }
    for (const NodeIndex leaf : queue) tiers[leaf] = 1;

    // A leaf whose hosts are all off is cabled only to the spines of another leaf. A core reaches other pods too.
    const std::vector<NodeIndex> leaves = queue;
    for (NodeIndex index = 0; index < tiers.size(); ++index) {
        const auto is_twin = [&](NodeIndex leaf) { return std::ranges::includes(beside[leaf], beside[index]); };
        if (tiers[index] != 0 || beside[index].empty() || std::ranges::none_of(leaves, is_twin)) continue;
        tiers[index] = 1;
        queue.push_back(index);
    }
    for (std::size_t next = 0; next < queue.size(); ++next) {
        for (const NodeIndex above : beside[queue[next]]) {
            if (tiers[above] != 0) continue;
            tiers[above] = tiers[queue[next]] + 1;
            queue.push_back(above);
        }
    }
    return tiers;
}

}  // namespace diag
