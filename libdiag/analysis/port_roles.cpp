#include "analysis/port_roles.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace diag {
namespace {

using enum PortRole;
using Ports = std::vector<const HostPort*>;

bool is_live_port(const HostPort* each) { return each->port.state >= PortState::active; }
double rate_of(const HostPort* each) { return is_live_port(each) ? each->port.rate_gbps.value_or(0) : 0; }
std::string card_of(const HostPort* each) { return each->slot.empty() ? each->port.device : each->slot; }

// A port without a link shows no rate of its own.
std::optional<double> usual_gbps_of(std::string_view model) {
    constexpr auto known = std::to_array<std::pair<std::string_view, double>>({{"MT4099", 56},
                                                                               {"MT4103", 56},
                                                                               {"MT4115", 100},
                                                                               {"MT4117", 25},
                                                                               {"MT4119", 100},
                                                                               {"MT4121", 100},
                                                                               {"MT4123", 200},
                                                                               {"MT4125", 100},
                                                                               {"MT4127", 25},
                                                                               {"MT4129", 400},
                                                                               {"MT4131", 800},
                                                                               {"MT41686", 200},
                                                                               {"MT41692", 400}});
    const auto* found = std::ranges::find_if(known, [&](const auto& entry) { return entry.first == model; });
    return found == known.end() ? std::nullopt : std::optional(found->second);
}

// The ports of cards that were bought for one purpose.
struct PortKind {
    Ports ports;
    std::size_t cards = 0;
    double gbps = 0;

