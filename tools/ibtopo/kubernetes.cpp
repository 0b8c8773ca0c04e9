#include "core/text.hpp"
#include "ibtopo/commands.hpp"
#include "ibtopo/scheduled_hosts.hpp"

namespace diag::cli::ibtopo {
namespace {

constexpr std::string_view host_key = "kubernetes.io/hostname";
constexpr std::size_t most_levels = 15;  // a Topology takes 16, with the host's

bool is_label_key(std::string_view key) {
    const std::size_t slash = key.find('/');
    std::string name = lower_case(key.substr(slash + 1));
    std::ranges::replace_if(name, [](char c) { return c == '_' || c == '.'; }, '-');
    return is_dns_label(name) && (slash == std::string_view::npos || is_dns_name(key.substr(0, slash)));
}

// From the leaves up. A list may have fewer than there are levels.
std::vector<std::string> label_keys(const CommandLine& args, std::size_t levels) {
    const std::string given = args.value("label-keys").value_or("fabric-diags/tier-{}");
    const std::size_t mark = given.find("{}");

    std::vector<std::string> keys;
    if (mark == std::string::npos) {
        for (const std::string_view key : split(given, ',')) keys.emplace_back(trim(key));
    } else {
        while (keys.size() < levels) keys.push_back(std::string(given).replace(mark, 2, std::to_string(keys.size())));
    }

    for (const std::string& key : keys) {
        if (!is_label_key(key))
            fail({Cause::usage, "--label-keys: Kubernetes takes no label with the key " + quote(key)});
        if (key == host_key || std::ranges::count(keys, key) > 1)
            fail({Cause::usage, "--label-keys: " + quote(key) + " would stand for two levels"});
    }
    keys.resize(std::min({keys.size(), levels, most_levels}));
    return keys;
}

// Turns the hosts' names into those of their nodes, and drops those that no node can have.
void name_nodes(Tool& tool, Levels& levels) {
    const std::string domain = tool.args.has("domain") ? "." + lower_case(*tool.args.value("domain")) : "";
    if (!domain.empty() && !is_dns_name(domain.substr(1)))
        fail({Cause::usage, "--domain: " + quote(domain.substr(1)) + " is no domain's name"});

    for (std::vector<HostGroup>& level : levels) {
        for (HostGroup& group : level) {
            for (std::string& host : group.hosts) host = lower_case(host).append(domain);
            std::erase_if(group.hosts, [&](const std::string& node) {
                if (!is_dns_name(node) && &level == levels.data())
                    tool.report({Cause::bad_input,
                                 "no node can be called " + quote(node) + ", so that host is left out",
                                 "Give its node's name with --node-name-map, or choose the hosts with --hosts"});
                return !is_dns_name(node);
            });
        }
    }
}

using NodeLabels = std::map<std::string, std::vector<std::string>, decltype(&natural_less)>;  // a value for each key

NodeLabels labels_of(const Levels& levels, std::size_t keys) {
    NodeLabels labels(natural_less);
    for (const std::vector<HostGroup>& level : std::span(levels).first(keys)) {
        for (const HostGroup& group : level) {
            for (const std::string& node : group.hosts) labels[node].push_back(group.name);
        }
    }
    return labels;
}

// Commands, since applying a Node object would create a node for each host that is not in the cluster.
void print_labels(Tool& tool, const NodeLabels& labels, const std::vector<std::string>& keys) {
    for (const auto& [node, values] : labels) {
        std::string line = "kubectl label --overwrite node " + node;
        for (std::size_t at = 0; at < keys.size(); ++at) line += fmt::format(" {}={}", keys[at], values[at]);
        tool.write(line + "\n");
    }
}

void print_topology(Tool& tool, std::string_view api_version, const std::vector<std::string>& keys) {
    tool.print("apiVersion: {}\nkind: Topology\nmetadata:\n  name: fabric\nspec:\n  levels:\n", api_version);
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) tool.print("    - nodeLabel: {}\n", in_quotes(*key));
    tool.print("    - nodeLabel: \"{}\"\n", host_key);
}

void print_hyper_nodes(Tool& tool, const Levels& levels) {
    for (std::size_t level = 0; level < levels.size(); ++level) {
        for (const HostGroup& group : levels[level]) {
            std::vector<std::string> members = level == 0 ? group.hosts : std::vector<std::string>();
            for (const std::size_t part : group.parts) {
                if (!levels[level - 1][part].hosts.empty()) members.push_back(levels[level - 1][part].name);
            }
            if (members.empty()) continue;

            tool.print(
                "---\napiVersion: topology.volcano.sh/v1alpha1\nkind: HyperNode\nmetadata:\n  name: {}\n"
                "spec:\n  tier: {}\n  members:\n",
                in_quotes(group.name), level + 1);
            for (const std::string& member : members)
                tool.print("    - {{type: {}, selector: {{exactMatch: {{name: {}}}}}}}\n",
                           level == 0 ? "Node" : "HyperNode", in_quotes(member));
        }
    }
}

}  // namespace

void kubernetes(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const std::string reader = lower_case(tool.args.value("for").value_or("kubectl"));
    if (!std::set<std::string>{"kubectl", "kueue", "kai", "volcano"}.contains(reader))
        fail({Cause::usage, "--for takes kubectl, kueue, kai or volcano, not " + quote(reader)});

    const ScheduledHosts scheduled = scheduled_hosts(tool, topology, hosts);
    Levels levels = scheduled.levels;
    name_nodes(tool, levels);
    const std::vector<std::string> keys = label_keys(tool.args, levels.size());
    const NodeLabels labels = labels_of(levels, keys.size());

    if (!labels.empty()) {
        if (reader == "kubectl") print_labels(tool, labels, keys);
        if (reader == "kueue") print_topology(tool, "kueue.x-k8s.io/v1beta2", keys);
        if (reader == "kai") print_topology(tool, "kai.scheduler/v1alpha1", keys);
        if (reader == "volcano") print_hyper_nodes(tool, levels);
    }

    tool.add("label_keys", Value::list_of(keys));
    tool.add("nodes", Value::list_of(labels, [&](const auto& entry) {
                 Record values;
                 for (std::size_t at = 0; at < keys.size(); ++at) values.push_back({keys[at], entry.second[at]});
                 return Record{{"name", entry.first}, {"labels", std::move(values)}};
             }));
    print_remarks(tool, scheduled, topology, hosts);
}

}  // namespace diag::cli::ibtopo
