// A fabric in the text forms of the stock tools, and for Graphviz.
#pragma once

#include <functional>

#include "model/name_map.hpp"

namespace diag {

using TextSink = std::function<void(std::string_view)>;

class TopologyPrinter {
public:
    struct Style {
        bool grouped = false;  // by chassis
        bool full = false;     // with each port's raw speed, width and VL capability
    };

    TopologyPrinter(const Topology& topology, const NameMap& names, Style style)
        : topology_(topology), names_(names), style_(style) {}

    // ibnetdiscover's records, which parse_topology_text reads. Each line starts with `prefix`.
    void print_records(const TextSink& out) const;
    [[nodiscard]] std::string identity_lines(NodeIndex index, std::string_view prefix = "", unsigned chassis = 0) const;
    [[nodiscard]] std::string node_line(NodeIndex index, std::string_view prefix = "") const;
    [[nodiscard]] std::string cable_line(PortRef at, std::string_view prefix = "") const;  // empty without a cable
    [[nodiscard]] std::string record(NodeIndex index, std::string_view prefix = "", unsigned chassis = 0) const;

    [[nodiscard]] std::string list_line(NodeIndex index) const;
    void print_ports(const TextSink& out) const;
    void print_walk(const TextSink& out) const;  // the way to each node from the origin
    void print_dot(const TextSink& out) const;

private:
    [[nodiscard]] std::string name(NodeIndex index) const;

    const Topology& topology_;
    const NameMap& names_;
    Style style_;
};

// For each node, the number of its chassis from 1: a system image GUID that several nodes share. 0 for none.
std::vector<unsigned> chassis_numbers(const Topology& topology);

// "HDR", or for a code that we do not know, that code.
std::string speed_text(const Port& port);

}  // namespace diag
