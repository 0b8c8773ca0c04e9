// What only a plan can show, and the rates that a plan or a saved fabric asks for.
#pragma once

#include "checks/checks.hpp"

namespace diag {

// The rows that give a port its cable. A cable may be listed from both of its ends.
class PlannedCables {
public:
    struct Entry {
        const Plan* plan;
        const PlanRow* row;
        const PlanEnd *near, *far;
    };

    explicit PlannedCables(const std::vector<Plan>& plans);

    [[nodiscard]] const std::map<Socket, std::vector<Entry>>& all() const { return by_socket_; }
    // Adds the lines for each place's first end to the facts and the evidence.
    void cite(Finding& finding) const;

private:
    std::map<Socket, std::vector<Entry>> by_socket_;
};

// Each row of a plan is one of the first five.
struct PlanTally {
    std::size_t agree = 0, differ = 0, not_on_fabric = 0, unclear = 0, remarks = 0;
    std::size_t any_adapter = 0;  // of those that agree, the rows that name a host but none of its adapters
};
PlanTally tally_of(const Plan& plan, const Topology& topology);

bool has_rates_to_compare(const FabricSnapshot& fabric);

Findings unclear_rows(const CheckInput& input);
Findings absent_devices(const CheckInput& input);
Findings renamed_devices(const CheckInput& input);
Findings replaced_nodes(const CheckInput& input);
Findings unexpected_rates(const CheckInput& input);

}  // namespace diag
