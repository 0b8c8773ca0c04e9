#include "checks/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace diag {
namespace {

using enum Reason::Kind;

constexpr auto reasons = std::to_array<Reason>({
    {Missing::subjects, not_applicable, "no_subjects", "there is nothing of that kind here"},
    {Missing::infiniband, not_applicable, "no_infiniband", "no InfiniBand link was read"},
    {Missing::host, not_applicable, "host_not_in_scope", "this host is not in scope"},
    {Missing::job_limits, not_applicable, "limits_not_in_scope", "this shell's limits are not in scope"},
    {Missing::device_files, not_applicable, "device_files_not_in_scope",
     "the files in /dev/infiniband are not in scope"},
    {Missing::live_nodes, not_applicable, "saved_fabric", "a saved fabric asks no node"},
    {Missing::whole_fabric, not_applicable, "local_links_only", "only this host's links were read"},
    {Missing::guids_in_plan, not_applicable, "no_saved_fabric", "a plan has no GUIDs, and may cover only a part"},
    {Missing::expected_capture, not_applicable, "no_earlier_bundle", "what is expected is no bundle"},
    {Missing::plan, not_applicable, "no_plan", "no plan was given"},
    {Missing::pattern, not_applicable, "replaced", "an expected fabric or a list of hosts takes its place"},
    {Missing::job, not_applicable, "no_hosts_named", "no hosts were named"},
    {Missing::mlx5_log, not_applicable, "no_mlx5_log", "there is no kernel log of an mlx5 adapter"},
    {Missing::rail_pattern, not_applicable, "no_rail_pattern", "the hosts are not cabled in rails"},
    {Missing::chassis, not_applicable, "chassis_not_read", "no switch tells of its power supplies or fans"},
    {Missing::earlier_managers, not_applicable, "no_earlier_managers", "no standby manager is known of"},
    {Missing::requirement, not_applicable, "no_requirement", "no firmware version is required"},
    {Missing::chosen, not_asked, "skipped", "skipped"},
    {Missing::cable_survey, not_asked, "cables_not_read", "the cables were not read", Advice::read_cables},
    {Missing::route_survey, not_asked, "routes_not_read", "the forwarding tables were not read", Advice::read_routes},
    {Missing::expected_fabric, not_asked, "nothing_expected", "no expected fabric was given",
     Advice::give_expected_fabric},
    {Missing::other_finding, explained, "other_finding", "part of another finding"},
    {Missing::fabric, no_evidence, "sweep_failed", "the fabric could not be swept"},
    {Missing::live_fabric, no_evidence, "needs_live_fabric", "only the live fabric tells"},
    {Missing::manager, no_evidence, "manager_unseen", "a subnet manager may be out of sight"},
    {Missing::view, no_evidence, "hidden", "hidden from this port"},
    {Missing::answer, no_evidence, "no_answer", "no answer"},
    {Missing::port_settings, no_evidence, "no_port_settings", "port states or settings not known"},
    {Missing::rate, no_evidence, "no_rate", "rate not known"},
    {Missing::expected_rate, no_evidence, "no_expected_rate", "no rate is expected"},
    {Missing::address, no_evidence, "no_address", "LID or GUID not known"},
    {Missing::name, no_evidence, "no_name", "name tells no host"},
    {Missing::peers, no_evidence, "no_peers", "nothing to compare with"},
    {Missing::other_planes, no_evidence, "one_plane", "only one plane was seen"},
    {Missing::tiers, no_evidence, "no_tiers", "place in the tree not known"},
    {Missing::counters, no_evidence, "counters_not_read", "counters not read"},
    {Missing::counter, no_evidence, "no_counter", "no counter of that kind is known"},
    {Missing::second_reading, no_evidence, "one_reading", "counters read only once"},
    {Missing::unsaturated_counter, no_evidence, "saturated", "counter stuck at its highest value"},
    {Missing::interval, no_evidence, "no_interval", "time between the readings not known well enough"},
    {Missing::pause_time, no_evidence, "no_pause_time", "many pauses, of unknown length"},
    {Missing::table, no_evidence, "no_table", "forwarding table not read"},
    {Missing::route, no_evidence, "route_unknown", "route cannot be followed to its end"},
    {Missing::static_routes, no_evidence, "adaptive_routing", "adaptive routing is on"},
    {Missing::lanes, no_evidence, "no_lanes", "the routes make a cycle, and their virtual lanes are not known"},
    {Missing::partitions, no_evidence, "no_partitions", "P_Key table not read"},
    {Missing::uncertain_link, no_evidence, "link_uncertain", "the link is silent or has just been lost"},
    {Missing::clear_row, no_evidence, "unclear_row", "row of the plan not understood"},
    {Missing::state, no_evidence, "no_state", "port state not known"},
    {Missing::role, no_evidence, "role_unsure", "a card of another kind may not be a rail", Advice::name_rails},
    {Missing::pcie_link, no_evidence, "no_pcie_link", "PCIe link not known"},
    {Missing::pcie_errors, no_evidence, "no_pcie_errors", "no PCIe error counters"},
    {Missing::acs, no_evidence, "acs_needs_root", "only root can read ACS"},
    {Missing::gids, no_evidence, "no_gids", "GID table not known"},
    {Missing::mtu, no_evidence, "no_mtu", "MTU not known"},
    {Missing::pfc, no_evidence, "no_pfc", "PFC not known"},
    {Missing::traffic_class, no_evidence, "no_traffic_class", "priority of RDMA traffic not known"},
    {Missing::setting, no_evidence, "no_setting", "some settings not known"},
    {Missing::neighbour, no_evidence, "no_neighbour", "no frame size from lldpd"},
    {Missing::ip_settings, no_evidence, "no_ip_settings", "IP settings not known"},
    {Missing::health, no_evidence, "no_health", "no devlink health reporters"},
    {Missing::kernel_log, no_evidence, "kernel_log_closed", "this user may not read the kernel's log"},
    {Missing::module, no_evidence, "no_module", "module not read"},
    {Missing::light, no_evidence, "no_light", "no light levels"},
    {Missing::error_rate, no_evidence, "no_error_rate", "no bit error rate"},
    {Missing::temperature, no_evidence, "no_temperature", "no temperature"},
    {Missing::firmware, no_evidence, "no_firmware", "firmware version not known"},
    {Missing::supplies, no_evidence, "no_power_supplies", "power supplies not read"},
    {Missing::fans, no_evidence, "no_fans", "fans not read"},
    {Missing::down_cause, no_evidence, "no_down_cause", "the firmware does not tell why a link went down"},
    {Missing::limit, no_evidence, "no_limit", "no limit is known"},
});
static_assert(reasons.back().missing == Missing::limit &&
              reasons.size() == static_cast<std::size_t>(Missing::limit) + 1 &&
              std::ranges::is_sorted(reasons, {}, &Reason::missing));

struct Noun {
    std::string_view name, one, many;
};

constexpr auto nouns = std::to_array<Noun>({
    {"subnets", "subnet", "subnets"},
    {"nodes", "node", "nodes"},
    {"switches", "switch", "switches"},
    {"hosts", "host", "hosts"},
    {"devices", "device", "devices"},
    {"ports", "port", "ports"},
    {"rails", "rail", "rails"},
    {"bonds", "bond", "bonds"},
    {"cables", "cable", "cables"},
    {"link_ends", "link end", "link ends"},
    {"routes", "route", "routes"},
    {"plan_rows", "row", "rows"},
});

}  // namespace

const Reason& reason_for(Missing missing) { return reasons.at(static_cast<std::size_t>(missing)); }

std::string_view name_of(Subject subject) { return nouns.at(static_cast<std::size_t>(subject)).name; }

std::string counted(std::uint64_t count, Subject subject) {
    const Noun& noun = nouns.at(static_cast<std::size_t>(subject));
    return fmt::format("{} {}", count, count == 1 ? noun.one : noun.many);
}

std::uint64_t Coverage::total() const {
    std::uint64_t sum = judged;
    for (const auto& [missing, subjects] : not_judged) sum += subjects.count;
    return sum;
}

bool Coverage::has(Reason::Kind kind) const {
    return std::ranges::any_of(not_judged, [&](const auto& entry) { return reason_for(entry.first).kind == kind; });
}

const Reason& Coverage::main_reason() const {
    const auto count_of = [](const auto& entry) { return entry.second.count; };
    return reason_for(std::ranges::max_element(not_judged, {}, count_of)->first);
}

}  // namespace diag
