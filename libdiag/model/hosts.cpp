#include "model/hosts.hpp"

#include <fnmatch.h>
#include <map>

#include "core/host_list.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

bool fits_one_of(const std::string& word, std::string_view patterns) {
    return std::ranges::any_of(words_in(patterns), [&](std::string_view pattern) {
        return fnmatch(std::string(pattern).c_str(), word.c_str(), 0) == 0;
    });
}

constexpr std::string_view unnamed_hosts =
    "localhost localhost-live ubuntu ubuntu-server debian fedora archlinux linux (none) none unknown";
constexpr std::string_view devices =
    "hca-* hca[0-9] mlx[45]_* mthca[0-9]* hfi1_* qib[0-9]* ib[pP][0-9]*s* ibs[0-9]* roce[pP][0-9]* bnxt_re* "
    "irdma[0-9]* "
    "ionic_[0-9]* erdma_[0-9]* efa_[0-9]* rxe[0-9]*";
constexpr std::string_view chips =
    "mt4[0-9][0-9][0-9] mt[24][0-9][0-9][0-9][0-9] cxgb[34] i40iw qle[0-9][0-9][0-9][0-9]";
constexpr std::string_view makers =
    "mellanox nvidia qlogic intel intel(r) cornelis broadcom chelsio voltaire topspin silverstorm pathscale "
    "cisco sun oracle ibm hp hpe dell lenovo huawei emulex marvell cavium amd pensando xilinx amazon alibaba bull atos "
    "fujitsu";
constexpr std::string_view products =
    "connectx* connect-ib* connectib* bluefield* infinihost* infinipath* truescale omni-path netxtreme* supernic "
    "technologies";
constexpr std::string_view generic_words =
    "hca hfi adapter adapters driver infiniband roce iwarp rdma inc inc. corp corp. corporation ltd ltd.";

}  // namespace

std::string device_of(const Topology& topology, PortRef at, const NameMap& names) {
    const Node& node = topology.nodes[at.node];

    // A map may have only the host.
    for (const std::string& name : {names.name_of(node), node.description.value_or("")}) {
        const std::vector<std::string_view> words = words_in(name);
        if (words.size() < 2 || is_factory_name(name)) continue;

        const PortNumber port = node.planes_of(at.port).front();
        return lower_case(join({words.begin() + 1, words.end()}, " ")) + (port > 1 ? "/" + std::to_string(port) : "");
    }
    return "";
}

bool is_factory_name(std::string_view description) {
    const std::string text = lower_case(description);
    const std::vector<std::string_view> words = words_in(text);
    const std::string first = host_in_name(text);
    const auto has_one_of = [&](std::string_view patterns) {
        return std::ranges::any_of(words,
                                   [&](std::string_view word) { return fits_one_of(std::string(word), patterns); });
    };
    if (first.empty() || fits_one_of(first, unnamed_hosts) || fits_one_of(first, devices) || fits_one_of(first, chips))
        return true;
    // "HOST DEVICE" is what rdma-ndd writes, whatever the host is called.
    if (words.size() == 2 && fits_one_of(std::string(words[1]), devices))
        return fits_one_of(first, "mellanox qlogic connectx*");
    const bool is_numbered = first.find_first_of("0123456789") != std::string::npos;
    return fits_one_of(first, makers) || has_one_of(products) ||
           (!is_numbered && (has_one_of(generic_words) || has_one_of(makers)));
}

bool is_device_word(std::string_view word) {
    constexpr std::string_view numbered =
        "hca-[0-9] hca-[0-9][0-9] mlx[45]_[0-9] mlx[45]_[0-9][0-9] mlx5_bond_[0-9] hfi1_[0-9]";
    const std::string text = lower_case(word);
    // Named by its place on PCI, as ibp11s0f0 is.
    const bool is_by_place =
        fits_one_of(text, devices) &&
        text.find_first_not_of("0123456789psfd", text.starts_with("roce") ? 4 : 2) == std::string::npos;
    return is_by_place || fits_one_of(text, numbered);
}

bool is_makers_word(std::string_view word) {
    const std::string text = lower_case(word);
    constexpr std::string_view models =
        "connectx connectx[0-9] connectx-[0-9] connect-ib connectib bluefield bluefield[0-9] "
        "infinihost technologies quantum quantum-[0-9] switchib switchx switchx-[0-9] aggregation node";
    return is_device_word(word) ||
           std::ranges::any_of(std::array{unnamed_hosts, chips, makers, models, generic_words},
                               [&](std::string_view patterns) { return fits_one_of(text, patterns); });
}

HostNamer::HostNamer(const std::string& pattern) {
    if (pattern.empty()) return;

    auto compiled = Pattern::compile(pattern);
    if (!compiled) fail({Cause::bad_input, "the host pattern " + quote(pattern) + " " + compiled.error().message});
    pattern_ = std::move(*compiled);
}

std::string HostNamer::owner_in(const std::string& name, NodeType type) const {
    if (type == NodeType::switch_node) return "switch " + short_name(name);
    return is_factory_name(name) || host_in(name).empty() ? '"' + name + '"' : host_in(name);
}

Result<Hosts> Hosts::group(const Topology& topology, const NameMap& names, const std::string& pattern) {
    return capture([&] {
        const HostNamer namer(pattern);
        std::map<std::string, unsigned> uses;
        for (const Node& node : topology.nodes) ++uses[node.description.value_or("")];

        Hosts hosts;
        std::map<std::string, Host> grouped;
        for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
            const Node& node = topology.nodes[index];
            if (!node.is_host_adapter()) continue;
            const std::string name = names.name_of(node);
            const std::string host = namer.host_in(name);

            // Two "node07 mlx5_0" cannot be one host. Only a map, or a description without the device, may repeat.
            const bool is_doubtful =
                !names.find(node.guid()) && (is_factory_name(name) || (uses[name] > 1 && words_in(name).size() > 1));
            if (is_doubtful || !is_safe_name(host)) {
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

std::vector<std::string> Hosts::names() const {
    std::vector<std::string> found;
    for (const Host& host : all) found.push_back(host.name);
    return found;
}

const Host* Hosts::find(Guid guid, const Topology& topology) const {
    const auto has_it = [&](PortRef at) {
        return topology.port(at).guid == guid || topology.nodes[at.node].guid() == guid;
    };
    const auto found =
        std::ranges::find_if(all, [&](const Host& host) { return std::ranges::any_of(host.ports, has_it); });
    return found == all.end() ? nullptr : &*found;
}

const Host* Hosts::find(std::string_view name) const {
    auto found = by_name_.find(lower_case(name));
    if (found == by_name_.end()) found = by_name_.find(lower_case(host_in_name(name)));
    return found == by_name_.end() ? nullptr : &all[found->second];
}

}  // namespace diag
