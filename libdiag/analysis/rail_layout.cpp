#include "analysis/rail_layout.hpp"

#include <map>

#include "analysis/planes.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t least_hosts = 3;  // that make a pattern

struct HostPlug {
    PortRef adapter;
    NodeIndex leaf;
    std::string device;
};

struct WiredHost {
    const Host* host;
    std::vector<HostPlug> plugs{};
    std::optional<std::size_t> rack{};

    // Only hosts with the same names can be compared device by device. Empty if the names do not tell them apart.
    [[nodiscard]] std::set<std::string> devices() const {
        std::set<std::string> all;
        for (const HostPlug& plug : plugs) all.insert(plug.device);
        return all.size() == plugs.size() && !all.contains("") ? all : std::set<std::string>();
    }
};

using WiredHosts = std::vector<const WiredHost*>;

class RailFinder {
public:
    RailFinder(const Topology& topology, const Hosts& hosts, const NameMap& names) : topology_(topology) {
        const Planes planes(topology);
        for (const Host& host : hosts.all) {
            WiredHost wired{&host};
            for (const PortRef at : host.ports) {
                const auto leaf = topology.switch_behind(at);
                if (leaf && planes.leads(at))
                    wired.plugs.push_back({at, planes.asics_with(*leaf).front(), device_of(topology, at, names)});
            }
            if (wired.plugs.size() > 1) hosts_.push_back(std::move(wired));
        }
    }

    RailLayout run() && {
        find_racks();
        place_hosts();

        std::map<std::pair<std::size_t, std::set<std::string>>, WiredHosts> groups;
        for (const WiredHost& each : hosts_) {
            if (each.rack) groups[{*each.rack, each.devices()}].push_back(&each);
        }
        for (const auto& [key, group] : groups) {
            const bool can_compare = group.size() >= least_hosts && !key.second.empty();
            can_compare ? compare_devices(group) : compare_racks(group);
        }

        if (!shows_the_pattern()) return {};
        std::erase_if(layout_.strays,
                      [&, all = layout_.strays](const StrayPlug& stray) { return has_no_room(stray, all); });
        std::erase_if(layout_.racks, [](const Rack& rack) { return rack.hosts.empty(); });
        return std::move(layout_);
    }

private:
    // Two leaves are of one rack if each has two thirds of its hosts in common with the other. A storage leaf that
    // serves several racks has not.
    void find_racks() {
        std::map<NodeIndex, std::map<NodeIndex, std::size_t>> common;
        for (const WiredHost& each : hosts_) {
            std::set<NodeIndex> leaves;
            for (const HostPlug& plug : each.plugs) leaves.insert(plug.leaf);
            for (const NodeIndex one : leaves) {
                for (const NodeIndex other : leaves) ++common[one][other];
            }
        }

        for (const auto& [start, unused] : common) {
            if (rack_of_.contains(start)) continue;

            Rack rack{{start}};
            for (std::vector<NodeIndex> open{start}; !open.empty();) {
                const NodeIndex leaf = open.back();
                open.pop_back();
                for (const auto& [other, count] : common.at(leaf)) {
                    const std::size_t most = std::max(common.at(leaf).at(leaf), common.at(other).at(other));
                    if (most >= least_hosts && 3 * count >= 2 * most && rack.leaves.insert(other).second)
                        open.push_back(other);
                }
            }
            if (rack.leaves.size() < 2) continue;

            for (const NodeIndex leaf : rack.leaves) rack_of_[leaf] = layout_.racks.size();
            layout_.racks.push_back(std::move(rack));
        }
    }

    [[nodiscard]] std::size_t plugs_in(std::size_t rack, const WiredHost& host) const {
        return static_cast<std::size_t>(std::ranges::count_if(
            host.plugs, [&](const HostPlug& plug) { return layout_.racks[rack].leaves.contains(plug.leaf); }));
    }

    // Where most of a host's plugs are, and else where those of the hosts with the nearest names are.
    void place_hosts() {
        for (std::size_t at = 0; at < hosts_.size(); ++at) {
            std::pair<std::size_t, std::size_t> best;
            for (const HostPlug& plug : hosts_[at].plugs) {
                const auto rack = rack_of_.find(plug.leaf);
                if (rack == rack_of_.end()) continue;

                std::pair<std::size_t, std::size_t> rank{plugs_in(rack->second, hosts_[at]), 0};
                for (std::size_t near = at - std::min<std::size_t>(at, 1); near <= at + 1 && near < hosts_.size();
                     ++near)
                    rank.second += plugs_in(rack->second, hosts_[near]);
                if (rank > best) std::tie(best, hosts_[at].rack) = std::pair(rank, rack->second);
            }
            if (hosts_[at].rack) layout_.racks[*hosts_[at].rack].hosts.push_back(hosts_[at].host);
        }
    }

