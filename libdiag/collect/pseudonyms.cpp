#include "collect/pseudonyms.hpp"

#include <fmt/format.h>

#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

std::string letters_for(std::size_t number) {
    std::string letters;
    for (int place = 0; place < 4; ++place, number /= 26) letters.insert(0, 1, static_cast<char>('a' + (number % 26)));
    return letters;
}

// "MQM8700/U1" or "MCS8500/L20/U2", which a switch's own software writes.
bool is_model(std::string_view text) {
    return text.find("/U") != std::string_view::npos &&
           text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_") == std::string_view::npos;
}

struct Named {
    std::string name;
    NodeType type;
    std::string host{};  // if it is known to be one's adapter
};

void add_nodes(std::vector<Named>& all, const Topology& topology, const Hosts& hosts, const NameMap& names) {
    for (const Host& host : hosts.all) {
        for (const PortRef at : host.ports)
            all.push_back({names.name_of(topology.nodes[at.node]), NodeType::adapter, host.name});
    }
    for (const Node& node : topology.nodes) {
        all.push_back({names.name_of(node), node.info.type()});
        all.push_back({node.description.value_or(""), node.info.type()});
    }
    for (const LostLink& link : topology.lost_links) {
        for (const std::string& name : {link.peer_description, names.find(link.peer_guid).value_or("")})
            all.push_back({name, link.peer_is_switch ? NodeType::switch_node : NodeType::adapter});
    }
}

std::vector<Named> names_in(const Snapshot& snapshot) {
    std::vector<Named> all;
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        add_nodes(all, fabric.topology, fabric.hosts, snapshot.names);
        for (const Reference* other : fabric.references())
            add_nodes(all, other->topology, other->hosts, snapshot.names);
    }
    for (const Activity& each : snapshot.activity) {
        all.push_back({each.port.facts.name, each.port.facts.node_type});
        all.push_back({each.port.facts.peer_name, each.port.peer_type});
    }
    for (const auto* problems : {&snapshot.gaps, &snapshot.counter_problems}) {
        for (const Problem& problem : *problems) all.push_back({problem.node_name, NodeType::unknown});
    }
    for (const auto& entry : std::map(snapshot.names.all().begin(), snapshot.names.all().end()))
        all.push_back({entry.second, NodeType::unknown});
    return all;
}

}  // namespace

Pseudonyms::Pseudonyms(const Snapshot& snapshot) {
    const std::vector<Named> names = names_in(snapshot);
    std::vector<std::string> hosts{host_in_name(snapshot.host_name)};
    for (const Named& each : names) hosts.push_back(each.host);
    for (const Activity& each : snapshot.activity) hosts.push_back(host_in_name(each.port.id.host));
    for (const FabricSnapshot& fabric : snapshot.fabrics) std::ranges::copy(fabric.job, std::back_inserter(hosts));
    add_hosts(std::move(hosts));
    if (const std::string* own = find(host_in_name(snapshot.host_name))) add(snapshot.host_name, *own);

    for (const Named& each : names) {
        if (!each.host.empty()) add_adapter(each.name, each.host);
    }
    for (const Named& each : names) add_other(each.name, each.type);
    for (const FabricSnapshot& fabric : snapshot.fabrics) add_plans(fabric.plans);
    for (const HostPort& each : snapshot.host ? snapshot.host->ports : std::vector<HostPort>()) {
        // Such a name is made of the MAC address or the GUID.
        for (const std::string& name : {each.netdev, each.port.device}) {
            if (name.starts_with("enx") || name.starts_with("ibx") || name.starts_with("rocex"))
                add(name, numbered("dev", name));
        }
        for (const std::string& name : each.roce ? each.roce->physical : std::vector<std::string>()) {
            if (name.starts_with("enx")) add(name, numbered("dev", name));
        }
        if (each.roce && each.roce->neighbour) add_other(each.roce->neighbour->name, NodeType::switch_node);
    }
}

