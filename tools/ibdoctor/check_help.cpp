#include "ibdoctor/check_help.hpp"

#include <algorithm>
#include <array>

namespace diag::cli {
namespace {

struct CheckHelp {
    std::string_view name, summary;
};

constexpr auto help = std::to_array<CheckHelp>({
    {"sm-missing", "no subnet manager is master"},
    {"sm-multiple", "several subnet managers are master"},
    {"duplicate-guid", "two nodes or ports share a GUID"},
    {"duplicate-lid", "two ports share a LID"},
    {"host-missing", "a host of --hosts is not on the fabric"},
    {"host-adapters", "a host has fewer adapters on the fabric than its siblings"},
    {"node-names", "adapters share a name or keep the factory's (a note)"},
    {"m-key", "nodes ignore subnet management packets, as if we lacked their M_Key (a note)"},
    {"partial-view", "partitions hide nodes or counters from this port (a note)"},
    {"silent-node", "a link is up, and the node behind it does not answer"},
    {"link-lost", "a link went down while the fabric was being read"},
    {"plane-lost", "an XDR port has no link on one of its planes"},
    {"link-not-active", "a link is stuck in Init or Armed"},
    {"link-degraded", "a link is narrower or slower than both ends have enabled"},
    {"link-slow", "a link is slower than the comparable links beside it"},
    {"link-mtu", "a link's MTU is below 2048 bytes and below what both ends can do"},
    {"node-unreadable", "a node answers only some requests"},
    {"link-flap", "a link went down and came back"},
    {"link-errors", "symbol, receive or integrity errors grow"},
    {"discards", "a port throws packets away"},
    {"congestion", "a port waits long to send"},
    {"counter-saturated", "an error counter is stuck at its top"},
    {"counters-unreadable", "a node's counters cannot be read"},
    {"old-errors", "errors that do not grow, or are harmless (a note)"},
    {"retransmissions", "a local port retransmits, or gets packets out of sequence"},
    {"congestion-notifications", "a local RoCE port sends or gets congestion notifications"},
    {"route-unreachable", "pairs of hosts cannot reach each other"},
    {"route-loop", "packets go round in a circle"},
    {"credit-loop", "links wait for each other's buffers in a cycle"},
    {"route-imbalance", "one of several parallel links has twice the destinations of another"},
    {"adaptive-routing", "switches route adaptively (a note)"},
    {"node-missing", "an expected node is gone, or replaced"},
    {"node-new", "a node is not expected"},
    {"cable-missing", "an expected cable is gone"},
    {"cable-new", "a cable is not expected"},
    {"cable-moved", "one end of a cable is in another port"},
    {"cable-swapped", "two cables have changed places"},
    {"uplink-pattern", "switches have fewer uplinks than their like, or to fewer switches"},
    {"cable-stray", "a cable joins a switch to itself, or to its own tier of a tree"},
    {"device-unreadable", "a local device does not answer"},
    {"port-down", "a local port is not active, or fewer are than --ports"},
    {"port-slow", "a local port is slower than --rate, or than its like"},
    {"pcie-link", "an adapter's PCIe link is below its capability"},
    {"roce-gid", "a RoCE port has no routable v2 GID"},
    {"roce-mtu", "a RoCE port's MTU wastes the link"},
    {"umad-access", "management packets cannot be sent from an InfiniBand port"},
    {"locked-memory", "the locked-memory limit is low"},
});

}  // namespace

std::string_view summary_of_check(std::string_view name) {
    const auto* found = std::ranges::find(help, name, &CheckHelp::name);
    return found == help.end() ? "" : found->summary;
}

}  // namespace diag::cli
