// ibmesh's output: tables, JSON and metrics.
#pragma once

#include "cli/tool.hpp"
#include "model/mesh.hpp"

namespace diag::cli {

// Judges the pairs, prints them with the verdict, and sets the exit status.
void report_mesh(Tool& tool, const Mesh& mesh, bool merged);

}  // namespace diag::cli
