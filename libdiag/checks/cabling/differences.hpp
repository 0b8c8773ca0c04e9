// The differences between a fabric and what is expected of it, sorted so that each has one explanation.
#pragma once

#include "checks/cabling/planned_cables.hpp"

namespace diag::checks {

inline constexpr const char* save_again = "If that is meant, save the fabric again";

// Nodes that only one of the two fabrics has, and that hang together: a switch takes its hosts along.
struct FabricPart {
    std::vector<Place> places;  // where it joins the rest
    std::string main_node;      // in words: a switch, if it has one
    bool has_switch;
    std::size_t other_nodes;
    std::string successor;  // in words, if another node is in its place

    [[nodiscard]] std::string others_text() const;
};

struct MovedCable {
    Place now;  // from the end that is right
    End expected;
    bool is_planned;
};

struct Differences {
    PlannedPorts planned;
    std::vector<FabricPart> missing_parts{}, new_parts{};
    std::vector<Place> missing_cables{}, new_cables{};
    std::vector<MovedCable> moved{};
    std::vector<std::pair<Place, Place>> swapped{};  // each from the plug that is wrong
    std::set<Guid> hidden_nodes{};                   // expected, and behind a link that tells nothing
};

// None, and the report says why, if nothing is expected.
std::optional<Differences> find_differences(const SubnetEvidence& fabric, Report& report);

// Reports each expected cable, and each row of a plan that should be one, as judged or not.
void cover_expected_cables(const SubnetEvidence& fabric, Report& report);

// The ports behind which something may be that did not answer, or whose link has just been lost.
std::set<Socket> uncertain_ports(const Topology& topology);

}  // namespace diag::checks
