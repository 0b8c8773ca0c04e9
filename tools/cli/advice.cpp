#include "cli/advice.hpp"

namespace diag::cli {

const char* command_for(Advice advice) {
    using enum Advice;
    switch (advice) {
        case none: break;
        case use_local_queries: return "perfquery, ibaddr, ibstat, ibstatus";
        case use_local_tools: return "perfquery, ibaddr, ibstat, ibstatus, iblinkinfo, ibqueryerrors, ibcollect";
        case exclude_device: return "--exclude";
        case list_ports: return "ibstat lists them";
        case give_m_key: return "-y, or OpenSM's guid2mkey file with --m-key-file";
        case choose_port: return "-C and -P";
        case name_by_gid: return "--dgid";
        case list_gids: return "ibaddr --gids lists the GIDs";
        case lid_or_guid: return "a GUID needs -G";
        case learn_addresses: return "ibreach --learn from cron keeps them";
        case save_fabric_as_json: return "ibnetdiscover --json";
        case save_fabric: return "ibnetdiscover > FILE";
        case choose_port_number: return "-P";
        case read_driver_counters: return "--hw";
        case read_on_that_host: return "perfquery";
        case sum_ports: return "-a";
        case name_history: return "--db; ibcollect writes one";
        case find_down_ports: return "iblinkinfo -d --node NAME; --expect";
        case compare_with_sibling: return "iblinkinfo --node NAME";
        case clear_counter: return "perfquery -R";
        case keep_watch: return "ibcollect";
        case trace_congestion: return "try ibtop --fabric, and --routes";
        case trace_route: return "ibtracert";
        case check_on_that_host: return "ibdoctor --local";
        case retrain_link: return "ibportstate ... reset";
        case check_enabled_rates: return "ibportstate";
        case read_routes: return "--routes";
        case give_expected_fabric: return "--expect";
        case choose_history_span: return "--since; ibcollect";
        case list_nodes: return "ibnodes";
        case name_management_port: return "-C";
        case name_by_node: return "put --node before it";
        case name_rails: return "--ports or --role";
        case show_roce_settings: return "ibstat --roce";
        case read_cables: return "--cables";
        case name_plan_columns: return "as in --plan-columns from=Leaf,from-port=B,to=Host,to-port=D";
        case add_saved_routes: return "--load-routes, or ibdoctor --routes --bundle FILE";
        case save_cables: return "ibdoctor --cables --bundle FILE";
        case assume_level_0: return "--skip-sl";
        case add_saved_lanes: return "--load-routes takes ibdiagnet's .psl and .slvl";
        case map_hosts: return "--host-map";
        case name_writer: return "--host";
        case name_zone: return "--zone";
        case name_time: return "--since and --until";
        case give_fabric: return "run it on the fabric, or give --load-cache";
        case test_bandwidth: return "--bandwidth";
        case probe_paths: return "ibmesh PEER";
        case allow_load: return "there: ibmesh --serve --bandwidth, with --allow or --token-file";
        case raise_uplink_share: return "--max-share";
        case raise_link_limit: return "--max-links";
        case restore_link: return "ibisolate restore";
        case isolate_link: return "ibisolate, or ibisolate restore";
        case enable_port: return "ibisolate restore SWITCH PORT";
        case list_partitions: return "ibtopo partitions";
    }
    return nullptr;
}

Hint in_tool_words(const Hint& hint) {
    const char* command = command_for(hint.advice);
    if (command == nullptr) return hint;
    return hint.empty() ? "Use " + std::string(command) : hint.text + " (" + command + ")";
}

Error in_tool_words(Error error) {
    error.hint = in_tool_words(error.hint);
    return error;
}

}  // namespace diag::cli
