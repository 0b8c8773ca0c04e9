// ibmesh's options, and what they ask for.
#pragma once

#include "analysis/mesh/verdict.hpp"
#include "cli/tool.hpp"
#include "verbs/flow_probe.hpp"
#include "workflows/mesh_survey.hpp"
#include "workflows/rails.hpp"

namespace diag::cli {

ToolSpec mesh_spec();
// Refuses options that do not go together, or would do nothing.
void check_mesh_usage(const CommandLine& args);

// A host list has no colons, so IPv6 addresses go round its parser.
std::vector<std::string> peers_in(const std::vector<std::string>& operands);
std::set<IpAddress> addresses_of_peers(const std::vector<std::string>& peers);

MeshOptions probe_options(const CommandLine& args);
ResponderOptions responder_options(const CommandLine& args, const MeshOptions& options);
RailChoice rail_choice(const CommandLine& args);
std::optional<double> least_gbps(const CommandLine& args);

// What the results are judged by.
class MeshKnowledge {
public:
    explicit MeshKnowledge(Tool& tool);
    MeshKnowledge(const MeshKnowledge&) = delete;
    MeshKnowledge& operator=(const MeshKnowledge&) = delete;

    MeshContext context;
    std::vector<std::string> notes;

private:
    std::optional<Snapshot> live_;
    std::optional<FabricRoutes> routes_;
};

}  // namespace diag::cli
