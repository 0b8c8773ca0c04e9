// All that the checks and the page look at, as plain values.
#pragma once

#include <set>

#include "model/activity.hpp"
#include "model/ber_limits.hpp"
#include "model/change.hpp"
#include "model/hosts.hpp"
#include "model/isolation.hpp"
#include "model/local_host.hpp"
#include "model/partitions.hpp"
#include "model/plan.hpp"
#include "model/routes.hpp"

namespace diag {

struct SubnetManager {
    PortRef at;
    std::optional<SMInfo> info;  // none if it did not answer
};

constexpr void describe(auto& field, Type<SubnetManager> /*type*/) {
    field.by_hand(&SubnetManager::at);
    field.by_hand(&SubnetManager::info);
}

// The fabric as it was, or should be.
struct Reference {
    Topology topology;
    Hosts hosts{};
};

constexpr void describe(auto& field, Type<Reference> /*type*/) {
    field.by_hand(&Reference::topology);
    field.unsaved(&Reference::hosts);
}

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
    bool may_have_a_scope = false;  // it is from an ibdiagnet that does not say whether it was limited to a part

    std::vector<Plan> plans{};
    std::vector<Replacement> replaced{};  // nodes of `expected`, which has their new GUIDs
    LaneSettings lanes{};                 // read only if the routes would make a credit loop on one lane

    std::optional<std::vector<Change>> changes{};  // since the capture that is expected
    std::vector<PortId> past_job_ports{};          // that the job's packets may have left by, in the history's time
    std::string name{};                            // if a service watches several

    std::optional<std::vector<PortPartitions>> partitions{};  // of the ports that told them, if any were asked
    std::vector<Change> lost_managers{};                      // in the history's time

    [[nodiscard]] bool lacks_master() const;
    [[nodiscard]] bool has_expectations() const { return expected || !plans.empty(); }
    // Whether nodes are there that this view lacks, through no fault of theirs.
    [[nodiscard]] bool hides_nodes() const;
    [[nodiscard]] std::vector<PortRef> ports_of_job() const;
    [[nodiscard]] std::vector<const Reference*> references() const;
    // The port that should be behind a silent one.
    [[nodiscard]] std::optional<std::pair<const Topology*, PortRef>> behind(PortRef at) const;
};

constexpr void describe(auto& field, Type<FabricSnapshot> /*type*/) {
    field.by_hand(&FabricSnapshot::topology);
    field("whole", &FabricSnapshot::whole);
    field.unsaved(&FabricSnapshot::hosts);
    field.by_hand(&FabricSnapshot::managers);
    field("expected", &FabricSnapshot::expected);
    field("remembered", &FabricSnapshot::remembered);
    field.by_hand(&FabricSnapshot::tables);
    field.unsaved(&FabricSnapshot::routes);
    field("job", &FabricSnapshot::job, Text::host);
    field("adaptive_switches", &FabricSnapshot::adaptive);
    field.unsaved(&FabricSnapshot::job_ports);
    field("locked_nodes", &FabricSnapshot::locked);
    field("sa_answers", &FabricSnapshot::sa_answers);
    field("one_plane", &FabricSnapshot::one_plane);
    field("may_have_a_scope", &FabricSnapshot::may_have_a_scope);
    field("plans", &FabricSnapshot::plans);
    field("replaced", &FabricSnapshot::replaced);
    field("lanes", &FabricSnapshot::lanes);
    field("changes", &FabricSnapshot::changes);
    field("past_job_ports", &FabricSnapshot::past_job_ports);
    field.unsaved(&FabricSnapshot::name);
    field("partitions", &FabricSnapshot::partitions);
    field("lost_managers", &FabricSnapshot::lost_managers);
}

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

constexpr void describe(auto& field, Type<Timeline::Step> /*type*/) {
    field("from", &Timeline::Step::from);
    field("to", &Timeline::Step::to);
    field("transmit_bytes_per_second", &Timeline::Step::transmit);
    field("receive_bytes_per_second", &Timeline::Step::receive);
    field("wait_ticks_per_second", &Timeline::Step::wait);
}

constexpr void describe(auto& field, Type<Timeline::Errors> /*type*/) {
    field("time", &Timeline::Errors::time);
    field("amount", &Timeline::Errors::amount);
}

constexpr void describe(auto& field, Type<Timeline::Light> /*type*/) {
    field("time", &Timeline::Light::time);
    field("receive_mw", &Timeline::Light::receive_mw);
}

constexpr void describe(auto& field, Type<Timeline> /*type*/) {
    field("port", &Timeline::port);
    field("steps", &Timeline::steps);
    field("errors", &Timeline::errors);
    field("light", &Timeline::light);
}

// How much of the time that was asked for a history covers.
struct HistoryCoverage {
    double asked_seconds = 0;
    double covered_seconds = 0;  // at the median port
    std::uint64_t ports = 0;
    std::uint64_t short_ports = 0;  // those for which it is under half
    bool is_required = false;       // that time was named, and not a default

    [[nodiscard]] bool is_short() const { return 2 * covered_seconds < asked_seconds; }
};

constexpr void describe(auto& field, Type<HistoryCoverage> /*type*/) {
    field("asked_seconds", &HistoryCoverage::asked_seconds);
    field("covered_seconds", &HistoryCoverage::covered_seconds);
    field("ports", &HistoryCoverage::ports);
    field("short_ports", &HistoryCoverage::short_ports);
    field("is_required", &HistoryCoverage::is_required);
}

enum class NoFabric : std::uint8_t { not_read, no_link_read, no_link, sweep_failed };
std::string_view name_of(NoFabric reason);
constexpr NoFabric last_of(NoFabric /*any*/) { return NoFabric::sweep_failed; }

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
    NoFabric why_no_fabric = NoFabric::not_read;
    std::optional<CableSurvey> cables{};
    std::vector<PortSample> first_readings{};  // that `activity` was measured from, if they were asked for
    std::optional<HistoryCoverage> history{};
    std::optional<BerLimits> ber_limits{};  // the site's own, in a saved snapshot
    Isolations isolations{};                // the ledger's open entries
};

constexpr void describe(auto& field, Type<Snapshot> /*type*/) {
    field("host_name", &Snapshot::host_name, Text::host);
    field("time", &Snapshot::time);
    field("names", &Snapshot::names);
    field("host_pattern", &Snapshot::host_pattern, Text::free);
    field("fabrics", &Snapshot::fabrics);
    field("host", &Snapshot::host);
    field("activity", &Snapshot::activity);
    field("counter_problems", &Snapshot::counter_problems);
    field("timelines", &Snapshot::timelines);
    field("gaps", &Snapshot::gaps);
    field("cables", &Snapshot::cables);
    field("why_no_fabric", &Snapshot::why_no_fabric);
    field("first_readings", &Snapshot::first_readings);
    field("history", &Snapshot::history);
    field("ber_limits", &Snapshot::ber_limits);
    field("isolations", &Snapshot::isolations);
}

}  // namespace diag
