#include "analysis/story.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "model/hosts.hpp"

namespace diag {
namespace {

using Changes = std::vector<Change>;

constexpr std::size_t most_told_singly = 3;
constexpr std::size_t most_nodes_told = 20;

// 3,072
std::string with_commas(std::size_t count) {
    std::string text = std::to_string(count);
    for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
    return text;
}

std::string node_text(const Change& change) {
    return change.facts.name.empty() ? to_string(change.port.guid) : '"' + change.facts.name + '"';
}

std::string port_words(const Change& change) {
    return fmt::format("{} port {}", node_text(change), port_text(change.facts.panel, change.port.number));
}

std::string far_words(const PortFacts& facts) {
    return fmt::format("\"{}\" port {}", facts.peer_name, port_text(facts.peer_panel, facts.peer_port));
}

std::string link_words(const Change& change) {
    return change.facts.peer_guid ? fmt::format("the link from {} to {}", port_words(change), far_words(change.facts))
                                  : "the link of " + port_words(change);
}

// The same from either end of a cable, and for a local port that is also seen from the fabric.
std::set<PortId> ends_of(const Change& change) {
    const bool is_on_the_fabric = change.port.is_local() && change.facts.lid.is_unicast();
    std::set ends{is_on_the_fabric ? PortId{.guid = change.facts.guid, .number = change.port.number} : change.port};
    if (change.facts.peer_guid) ends.insert(change.facts.peer());
    return ends;
}

bool touches_any(const Change& change, const Changes& others) {
    const std::set<PortId> ends = ends_of(change);
    return std::ranges::any_of(others, [&](const Change& other) {
        return std::ranges::any_of(ends_of(other), [&](const PortId& end) { return ends.contains(end); });
    });
}

// Each cable once, by a switch's end if that is there.
Changes once_for_each_cable(Changes changes) {
    std::ranges::stable_sort(changes, {}, [](const Change& each) {
        return std::pair(each.port.is_local(), each.facts.node_type != NodeType::switch_node);
    });

    std::set<PortId> seen;
    std::erase_if(changes, [&](const Change& change) {
        std::set<PortId> ends = ends_of(change);
        const bool is_known = std::ranges::any_of(ends, [&](const PortId& end) { return seen.contains(end); });
        seen.merge(ends);
        return is_known;
    });
    return changes;
}

Changes once_for_each_node(Changes changes) {
    std::set<Guid> seen;
    std::erase_if(changes, [&](const Change& change) { return !seen.insert(change.facts.guid).second; });
    return changes;
}

// A host by its name alone, or a switch by its GUID and its name.
using Owner = std::pair<Guid, std::string>;

Owner owner_of(Guid guid, const std::string& name) {
    const auto words = words_in(name);
    if (words.size() == 2 && is_device_word(words[1]) && !is_factory_name(name)) return {{}, host_in_name(name)};
    return {guid, name.empty() ? to_string(guid) : '"' + name + '"'};
}

std::set<Owner> owners_of(const Change& cable) {
    std::set owners{owner_of(cable.facts.guid, cable.facts.name)};
    if (cable.facts.peer_guid) owners.insert(owner_of(cable.facts.peer_guid, cable.facts.peer_name));
    return owners;
}

// The changes of one moment on one fabric.
class Moment {
public:
    Moment(std::span<const Change> changes, std::optional<Change>& last_master, std::vector<Episode>& story)
        : last_master_(last_master), story_(story) {
        for (const Change& change : changes) of_[change.kind].push_back(change);
    }

    void tell() && {
        tell_of_masters();
        tell_of_standbys();
        tell_of_links();
        tell_of_modules();
        tell_of_rates();
        tell_of_firmware();
        tell_of_lids();
        tell_of_routes();
    }

private:
    void add(Change::Kind kind, std::string text, Changes changes) {
        story_.push_back({kind, std::move(text), std::move(changes)});
    }

