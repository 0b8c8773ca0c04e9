#include "render/link_text.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "render/topology_printer.hpp"

namespace diag {
namespace {

std::string gbps_text(Speed speed) {
    if (speed == Speed::fdr10) return "10.0 Gbps (FDR10)";
    return fmt::format("{}{} Gbps", lane_signalling_gbps(speed),
                       speed == Speed::ddr || speed == Speed::qdr ? ".0" : "");
}

std::string_view state_text(const Port& port) {
    constexpr std::array<std::string_view, 6> words{"Unknown", "Down", "Initialize", "Armed", "Active", "Active"};
    if (!port.info) return port.peer ? "Unknown" : "Down";
    const auto state = static_cast<std::size_t>(port.info->state());
    return words.at(state < words.size() ? state : 0);
}

std::string_view physical_state_text(const Port& port) {
    const std::string_view word = port.info ? title_of(port.info->physical_state()) : "";
    if (!word.empty()) return word;
    return port.peer ? "LinkUp" : "Unknown";
}

}  // namespace

std::string link_text(const Port& port) {
    if (!port.is_linked()) return fmt::format("({:>20}/{:>8})", state_text(port), physical_state_text(port));
    return fmt::format("({:>3} {:>18} {:>6}/{:>8})", port.rate.lanes == 0 ? "?X" : fmt::format("{}X", port.rate.lanes),
                       port.rate.speed == Speed::unknown ? speed_text(port) : gbps_text(port.rate.speed),
                       state_text(port), physical_state_text(port));
}

std::string far_end_text(const Topology& topology, PortRef at, const NameMap& names, bool with_guid) {
    const Port& port = topology.port(at);
    if (!port.peer) return "           [  ] \"\" ( )";
    const Node& peer = topology.nodes[port.peer->node];
    const Headroom headroom = headroom_of(topology, at, Ability::supported).value_or(Headroom{});
    const std::string wider = headroom.could_be_wider() ? fmt::format("Could be {}X", headroom.best.lanes) : "";
    const std::string faster = headroom.could_be_quicker() ? "Could be " + gbps_text(headroom.best.speed) : "";
    return fmt::format("{}{:6} {:4}[  ] \"{}\" ({} {})",
                       with_guid ? to_string(peer.port_guid(port.peer->port)) + " " : "",
                       peer.lid(port.peer->port).value, port.peer->port, printable(names.name_of(peer)), wider, faster);
}

}  // namespace diag
