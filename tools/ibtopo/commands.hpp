// Each answers one question about a fabric. The operands are those behind the command's name.
#pragma once

#include "cli/tool.hpp"
#include "model/hosts.hpp"

namespace diag::cli::ibtopo {

void slurm(Tool& tool, const Topology& topology, const Hosts& hosts);
void kubernetes(Tool& tool, const Topology& topology, const Hosts& hosts);
void drain(Tool& tool, const Topology& topology, const Hosts& hosts);
void where(Tool& tool, const Topology& topology, const Hosts& hosts);
void plan(Tool& tool, const Topology& topology, const Hosts& hosts);
void inventory(Tool& tool, const Topology& topology, const Hosts& hosts);
void summary(Tool& tool, const Topology& topology, const Hosts& hosts);
void partitions(Tool& tool, const Topology& topology, const Hosts& hosts);

}  // namespace diag::cli::ibtopo
