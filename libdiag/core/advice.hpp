// Next steps that a program can put in its own terms, as the tools do with their options.
#pragma once

#include <cstdint>

namespace diag {

// Saved snapshots store these numbers: add at the end, and never renumber.
enum class Advice : std::uint8_t {
    none,
    use_local_queries,
    use_local_tools,
    exclude_stuck_device,
    list_ports,
    exclude_fewer,
    give_m_key,
    choose_port_that_is_up,
    name_by_gid,
    list_gids,
    lid_or_guid,
    try_other_subnet,
    learn_addresses,
    save_fabric_as_json,
    save_fabric,
    choose_port_number,
    read_driver_counters,
    read_on_that_host,
    sum_ports,
    add_ip_address,
    name_history,
    compare_with_saved_fabric,
    find_down_ports,
    compare_with_sibling,
    check_cable_or_exclude,
    clear_counter,
    keep_watch,
    trace_congestion,
    trace_route,
    check_routes,
    check_on_that_host,
    check_host_names,
    retrain_link,
    check_enabled_rates,
    sweep_whole_fabric,
    read_routes,
    give_expected_fabric,
    drop_expected_fabric,
    look_further_back,
    list_nodes,
    give_m_keys,
    name_management_port,
    name_by_node,
    check_rail,
    choose_lossless_class,
    set_rails_alike,
    read_cables,
    name_plan_columns,
    add_saved_routes,
    save_cables,
};

}  // namespace diag