    void add_stray(const WiredHost& host, const HostPlug& plug, NodeIndex wanted) {
        layout_.strays.push_back({host.host, plug.adapter, plug.leaf, wanted, rack_of_.at(plug.leaf) == host.rack});
    }

    // The leaf of each device that most of these hosts have in the same leaf of their rack.
    [[nodiscard]] std::map<std::string, NodeIndex> usual_leaves(const WiredHosts& group) const {
        std::map<std::pair<std::string, NodeIndex>, std::size_t> votes;
        for (const WiredHost* each : group) {
            for (const HostPlug& plug : each->plugs) ++votes[{plug.device, plug.leaf}];
        }

        std::map<std::string, NodeIndex> usual;
        std::set<NodeIndex> leaves;
        for (const auto& [plug, count] : votes) {
            if (3 * count < 2 * group.size() || !layout_.racks[*group[0]->rack].leaves.contains(plug.second)) continue;
            usual.insert(plug);
            leaves.insert(plug.second);
        }
        return leaves.size() > 1 ? usual : decltype(usual)();
    }

    void compare_devices(const WiredHosts& group) {
        const std::map<std::string, NodeIndex> usual = usual_leaves(group);
        compared_ += group.size();
        if (usual.empty()) return;

        has_many_rails_ = has_many_rails_ || layout_.racks[*group[0]->rack].leaves.size() > 2;
        for (const WiredHost* each : group) {
            const std::size_t before = layout_.strays.size();
            for (const HostPlug& plug : each->plugs) {
                const auto wanted = usual.find(plug.device);
                if (wanted != usual.end() && wanted->second != plug.leaf && rack_of_.contains(plug.leaf))
                    add_stray(*each, plug, wanted->second);
            }
            layout_.judged.insert(each->host);
            conforming_ += layout_.strays.size() == before ? 1U : 0U;
        }
    }

    // Whatever its devices are called, a host with one plug in another rack and one leaf unused shows where that
    // belongs.
    void compare_racks(const WiredHosts& group) {
        for (const WiredHost* each : group) {
            std::set<NodeIndex> unused = layout_.racks[*each->rack].leaves;
            std::vector<const HostPlug*> abroad;
            for (const HostPlug& plug : each->plugs) {
                unused.erase(plug.leaf);
                if (rack_of_.contains(plug.leaf) && rack_of_.at(plug.leaf) != each->rack) abroad.push_back(&plug);
            }
            if (abroad.size() != 1 || unused.size() != 1 || plugs_in(*each->rack, *each) < 2) continue;

            add_stray(*each, *abroad[0], *unused.begin());
            layout_.judged.insert(each->host);
        }
    }

    // With two leaves, half of the hosts agree by chance.
    [[nodiscard]] bool shows_the_pattern() const {
        return has_many_rails_ ? 2 * conforming_ > compared_ : conforming_ > 0 && 6 * conforming_ >= 5 * compared_;
    }

    // A host that did not fit into its rack's leaf was put elsewhere on purpose.
    [[nodiscard]] bool has_no_room(const StrayPlug& stray, const std::vector<StrayPlug>& all) const {
        const auto ports = std::span(topology_.nodes[stray.wanted].ports).subspan(1);
        return std::ranges::all_of(ports, &Port::is_linked) &&
               std::ranges::count(all, stray.wanted, &StrayPlug::leaf) == 0;
    }

    const Topology& topology_;
    std::vector<WiredHost> hosts_;  // those with several plugs, in the order of their names
    std::map<NodeIndex, std::size_t> rack_of_;
    RailLayout layout_;
    std::size_t compared_ = 0, conforming_ = 0;
    bool has_many_rails_ = false;
};

}  // namespace

RailLayout rail_layout(const Topology& topology, const Hosts& hosts, const NameMap& names) {
    return RailFinder(topology, hosts, names).run();
}

std::vector<std::pair<PortRef, PortRef>> pairs_by_rail(const Topology& topology, const NameMap& names,
                                                       std::vector<PortRef> from, std::vector<PortRef> to) {
    const auto device = [&](PortRef at) { return device_of(topology, at, names); };
    for (std::vector<PortRef>* ports : {&from, &to}) std::ranges::stable_sort(*ports, natural_less, device);
    if (from.size() == 1) from.resize(to.size(), from[0]);
    if (to.size() == 1) to.resize(from.size(), to[0]);

    std::vector<std::pair<PortRef, PortRef>> pairs;
    for (const PortRef source : from) {
        const auto namesake = std::ranges::find(to, device(source), device);
        if (from.size() != to.size() && namesake != to.end() && !device(source).empty())
            pairs.emplace_back(source, *namesake);
    }
    if (!pairs.empty()) return pairs;

    for (std::size_t at = 0; at < std::min(from.size(), to.size()); ++at) pairs.emplace_back(from[at], to[at]);
    return pairs;
}

}  // namespace diag
