// Takes the snapshot that the checks look at. It sends no Set.
#pragma once

#include "mad/port_access.hpp"
#include "store/state_file.hpp"
#include "workflows/cable_survey.hpp"
#include "workflows/expectations.hpp"
#include "workflows/host_addresses.hpp"

namespace diag {

struct SurveyOptions {
    enum class Scope : std::uint8_t {
        subnet,  // this host and its subnet; only the host if it has no InfiniBand link
        host,    // this host, its links, and the ports at their far ends
    };
    struct HistorySpan {
        std::vector<std::string> paths;
        WallTime since;
        WallTime until = WallTime::max();
        bool is_required = false;  // that it covers this time
    };

    Scope scope = Scope::subnet;
    std::optional<Snapshot> saved{};  // in place of this host and the live fabric
    Expectations expected{};
    PortSelector host_ports{};
    bool needs_a_device = true;  // if not, a host without any is a snapshot like another
    bool needs_counters = true;  // if so, it is a gap if no port has any
    bool routes = false;
    std::vector<std::string> job{};  // these hosts and their routes, in place of this host
    NameMap names{};
    std::string host_pattern{};
    bool ask_fdr10 = true;

    std::optional<milliseconds> window{};  // between the two samples: a second, or nothing if there is a baseline
    std::optional<milliseconds> time_limit{};
    StateFile state{};  // with Scope::host, where each survey leaves its counters and findings for the next
    std::optional<HistorySpan> history{};
    std::optional<VendorKeys> cables{};  // if they are to be read
    bool keeps_first_readings = false;
    std::vector<HostAddress> addresses{};  // of those in `job` that are addresses
    Isolations isolations{};               // for a live fabric
    CheckSettings settings{};              // by which the findings in `state` are raised
    bool may_ask_sa = true;                // with Scope::host. Thousands of hosts may be checked at the same moment
};

// It fails if there is nothing to look at. What is missing besides is among the snapshot's gaps.
Result<Snapshot> survey(const PortAccess& access, SurveyOptions options);

// A run that looks at one device, or was given only some, must not hear of the others.
HostMemory of_chosen_ports(HostMemory memory, const Sysfs& sysfs, const PortSelector& selector);

}  // namespace diag
