#include "checks/check.hpp"

namespace diag::checks {
namespace {

void judge_node_names(const SubnetEvidence& fabric, Report& report) {
    for (const SeenNode& each : fabric.nodes()) {
        if (each.node().is_host_adapter())
            report.judged_unless(each, unless(each.node().description.has_value(), Missing::answer));
    }

    std::vector<Place> places;
    std::size_t factory = 0;
    for (const NodeIndex index : fabric.seen.hosts.unidentified) {
        const SeenNode adapter = fabric.node(index);
        if (!adapter.node().description) continue;

        const bool is_unnamed = is_factory_name(fabric.names().name_of(adapter.node()));
        places.push_back(with_figure(adapter.place(), is_unnamed ? "the factory's name" : "a shared or unusable name"));
        factory += is_unnamed ? 1U : 0U;
    }
    if (places.empty()) return;

    report.add(
        {.severity = Severity::note,
         .places = places,
         .evidence = fmt::format("{} cannot be tied to a host, since a name should start with the host's: {} with the "
                                 "factory's name, {} with a shared or unusable one",
                                 counted(places.size(), "adapter"), factory, places.size() - factory),
         .next_step = "Run rdma-ndd on those hosts, or name them in a node name map"});
}

}  // namespace

extern const Check node_names{
    .name = "node-names",
    .title = "adapters' names",
    .subjects = Subject::nodes,
    .finds = "adapters cannot be tied to a host (a note)",
    .trigger =
        "An adapter has the factory's name, shares its name, or has one that is unsafe in a host list, such as ALL.",
    .causes = "rdma-ndd does not run there, or ran before the host had its name.",
    .remedy = "Run rdma-ndd on those hosts, or name them in a node name map.",
    .judge = judge_node_names,
};

}  // namespace diag::checks
