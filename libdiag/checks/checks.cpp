#include "checks/checks.hpp"

#include <fmt/format.h>

#include "checks/cable_checks.hpp"
#include "checks/plan_checks.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// A list of links tells the states of ports, but not what they are set to or could do.
bool has_port_info(const Topology& topology, Need need) {
    const bool any_will_do = need == Need::port_states || topology.source != Topology::Source::file;
    const auto is_read = [&](const Port& port) {
        return port.info && (any_will_do || port.info->read(PortInfo::width_supported_field) != 0);
    };
    return std::ranges::any_of(topology.nodes,
                               [&](const Node& node) { return std::ranges::any_of(node.ports, is_read); });
}

bool is_about_a_fabric(Need need) { return need < Need::counters; }

const char* what_cables_lack(Need need, const CableSurvey& survey) {
    const auto any_module = [&](const auto& test) {
        return std::ranges::any_of(survey.ends, [&](const CableEnd& end) { return end.module && test(*end.module); });
    };
    const auto any_asic = [&](const auto& test) { return std::ranges::any_of(survey.asics, test); };
    if (need == Need::firmware || need == Need::error_rates) {
        const auto can_be_judged = [](const CableEnd& end) {
            return end.fec && (end.ber.raw || end.ber.effective || end.ber.symbol);
        };
        if (need == Need::error_rates && std::ranges::any_of(survey.ends, can_be_judged)) return "";
        if (survey.asics.empty()) return "no node offers its registers";
        if (need == Need::error_rates) return "no port tells its bit error rates and FEC mode";
        const bool is_known = any_asic([](const Asic& asic) { return !asic.firmware.empty() && !asic.psid.empty(); });
        return is_known ? "" : "no node tells its firmware and PSID";
    }
    if (!any_module([](const Module&) { return true; })) return "no module could be read";
    if (need == Need::temperatures) {
        const bool is_known = any_module([](const Module& each) { return each.celsius && each.celsius_bounds.high; }) ||
                              any_asic([](const Asic& asic) { return asic.celsius && asic.most_celsius; });
        return is_known ? "" : "nothing tells both its temperature and its limit";
    }
    // Copper has no light to be weak.
    const auto may_have_light = [](const Module& each) {
        return each.kind != Module::Kind::copper && each.kind != Module::Kind::unplugged;
    };
    const auto tells_light = [](const Module& each) {
        return std::ranges::any_of(each.lanes, [](const Lane& lane) { return lane.receive_mw || lane.transmit_mw; });
    };
    return any_module(tells_light) || !any_module(may_have_light) ? "" : "no module tells its light levels";
}

// Why the check cannot run. Empty if it can.
Hint obstacle(Need need, const Snapshot& snapshot, const FabricSnapshot* fabric) {
    const auto unless = [](bool met, Hint reason) { return met ? Hint() : std::move(reason); };
    const auto any_port = [&](const auto& test) { return std::ranges::any_of(snapshot.activity, test); };
    const auto any_host_port = [&](const auto& test) {
        return snapshot.host && std::ranges::any_of(snapshot.host->ports, test);
    };
    switch (need) {
        case Need::host: return unless(snapshot.host.has_value(), "this host is not in scope");
        case Need::own_limits:
            return unless(snapshot.host && snapshot.host->limit_known,
                          snapshot.host ? "this shell's limits are not in scope" : "this host is not in scope");
        case Need::light:
        case Need::error_rates:
        case Need::temperatures:
        case Need::firmware:
            if (!snapshot.cables) return {"the cables were not read", Advice::read_cables};
            return what_cables_lack(need, *snapshot.cables);
        case Need::roce:
            return unless(any_host_port([](const HostPort& each) { return each.roce.has_value(); }),
                          snapshot.host ? "this host has no RoCE port" : "this host is not in scope");
        case Need::gpus:
            return unless(any_host_port([](const HostPort& each) { return each.gpu.has_value(); }),
                          snapshot.host ? "this host has no GPU" : "this host is not in scope");
        case Need::pause_counters:
            return unless(any_port([](const Activity& each) {
                              return std::ranges::any_of(each.from_history ? each.driver_growth : each.port.driver,
                                                         counts_flow_control, &NamedCounter::name);
                          }),
                          "no port counts pauses");
        case Need::counters:
            return unless(any_port([](const Activity& each) {
                              return each.from_history || !each.port.counters.empty() ||
                                     std::ranges::count(each.port.driver, "eth_link_downs", &NamedCounter::name) != 0;
                          }),
                          "no counters were read");
        case Need::growth:
            if (Hint reason = obstacle(Need::counters, snapshot, fabric); !reason.empty()) return reason;
            return unless(any_port([](const Activity& each) { return each.from_history || each.seconds > 0; }),
                          "the counters were read only once");
        case Need::driver_counters:
            return unless(
                any_port([](const Activity& each) { return !each.port.driver.empty() || !each.driver_growth.empty(); }),
                "no driver's counters were read");
        default: break;
    }
    if (fabric == nullptr) return snapshot.why_no_fabric;
    if (need == Need::links) return "";
    if (need == Need::port_states || need == Need::port_info)
        return unless(has_port_info(fabric->topology, need), "saved text has no port settings or states");
    if (!fabric->whole) return Hint{"only this host's links were read", Advice::sweep_whole_fabric};
    if (fabric->hides_nodes() && (need == Need::every_node || need == Need::no_expected))
        return "a part of the fabric is hidden from this port";
    switch (need) {
        case Need::managers:
            return unless(fabric->managers.has_value(), fabric->topology.source == Topology::Source::file
                                                            ? "it needs the live fabric"
                                                            : "the manager may be behind a silent node");
        case Need::static_routes:
            if (!fabric->adaptive.empty()) return "adaptive routing is on";
            [[fallthrough]];
        case Need::routes:
            if (!fabric->routes) return {"the forwarding tables were not read", Advice::read_routes};
            return unless(
                std::ranges::any_of(fabric->tables, [](const auto& table) { return static_cast<bool>(table); }),
                "no forwarding table could be read");
        case Need::expected:
            return unless(fabric->has_expectations(),
                          Hint{"no expected fabric was given", Advice::give_expected_fabric});
        case Need::saved_fabric:
        case Need::plan:
        case Need::expected_rates:
            if (!fabric->has_expectations()) return obstacle(Need::expected, snapshot, fabric);
            if (need == Need::saved_fabric)
                return unless(fabric->expected.has_value(), "a plan has no GUIDs, and may cover only a part");
            if (need == Need::plan) return unless(!fabric->plans.empty(), "no plan was given");
            return unless(has_rates_to_compare(*fabric), "no cable has both a known rate and an expected one");
        case Need::no_expected:
            return unless(!fabric->has_expectations() && fabric->job.empty(),
                          Hint{"an expected fabric or a list of hosts takes its place", Advice::drop_expected_fabric});
        default: return "";
    }
}

