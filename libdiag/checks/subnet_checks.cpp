#include <fmt/format.h>

#include "checks/checks.hpp"
#include "core/near_miss.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

Findings no_master(const CheckInput& input) {
    if (!input.fabric->lacks_master()) return {};
    Finding finding{Severity::critical,
                    {},
                    "no subnet manager is master, so no new link comes up and no route is repaired",
                    "Start OpenSM, or a switch's manager"};
    for (const SubnetManager& manager : *input.fabric->managers)
        finding.evidence +=
            fmt::format("; the one at {} {}", to_string(end_of(input.topology(), manager.at, input.names())),
                        manager.info ? "is not master" : "does not answer");
    finding.facts = compared(1, 0, "masters");
    return {finding};
}

Findings several_masters(const CheckInput& input) {
    std::vector<Place> places;
    for (const SubnetManager& manager : *input.fabric->managers) {
        if (manager.info && manager.info->is_master())
            places.push_back({end_of(input.topology(), manager.at, input.names())});
    }
    if (places.size() < 2) return {};
    return {{Severity::critical, places,
             fmt::format("{} subnet managers are master at once, where there must be one", places.size()),
             "Stop all but one, and give them the same SM_Key", compared(1, places.size(), "masters")}};
}

// The ports that share a key with another.
template <class Key>
std::map<Key, std::vector<Place>> shared_by_ports(const CheckInput& input, std::vector<Key> (*keys_of)(const Port&)) {
    std::map<Key, std::vector<PortRef>> holders;
    for (NodeIndex index = 0; index < input.topology().nodes.size(); ++index) {
        for (PortNumber number = 0; number <= input.topology().nodes[index].port_count(); ++number) {
            if (input.topology().nodes[index].is_further_plane(number)) continue;
            for (const Key key : keys_of(input.topology().port({index, number})))
                holders[key].push_back({index, number});
        }
    }
    std::map<Key, std::vector<Place>> shared;
    std::set<std::vector<PortRef>> seen;
    for (const auto& [key, ports] : holders) {
        if (ports.size() < 2 || !seen.insert(ports).second) continue;
        for (const PortRef at : ports) shared[key].push_back(input.cable(at));
    }
    return shared;
}

Findings duplicate_guids(const CheckInput& input) {
    std::map<Guid, std::vector<Place>> shared = shared_by_ports<Guid>(
        input, [](const Port& port) { return port.guid ? std::vector{port.guid} : std::vector<Guid>(); });
    for (const Gap& gap : input.topology().gaps) {
        if (gap.kind != Gap::Kind::duplicate_guid) continue;
        std::vector<Place>& places = shared[gap.claimed];
        places.push_back(input.cable({gap.node, *gap.port}));
        const auto twin = input.topology().find(gap.claimed);
        if (twin && places.size() == 1 && input.topology().nodes[*twin].is_switch())
            places.push_back(input.node(*twin));
        for (PortNumber port = 1; twin && places.size() == 1 && port <= input.topology().nodes[*twin].port_count();
             ++port) {
            if (const auto peer = input.topology().port({*twin, port}).peer) places.push_back(input.cable(*peer));
        }
    }
    Findings findings;
    for (auto& [guid, places] : shared)
        findings.push_back({.severity = Severity::critical,
                            .places = std::move(places),
                            .evidence = "more than one node has GUID " + to_string(guid),
                            .next_step = "Give the node behind the first of these ports a GUID of its own",
                            .subject = to_string(guid)});
    return findings;
}

Findings duplicate_lids(const CheckInput& input) {
    const auto lids_of = [](const Port& port) {
        std::vector<unsigned> lids;
        for (unsigned path = 0; port.lid && port.lid->is_unicast() && path < 1U << port.lmc.value_or(0); ++path)
            lids.push_back(port.lid->value + path);
        return lids;
    };
    Findings findings;
    for (auto& [lid, places] : shared_by_ports<unsigned>(input, lids_of))
        findings.push_back({Severity::critical, places, fmt::format("{} ports have LID {}", places.size(), lid),
                            "Make the subnet manager sweep; if it stays, remove its guid2lid file and restart it",
                            compared(1, places.size(), "ports")});
    return findings;
}

