#include "checks/table.hpp"

#include <algorithm>

namespace diag {
namespace checks {

// Each is defined in FAMILY/NAME.cpp.
extern const Check pkey_unshared, pkey_rails, pkey_switch_port;
extern const Check sm_missing, sm_multiple, sm_standby, sm_priority, duplicate_guid, duplicate_lid, lid_missing,
    host_missing, host_adapters, node_names, m_key, partial_view;
extern const Check silent_node, link_lost, link_disabled, isolation_undone, plane_lost, link_not_active, link_degraded,
    link_slow, link_mtu, node_unreadable;
extern const Check link_flap, link_errors, discards, congestion, counter_saturated, counters_unreadable, old_errors,
    driver_errors, retransmissions, congestion_notifications;
extern const Check route_unreachable, route_loop, credit_loop, route_imbalance, adaptive_routing;
extern const Check node_missing, node_new, node_replaced, node_renamed, plan_row, cable_missing, cable_new, cable_moved,
    cable_swapped, cable_rate, uplink_pattern, rail_pattern, cable_stray, fabric_changed;
extern const Check device_unreadable, port_down, port_slow, pcie_link, pcie_errors, gpu_acs, bond_degraded, roce_gid,
    roce_mtu, verbs_access, umad_access, locked_memory, kernel_events;
extern const Check job_gid, lossless_class, rails_differ, switch_mtu, rail_routes, firmware_health, time_paused,
    pause_storm, lossless_discards;
extern const Check cable_light, cable_ber, link_down_cause, overheating, power_supply, fan_slow, firmware_mismatch,
    firmware_required, old_readings;

}  // namespace checks

std::span<const CheckFamily> check_families() {
    using namespace checks;
    static const std::vector<CheckFamily> families{
        {"subnet",
         {&sm_missing, &sm_multiple, &sm_standby, &sm_priority, &duplicate_guid, &duplicate_lid, &lid_missing,
          &host_missing, &host_adapters, &node_names, &m_key, &partial_view}},
        {"partitions", {&pkey_unshared, &pkey_rails, &pkey_switch_port}},
        {"links",
         {&silent_node, &link_lost, &link_disabled, &isolation_undone, &plane_lost, &link_not_active, &link_degraded,
          &link_slow, &link_mtu, &node_unreadable}},
        {"counters",
         {&link_flap, &link_errors, &discards, &congestion, &counter_saturated, &counters_unreadable, &old_errors,
          &driver_errors, &retransmissions, &congestion_notifications}},
        {"routing", {&route_unreachable, &route_loop, &credit_loop, &route_imbalance, &adaptive_routing}},
        {"cabling",
         {&node_missing, &node_new, &node_replaced, &node_renamed, &plan_row, &cable_missing, &cable_new, &cable_moved,
          &cable_swapped, &cable_rate, &uplink_pattern, &rail_pattern, &cable_stray, &fabric_changed}},
        {"host",
         {&device_unreadable, &port_down, &port_slow, &pcie_link, &pcie_errors, &gpu_acs, &bond_degraded, &roce_gid,
          &roce_mtu, &verbs_access, &umad_access, &locked_memory, &kernel_events}},
        {"roce",
         {&job_gid, &lossless_class, &rails_differ, &switch_mtu, &rail_routes, &firmware_health, &time_paused,
          &pause_storm, &lossless_discards}},
        {"optics",
         {&cable_light, &cable_ber, &link_down_cause, &overheating, &power_supply, &fan_slow, &firmware_mismatch,
          &firmware_required, &old_readings}},
    };
    return families;
}

Checks all_checks() { return checks_named("all"); }

Checks checks_named(std::string_view word) {
    Checks named;
    for (const CheckFamily& family : check_families()) {
        const bool takes_all = equals_any_case(word, "all") || equals_any_case(word, family.name);
        std::ranges::copy_if(family.checks, std::back_inserter(named),
                             [&](const Check* check) { return takes_all || equals_any_case(word, check->name); });
    }
    return named;
}

std::vector<const Threshold*> all_thresholds() {
    std::vector<const Threshold*> all;
    for (const Check* check : all_checks()) {
        for (const Threshold* threshold : check->thresholds) {
            if (std::ranges::count(all, threshold->name, &Threshold::name) == 0) all.push_back(threshold);
        }
    }
    return all;
}

}  // namespace diag
