#include "checks/check.hpp"
#include "checks/links/out_of_service.hpp"
#include "checks/optics/down_cause.hpp"
#include "core/host_list.hpp"

namespace diag::checks {
namespace {

using Links = std::vector<const LostLink*>;

class Losses {
public:
    explicit Losses(const FabricEvidence& fabric) : fabric_(fabric), namer_(fabric.snapshot.host_pattern) {}

    // A switch that has gone is one finding, and so is a host that has lost most of its links.
    [[nodiscard]] Findings findings() const {
        std::map<std::string, Links> by_host;
        std::map<std::pair<Guid, PortRef>, Links> others;
        const auto add_other = [&](const LostLink* link) {
            others[has_lost_its_peer(*link) ? std::pair(link->peer_guid, PortRef{}) : std::pair(Guid{}, link->at)]
                .push_back(link);
        };

        for (const LostLink& link : fabric_.topology.lost_links) {
            const bool has_lost_a_switch = link.peer_is_switch && has_lost_its_peer(link);
            if (!has_lost_a_switch && is_left_to_link_disabled(fabric_, place_of(link))) continue;

            const bool leads_to_a_host = link.peer_guid && !link.peer_is_switch && !is_factory_name(peer_name(link));
            leads_to_a_host ? by_host[namer_.host_in(peer_name(link))].push_back(&link) : add_other(&link);
        }

        Findings found;
        for (const auto& [name, links] : by_host) {
            const Host* host = fabric_.seen.hosts.find(name);
            const std::size_t left = host == nullptr ? 0 : host->port_count;
            const std::size_t lost = count_ports(links);
            if (!name.empty() && lost > 1 && lost > left) {
                found.push_back(about_host(name, links, left));
            } else {
                std::ranges::for_each(links, add_other);
            }
        }

        for (const auto& [key, links] : others)
            found.push_back(key.first && links[0]->peer_is_switch ? about_switch(links) : about_links(links));
        return found;
    }

private:
    [[nodiscard]] bool has_lost_its_peer(const LostLink& link) const {
        return link.peer_guid && !fabric_.topology.find(link.peer_guid);
    }

    [[nodiscard]] std::string peer_name(const LostLink& link) const {
        return fabric_.names().find(link.peer_guid).value_or(link.peer_description);
    }

    [[nodiscard]] Place place_of(const LostLink& link) const {
        return lost_cable(fabric_.topology, link, fabric_.names());
    }

    // The planes of an XDR port are one.
    [[nodiscard]] std::size_t count_ports(const Links& links) const {
        std::set<PortRef> plugs;
        for (const LostLink* link : links) plugs.insert(fabric_.planes.plug_of(link->at).front());
        return plugs.size();
    }

    [[nodiscard]] Finding about(const Links& links, const std::string& what) const {
        Finding finding{.facts = {PortState::active, PortState::down}};
        for (const LostLink* link : links) finding.places.push_back(place_of(*link));

        const LostLink& last = *std::ranges::max(links, {}, &LostLink::since);
        finding.evidence = what + " went down ";
        if (!last.since) {
            finding.evidence += "while the fabric was being read";
        } else if (last.was_still_up) {
            finding.evidence += fmt::format("after the history's last sample, at {}", to_local_string(*last.since));
        } else {
            finding.evidence += fmt::format("at {}, and did not come back", to_local_string(*last.since));
        }
        return finding;
    }

    [[nodiscard]] Finding about_links(const Links& links) const {
        const bool is_alone = links.size() == 1;
        Finding finding = about(links, is_alone ? "this link" : fmt::format("{} links of one node", links.size()));
        finding.next_step = is_alone ? "Unless it was unplugged or a node was restarted, reseat or replace this cable"
                                     : "Unless that node was restarted, check its power";
        if (is_alone) add_down_cause(finding, fabric_.snapshot);
        return finding;
    }

    [[nodiscard]] Finding about_host(const std::string& name, const Links& links, std::size_t left) const {
        const std::size_t lost = count_ports(links);
        const std::string share =
            left == 0 ? fmt::format("all {}", lost) : fmt::format("{} of the {}", lost, lost + left);

        Finding finding = about(links, fmt::format("{} links of host {}", share, name));
        finding.next_step = "Unless that host was switched off or restarted, check its power and its adapters' driver";
        return finding;
    }

    [[nodiscard]] Finding about_switch(const Links& links) const {
        Finding finding = about(links, links.size() == 1 ? "its link" : fmt::format("its {} links", links.size()));
        finding.evidence.insert(0, fmt::format("switch \"{}\" has gone: ", peer_name(*links[0])));
        finding.severity = Severity::critical;
        finding.next_step = links.size() == 1 ? "Unless that switch was restarted, check its power, and this cable"
                                              : "Unless that switch was restarted, check its power";

        if (std::ranges::all_of(finding.places,
                                [&](const Place& cable) { return is_left_to_link_disabled(fabric_, cable); }))
            finding.next_step = {"Enable the ports that lead to it", Advice::enable_port};

        std::set<std::string> hosts;
        std::size_t unnamed = 0;
        const LostLink* with_names =
            std::ranges::max(links, {}, [](const LostLink* link) { return link->behind.size(); });
        for (const std::string& name : with_names->behind) {
            const std::string host = is_factory_name(name) ? "" : namer_.host_in(name);
            host.empty() ? void(++unnamed) : void(hosts.insert(host));
        }

        if (!hosts.empty()) finding.evidence += "; behind it were " + to_host_list({hosts.begin(), hosts.end()});
        if (unnamed != 0)
            finding.evidence += fmt::format("; it had {} without a host's name", counted(unnamed, "adapter"));
        return finding;
    }

    const FabricEvidence& fabric_;
    HostNamer namer_;
};

void judge_link_lost(const FabricEvidence& fabric, Report& report) {
    const Topology& topology = fabric.topology;
    if (fabric.is_saved() && !fabric.snapshot.history && topology.lost_links.empty())
        return report.cannot_run(Missing::live_nodes);

    for (const SeenPort& cable : fabric.cables()) report.judged(cable);
    for (const LostLink& link : topology.lost_links) report.judged(fabric.port(link.at));
    if (!topology.lost_links.empty()) report.add(Losses(fabric).findings());
}

}  // namespace

extern const Check link_lost{
    .name = "link-lost",
    .title = "lost links",
    .subjects = Subject::cables,
    .action = Action::reseat,
    .places_lack_links = true,
    .finds = "a link went down, and is still down",
    .trigger =
        "A link that was up at the start of the sweep, or in the history, is down now. It is critical if a whole "
        "switch has gone.",
    .causes = "Someone pulled the cable, a node restarted, or the link flaps.",
    .remedy = "Unless someone took the link down on purpose, reseat or replace the cable.",
    .judge = judge_link_lost,
};

}  // namespace diag::checks
