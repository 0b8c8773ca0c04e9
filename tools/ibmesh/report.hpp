// ibmesh's output: tables, JSON, metrics and the page.
#pragma once

#include "ibmesh/options.hpp"

namespace diag::cli {

// Judges the pairs, prints them with the verdict, and sets the exit status.
void report_mesh(Tool& tool, Mesh mesh, const MeshKnowledge& knowledge, bool merged);

std::string metrics_text(const Mesh& mesh, const std::vector<Suspect>& suspects);
Result<void> write_for_others(const std::string& path, std::string_view text);

// Both ends of a cable, or with port 0 a switch, as in a finding.
Value fabric_place(const FabricRoutes& routes, PortRef at);

}  // namespace diag::cli
