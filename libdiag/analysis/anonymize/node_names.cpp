#include "analysis/anonymize/node_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

std::string letters_for(std::size_t number) {
    std::string letters;
    for (int place = 0; place < 4; ++place, number /= 26) letters.insert(0, 1, static_cast<char>('a' + (number % 26)));
    return letters;
}

}  // namespace

NameStandIns::NameStandIns(const Snapshot& snapshot, std::vector<std::string> hosts, WordStandIns& words)
    : words_(words) {
    std::vector<std::pair<const Topology*, const Hosts*>> views;
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        views.emplace_back(&fabric.topology, &fabric.hosts);
        for (const Reference* other : fabric.references()) views.emplace_back(&other->topology, &other->hosts);
    }

    for (std::string& name : hosts) name = host_in_name(name);
    for (const auto& [topology, known] : views) std::ranges::copy(known->names(), std::back_inserter(hosts));
    add_hosts(std::move(hosts));

    for (const auto& [topology, known] : views) add_adapters(*topology, *known, snapshot.names);
    for (const auto& [topology, known] : views) add_other_nodes(*topology, snapshot.names);
}

std::string NameStandIns::host(const std::string& name) {
    auto found = hosts_.find(lower_case(name));
    if (found == hosts_.end()) found = hosts_.find(lower_case(host_in_name(name)));
    return found == hosts_.end() ? "" : found->second;
}

std::string NameStandIns::node(const std::string& name, NodeType type) {
    if (name.empty()) return "";

    const std::string key = lower_case(name);
    if (!nodes_.contains(key)) nodes_.emplace(key, new_name(name, type));
    return nodes_.at(key);
}

// Hosts whose names differ only in their digits get the same letters.
void NameStandIns::add_hosts(std::vector<std::string> hosts) {
    std::ranges::sort(hosts, natural_less);

    std::map<std::string, std::size_t> families;
    for (const std::string& name : hosts) {
        if (name.empty() || hosts_.contains(lower_case(name))) continue;

        std::string family = name;
        std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
        const std::size_t number = families.try_emplace(family, families.size()).first->second;
        hosts_.emplace(lower_case(name), fmt::format("{}-{}", letters_for(number), hosts_.size() + 1));
    }
}

// Each starts with its host, so that no pattern is needed to find that.
void NameStandIns::add_adapters(const Topology& topology, const Hosts& hosts, const NameMap& names) {
    for (const Host& each : hosts.all) {
        for (const PortRef at : each.ports) {
            const std::string name = names.name_of(topology.nodes[at.node]);
            const std::vector<std::string_view> words = words_in(name);
            const bool is_plain = words.size() == 2 && equals_any_case(words[0], each.name) && is_device_word(words[1]);
            nodes_.try_emplace(
                lower_case(name),
                host(each.name) + " " + (is_plain ? std::string(words[1]) : words_.numbered("card", name)));
        }
    }
}

void NameStandIns::add_other_nodes(const Topology& topology, const NameMap& names) {
    for (const Node& each : topology.nodes) {
        node(names.name_of(each), each.info.type());
        node(each.description.value_or(""), each.info.type());
    }

    for (const LostLink& link : topology.lost_links) {
        for (const std::string& name : {link.peer_description, names.find(link.peer_guid).value_or("")})
            node(name, link.peer_is_switch ? NodeType::switch_node : NodeType::adapter);
        for (const std::string& name : link.behind) node(name, NodeType::adapter);
    }
}

std::string NameStandIns::new_name(const std::string& name, NodeType type) {
    // A managed switch: "MF0;leaf07:MQM8700/U1", or with a director's board "MF0;core1:MCS8500/L20/U2".
    if (const std::string chassis = short_name(name); chassis != name) {
        const std::string rest = name.substr(std::min(name.find(':'), name.size() - 1) + 1);
        const std::size_t slash = std::min(rest.find('/'), rest.size());
        const std::string model = rest.substr(0, slash);
        const std::string board = rest.substr(slash);

        const bool is_a_model = has_shape(model, "?(M)@(QM|SB|SX|SXX|CS|IS|Q|TQ)[0-9][0-9][0-9]?([0-9])?(_RA)");
        const bool is_a_board = has_shape(board, "?(/[LS][0-9]?([0-9]))/U[0-9]");
        return fmt::format("MF0;{}:{}{}", node(chassis, NodeType::switch_node),
                           is_a_model && is_a_board ? model : words_.numbered("model", is_a_board ? model : rest),
                           is_a_board ? board : "");
    }
    if (type == NodeType::switch_node && !is_factory_name(name)) return words_.numbered("switch", name);

    // Keep unidentified adapters unidentified.
    const std::string stand_in = word_by_word(name);
    if (is_factory_name(name)) return (is_factory_name(stand_in) ? "" : "localhost ") + stand_in;
    return (is_safe_name(host_in_name(name)) ? "" : "?") + stand_in;
}

// Keeps the words that a maker or a driver wrote.
std::string NameStandIns::word_by_word(const std::string& name) {
    std::vector<std::string> words;
    for (const std::string_view word : words_in(name)) {
        const std::string known_host = words.empty() ? host(std::string(word)) : "";
        if (is_makers_word(word)) {
            words.emplace_back(word);
        } else {
            words.push_back(known_host.empty() ? words_.numbered("name", word) : known_host);
        }
    }
    return join(words, " ");
}

}  // namespace diag