    // A few have a line each, and many have one together.
    void add_each_or_all(Change::Kind kind, const Changes& changes, const std::string& of_all, const auto& of_one) {
        if (changes.size() > most_told_singly)
            return add(kind, fmt::format("{} {}, such as: {}", with_commas(changes.size()), of_all, of_one(changes[0])),
                       changes);
        for (const Change& change : changes) add(kind, of_one(change), {change});
    }

    void tell_of_masters() {
        for (const Change& lost : once_for_each_node(of_[Change::Kind::master_lost])) {
            last_master_ = lost;
            if (of_[Change::Kind::master_found].empty())
                add(Change::Kind::master_lost, fmt::format("the master subnet manager on {} is gone", node_text(lost)),
                    {lost});
        }

        for (const Change& found : once_for_each_node(of_[Change::Kind::master_found])) {
            if (last_master_ && last_master_->port != found.port) {
                add(Change::Kind::failover,
                    fmt::format("the subnet manager on {} took over from the one on {}", node_text(found),
                                node_text(*last_master_)),
                    {found});
            } else {
                add(Change::Kind::master_found, fmt::format("the subnet manager on {} became master", node_text(found)),
                    {found});
            }
            last_master_.reset();
        }

        for (const Change& each : once_for_each_node(of_[Change::Kind::manager_restart]))
            add(Change::Kind::manager_restart, fmt::format("the subnet manager on {} was restarted", node_text(each)),
                {each});
    }

    // One that has only changed its role is part of the failover.
    void tell_of_standbys() {
        for (const Change& lost : once_for_each_node(of_[Change::Kind::standby_lost])) {
            if (!touches_any(lost, of_[Change::Kind::master_found]))
                add(Change::Kind::standby_lost,
                    fmt::format("the standby subnet manager on {} is gone", node_text(lost)), {lost});
        }
        for (const Change& found : once_for_each_node(of_[Change::Kind::standby_found])) {
            if (!touches_any(found, of_[Change::Kind::master_lost]))
                add(Change::Kind::standby_found, fmt::format("a subnet manager on {} stands by", node_text(found)),
                    {found});
        }
    }

    // Without the cables of which another kind of change tells more.
    Changes cables_of(Change::Kind kind, std::initializer_list<Change::Kind> unless) {
        std::set<PortId> told;
        for (const Change::Kind other : unless) {
            for (const Change& change : of_[other]) told.merge(ends_of(change));
        }

        Changes cables = once_for_each_cable(of_[kind]);
        std::erase_if(cables, [&](const Change& change) {
            return std::ranges::any_of(ends_of(change), [&](const PortId& end) { return told.contains(end); });
        });
        return cables;
    }

    // Several links of one host or switch go together. The one that most of them share comes first.
    void tell_by_node(Change::Kind kind, Changes cables, const char* what) {
        for (std::size_t told = 0; told < most_nodes_told && cables.size() > 1; ++told) {
            std::map<Owner, std::size_t> counts;
            for (const Change& cable : cables) {
                for (const Owner& owner : owners_of(cable)) ++counts[owner];
            }
            const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
            if (most->second < 2) break;

            const auto own = std::ranges::stable_partition(
                cables, [&](const Change& cable) { return !owners_of(cable).contains(most->first); });
            add(kind, fmt::format("{} links of {} {}", own.size(), most->first.second, what), {own.begin(), own.end()});
            cables.erase(own.begin(), own.end());
        }
        add_each_or_all(kind, cables, std::string("links ") + what,
                        [&](const Change& cable) { return link_words(cable) + " " + what; });
    }

    void tell_of_links() {
        for (const Change::Kind kind : {Change::Kind::disabled, Change::Kind::enabled}) {
            add_each_or_all(
                kind, cables_of(kind, {}), fmt::format("ports were {}", name_of(kind)), [&](const Change& each) {
                    return fmt::format("{}{} was {}", port_words(each),
                                       each.facts.peer_guid ? ", toward " + far_words(each.facts) + "," : "",
                                       name_of(kind));
                });
        }

        tell_by_node(Change::Kind::link_down, cables_of(Change::Kind::link_down, {Change::Kind::disabled}),
                     "went down");
        tell_by_node(
            Change::Kind::link_up,
            cables_of(Change::Kind::link_up, {Change::Kind::enabled, Change::Kind::rate, Change::Kind::recabled}),
            "came back");
        add_each_or_all(Change::Kind::recabled, cables_of(Change::Kind::recabled, {}), "cables were moved",
                        [](const Change& each) {
                            return fmt::format("{} is now cabled to {}", port_words(each), far_words(each.facts));
                        });
    }