Findings unnamed(const CheckInput& input) {
    std::vector<Place> places;
    std::size_t factory = 0;
    for (const NodeIndex node : input.fabric->hosts.unidentified) {
        if (!input.topology().nodes[node].description) continue;  // it did not answer, which node-unreadable says
        const bool is_unnamed = is_factory_name(input.node(node)[0].name);
        places.push_back(
            with_figure(input.node(node), is_unnamed ? "the factory's name" : "a shared or unusable name"));
        factory += is_unnamed ? 1U : 0U;
    }
    if (places.empty()) return {};
    return {{Severity::note, places,
             fmt::format("{} cannot be tied to a host, since a name should start with the host's: {} with the "
                         "factory's name, {} with a shared or unusable one",
                         counted(places.size(), "adapter"), factory, places.size() - factory),
             "Run rdma-ndd on those hosts, or name them in a node name map"}};
}

// Whether one of its adapters is silent, behind a silent switch, just unplugged, or expected and missing: another
// finding says so.
bool has_a_known_loss(const CheckInput& input, const std::string& name) {
    const auto led_to_it = [&](const LostLink& link) {
        return name_matches(name, input.names().find(link.peer_guid).value_or(link.peer_description));
    };
    const auto is_planned_in_vain = [&](const PlanRow& row) {
        return std::ranges::any_of(std::array{&row.from, &row.to}, [&](const PlanEnd* end) {
            return row.kind == PlanRow::Kind::cable && !end->node_guid &&
                   equals_any_case(host_in_name(end->device), name);
        });
    };
    return std::ranges::any_of(input.topology().lost_links, led_to_it) ||
           std::ranges::any_of(input.fabric->plans,
                               [&](const Plan& plan) { return std::ranges::any_of(plan.rows, is_planned_in_vain); }) ||
           std::ranges::any_of(input.fabric->references(), [&](const Reference* reference) {
               const Host* host = reference->hosts.find(name);
               const auto is_gone = [&](PortRef at) {
                   return !input.topology().find(reference->topology.nodes[at.node].guid());
               };
               return host != nullptr && std::ranges::any_of(host->ports, is_gone);
           });
}

std::string unidentified_text(const Hosts& hosts) {
    return hosts.unidentified.empty() ? ""
                                      : fmt::format("; but see the {} of unknown hosts under node-names",
                                                    counted(hosts.unidentified.size(), "adapter"));
}

Findings few_adapters(const CheckInput& input) {
    const Hosts& hosts = input.fabric->hosts;
    std::map<std::string, std::vector<const Host*>> families;  // siblings differ only in their digits
    for (const Host& host : hosts.all) {
        std::string family = host.name;
        std::erase_if(family, [](char c) { return c >= '0' && c <= '9'; });
        families[family].push_back(&host);
    }

    Findings findings;
    for (const auto& [family, members] : families) {
        std::vector<std::size_t> counts;
        for (const Host* host : members) counts.push_back(host->port_count);
        const auto usual = majority_of(counts);
        Findings found;
        for (const Host* host : members) {
            if (!usual || host->port_count >= usual->first || host->ports.empty() ||
                has_a_known_loss(input, host->name))
                continue;
            End end = end_of(input.topology(), host->ports[0].node, input.names());
            end.name = host->name;
            end.figure = fmt::format("{} of {} ports", host->port_count, usual->first);
            const bool may_be_unnamed = hosts.unidentified.size() >= usual->first - host->port_count;
            found.push_back(
                {may_be_unnamed ? Severity::note : Severity::warning,
                 {{end}},
                 fmt::format("it has {} on the fabric, while {} hosts with similar names have {} each{}",
                             counted(host->port_count, "port"), usual->second, usual->first, unidentified_text(hosts)),
                 Hint{"Check that host's own ports", Advice::check_on_that_host},
                 compared(usual->first, host->port_count, "ports")});
        }
        // A rail's leaf takes one adapter from each of its hosts.
        if (found.size() > 3) {
            for (const Finding& other : std::span(found).subspan(1)) found[0].places.push_back(other.places[0]);
            found[0].evidence = fmt::format(
                "{} hosts are short of ports on the fabric: each should have {}, as {} hosts with similar names do{}",
                found.size(), usual->first, usual->second, unidentified_text(hosts));
            found.resize(1);
        }
        std::ranges::move(found, std::back_inserter(findings));
    }
    return findings;
}