const std::string* Pseudonyms::find(std::string_view text) const {
    const auto found = all_.find(lower_case(text));
    return found == all_.end() ? nullptr : &found->second;
}

std::string Pseudonyms::numbered(std::string_view kind, std::string_view text) {
    auto& numbers = numbers_[std::string(kind)];
    return fmt::format("{}{}", kind, numbers.try_emplace(lower_case(text), numbers.size() + 1).first->second);
}

void Pseudonyms::add(std::string_view text, std::string stand_in) {
    if (text.empty()) return;
    all_.try_emplace(lower_case(text), std::move(stand_in));
    longest_ = std::max(longest_, text.size());
}

void Pseudonyms::add_hosts(std::vector<std::string> hosts) {
    std::ranges::sort(hosts, natural_less);
    std::map<std::string, std::size_t> families;
    for (const std::string& host : hosts) {
        std::string family = host;
        std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
        if (!host.empty() && find(host) == nullptr)
            add(host, fmt::format("{}-{}", letters_for(families.try_emplace(family, families.size()).first->second),
                                  all_.size() + 1));
    }
}

// Keeps the words that a maker or a driver wrote.
std::string Pseudonyms::without_own_words(const std::string& name) {
    std::vector<std::string> words;
    for (const std::string_view word : words_in(name)) {
        const std::string* host = words.empty() ? find(host_in_name(word)) : nullptr;
        if (host == nullptr && !is_makers_word(word))
            add(word.size() > 3 && words.empty() ? word : "", numbered("name", word));
        const std::string otherwise = is_makers_word(word) ? std::string(word) : numbered("name", word);
        words.push_back(host == nullptr || is_makers_word(word) ? otherwise : *host);
    }
    return join(words, " ");
}

void Pseudonyms::add_adapter(const std::string& name, const std::string& host) {
    if (find(name) != nullptr) return;
    std::string stand_in = *find(host);
    const std::vector<std::string_view> words = words_in(name);
    if (words.size() == 2 && is_device_word(words[1]) && equals_any_case(host_in_name(name), host) &&
        words[0].size() == host.size()) {
        stand_in += " " + std::string(words[1]);
    } else {
        stand_in += " " + numbered("card", name);
        add(words[0], *find(host));
    }
    add(name, std::move(stand_in));
}

void Pseudonyms::add_other(const std::string& name, NodeType type) {
    if (name.empty() || find(name) != nullptr) return;
    const std::string chassis = short_name(name);
    if (chassis != name) {
        const std::string stand_in = find(chassis) == nullptr ? numbered("switch", chassis) : *find(chassis);
        const std::string model = name.substr(std::min(name.find(':'), name.size() - 1) + 1);
        add(chassis, stand_in);
        add(name, fmt::format("MF0;{}:{}", stand_in, is_model(model) ? model : numbered("model", model)));
    } else if (type == NodeType::switch_node && !is_factory_name(name)) {
        add(name, numbered("switch", name));
    } else {
        // A name that tells no host must tell none afterwards either.
        const std::string stand_in = without_own_words(name);
        const bool is_unsafe = !is_factory_name(name) && !is_safe_name(host_in_name(name));
        const bool loses_its_kind = is_factory_name(name) && !is_factory_name(stand_in);
        add(name, (loses_its_kind ? "localhost " : "") + std::string(is_unsafe ? "?" : "") + stand_in);
    }
}

void Pseudonyms::add_plans(const std::vector<Plan>& plans) {
    std::vector<std::string> racks;
    for (const Plan& plan : plans) {
        add(plan.file, numbered("plan", plan.file));
        for (const PlanRow& row : plan.rows) {
            for (const PlanEnd* end : {&row.from, &row.to}) {
                add_other(end->device, NodeType::unknown);
                racks.push_back(end->rack);
            }
        }
    }
    // The technician's list goes by their order.
    std::ranges::sort(racks, natural_less);
    for (const std::string& rack : racks) numbered("rack", rack);
}

}  // namespace diag
