// The checks of how a host's RoCE rails are set up.
#include <fmt/format.h>

#include "checks/checks.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

using Ports = std::vector<const HostPort*>;

Ports active_rails(const CheckInput& input, bool only_roce = true) {
    Ports rails;
    const std::vector<HostPort>& ports = input.snapshot.host->ports;
    for (std::size_t at = 0; at < ports.size(); ++at) {
        if (input.roles[at] == PortRole::rail && ports[at].port.state >= PortState::active &&
            (ports[at].roce || !only_roce))
            rails.push_back(&ports[at]);
    }
    return rails;
}

// A setting that is wrong on several rails is one finding, in the words of the first.
class Complaints {
public:
    explicit Complaints(const CheckInput& input) : input_(input) {}

    void add(const std::string& kind, const HostPort& each, Severity severity, const std::string& seen,
             const Hint& next_step, const Facts& facts = {}) {
        const Finding fresh{.severity = severity,
                            .places = {},
                            .evidence = each.port.device + ": " + seen,
                            .next_step = next_step,
                            .facts = facts,
                            .names_place = true,
                            .subject = input_.snapshot.host_name + " " + kind};
        Finding& finding = by_kind_.try_emplace(kind, fresh).first->second;
        finding.severity = std::max(finding.severity, severity);
        finding.places.push_back(with_figure(place_of(input_, each), seen));
    }

    Findings all() && {
        Findings findings;
        for (auto& [kind, finding] : by_kind_) {
            if (finding.places.size() > 1)
                finding.evidence += "; likewise on " + counted(finding.places.size() - 1, "more rail");
            findings.push_back(std::move(finding));
        }
        return findings;
    }

private:
    const CheckInput& input_;
    std::map<std::string, Finding> by_kind_;
};

std::set<unsigned> usable_indexes(const HostPort& each) {
    std::set<unsigned> indexes;
    for (const GidEntry& entry : each.gids.value_or(std::vector<GidEntry>())) {
        if (entry.roce_version == 2U && !entry.gid.is_link_local()) indexes.insert(entry.index);
    }
    return indexes;
}

Findings job_gids(const CheckInput& input) {
    Complaints complaints(input);
    Ports rails = active_rails(input);
    std::erase_if(rails, [](const HostPort* each) { return usable_indexes(*each).empty(); });  // roce-gid says it
    std::map<unsigned, std::size_t> holders;
    for (const HostPort* each : rails) {
        const std::set<unsigned> usable = usable_indexes(*each);
        for (const unsigned index : usable) ++holders[index];
        for (const auto& [variable, index] : input.snapshot.host->gid_indexes) {
            if (usable.contains(index)) continue;
            const auto entry = std::ranges::find(*each->gids, index, &GidEntry::index);
            const bool is_missing = entry == each->gids->end();
            if (!is_missing && !entry->roce_version) continue;
            const char* kind = !is_missing && entry->roce_version == 1U ? "RoCE v1, which no router passes"
                                                                        : "link-local, which no router passes";
            complaints.add(variable, *each, is_missing ? Severity::critical : Severity::warning,
                           fmt::format("{}={} names a GID that is {}; the routable RoCE v2 one is {}", variable, index,
                                       is_missing ? "not there" : kind, *usable.begin()),
                           "Set that index, or leave the variable unset so that the library chooses",
                           compared(*usable.begin(), index, "gid_index"));
        }
    }
    if (holders.empty() || !input.snapshot.host->gid_indexes.empty()) return std::move(complaints).all();
    const unsigned usual = std::ranges::max_element(holders, {}, [](const auto& entry) { return entry.second; })->first;
    for (const HostPort* each : rails) {
        const std::set<unsigned> usable = usable_indexes(*each);
        if (!usable.contains(usual))
            complaints.add(
                "index", *each, Severity::warning,
                fmt::format(
                    "its routable RoCE v2 GID has index {}, where other rails have {}, so no one index suits a job",
                    *usable.begin(), usual),
                "Remove and add its addresses while no job runs, or let the job's library choose the GID",
                compared(usual, *usable.begin(), "gid_index"));
    }
    return std::move(complaints).all();
}

