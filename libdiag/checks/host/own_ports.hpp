// Which of this host's ports a check looks at.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

using OwnPorts = std::vector<const OwnPort*>;

// The active ports that `is_one` picks. Those of which the state is unknown are reported as not judged.
OwnPorts active_ports(const HostEvidence& host, Report& report, bool (*is_one)(const OwnPort&));

inline bool is_rail(const OwnPort& port) { return port.is_rail(); }
inline bool is_roce_rail(const OwnPort& port) { return port.is_rail() && port.is_roce(); }
inline bool is_used_roce_port(const OwnPort& port) { return port.role <= PortRole::auxiliary && port.is_roce(); }

// Whether it is on a card of this host's own, and not a software device or a virtual function.
bool is_on_a_card(const OwnPort& port);

// How much it matters that a port is set up badly: only a rail must carry RDMA.
inline Severity severity_of_setting(const OwnPort& port) { return port.is_rail() ? Severity::warning : Severity::note; }

// What an RDMA packet carries under the port's MTU, which must be known; and whether that wastes much of its link.
inline constexpr std::uint64_t header_room = 96;  // what the kernel leaves for the headers
std::uint64_t payload_bytes(const HostPort& port);
bool mtu_is_costly(const HostPort& port);

// False also if a GID of unknown version may be the only routable one.
bool knows_its_gids(const HostPort& port);
// The indexes of its RoCE v2 GIDs that a router passes.
std::set<unsigned> routable_gids(const HostPort& port);

// What the kernel has logged about a port's card. Its module's events are the port's own.
std::vector<const KernelEvent*> kernel_events_at(const HostSnapshot& host, const HostPort& port);
std::string event_text(const KernelEvent& event);  // "the module was unplugged, at 2026-12-24 22:00:05"
// Where to learn more about a sick adapter, as the start of a sentence.
std::string look_at_kernel_log(const HostEvidence& host);

// A setting that is wrong on several ports is one finding, in the words of the first.
class SettingFaults {
public:
    explicit SettingFaults(const HostEvidence& host) : host_(host) {}

    // `finding` needs no place, and its evidence does not name the port.
    void add(const std::string& setting, const OwnPort& port, Finding finding);
    Findings findings() &&;

private:
    const HostEvidence& host_;
    std::map<std::string, Findings> by_setting_;
};

}  // namespace diag::checks
