// The cables of the plans, and the lines that a finding cites.
#pragma once

#include "checks/check.hpp"

namespace diag::checks {

// A plan's cable, seen from one of its ends.
struct PlannedCable {
    const Plan* plan;
    const PlanRow* row;
    const PlanEnd *near, *far;

    [[nodiscard]] Place place() const {
        return {{.name = near->device, .label = near->port}, {.name = far->device, .label = far->port}};
    }
};
using PlannedCables = std::vector<PlannedCable>;

// Each cable from each of its ends.
PlannedCables planned_cables(const std::vector<Plan>& plans);

// The same by the near end, if the fabric has it. A cable may be listed twice.
using PlannedPorts = std::map<Socket, PlannedCables>;
PlannedPorts planned_ports(const std::vector<Plan>& plans);

// Adds the cables' lines to the facts and the evidence.
void cite(Finding& finding, const PlannedCables& cables);
// The same for the cables at each place's first end.
void cite(Finding& finding, const PlannedPorts& ports);

// The host or the switch. A host's adapters come and go together.
std::string device_of(const PlanEnd& end);

PortRef port_at(const Topology& topology, Socket socket);

}  // namespace diag::checks