Findings absent_hosts(const CheckInput& input) {
    std::vector<Place> places;
    std::vector<std::string> missing;
    for (const std::string& name : input.fabric->job) {
        if (input.fabric->hosts.find(name) != nullptr || has_a_known_loss(input, name)) continue;
        places.push_back({{name}});
        missing.push_back(name);
    }
    if (places.empty()) return {};
    const std::string seen =
        missing.size() == 1
            ? missing[0] + " is not on the fabric: no adapter has that name"
            : fmt::format("{} of the {} hosts asked about are not on the fabric: no adapter has their names",
                          missing.size(), input.fabric->job.size());
    const auto has_no_name = [&](NodeIndex node) { return !input.topology().nodes[node].description; };
    return {
        {std::ranges::any_of(input.fabric->hosts.unidentified, has_no_name) ? Severity::warning : Severity::critical,
         places, seen + unidentified_text(input.fabric->hosts) + did_you_mean(missing[0], input.fabric->hosts.names()),
         Hint{"Check the names; then the whole fabric, and those hosts' own ports", Advice::check_host_names},
         compared(input.fabric->job.size(), input.fabric->job.size() - places.size(), "hosts")}};
}

Findings locked(const CheckInput& input) {
    const std::vector<Guid>& nodes = input.fabric->locked;
    if (nodes.empty()) return {};
    const bool by_sa = input.topology().source != Topology::Source::walk;
    return {
        {Severity::note,
         {},
         fmt::format("at least {} {} subnet management packets but not other ones, so an M_Key is probably needed{}",
                     counted(nodes.size(), "node"), nodes.size() == 1 ? "ignores" : "ignore",
                     by_sa ? "; so this is the subnet administrator's view" : ""),
         Hint{"Give the key", Advice::give_m_keys}}};
}

Findings partial_view(const CheckInput& input) {
    if (std::ranges::any_of(input.topology().gaps, &Gap::is_out_of_scope))
        return {{Severity::note,
                 {},
                 "the capture was limited to a part of the fabric, so the links that leave that part were not checked",
                 "Capture the whole fabric to check the rest"}};
    const auto is_hidden = [](const auto& each) { return each.error.cause == Cause::no_access; };
    const auto links = input.fabric->locked.empty() ? std::ranges::count_if(input.topology().gaps, is_hidden) : 0;
    const bool hides_counters = input.fabric == input.snapshot.fabrics.data() &&
                                std::ranges::any_of(input.snapshot.counter_problems, is_hidden);
    if (links == 0 && !hides_counters) return {};
    std::vector<std::string> parts;
    if (links != 0) parts.push_back("what is behind " + counted(static_cast<std::uint64_t>(links), "link"));
    const auto is_unread = [](const Activity& each) { return each.port.outcome == PortSample::Outcome::skipped; };
    if (hides_counters)
        parts.push_back(
            "the counters of " +
            counted(static_cast<std::uint64_t>(std::ranges::count_if(input.snapshot.activity, is_unread)), "port"));
    return {{Severity::note,
             {},
             "partitions keep this port from seeing " + join(parts, ", and ") + ", so that was not checked",
             "Run this on a full member of the default partition, such as the subnet manager's host"}};
}

constexpr std::array<Check, 9> subnet_table{{
    {"sm-missing", Need::managers, no_master},
    {"sm-multiple", Need::managers, several_masters},
    {"duplicate-guid", Need::whole_fabric, duplicate_guids},
    {"duplicate-lid", Need::whole_fabric, duplicate_lids},
    {"host-missing", Need::every_node, absent_hosts},
    {"host-adapters", Need::every_node, few_adapters},
    {"node-names", Need::whole_fabric, unnamed},
    {"m-key", Need::links, locked},
    {"partial-view", Need::links, partial_view},
}};

}  // namespace

std::span<const Check> subnet_checks() { return subnet_table; }

}  // namespace diag