    [[nodiscard]] bool is_infiniband() const { return ports[0]->port.has_subnet(); }
    [[nodiscard]] bool is_alive() const { return std::ranges::any_of(ports, is_live_port); }
    [[nodiscard]] double total_gbps() const { return static_cast<double>(cards) * gbps; }
};

std::vector<PortKind> kinds_among(const Ports& ports) {
    std::map<std::tuple<Technology, std::string, std::string, bool>, PortKind> grouped;
    double fastest = 1;
    for (const HostPort* each : ports) {
        grouped[{each->port.technology, each->model, each->board, each->bond && !each->port.has_subnet()}]
            .ports.push_back(each);
        fastest = std::max(fastest, rate_of(each));
    }

    std::vector<PortKind> kinds;
    for (auto& [key, kind] : grouped) {
        std::set<std::string> cards;
        for (const HostPort* each : kind.ports) {
            cards.insert(card_of(each));
            kind.gbps = std::max(kind.gbps, rate_of(each));
        }
        kind.cards = cards.size();
        if (kind.gbps == 0) kind.gbps = usual_gbps_of(kind.ports[0]->model).value_or(fastest);
        kinds.push_back(std::move(kind));
    }

    std::ranges::stable_sort(kinds, std::greater(), [](const PortKind& kind) {
        return std::tuple(kind.total_gbps(), kind.is_alive(), kind.gbps);
    });
    return kinds;
}

// The kind that carries most. Ethernet is the front end beside InfiniBand, unless it carries far more.
const PortKind& main_kind(const std::vector<PortKind>& kinds, std::optional<std::size_t> wanted) {
    const auto infiniband = std::ranges::find_if(kinds, [](const PortKind& kind) {
        return kind.is_infiniband() && std::ranges::any_of(kind.ports, [](const HostPort* each) {
                   return each->was_used || !each->switched_off;
               });
    });
    const bool outweighs =
        infiniband == kinds.end() || kinds[0].total_gbps() >= (kinds[0].cards >= 3 ? 2 : 4) * infiniband->total_gbps();
    const PortKind& best = outweighs ? kinds[0] : *infiniband;
    if (!wanted || best.is_alive() || best.ports.size() >= *wanted) return best;
    // Too few to be the rails, and none with a link: a card that was never cabled.
    const auto enough = std::ranges::find_if(kinds, [&](const PortKind& kind) { return kind.cards >= *wanted; });
    return enough == kinds.end() ? best : *enough;
}

bool has_a_gpu_near(const HostPort* each) { return each->gpu && each->gpu->is_near(); }

// A storage fabric has a subnet manager of its own.
std::optional<std::pair<Lid, std::uint64_t>> subnet_of(const HostPort* each) {
    const LocalPort& port = each->port;
    if (!port.has_subnet() || !is_live_port(each) || !port.sm_lid.value_or(Lid{}).is_unicast()) return std::nullopt;
    return std::pair(*port.sm_lid, port.subnet_prefix());
}

// Leaves out the few that are on another subnet than the rest, or that alone have no GPU near them.
Ports without_the_odd_few(Ports ports) {
    const auto drop_if_few = [&](const auto& is_odd) {
        if (3 * std::ranges::count_if(ports, is_odd) <= std::ssize(ports)) std::erase_if(ports, is_odd);
    };

    std::map<std::optional<std::pair<Lid, std::uint64_t>>, std::size_t> holders;
    for (const HostPort* each : ports) holders[subnet_of(each)] += subnet_of(each) ? 1U : 0U;
    const auto usual = std::ranges::max_element(holders, {}, [](const auto& entry) { return entry.second; })->first;
    drop_if_few([&](const HostPort* each) { return subnet_of(each) && subnet_of(each) != usual; });

    drop_if_few([](const HostPort* each) { return each->gpu && !has_a_gpu_near(each); });
    return ports;
}

// Drivers number their devices in a row, so a gap is a card that has gone. A bond takes numbers too.
bool has_a_gap_in_its_names(const HostSnapshot& host, const std::string& device) {
    const std::string stem = device.substr(0, device.find_last_not_of("0123456789") + 1);
    std::set<std::uint64_t> numbers;
    for (const HostPort& each : host.ports) {
        if (!each.port.device.starts_with(stem)) continue;
        const auto number = parse_decimal(std::string_view(each.port.device).substr(stem.size()));
        if (!number) return false;
        numbers.insert(*number);
    }
    return stem.ends_with('_') && !numbers.empty() && *numbers.rbegin() + 1 > numbers.size();
}

// Whether a card of another kind has taken a rail's place, rather than being there for storage.
bool is_a_replacement(const HostSnapshot& host, const PortKind& kind, const PortKind& main) {
    if (!std::ranges::all_of(main.ports, has_a_gpu_near))
        return !has_a_gap_in_its_names(host, main.ports[0]->port.device);

    // Its GPU must have fewer rails than others have.
    std::map<std::string, std::size_t> rails_by_gpu;
    for (const HostPort* each : main.ports) ++rails_by_gpu[each->gpu->address];
    const std::size_t most =
        std::ranges::max_element(rails_by_gpu, {}, [](const auto& entry) { return entry.second; })->second;
    return std::ranges::all_of(kind.ports, [&](const HostPort* each) {
        return has_a_gpu_near(each) && rails_by_gpu[each->gpu->address] < most;
    });
}

// The main kind, and those that differ from it only as a replacement card would.
Ports likely_rails(const HostSnapshot& host, const Ports& ports, std::optional<std::size_t> wanted) {
    const std::vector<PortKind> kinds = kinds_among(ports);
    const PortKind& main = main_kind(kinds, wanted);
    Ports rails = main.ports;
    for (const PortKind& kind : kinds) {
        if (&kind == &main || kind.ports[0]->port.technology != main.ports[0]->port.technology ||
            kind.ports[0]->bond.has_value() != main.ports[0]->bond.has_value() || kind.gbps < main.gbps ||
            kind.ports.size() * main.cards != main.ports.size() * kind.cards ||
            rails.size() + kind.ports.size() > wanted.value_or(SIZE_MAX) || !is_a_replacement(host, kind, main))
            continue;
        rails.insert(rails.end(), kind.ports.begin(), kind.ports.end());
    }
    return without_the_odd_few(std::move(rails));
}

// A port that never had a link, where no card uses more of its ports than this one does.
bool is_spare_socket(const HostPort* each, const Ports& among) {
    std::map<std::string, std::size_t> active;
    for (const HostPort* other : among) active[card_of(other)] += is_live_port(other) ? 1U : 0U;
    const std::size_t own = active[card_of(each)];
    return !each->was_used && own > 0 &&
           std::ranges::none_of(active, [&](const auto& card) { return card.second > own; });
}

class RoleChooser {
public:
    RoleChooser(const HostSnapshot& host, const std::vector<RoleRule>& rules)
        : host_(host), roles_(host.ports.size(), auxiliary) {
        const auto is_physical = [](const HostPort& each) {
            return !each.port.virtual_function && !each.port.management && !each.representor;
        };
        const bool has_cards = std::ranges::any_of(host.ports, is_physical);
        for (const HostPort& each : host.ports) {
            std::optional<PortRole> role;
            if (each.port.virtual_function && has_cards) role = virtual_function;
            if (each.representor) role = representor;
            if (each.port.management) role = management;
            if (const auto given = given_role(each, rules)) role = given;

            set(&each, role.value_or(each.switched_off ? disabled : auxiliary));
            if (!role) open_.push_back(&each);
        }
    }