// Keeps what lies on the job's routes and hosts, and what concerns the whole subnet.
void narrow_to_job(Findings& findings, const FabricSnapshot& fabric) {
    std::set<std::pair<Guid, std::optional<PortNumber>>> scope;
    const auto add = [&](PortRef at) {
        for (const PortRef end : {at, fabric.topology.port(at).peer.value_or(at)}) {
            scope.emplace(fabric.topology.nodes[end.node].guid(), end.port);
            scope.emplace(fabric.topology.nodes[end.node].guid(), std::nullopt);
        }
    };
    std::ranges::for_each(fabric.job_ports, add);
    for (const RouteFault& fault : fabric.routes->faults) add(fault.at);

    // Also where its hosts should be: their links there, and all of a switch that has gone with them.
    for (const Reference* reference : fabric.references()) {
        const Topology& then = reference->topology;
        for (const std::string& name : fabric.job) {
            const Host* host = reference->hosts.find(name);
            if (host == nullptr) continue;
            for (const PortRef at : host->ports) {
                const PortRef facing = *then.port(at).peer;
                const Node& leaf = then.nodes[facing.node];
                scope.insert(
                    {{then.nodes[at.node].guid(), at.port}, {leaf.guid(), facing.port}, {leaf.guid(), std::nullopt}});
                for (PortNumber port = 1; port <= leaf.port_count() && !fabric.topology.find(leaf.guid()); ++port)
                    scope.emplace(leaf.guid(), port);
            }
        }
    }
    const std::set<std::string> members(fabric.job.begin(), fabric.job.end());
    const auto is_inside = [&](const End& end) {
        return scope.contains({end.node_guid, end.port}) || members.contains(end.name.substr(0, end.name.find(' ')));
    };
    // A silent switch that nobody can name may be where the missing adapters are.
    const bool lacks_adapters = std::ranges::any_of(findings, [&](const Finding& finding) {
        return finding.check.starts_with("host-") &&
               std::ranges::any_of(finding.places, [&](const Place& place) { return is_inside(place[0]); });
    });
    std::erase_if(findings, [&](Finding& finding) {
        if (lacks_adapters && finding.check == "silent-node" && finding.severity == Severity::critical) return false;
        const bool had_places = !finding.places.empty();
        std::erase_if(finding.places, [&](const Place& place) { return std::ranges::none_of(place, is_inside); });
        return had_places && finding.places.empty();
    });
}

