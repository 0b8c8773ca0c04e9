// The means of taking a next step. A hint says the step in words, and a program can add its own command or option.
#pragma once

#include <cstdint>

namespace diag {

// Saved snapshots store these numbers: never use one again for something else.
enum class Advice : std::uint8_t {
    none = 0,
    use_local_queries = 1,
    use_local_tools = 2,
    exclude_device = 3,
    list_ports = 4,
    give_m_key = 6,
    choose_port = 7,
    name_by_gid = 8,
    list_gids = 9,
    lid_or_guid = 10,
    learn_addresses = 12,
    save_fabric_as_json = 13,
    save_fabric = 14,
    choose_port_number = 15,
    read_driver_counters = 16,
    read_on_that_host = 17,
    sum_ports = 18,
    name_history = 20,
    find_down_ports = 22,
    compare_with_sibling = 23,
    clear_counter = 25,
    keep_watch = 26,
    trace_congestion = 27,
    trace_route = 28,
    check_on_that_host = 30,
    retrain_link = 32,
    check_enabled_rates = 33,
    read_routes = 35,
    give_expected_fabric = 36,
    choose_history_span = 38,
    list_nodes = 39,
    name_management_port = 41,
    name_by_node = 42,
    name_rails = 43,
    show_roce_settings = 44,
    read_cables = 46,
    name_plan_columns = 47,
    add_saved_routes = 48,
    save_cables = 49,
    assume_level_0 = 50,
    add_saved_lanes = 51,
    map_hosts = 52,
    name_writer = 53,
    name_zone = 54,
    name_time = 55,
    give_fabric = 56,
    test_bandwidth = 57,
    probe_paths = 58,
    allow_load = 59,
};

}  // namespace diag
