// What a check has judged, and why it could not judge the rest.
#pragma once

#include <map>

#include "checks/finding.hpp"

namespace diag {

// What a check counts when it says how much it has judged.
enum class Subject : std::uint8_t {
    subnets,
    nodes,
    switches,
    hosts,
    devices,
    ports,
    rails,
    bonds,
    cables,
    link_ends,
    routes,
    plan_rows,
};

// Why a subject was not judged. `reason_for` has a row for each.
enum class Missing : std::uint8_t {
    // The check cannot apply here.
    subjects,
    infiniband,
    host,
    job_limits,
    device_files,
    live_nodes,
    whole_fabric,
    guids_in_plan,
    expected_capture,
    plan,
    pattern,
    job,
    mlx5_log,
    rail_pattern,
    chassis,
    earlier_managers,
    requirement,

    // Nobody asked for it.
    chosen,
    cable_survey,
    route_survey,
    expected_fabric,

    // Another check's finding covers the subject.
    other_finding,

    // The evidence is not there.
    fabric,
    live_fabric,
    manager,
    view,
    answer,
    port_settings,
    rate,
    expected_rate,
    address,
    name,
    peers,
    other_planes,
    tiers,
    counters,
    counter,
    second_reading,
    unsaturated_counter,
    interval,
    pause_time,
    table,
    route,
    static_routes,
    lanes,
    partitions,
    uncertain_link,
    clear_row,
    state,
    role,
    pcie_link,
    pcie_errors,
    acs,
    gids,
    mtu,
    pfc,
    traffic_class,
    setting,
    neighbour,
    ip_settings,
    health,
    kernel_log,
    module,
    light,
    error_rate,
    temperature,
    firmware,
    supplies,
    fans,
    down_cause,
    limit,
};

struct Reason {
    enum class Kind : std::uint8_t { not_applicable, not_asked, explained, no_evidence };

    Missing missing;
    Kind kind;
    std::string_view name;  // in JSON
    std::string_view text;
    Advice advice = Advice::none;
};
const Reason& reason_for(Missing missing);

std::string_view name_of(Subject subject);  // in JSON
std::string counted(std::uint64_t count, Subject subject);

struct Check;

struct Coverage {
    struct NotJudged {
        std::uint64_t count = 0;      // 0 if the check could not even count its subjects
        std::vector<Place> places{};  // the first of them
    };

    const Check* check;
    std::uint64_t judged = 0;
    std::map<Missing, NotJudged> not_judged{};

    [[nodiscard]] std::uint64_t total() const;
    [[nodiscard]] bool has(Reason::Kind kind) const;
    // The one that accounts for most subjects. There must be one.
    [[nodiscard]] const Reason& main_reason() const;
};

}  // namespace diag
