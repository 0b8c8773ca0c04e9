// An XDR cable has a link on each plane: to another ASIC of a switch, and to another port number of an adapter.
#pragma once

#include "model/cable.hpp"
#include "model/panel.hpp"

namespace diag {

class Planes {
public:
    explicit Planes(const Topology& topology);

    [[nodiscard]] bool exist() const { return exist_; }

    // Each of these has at least its argument, and is in the order of the planes.
    [[nodiscard]] std::vector<NodeIndex> asics_with(NodeIndex node) const;
    [[nodiscard]] std::vector<PortRef> plug_of(PortRef at) const;

    // The port that stands for a plug: its first that has a link, or else its first.
    [[nodiscard]] PortRef lead_of(PortRef at) const;
    [[nodiscard]] bool leads(PortRef at) const { return !exist_ || lead_of(at) == at; }

    [[nodiscard]] std::size_t links_of(PortRef at) const;
    [[nodiscard]] LinkRate cable_rate(PortRef at) const;  // with the lanes of all its links

    // Whether the plug leads to another switch with planes, on fewer planes than either has ASICs.
    [[nodiscard]] bool joins_switches_in_part(PortRef at) const;

private:
    const Topology& topology_;
    std::map<NodeIndex, std::vector<NodeIndex>> asics_;  // for each ASIC, all of its switch
    bool exist_ = false;
};

// Makes one end of all the planes of a plug: with the lanes of each, and the worst of their error rates.
void merge_planes(CableSurvey& survey, const Topology& topology);

}  // namespace diag
