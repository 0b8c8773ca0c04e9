// Node name maps, and the names under which nodes appear.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "model/topology.hpp"

namespace diag {

class NameMap {
public:
    void add(Guid node_guid, std::string name) { names_.try_emplace(node_guid, std::move(name)); }
    [[nodiscard]] const std::unordered_map<Guid, std::string>& all() const { return names_; }
    [[nodiscard]] std::optional<std::string> find(Guid node_guid) const;

    // The mapped name, or else the description. It is not yet safe on a terminal.
    [[nodiscard]] std::string name_of(const Node& node) const;

private:
    std::unordered_map<Guid, std::string> names_;
};

// "leaf07" for a managed switch's "MF0;leaf07:MQM9700/U1". All ASICs of a chassis share it. Other names stay whole.
std::string short_name(const std::string& name);

// An adapter's first word, less its domain.
std::string host_in_name(std::string_view name);

// The short name in the characters that Slurm allows.
std::string slurm_name(const std::string& name);
// What a Slurm tree calls a switch whose name cannot be used, and the hosts that are cabled straight to a spine.
std::string slurm_name(Guid node_guid);
inline constexpr std::string_view hosts_ending = "-hosts";

// Every form in which a name is printed: whole, as a host or a chassis, and for Slurm.
std::vector<std::string> forms_of(const std::string& name);

// Whether what a user typed, perhaps a shell pattern, is one of those forms, in any letter case.
bool name_matches(const std::string& typed, const std::string& name);

// 'switch "leaf07" (0x0002c90300a00070)', with " port 3" if one is given.
std::string describe_place(const Node& node, std::optional<PortNumber> port, const NameMap& names);

// A gap as an error that names its place.
Error describe(const Gap& gap, const Topology& topology, const NameMap& names);

struct PlacedError {
    Error error;
    NodeIndex node;
    std::optional<PortNumber> port;
};
// One error for each fault at a node that matters, and one for each limit of the view, however much it hides.
std::vector<PlacedError> describe_gaps(const Topology& topology, const NameMap& names,
                                       const std::function<bool(NodeIndex)>& matters = {});

}  // namespace diag
