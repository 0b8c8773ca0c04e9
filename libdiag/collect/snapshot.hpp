// All that the checks and the page look at, as plain values.
#pragma once

#include <set>

#include "counters/activity.hpp"
#include "fabric/cable/cable.hpp"
#include "fabric/hosts.hpp"
#include "fabric/plan/matching.hpp"
#include "fabric/route/routing.hpp"
#include "host/bond.hpp"
#include "host/ethernet.hpp"
#include "host/gid_table.hpp"
#include "host/gpu.hpp"
#include "host/pci.hpp"

namespace diag {

struct SubnetManager {
    PortRef at;
    std::optional<SMInfo> info;  // none if it did not answer
};

// The fabric as it was, or should be.
struct Reference {
    Topology topology;
    Hosts hosts{};
};

struct FabricSnapshot {
    Topology topology{};
    bool whole = true;  // or only the link of one local port
    Hosts hosts{};
    std::optional<std::vector<SubnetManager>> managers{};
    std::optional<Reference> expected{};
    std::optional<Reference>
        remembered{};  // the subnet manager's view, which still has nodes that have just gone silent
    UnicastTables tables{};
    std::optional<RouteAnalysis> routes{};
    std::vector<std::string> job{};  // the hosts asked about; none is all

    std::vector<Guid> adaptive{};   // the switches that were found to route adaptively
    std::set<PortRef> job_ports{};  // that its packets leave by, or may leave by if switches route adaptively
    std::vector<Guid> locked{};     // nodes that are alive and ignore our SMPs, as if we lacked their M_Key
    bool sa_answers = false;        // it does only beside a master
    bool one_plane = false;         // of several

    std::vector<Plan> plans{};
    std::vector<Replacement> replaced{};  // nodes of `expected`, which has their new GUIDs

    [[nodiscard]] bool lacks_master() const;
    [[nodiscard]] bool has_expectations() const { return expected || !plans.empty(); }
    // Whether nodes are there that this view lacks, through no fault of theirs.
    [[nodiscard]] bool hides_nodes() const;
    [[nodiscard]] std::vector<PortRef> ports_of_job() const;
    [[nodiscard]] std::vector<const Reference*> references() const;
    // The port that should be behind a silent one.
    [[nodiscard]] std::optional<std::pair<const Topology*, PortRef>> behind(PortRef at) const;
};

// A number, and who says so: a variable, a file or a driver.
struct Choice {
    std::string source{};
    unsigned value = 0;
};

struct RocePort {
    EthernetSettings settings{};
    IpSettings ip{};
    std::optional<LldpNeighbour> neighbour{};
    std::vector<std::string> physical{};  // the network devices under it
    std::vector<Choice> classes{};        // each TOS that its traffic is known to get
    std::optional<unsigned> ecn{};        // a bit for each priority that both marks and reacts
    bool has_vlan = false;
    bool faces_this_host = false;  // its cable leads to another of our devices

    // None if that is not known.
    [[nodiscard]] std::optional<unsigned> priority_of(unsigned tos) const;
};

struct HostPort {
    LocalPort port{};
    std::string model{};
    std::optional<PciLink> pci{};
    std::optional<std::vector<GidEntry>> gids{};
    std::string netdev{};
    std::optional<std::uint64_t> netdev_mtu{};
    std::optional<Error> no_mads{};
    std::vector<PciLink> pci_above{};  // each bridge, up to the root
    std::string board{};
    std::string slot{};
    Guid system_image_guid{};
    bool representor = false;  // it stands for a virtual function at the adapter's own switch
    bool switched_off = false;
    bool was_used = false;  // its counters show that it has had a link
    std::optional<Bond> bond{};
    std::string firmware{};
    std::optional<RocePort> roce{};
    std::optional<NearestGpu> gpu{};
};

struct HostSnapshot {
    std::vector<HostPort> ports{};
    std::vector<Error> unreadable{};
    std::optional<std::uint64_t> locked_memory{};  // none: no limit
    bool limit_binds = false;                      // it is a job's own, not root's
    bool limit_known = false;
    std::vector<Choice> gid_indexes{};  // that a job started from here would use
    bool is_virtual_machine = false;

    // Whether its link is worth reading: virtual functions share their card's.
    [[nodiscard]] bool has_own_link(const LocalPort& port) const;
};

// The course of one port's counters.
struct Timeline {
    struct Step {
        WallTime from{}, to{};
        std::optional<double> transmit{}, receive{}, wait{};  // bytes and ticks a second
    };
    struct Errors {
        WallTime time{};
        std::uint64_t amount = 0;
    };

    struct Light {
        WallTime time{};
        double receive_mw = 0;  // on the weakest lane
    };

    PortId port{};
    std::vector<Step> steps{};
    std::vector<Errors> errors{};
    std::vector<Light> light{};
};

struct Snapshot {
    std::string host_name{};  // where it was taken
    WallTime time{};
    NameMap names{};
    std::string host_pattern{};
    std::vector<FabricSnapshot> fabrics{};
    std::optional<HostSnapshot> host{};
    std::vector<Activity> activity{};
    std::vector<Problem> counter_problems{};
    std::vector<Timeline> timelines{};
    std::vector<Problem> gaps{};  // what could not be gathered; each topology has its own besides
    std::string why_no_fabric = "no fabric was read";
    std::optional<CableSurvey> cables{};
    std::vector<PortSample> first_readings{};  // that `activity` was measured from, if they were asked for
};

// Works out what follows from the rest: each topology's hosts, and the routes if there are tables.
Result<void> derive(Snapshot& snapshot);

}  // namespace diag