Findings lossless_class(const CheckInput& input) {
    Complaints complaints(input);
    for (const HostPort* each : active_rails(input)) {
        const EthernetSettings& settings = each->roce->settings;
        if (settings.pfc.value_or(0) == 0) continue;  // unknown, or lossy by design
        for (const auto& [source, tos] : each->roce->classes) {
            const auto priority = each->roce->priority_of(tos);
            if (!priority || (*settings.pfc >> *priority & 1) != 0) continue;
            const bool by_dscp = settings.trusts_dscp.value_or(true);
            complaints.add(
                source, *each, Severity::warning,
                fmt::format("TOS {} from {} lands on priority {}{}, but PFC is only {}", tos, source, *priority,
                            by_dscp ? "" : " because the port ignores DSCP", mask_text(*settings.pfc)),
                by_dscp ? Hint{"Use a TOS whose DSCP leads to the lossless priority", Advice::choose_lossless_class}
                        : Hint{"Make the port trust DSCP"});
        }
    }
    return std::move(complaints).all();
}

// Each of these is empty if it is not known.

std::string pfc_text(const HostPort& each) {
    return each.roce && each.roce->settings.pfc ? mask_text(*each.roce->settings.pfc) : "";
}
std::string ecn_text(const HostPort& each) { return each.roce && each.roce->ecn ? mask_text(*each.roce->ecn) : ""; }
std::string mtu_text(const HostPort& each) { return each.netdev_mtu ? std::to_string(*each.netdev_mtu) : ""; }
std::string firmware_text(const HostPort& each) { return each.board.empty() ? "" : each.firmware; }
std::string trust_text(const HostPort& each) {
    if (!each.roce || !each.roce->settings.trusts_dscp) return "";
    return *each.roce->settings.trusts_dscp ? "DSCP" : "PCP";
}

Findings rails_differ(const CheckInput& input) {
    Complaints complaints(input);
    const Ports rails = active_rails(input, false);
    using Text = std::string (*)(const HostPort&);
    for (const auto& [name, text_of] :
         std::initializer_list<std::pair<std::string, Text>>{{"PFC", pfc_text},
                                                             {"trust", trust_text},
                                                             {"ECN", ecn_text},
                                                             {"MTU", mtu_text},
                                                             {"firmware", firmware_text}}) {
        for (const HostPort* each : rails) {
            std::map<std::string, std::size_t> counts;
            for (const HostPort* other : rails) {
                if (!text_of(*other).empty() && (text_of != firmware_text || other->board == each->board))
                    ++counts[text_of(*other)];
            }
            // Of two that are as common, neither is known to be right.
            const std::string own = text_of(*each);
            const auto rival = std::ranges::find_if(counts, [&](const auto& entry) {
                return entry.first != own && !own.empty() && entry.second >= counts.at(own);
            });
            // An MTU that costs bandwidth is roce-mtu's finding.
            const bool is_told = text_of == mtu_text && std::ranges::any_of(rails, [](const HostPort* any) {
                                     return any->netdev_mtu.value_or(9000) < 2144 && any->port.rate_gbps >= 25;
                                 });
            if (rival != counts.end() && !is_told)
                complaints.add(name, *each, Severity::warning,
                               fmt::format("its {} is {}, but {} on {}", name, own, rival->first,
                                           counted(rival->second, "other rail")),
                               {"Set all rails alike", Advice::set_rails_alike});
        }
    }
    return std::move(complaints).all();
}

