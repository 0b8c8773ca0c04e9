#include "analysis/mesh/verdict.hpp"

#include <fmt/format.h>

#include "analysis/mesh/speed.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// A host's own port is also among the fabric's, and a cable has two ends.
std::vector<Suspect> judge_links(Mesh& mesh) {
    std::map<std::pair<std::string, PortNumber>, LoadedLink> ends;
    for (LoadedLink& link : mesh.links) {
        const auto [entry, is_new] = ends.try_emplace({link.name, link.port}, link);
        if (link.errors && (!entry->second.errors || link.peer_name)) entry->second = link;
    }

    mesh.links.clear();
    std::map<std::string, Suspect> cables;
    for (auto& [key, link] : ends) {
        mesh.links.push_back(link);
        if (!link.has_failed()) continue;

        const std::string near = fmt::format("\"{}\" port {}", link.name, link.port);
        const std::string far =
            link.peer_name ? fmt::format("\"{}\" port {}", *link.peer_name, link.peer_port.value_or(0)) : "";
        const std::string name = far.empty() ? near : std::min(near, far) + " <-> " + std::max(near, far);
        const std::string load =
            link.received_bytes ? " in " + with_prefix(static_cast<double>(*link.received_bytes), "B") : "";
        cables.try_emplace(
            name, Suspect{.kind = Suspect::Kind::cable,
                          .symptom = "errors",
                          .reason = link.times_down > 0U
                                        ? "it went down " + counted(*link.times_down, "time")
                                        : fmt::format("{} counted {}{}", near, counted(*link.errors, "error"), load),
                          .name = name});
    }

    const auto unread = std::ranges::count(mesh.links, std::optional<std::uint64_t>(), &LoadedLink::errors);
    if (unread > 0)
        mesh.errors.push_back({Cause::not_found, fmt::format("the errors of {} of {} are not known for the whole time",
                                                             unread, counted(mesh.links.size(), "link end"))});

    std::vector<Suspect> suspects;
    for (auto& [name, suspect] : cables) suspects.push_back(std::move(suspect));
    return suspects;
}

// Only the source of a pair is sure to tell its names.
void complete_targets(std::vector<MeshPair>& pairs) {
    std::unordered_map<std::string, const MeshEnd*> sources;
    for (const MeshPair& pair : pairs) {
        if (pair.from.address) sources.try_emplace(*pair.from.address, &pair.from);
    }

    for (MeshPair& pair : pairs) {
        const auto source =
            pair.to.device || !pair.to.rail || !pair.to.address ? sources.end() : sources.find(*pair.to.address);
        if (source == sources.end()) continue;

        pair.to.device = source->second->device;
        if (!pair.to.host) pair.to.host = source->second->host;
    }
}

}  // namespace

std::vector<Suspect> judge_mesh(Mesh& mesh, const MeshContext& context) {
    complete_targets(mesh.pairs);

    std::vector<Suspect> suspects = find_suspects(mesh.pairs);
    const auto add = [&](std::vector<Suspect> more) { std::ranges::move(more, std::back_inserter(suspects)); };
    add(judge_bandwidth(mesh.pairs, context.routes, context.least_gbps));
    add(judge_round_trips(mesh.pairs, context.most_round_trip_us));
    add(judge_links(mesh));
    add(context.plans.empty() ? find_wrong_leaves(mesh.pairs) : compare_with_plans(mesh, context.plans));

    std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& each) {
        return std::pair(each.kind != Suspect::Kind::path, each.pairs);
    });
    unite_switches(suspects, mesh.pairs, context.switch_names);
    return suspects;
}

}  // namespace diag
