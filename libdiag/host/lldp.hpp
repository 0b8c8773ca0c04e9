// The switch and the port at the other end of an Ethernet cable.
#pragma once

#include "host/ethernet.hpp"

namespace diag {

// Otherwise it writes to standard error whenever lldpd does not run.
void silence_lldpd_library();

// None if lldpd does not run, is closed to this user, or has heard no switch there.
std::optional<LldpNeighbour> ask_lldpd(const std::string& netdev);

// It sends nothing, needs CAP_NET_RAW, and ends early once every device has been heard from.
Result<std::map<std::string, LldpNeighbour>> listen_for_lldp(const std::vector<std::string>& netdevs,
                                                             milliseconds time_limit);
std::optional<LldpNeighbour> parse_lldp_frame(Bytes payload);

// From the output of "lldpctl -f json", by network device.
Result<std::map<std::string, LldpNeighbour>> parse_lldpctl_json(std::string_view text);

}  // namespace diag