Findings switch_mtu(const CheckInput& input) {
    Complaints complaints(input);
    for (const HostPort* each : active_rails(input)) {
        const std::optional<LldpNeighbour>& far = each->roce->neighbour;
        // An RDMA packet has at most 4096 bytes and its headers, however large the MTU.
        const std::uint64_t needed = std::min<std::uint64_t>(each->netdev_mtu.value_or(0), 4160);
        if (far && far->max_frame && *far->max_frame < needed)
            complaints.add(each->port.device, *each, Severity::warning,
                           fmt::format("its MTU is {}, but {} port {} takes frames of only {} bytes", *each->netdev_mtu,
                                       far->name, far->port, *far->max_frame),
                           "Raise that switch port's MTU", compared(*each->netdev_mtu, *far->max_frame, "bytes"));
    }
    return std::move(complaints).all();
}

bool share_a_subnet(const IpSettings& one, const IpSettings& other) {
    if (!one.address || !other.address) return false;
    for (std::uint16_t bit = 0; bit < std::min({one.prefix_bits, other.prefix_bits, 128U}); ++bit) {
        if (get(one.address->bytes, {bit, 1}) != get(other.address->bytes, {bit, 1})) return false;
    }
    return true;
}

Findings rail_routes(const CheckInput& input) {
    Complaints complaints(input);
    Ports rails = active_rails(input);
    std::erase_if(rails, [](const HostPort* each) { return each->roce->faces_this_host || !each->roce->ip.address; });
    for (const HostPort* each : rails.size() > 1 ? rails : Ports()) {
        const IpSettings& ip = each->roce->ip;
        if (!ip.reply_leaves_by.empty() && ip.reply_leaves_by != each->netdev)
            complaints.add("route", *each, Severity::warning,
                           fmt::format("a reply from {} would leave by {} instead of {}{}", ip_address_of(*ip.address),
                                       ip.reply_leaves_by, each->netdev,
                                       ip.rp_filter == 1U ? ", and rp_filter=1 drops what arrives" : ""),
                           "Give each rail a routing table of its own, with a rule for its source address");
        const auto twin = std::ranges::find_if(rails, [&](const HostPort* other) {
            return other->netdev != each->netdev && share_a_subnet(ip, other->roce->ip);
        });
        if (twin != rails.end() && ip.address->is_ipv4() && ip.arp_ignore == 0U && ip.arp_filter == 0U)
            complaints.add(
                "arp", *each, Severity::warning,
                fmt::format(
                    "{} shares a subnet with {}, and with arp_ignore=0 it answers ARP for that one's address too",
                    each->netdev, (*twin)->netdev),
                "Set arp_ignore=1 and arp_announce=2 for the rails");
    }
    return std::move(complaints).all();
}

Findings firmware_health(const CheckInput& input) {
    Complaints complaints(input);
    for (const HostPort& each : input.snapshot.host->ports) {
        for (const HealthReporter& reporter : each.roce ? each.roce->settings.health : std::vector<HealthReporter>()) {
            if (reporter.errors == 0 && !reporter.in_error) continue;
            const Severity if_in_error = reporter.name == "fw_fatal" ? Severity::critical : Severity::warning;
            complaints.add(
                each.port.device + " " + reporter.name, each, reporter.in_error ? if_in_error : Severity::note,
                fmt::format("its health reporter {} {} after {}", quote(reporter.name),
                            reporter.in_error ? "is in error" : "has recovered", counted(reporter.errors, "error")),
                "Look at dmesg, and at devlink health diagnose", compared(0, reporter.errors, "errors"));
        }
    }
    return std::move(complaints).all();
}

constexpr std::array<Check, 9> roce_table{{
    {"job-gid", Need::roce, job_gids},
    {"lossless-class", Need::roce, lossless_class},
    {"rails-differ", Need::host, rails_differ},
    {"switch-mtu", Need::roce, switch_mtu},
    {"rail-routes", Need::roce, rail_routes},
    {"firmware-health", Need::roce, firmware_health},
    {"time-paused", Need::pause_counters, time_paused},
    {"pause-storm", Need::pause_counters, pause_storms},
    {"lossless-discards", Need::pause_counters, lossless_discards},
}};

}  // namespace

std::span<const Check> roce_checks() { return roce_table; }

}  // namespace diag