// A counter that is cleared nowhere is full everywhere.
void fold(Findings& findings, std::string_view check, Severity severity) {
    const auto is_one = [&](const Finding& finding) { return finding.check == check && finding.severity == severity; };
    const auto worst = std::ranges::find_if(findings, is_one);
    const auto others = worst == findings.end() ? 0 : std::count_if(worst + 1, findings.end(), is_one);
    if (others < 3) return;
    // The place has its own line, and the finding says what the figures mean.
    const auto figure_of = [](const Finding& finding) {
        return finding.evidence.substr(finding.evidence.find(": ") + 2);
    };
    worst->places[0][0].figure = figure_of(*worst);
    for (auto next = worst + 1; next != findings.end(); ++next) {
        if (is_one(*next)) worst->places.push_back(with_figure(next->places[0], figure_of(*next)));
    }
    worst->subject = fmt::format("many {}", name_of(severity));  // which links are among them changes by the second
    worst->id = id_for(*worst);
    worst->evidence += "; and likewise on " + counted(static_cast<std::uint64_t>(others), "more link");
    findings.erase(std::remove_if(worst + 1, findings.end(), is_one), findings.end());
}

}  // namespace

std::vector<PortRef> CheckInput::cables() const {
    std::vector<PortRef> found;
    const std::vector<Node>& nodes = topology().nodes;
    for (NodeIndex index = 0; index < nodes.size(); ++index) {
        for (PortNumber number = 1; number <= nodes[index].port_count(); ++number) {
            const auto peer = nodes[index].ports[number].peer;
            if (!peer || nodes[peer->node].is_aggregation_node() || nodes[index].is_aggregation_node()) continue;
            if (std::pair(!nodes[index].is_switch(), PortRef{index, number}) <=
                std::pair(!nodes[peer->node].is_switch(), *peer))
                found.push_back({index, number});
        }
    }
    return found;
}

std::vector<CheckFamily> check_families() {
    return {{"subnet", subnet_checks()}, {"links", link_checks()},      {"counters", counter_checks()},
            {"routing", route_checks()}, {"cabling", cabling_checks()}, {"host", host_checks()},
            {"roce", roce_checks()},     {"optics", cable_checks()}};
}

std::size_t Diagnosis::count(Severity severity) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        findings, [&](const Finding& finding) { return finding.severity == severity && !finding.acknowledged; }));
}

Diagnosis diagnose(const Snapshot& snapshot, const Tuning& tuning, const CheckChoice& choice) {
    Diagnosis diagnosis;
    const std::vector<WatchedCable> watched = watched_cables(snapshot);
    if (snapshot.host) diagnosis.roles = roles_of(*snapshot.host, tuning.ports, tuning.roles);
    const auto run = [&](const Check& check) {
        std::vector<const FabricSnapshot*> fabrics;
        fabrics.reserve(snapshot.fabrics.size());
        for (const FabricSnapshot& fabric : snapshot.fabrics) fabrics.push_back(&fabric);
        if (fabrics.empty() || !is_about_a_fabric(check.need)) fabrics.assign(1, nullptr);
        // A check runs on every fabric, so each must have what it needs.
        Hint reason = choice.skipped.contains(check.name) ? Hint("skipped") : Hint();
        for (const FabricSnapshot* fabric : fabrics) {
            if (reason.empty()) reason = obstacle(check.need, snapshot, fabric);
        }
        if (!reason.empty()) {
            diagnosis.not_checked.emplace_back(check.name, reason);
            return;
        }
        diagnosis.checked.push_back(check.name);
        Findings found;
        for (const FabricSnapshot* fabric : fabrics)
            std::ranges::move(check.run({snapshot, tuning, watched, fabric, diagnosis.roles}),
                              std::back_inserter(found));
        std::ranges::stable_sort(found, std::greater(), &Finding::weight);
        for (Finding& finding : found) {
            finding.check = check.name;
            finding.id = id_for(finding);
            if (choice.severities.contains(check.name) && finding.severity != Severity::note)
                finding.severity = choice.severities.at(check.name);
            diagnosis.findings.push_back(std::move(finding));
        }
    };
    for (const CheckFamily& family : check_families()) std::ranges::for_each(family.checks, run);
    if (!snapshot.fabrics.empty() && !snapshot.fabrics[0].job.empty())
        narrow_to_job(diagnosis.findings, snapshot.fabrics[0]);
    if (snapshot.cables) add_serials(diagnosis.findings, snapshot);
    std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);

    for (const Severity severity : {Severity::warning, Severity::note})
        fold(diagnosis.findings, "counter-saturated", severity);
    return diagnosis;
}

std::vector<std::pair<PortId, End>> ports_to_look_at(const Snapshot& snapshot, const Diagnosis& diagnosis) {
    std::vector<std::pair<PortId, End>> ports;
    std::set<PortId> seen;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.places.empty()) continue;
        for (const End& end : finding.places[0]) {
            const PortId id = end.device.empty() ? PortId{.guid = end.guid, .number = end.port.value_or(0)}
                                                 : PortId{snapshot.host_name, end.device, {}, end.port.value_or(0)};
            if (seen.insert(id).second) ports.emplace_back(id, end);
        }
    }
    return ports;
}

}  // namespace diag
