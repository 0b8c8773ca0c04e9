#include "perfquery/options.hpp"

#include <array>

#include "core/text.hpp"
#include "mad/perf.hpp"

namespace diag::cli {
namespace {

constexpr auto groups = std::to_array<GroupOption>({
    {0x36, "xmtsl,X", "data sent on each service level"},
    {0x37, "rcvsl,S", "data received on each service level"},
    {0x16, "xmtdisc,D", "why packets were discarded"},
    {0x15, "rcverr,E", "why received packets were bad"},
    {0x1F, "extended_speeds,T", "error correction on each lane, for FDR and faster"},
    {0x17, "oprcvcounters", "traffic received with the sampled opcode"},
    {0x18, "flowctlcounters", "flow control packets"},
    {0x19, "vloppackets", "packets with the sampled opcode, by virtual lane"},
    {0x1A, "vlopdata", "data with the sampled opcode, by virtual lane"},
    {0x1B, "vlxmitflowctlerrors", "missed flow control updates, by virtual lane"},
    {0x1C, "vlxmitcounters", "time spent waiting to send, by virtual lane"},
    {0x30, "swportvlcong", "packets a switch dropped for congestion, by virtual lane"},
    {0x31, "rcvcc", "congestion notifications received"},
    {0x32, "slrcvfecn", "forward congestion notifications, by service level"},
    {0x33, "slrcvbecn", "backward congestion notifications, by service level"},
    {0x34, "xmitcc", "time spent congested"},
    {0x35, "vlxmittimecc", "time spent congested, by virtual lane"},
    {0x10, "smplctl,c", "the settings of the sampling mechanism"},
});

}  // namespace

std::span<const GroupOption> group_options() { return groups; }

Result<std::vector<PortNumber>> parse_port_list(std::string_view text) {
    std::vector<PortNumber> ports;
    const auto items = split(text.ends_with(',') ? text.substr(0, text.size() - 1) : text, ',');
    for (const std::string_view item : items) {
        const auto ends = split(item, '-');
        const auto first = parse_number(trim(ends.front()));
        const auto last = parse_number(trim(ends.back()));
        const unsigned most = items.size() == 1 && ends.size() == 1 ? all_ports : max_port_number;
        if (ends.size() > 2 || !first || !last || *first > *last || *last > most ||
            ports.size() + *last - *first >= all_ports) {
            return Error{Cause::bad_input, quote(text) + " is not a list of ports",
                         "Give up to 255 numbers from 0 to 254, as in 3 or 1,4 or 1-10; 255 alone means all"};
        }
        for (auto port = *first; port <= *last; ++port) ports.push_back(static_cast<PortNumber>(port));
    }
    return ports;
}

}  // namespace diag::cli
