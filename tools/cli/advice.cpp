#include "cli/advice.hpp"

namespace diag::cli {
namespace {

const char* words_for(Advice advice) {
    using enum Advice;
    switch (advice) {
        case none: break;
        case use_local_queries: return "perfquery, ibaddr, ibstat and ibstatus can show the local port";
        case use_local_tools:
            return "These tools do work there: perfquery, ibaddr, ibstat, ibstatus, iblinkinfo, ibqueryerrors and "
                   "ibcollect";
        case exclude_stuck_device: return "Look for firmware errors in dmesg, or leave the device out with --exclude";
        case list_ports: return "ibstat lists the devices and their ports";
        case exclude_fewer: return "Leave out fewer with --exclude";
        case give_m_key: return "Use the physical function, or give the M_Key with -y or --m-key-file";
        case choose_port_that_is_up: return "Check its cable, or choose another with -C and -P";
        case name_by_gid: return "Name a remote port by its GID, with --dgid";
        case list_gids: return "ibaddr --gids lists what it has";
        case lid_or_guid: return "Those are 1 to 49151; a GUID needs -G";
        case try_other_subnet:
            return "its port is not on this subnet, but may be on another: choose one with -C and -P";
        case learn_addresses:
            return "it has no IPoIB neighbour entry, and none is remembered; ibreach --learn from cron keeps them";
        case save_fabric_as_json: return "A saved fabric in JSON is the whole output of: ibnetdiscover --json";
        case save_fabric: return "Save one with: ibnetdiscover > FILE";
        case choose_port_number: return "Choose another with -P";
        case read_driver_counters: return "--hw lists its driver's own";
        case read_on_that_host: return "Many RoCE drivers never answer PerfMgt; run perfquery on that host instead";
        case sum_ports: return "With -a they are read one by one and added up";
        case add_ip_address: return "Give its network device an IP address; ibaddr --gids lists the GIDs";
        case name_history: return "ibcollect writes the history; name another with --db";
        case compare_with_saved_fabric: return "To be sure, compare with a saved fabric: --expect";
        case find_down_ports:
            return "Look for their ports that are down with: iblinkinfo -d --node NAME. If it is meant, use --expect";
        case compare_with_sibling: return "Compare their cables with a sibling's: iblinkinfo --node NAME";
        case check_cable_or_exclude:
            return "Check its cable and its switch port; if it is unused, give --ports or --exclude";
        case clear_counter: return "Clear it with perfquery -R, and run this again";
        case keep_watch: return "Nothing, unless they grow; ibcollect keeps watch";
        case trace_congestion:
            return "The far end is slow to receive, or too many routes share this link: try ibtop --fabric, and "
                   "--routes";
        case trace_route:
            return "Check the route there with ibtracert; if that is whole, the node's performance agent is stuck";
        case check_routes: return "Check the routes to them with --routes";
        case check_on_that_host: return "Run ibdoctor --local on that host";
        case check_host_names: return "Check the names; then run ibdoctor without --hosts, and ibdoctor --local there";
        case retrain_link: return "Reseat or replace this cable, then make it retrain with: ibportstate ... reset";
        case check_enabled_rates: return "Check the cable's type, and with ibportstate what both ends have enabled";
        case sweep_whole_fabric: return "--local sweeps nothing";
        case read_routes: return "it needs --routes";
        case give_expected_fabric: return "it needs --expect";
        case drop_expected_fabric: return "--expect or --hosts takes its place";
        case look_further_back: return "Try an earlier --since, and check that ibcollect runs";
        case list_nodes: return "ibnodes lists them";
        case name_management_port:
            return "Check with lspci that the other adapters are there. To use this one, name it with -C";
        case name_by_node: return "To name a node, put --node before its name";
        case choose_lossless_class:
            return "Use a TOS whose DSCP leads to the lossless priority: ibstat --roce shows them";
        case set_rails_alike: return "Set all rails alike: ibstat --roce shows each";
        case name_plan_columns: return "Name the columns, as in --plan-columns from=Leaf,from-port=B,to=Host,to-port=D";
        case add_saved_routes: return "Give them with --load-routes, or save them with ibdoctor --routes --bundle FILE";
        case save_cables: return "Save them with ibdoctor --cables --bundle FILE";
        case read_cables: return "it needs --cables";
        case check_rail: return "Check its cable and its switch port; if it is no rail, give --ports or --role";
        case give_m_keys: return "Give the key with -y, or OpenSM's guid2mkey file with --m-key-file";
    }
    return nullptr;
}

}  // namespace

Hint in_tool_words(Hint hint) {
    if (const char* words = words_for(hint.advice)) hint.text = words;
    return hint;
}

Error in_tool_words(Error error) {
    error.hint = in_tool_words(std::move(error.hint));
    return error;
}

}  // namespace diag::cli