    // A cable with fixed modules is new at both ends.
    void tell_of_modules() {
        add_each_or_all(Change::Kind::module, cables_of(Change::Kind::module, {Change::Kind::recabled}),
                        "links have new modules",
                        [](const Change& each) { return link_words(each) + " has a new module"; });
    }

    void tell_of_rates() {
        std::map<std::pair<double, double>, Changes> by_rates;
        for (const Change& cable : cables_of(Change::Kind::rate, {}))
            by_rates[{cable.before, cable.after}].push_back(cable);

        for (const auto& [rates, cables] : by_rates) {
            const std::string how = rates.second < rates.first ? "came back slower" : "came back faster";
            add_each_or_all(Change::Kind::rate, cables, "links " + how, [&](const Change& each) {
                return fmt::format("{} {}: {:g} Gb/s, where it had {:g}", link_words(each), how, each.after,
                                   each.before);
            });
        }
    }

    void tell_of_firmware() {
        std::map<std::pair<std::string, bool>, Changes> by_version;
        for (const Change& node : once_for_each_node(of_[Change::Kind::firmware]))
            by_version[{node.firmware_after, node.facts.node_type == NodeType::switch_node}].push_back(node);

        for (const auto& [key, nodes] : by_version) {
            std::set<std::string> earlier;
            for (const Change& node : nodes) earlier.insert(node.firmware_before);

            const std::string many = with_commas(nodes.size()) + (key.second ? " switches" : " adapters");
            add(Change::Kind::firmware,
                fmt::format("new firmware on {}: {}, in place of {}", nodes.size() == 1 ? node_text(nodes[0]) : many,
                            key.first, join({earlier.begin(), earlier.end()}, ", ")),
                nodes);
        }
    }

    void tell_of_lids() {
        const Changes nodes = once_for_each_node(of_[Change::Kind::lid]);
        if (nodes.empty()) return;

        std::vector<std::string> examples;
        for (const Change& node : std::span(nodes).first(std::min<std::size_t>(nodes.size(), 2)))
            examples.push_back(
                fmt::format("{} has LID {:g}, where it had {:g}", node_text(node), node.after, node.before));

        const std::string count =
            with_commas(nodes.size()) + (nodes.size() > 2 ? " LIDs changed, such as: " : " LIDs changed: ");
        add(Change::Kind::lid, (nodes.size() == 1 ? "" : count) + join(examples, "; "), nodes);
    }

    // Each shard counts those of its own switches.
    void tell_of_routes() {
        if (of_[Change::Kind::routes].empty()) return;

        Change all = of_[Change::Kind::routes][0];
        for (const Change& part : std::span(of_[Change::Kind::routes]).subspan(1)) all.after += part.after;

        const auto count = static_cast<std::size_t>(std::clamp(all.after, 0.0, 1e15));
        add(Change::Kind::routes, with_commas(count) + (count == 1 ? " route moved" : " routes moved"), {all});
    }

    std::map<Change::Kind, Changes> of_;
    std::optional<Change>& last_master_;
    std::vector<Episode>& story_;
};

}  // namespace

std::vector<Episode> tell_story(const std::vector<Change>& changes) {
    std::vector<Episode> story;
    std::map<std::string, std::optional<Change>> last_masters;  // by fabric

    for (auto first = changes.begin(); first != changes.end();) {
        const auto end =
            std::find_if(first, changes.end(), [&](const Change& each) { return each.time != first->time; });

        std::map<std::string, Changes> by_fabric;
        for (; first != end; ++first) by_fabric[first->fabric].push_back(*first);
        for (const auto& [fabric, own] : by_fabric) Moment(own, last_masters[fabric], story).tell();
    }
    return story;
}

}  // namespace diag
