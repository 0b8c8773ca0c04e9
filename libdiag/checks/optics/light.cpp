#include "checks/optics/light.hpp"

#include <algorithm>

namespace diag::checks {
namespace {

using Light = std::optional<double> Lane::*;

struct Weakness {
    std::string words;
    double dbm, least_dbm;
};

// The weakest lane, if it is below the module's limit or has less than half the light of its siblings.
std::optional<Weakness> weak_lane(const Module* module, Light light) {
    if (module == nullptr) return std::nullopt;

    std::vector<std::pair<double, std::size_t>> lanes;
    for (std::size_t at = 0; at < module->lanes.size(); ++at) {
        if (module->lanes[at].*light > dark_mw) lanes.emplace_back(dbm_of(*(module->lanes[at].*light)), at + 1);
    }
    if (lanes.empty()) return std::nullopt;

    std::ranges::sort(lanes);
    const auto [dbm, lane] = lanes[0];
    const std::string seen =
        fmt::format("lane {} {} {:.1f} dBm", lane, light == &Lane::receive_mw ? "receives" : "sends", dbm);

    const auto limit = (light == &Lane::receive_mw ? module->receive_bounds : module->transmit_bounds).low;
    if (limit && dbm < dbm_of(*limit))
        return Weakness{fmt::format("{}, below the module's limit of {:.1f}", seen, dbm_of(*limit)), dbm,
                        dbm_of(*limit)};

    const double usual = lanes[lanes.size() / 2].first;
    if (usual - dbm > (module->in_whole_dbm ? 4.5 : 3.5))
        return Weakness{fmt::format("{}, where its siblings have {:.1f}", seen, usual), dbm, usual};
    return std::nullopt;
}

}  // namespace

std::vector<SeenCable> cables_to_judge(const Evidence& evidence, Report& report) {
    const Snapshot& snapshot = evidence.snapshot;
    if (!snapshot.cables) {
        report.cannot_run(Missing::cable_survey);
        return {};
    }

    for (const FabricSnapshot& seen : snapshot.fabrics) {
        const FabricEvidence fabric(evidence, seen);
        const auto was_read = [&](PortRef at) {
            return snapshot.cables->find(seen.topology.nodes[at.node].guid(), "", at.port) != nullptr;
        };
        for (const SeenPort& cable : fabric.cables()) {
            if (!fabric.planes.leads(cable.at) || was_read(cable.at) || was_read(*cable.near().peer)) continue;
            for (const PortRef end : {cable.at, *cable.near().peer})
                report.not_judged(fabric.port(end), Missing::module);
        }
    }
    return seen_cables(snapshot, evidence.settings.ber_limits_for(snapshot));
}

std::optional<Finding> weak_light(const SeenCable& cable) {
    if (!cable.is_up) return std::nullopt;
    const auto finding = [&](std::size_t side, const Weakness& weak, const char* verdict, const char* next_step) {
        return Finding{.places = {cable.place(side)},
                       .evidence = fmt::format("at \"{}\", {}: {}", cable.sides[side].at.name, weak.words, verdict),
                       .next_step = next_step,
                       .facts = {weak.least_dbm, weak.dbm, "dbm"},
                       .weight = weak.least_dbm - weak.dbm};
    };

    for (std::size_t side = 0; side < cable.sides.size(); ++side) {
        if (const auto weak = weak_lane(cable.sides[side].module(), &Lane::transmit_mw))
            return finding(side, *weak, "the light leaves weak, so it is that module",
                           "Replace the module at the first end");
    }

    for (std::size_t side = 0; side < cable.sides.size(); ++side) {
        const Module* module = cable.sides[side].module();
        const auto weak = weak_lane(module, &Lane::receive_mw);
        if (!weak) continue;

        const Module* far = cable.sides.size() == 2 ? cable.sides[1 - side].module() : nullptr;
        if (far == nullptr || far->lanes.empty() || !far->lanes[0].transmit_mw)
            return finding(side, *weak, "what the far end sends is not known",
                           "Clean the fibre at both ends; if it stays, check the module at the far end");
        return finding(side, *weak, "the light leaves the far end well, so it is the fibre",
                       module->kind == Module::Kind::active_cable
                           ? "Replace this cable"
                           : "Clean the fibre at both ends, beginning with the first; if it stays, replace it");
    }
    return std::nullopt;
}

}  // namespace diag::checks