    std::vector<PortRole> with_rails(std::optional<std::size_t> wanted) && {
        const auto given = static_cast<std::size_t>(std::ranges::count(roles_, rail));
        if (wanted) *wanted -= std::min(*wanted, given);
        // Unless rails are missed, what is switched off is so on purpose.
        if (!wanted && (given > 0 || !std::ranges::all_of(open_, &HostPort::switched_off)))
            std::erase_if(open_, [](const HostPort* each) { return each->switched_off; });
        if (!open_.empty()) choose(likely_rails(host_, open_, wanted), wanted);
        for (const HostPort* each : open_) {
            if (roles_[index_of(each)] == auxiliary && !each->was_used) set(each, unused);
        }
        return std::move(roles_);
    }

private:
    [[nodiscard]] std::size_t index_of(const HostPort* each) const {
        return static_cast<std::size_t>(each - host_.ports.data());
    }
    void set(const HostPort* each, PortRole role) { roles_[index_of(each)] = role; }

    void choose(const Ports& likely, std::optional<std::size_t> wanted) {
        const double top = rate_of(std::ranges::max(likely, {}, rate_of));
        const auto count_at = [&](double gbps) { return std::ranges::count(likely, gbps, rate_of); };

        // If there are more ports than rails, leave out the most doubtful ones.
        enum Doubt : std::uint8_t { none, down, narrow, spare_socket, switched_off, slower_by_design };
        const auto doubt_about = [&](const HostPort* each) {
            if (each->switched_off) return switched_off;
            if (!is_live_port(each)) return is_spare_socket(each, likely) ? spare_socket : down;
            if (rate_of(each) >= top) return none;
            // Cables fail one by one, and lose lanes more often than speed.
            const bool has_company = count_at(rate_of(each)) >= 2 && count_at(rate_of(each)) < count_at(top);
            return has_company || (wanted && each->port.rate.lanes >= 4) ? slower_by_design : narrow;
        };

        Ports sorted = likely;
        std::ranges::stable_sort(sorted, {},
                                 [&](const HostPort* each) { return std::pair(doubt_about(each), !each->was_used); });

        const auto sound = static_cast<std::size_t>(
            std::ranges::count_if(likely, [&](const HostPort* each) { return doubt_about(each) <= narrow; }));
        // Working ports beyond the number asked for are rails too, but no dead or slow one is.
        const auto perfect = static_cast<std::size_t>(std::ranges::count(likely, none, doubt_about));
        const std::size_t count =
            wanted ? std::max(*wanted, *wanted == 0 ? 0 : perfect) : std::max<std::size_t>(sound, 1);

        for (const HostPort* each : std::span(sorted).first(std::min(count, sorted.size()))) set(each, rail);
    }

    const HostSnapshot& host_;
    std::vector<PortRole> roles_;
    Ports open_;  // those whose role depends on the others
};

}  // namespace

std::optional<PortRole> parse_port_role(std::string_view name) {
    std::string plain = lower_case(name);
    std::ranges::replace(plain, '-', '_');

    for (const PortRole role : {rail, auxiliary, unused, disabled, management, virtual_function, representor}) {
        if (name_of(role) == plain) return role;
    }
    return std::nullopt;
}

std::optional<PortRole> given_role(const HostPort& each, const std::vector<RoleRule>& rules) {
    // Its network device may be a VLAN on the one that the rule names.
    std::vector names{each.port.device, fmt::format("{}/{}", each.port.device, each.port.number), each.netdev};
    if (each.bond) names.push_back(each.bond->name);
    if (each.roce && !each.bond) names.insert(names.end(), each.roce->physical.begin(), each.roce->physical.end());

    std::optional<PortRole> role = each.given_role;
    for (const RoleRule& rule : rules) {
        for (const std::string& name : names) {
            if (!name.empty() && fnmatch(rule.pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0) role = rule.role;
        }
    }
    return role;
}

std::vector<PortRole> roles_of(const HostSnapshot& host, std::optional<std::uint64_t> rails,
                               const std::vector<RoleRule>& rules) {
    return RoleChooser(host, rules).with_rails(rails);
}

}  // namespace diag
