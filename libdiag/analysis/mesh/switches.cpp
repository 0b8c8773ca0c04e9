#include "analysis/mesh/switches.hpp"

#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "model/name_map.hpp"

namespace diag {
namespace {

// Two routers' ports on one link differ only in their last two bits.
std::string link_of(const std::string& address) {
    Gid gid = parse_gid(address).value_or(Gid{});
    gid.bytes.back() &= 0xFC;
    return gid.is_zero() ? "" : to_string(gid);
}

// A switch answers from the port by which a trace came in. So if a trace through `one` next reaches the far end of the
// link that `other` is on, both are the same switch.
bool leads_over_link_of(const std::vector<MeshPair>& pairs, const std::string& one, const std::string& other) {
    const std::string link = link_of(other);
    const auto crosses = [&](const std::string& hop, const std::string& next) {
        return hop == one && next != other && !link.empty() && link_of(next) == link;
    };

    return std::ranges::any_of(pairs, [&](const MeshPair& pair) {
        return std::ranges::any_of(pair.paths, [&](const MeshPath& path) {
            return std::ranges::adjacent_find(path.hops, crosses) != path.hops.end();
        });
    });
}

std::map<std::string, MeshEnd> ends_with_neighbours(const std::vector<MeshPair>& pairs) {
    std::map<std::string, MeshEnd> ends;
    for (const MeshPair& pair : pairs) {
        if (pair.from.switch_name && pair.from.host && pair.from.device)
            ends.try_emplace(*pair.from.host + " " + *pair.from.device, pair.from);
    }
    return ends;
}

void add_leaf_names(SwitchNames& names, const std::vector<MeshPair>& pairs) {
    std::map<std::string, std::string> leaves;
    for (const MeshPair& pair : pairs) {
        if (pair.from.switch_name) leaves[pair.from.key()] = *pair.from.switch_name;
    }

    for (const MeshPair& pair : pairs) {
        for (const MeshPath& path : pair.paths) {
            if (path.hops.empty()) continue;

            for (const auto& [end, hop] : {std::pair{&pair.from, &path.hops.front()}, {&pair.to, &path.hops.back()}}) {
                if (const auto leaf = leaves.find(end->key()); leaf != leaves.end())
                    names.try_emplace(*hop, leaf->second);
            }
        }
    }
}

// "Ethernet1/17" is "eth1/17", and "swp17" is "17".
std::vector<std::string> numbers_in(const std::string& port) {
    std::vector<std::string> numbers;
    for (const std::string& token : tokens_of(port)) {
        if (const auto number = parse_decimal(token)) numbers.push_back(std::to_string(*number));
    }
    return numbers;
}

bool is_same_port(const std::string& one, const std::string& other) {
    const auto first = numbers_in(one);
    const auto second = numbers_in(other);
    const std::size_t size = std::min(first.size(), second.size());
    return std::ranges::equal(std::span(first).last(size), std::span(second).last(size));
}

// A plan has the device in the host's cell, or in that of its port.
const MeshEnd* adapter_in(const PlanEnd& planned, const std::map<std::string, const MeshEnd*>& adapters) {
    std::string words = lower_case(planned.device + " " + planned.port);
    std::ranges::replace_if(words, [](char c) { return c == '/' || c == ':'; }, ' ');

    for (const std::string_view word : words_in(words)) {
        const auto found = adapters.find(host_in_name(words) + " " + std::string(word));
        if (found != adapters.end()) return found->second;
    }
    return nullptr;
}

}  // namespace

void unite_switches(std::vector<Suspect>& suspects, const std::vector<MeshPair>& pairs, SwitchNames names) {
    const auto is_traced = [](const Suspect& each) { return each.kind == Suspect::Kind::router && each.place.address; };
    if (std::ranges::none_of(suspects, is_traced)) return;
    add_leaf_names(names, pairs);

    std::vector<Suspect> united;
    for (Suspect& suspect : suspects) {
        if (is_traced(suspect)) suspect.name = names[*suspect.place.address];

        const auto is_its_twin = [&](const Suspect& other) {
            if (!is_traced(suspect) || !is_traced(other) || other.symptom != suspect.symptom) return false;
            if (!suspect.name.empty() && !other.name.empty()) return suspect.name == other.name;

            const std::string& one = *suspect.place.address;
            const std::string& two = *other.place.address;
            return leads_over_link_of(pairs, one, two) || leads_over_link_of(pairs, two, one);
        };
        const auto twin = std::ranges::find_if(united, is_its_twin);
        if (twin == united.end()) {
            united.push_back(std::move(suspect));
            continue;
        }

        if (twin->members.empty()) twin->members.push_back(twin->place);
        twin->members.push_back(suspect.place);
        twin->pairs += suspect.pairs;
        if (twin->name.empty()) twin->name = suspect.name;
    }
    suspects = std::move(united);
}

std::vector<Suspect> find_wrong_leaves(const std::vector<MeshPair>& pairs) {
    const std::map<std::string, MeshEnd> ends = ends_with_neighbours(pairs);

    // A host that lacks a rail numbers the rest differently.
    std::map<std::string, std::size_t> rails_of_host;
    for (const auto& [key, end] : ends) ++rails_of_host[*end.host];
    std::size_t most_rails = 0;
    for (const auto& [host, count] : rails_of_host) most_rails = std::max(most_rails, count);

    std::map<std::string, std::vector<const MeshEnd*>> leaves;
    for (const auto& [key, end] : ends) {
        if (end.rail && rails_of_host[*end.host] == most_rails) leaves[*end.switch_name].push_back(&end);
    }

    std::vector<Suspect> suspects;
    std::size_t leaves_of_one_rail = 0;
    for (const auto& [leaf, members] : leaves) {
        std::map<unsigned, std::size_t> counts;
        for (const MeshEnd* end : members) ++counts[*end->rail];

        const auto [rail, count] =
            *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
        if (count < 3 || 4 * count < 3 * members.size()) continue;

        ++leaves_of_one_rail;
        for (const MeshEnd* end : members) {
            if (*end->rail != rail)
                suspects.push_back({Suspect::Kind::adapter,
                                    "wrong_leaf",
                                    end->identity(),
                                    {},
                                    0,
                                    fmt::format("it is of rail {}, but on {}, where {} of {} adapters are of rail {}",
                                                *end->rail, quote(leaf), count, members.size(), rail)});
        }
    }
    return 2 * leaves_of_one_rail > leaves.size() ? suspects : std::vector<Suspect>();
}

std::vector<Suspect> compare_with_plans(Mesh& mesh, const std::vector<Plan>& plans) {
    const std::map<std::string, MeshEnd> ends = ends_with_neighbours(mesh.pairs);
    std::map<std::string, const MeshEnd*> adapters;
    for (const auto& [key, end] : ends) adapters[lower_case(host_in_name(*end.host) + " " + *end.device)] = &end;

    std::vector<Suspect> suspects;
    std::set<const MeshEnd*> compared;
    for (const Plan& plan : plans) {
        for (const PlanRow& row : plan.rows) {
            for (const auto& [near, far] : {std::pair{&row.from, &row.to}, {&row.to, &row.from}}) {
                const MeshEnd* end =
                    far->device.empty() || row.from.device.starts_with('#') ? nullptr : adapter_in(*near, adapters);
                if (end == nullptr) continue;

                compared.insert(end);
                const std::string port = end->switch_port.value_or("");
                if (equals_any_case(host_in_name(far->device), host_in_name(*end->switch_name)) &&
                    is_same_port(far->port, port))
                    continue;

                suspects.push_back({Suspect::Kind::adapter,
                                    "wrong_leaf",
                                    end->identity(),
                                    {},
                                    0,
                                    fmt::format("it is on {} port {}, but line {} of {} puts it on {} port {}",
                                                quote(*end->switch_name), quote(port), row.line, plan.file,
                                                quote(far->device), quote(far->port))});
            }
        }
    }

    if (compared.empty()) {
        mesh.errors.push_back({Cause::not_found,
                               ends.empty() ? "the results name no switch, so the plan cannot be compared"
                                            : "the plan names none of these adapters",
                               ends.empty() ? "Run lldpd on the hosts"
                                            : "It needs each host with its RDMA device, such as gpu07 and mlx5_0"});
    } else {
        mesh.notes.push_back(fmt::format("The plan was compared for {} of the {} adapters whose switch is known",
                                         compared.size(), ends.size()));
    }
    return suspects;
}

}  // namespace diag
