#include "ibmesh/modes.hpp"

namespace diag::cli {
namespace {

// Each host of a job would sweep the whole fabric at the same moment.
void refuse_many_sweeps(const CommandLine& args) {
    constexpr std::size_t most_hosts = 8;
    if (args.has("routes") && args.has("serve") && !args.has("dry-run") && peers_in(args.operands).size() > most_hosts)
        fail({Cause::usage,
              fmt::format("with --routes each host reads the whole fabric, so a job may have at most {} hosts",
                          most_hosts),
              "Save the routes once with 'ibdoctor --routes --bundle FILE', and give --load-cache"});
}

void ibmesh(Tool& tool) {
    check_mesh_usage(tool.args);
    refuse_many_sweeps(tool.args);

    const MeshKnowledge knowledge(tool);
    if (tool.args.has("merge")) return merge_results(tool, knowledge);
    tool.args.has("bandwidth") ? test_bandwidth(tool, knowledge) : probe_peers(tool, knowledge);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::mesh_spec(), diag::cli::ibmesh); }
