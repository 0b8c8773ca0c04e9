#include "checks/cable_checks.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {
namespace {

using Light = std::optional<double> Lane::*;
using Rate = std::optional<double> BitErrorRates::*;
constexpr std::array<std::pair<const char*, Rate>, 3> rates{
    {{"symbol", &BitErrorRates::symbol}, {"effective", &BitErrorRates::effective}, {"raw", &BitErrorRates::raw}}};

const Module* module_at(const SeenCable::Side& side) {
    return side.told != nullptr && side.told->module ? &*side.told->module : nullptr;
}

struct Weakness {
    std::string words;
    double dbm, least_dbm;
};

// The weakest lane, if it is below the module's limit or has less than half the light of its siblings.
std::optional<Weakness> weak_lane(const Module* module, Light light) {
    if (module == nullptr) return std::nullopt;
    std::vector<std::pair<double, std::size_t>> lanes;
    for (std::size_t at = 0; at < module->lanes.size(); ++at) {
        // A link is not up on a dark lane, so that one is another port's.
        if (module->lanes[at].*light > 0.002) lanes.emplace_back(dbm_of(*(module->lanes[at].*light)), at + 1);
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

std::optional<Finding> light_finding(const SeenCable& cable) {
    const auto finding = [&](std::size_t side, const Weakness& weak, const std::string& verdict,
                             const char* next_step) {
        return Finding{Severity::warning,
                       {cable.place(side)},
                       fmt::format("at \"{}\", {}: {}", cable.sides[side].at.name, weak.words, verdict),
                       next_step,
                       {weak.least_dbm, weak.dbm, "dbm"},
                       weak.least_dbm - weak.dbm};
    };
    for (std::size_t side = 0; cable.is_up && side < cable.sides.size(); ++side) {
        if (const auto weak = weak_lane(module_at(cable.sides[side]), &Lane::transmit_mw))
            return finding(side, *weak, "the light leaves weak, so it is that module",
                           "Replace the module at the first end");
    }
    for (std::size_t side = 0; cable.is_up && side < cable.sides.size(); ++side) {
        const Module* module = module_at(cable.sides[side]);
        const auto weak = weak_lane(module, &Lane::receive_mw);
        if (!weak) continue;
        const Module* far = cable.sides.size() == 2 ? module_at(cable.sides[1 - side]) : nullptr;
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

Findings dim_lanes(const CheckInput& input) {
    Findings findings;
    for (const SeenCable& cable : seen_cables(input.snapshot, input.tuning.ber_limits)) {
        if (auto finding = light_finding(cable)) findings.push_back(std::move(*finding));
    }
    return findings;
}

Findings bit_errors(const CheckInput& input) {
    Findings findings;
    for (const SeenCable& cable : seen_cables(input.snapshot, input.tuning.ber_limits)) {
        std::optional<Finding> worst;
        for (std::size_t side = 0; side < cable.sides.size(); ++side) {
            const auto& [at, told, most] = cable.sides[side];
            for (const auto& [name, rate] : rates) {
                if (told == nullptr || !(most.*rate) || told->ber.*rate <= 1.0001 * *(most.*rate)) continue;
                const double excess = *(told->ber.*rate) / *(most.*rate);
                if (worst && worst->weight >= excess) continue;
                worst = {
                    Severity::warning,
                    {cable.place(side)},
                    fmt::format("\"{}\" receives with a {} BER of {:.0e}, where the limit for {} with {} is {:.0e}",
                                at.name, name, *(told->ber.*rate), name_of(cable.rate.speed), fec_text(*told->fec),
                                *(most.*rate)),
                    "Clean and reseat this cable at both ends; if it stays, replace it",
                    {*(most.*rate), *(told->ber.*rate), "bit_error_ratio"},
                    excess};
            }
        }
        // Weak light is the cause, and says which end to touch.
        if (worst && !light_finding(cable)) findings.push_back(std::move(*worst));
    }
    return findings;
}

Finding too_hot(Place place, const char* what, double celsius, double most) {
    return {Severity::warning,
            {std::move(place)},
            fmt::format("{} is at {:.0f} C, and its limit is {:.0f}", what, celsius, most),
            "Check the fans, the airflow and the room",
            {most, celsius, "celsius"},
            celsius - most};
}

Findings hot(const CheckInput& input) {
    Findings findings;
    std::set<Guid> hot_switches;
    for (const FabricSnapshot& fabric : input.snapshot.fabrics) {
        for (const Asic& asic : input.snapshot.cables->asics) {
            const auto node = fabric.topology.find(asic.node_guid);
            if (node && asic.most_celsius && asic.celsius >= asic.most_celsius &&
                hot_switches.insert(asic.node_guid).second)
                findings.push_back(too_hot({end_of(fabric.topology, *node, input.names())}, "the switch", *asic.celsius,
                                           *asic.most_celsius));
        }
    }
    std::set<std::pair<Guid, std::string>> told;  // a twin-port module shows on two ports
    for (const SeenCable& cable : seen_cables(input.snapshot, {})) {
        for (std::size_t side = 0; side < cable.sides.size(); ++side) {
            const Module* module = module_at(cable.sides[side]);
            const Guid node = cable.sides[side].at.node_guid;
            if (module == nullptr || !module->celsius_bounds.high || module->celsius < module->celsius_bounds.high ||
                hot_switches.contains(node))
                continue;
            if (module->serial.empty() || told.emplace(node, module->serial).second)
                findings.push_back(too_hot(cable.place(side), "the module at the first end", *module->celsius,
                                           *module->celsius_bounds.high));
        }
    }
    return findings;
}

Findings firmware_mismatch(const CheckInput& input) {
    std::map<std::pair<std::uint16_t, std::string>, std::map<std::string, std::vector<Place>>> kinds;
    for (const FabricSnapshot& fabric : input.snapshot.fabrics) {
        for (const Asic& asic : input.snapshot.cables->asics) {
            const auto node = fabric.topology.find(asic.node_guid);
            if (node && !asic.firmware.empty() && !asic.psid.empty())
                kinds[{fabric.topology.nodes[*node].info.device_id(), asic.psid}][asic.firmware].push_back(
                    with_figure({end_of(fabric.topology, *node, input.names())}, asic.firmware));
        }
    }
    Findings findings;
    for (auto& [kind, versions] : kinds) {
        if (versions.size() < 2) continue;
        // Of two that are as common, the newer is the one to go to.
        const auto usual = versions.extract(std::ranges::max_element(versions, [](const auto& one, const auto& other) {
            return one.second.size() == other.second.size() ? natural_less(one.first, other.first)
                                                            : one.second.size() < other.second.size();
        }));
        Finding finding{.severity = Severity::warning,
                        .places = {},
                        .evidence = "",
                        .next_step = "Bring them to one version",
                        .subject = fmt::format("{} {}", kind.first, kind.second)};
        for (auto& [version, places] : versions) std::ranges::move(places, std::back_inserter(finding.places));
        finding.evidence = fmt::format("{} of PSID {} {} firmware {}{}, where {} of that kind {} {}",
                                       counted(finding.places.size(), "node"), kind.second,
                                       finding.places.size() == 1 ? "has" : "have", versions.begin()->first,
                                       versions.size() > 1 ? " or another" : "", usual.mapped().size(),
                                       usual.mapped().size() == 1 ? "has" : "have", usual.key());
        finding.facts = compared(0, finding.places.size(), "nodes");
        findings.push_back(std::move(finding));
    }
    return findings;
}

constexpr std::array<Check, 4> cable_table{{
    {"cable-light", Need::light, dim_lanes},
    {"cable-ber", Need::error_rates, bit_errors},
    {"overheating", Need::temperatures, hot},
    {"firmware-mismatch", Need::firmware, firmware_mismatch},
}};

}  // namespace

Place SeenCable::place(std::size_t first) const {
    Place ends{sides[first].at};
    if (sides.size() == 2) ends.push_back(sides[1 - first].at);
    return ends;
}

std::optional<double> SeenCable::margin_db() const {
    std::optional<double> least;
    const auto consider = [&](std::optional<double> larger, std::optional<double> smaller) {
        if (is_up && larger > 0 && smaller > 0)
            least = std::min(least.value_or(HUGE_VAL), 10 * std::log10(*larger / *smaller));
    };
    for (const Side& side : sides) {
        if (side.told == nullptr) continue;
        for (const auto& [name, which] : rates) consider(side.most.*which, side.told->ber.*which);
        if (!side.told->module) continue;
        for (const Lane& lane : side.told->module->lanes) {
            if (lane.receive_mw > 0.002) consider(lane.receive_mw, side.told->module->receive_bounds.low);
            consider(lane.transmit_mw, side.told->module->transmit_bounds.low);
        }
    }
    return least;
}

std::vector<SeenCable> seen_cables(const Snapshot& snapshot, const BerLimits& limits, bool with_empty) {
    const CableSurvey& survey = *snapshot.cables;
    std::vector<SeenCable> cables;
    for (const FabricSnapshot& fabric : snapshot.fabrics) {
        const Topology& topology = fabric.topology;
        const auto side_at = [&](PortRef at) {
            const CableEnd* told = survey.find(topology.nodes[at.node].guid(), "", at.port);
            return SeenCable::Side{end_of(topology, at, snapshot.names), told,
                                   told == nullptr ? BitErrorRates{}
                                                   : limits_for(limits, topology.port(at).rate.speed, *told,
                                                                survey.asic_of(told->node_guid))};
        };
        for (const CableEnd& end : survey.ends) {
            const auto node = topology.find(end.node_guid);
            if (!node || end.port > topology.nodes[*node].port_count()) continue;
            const PortRef at{*node, end.port};
            const Port& port = topology.port(at);
            if (!port.is_linked() && !with_empty && (!end.module || end.module->kind == Module::Kind::unplugged))
                continue;
            SeenCable cable{{side_at(at)}, port.rate, port.is_linked()};
            if (port.peer) cable.sides.push_back(side_at(*port.peer));
            // Each once, from its switch.
            const bool is_first = !port.peer || std::pair(!topology.nodes[at.node].is_switch(), at) <=
                                                    std::pair(!topology.nodes[port.peer->node].is_switch(), *port.peer);
            if (is_first || cable.sides[1].told == nullptr) cables.push_back(std::move(cable));
        }
    }
    for (const CableEnd& end : survey.ends) {
        if (end.device.empty() || !snapshot.host) continue;
        const bool is_up = std::ranges::any_of(snapshot.host->ports, [&](const HostPort& each) {
            return each.port.device == end.device && each.port.number <= end.port && each.port.is_up();
        });
        cables.push_back({{{{snapshot.host_name + " " + end.device, {}, {}, end.port, end.device}, &end}}, {}, is_up});
    }
    return cables;
}

void add_serials(Findings& findings, const Snapshot& snapshot) {
    for (Finding& finding : findings) {
        for (Place& place : finding.places) {
            for (End& end : place) {
                const CableEnd* told =
                    end.port ? snapshot.cables->find(end.device.empty() ? end.node_guid : Guid{}, end.device, *end.port)
                             : nullptr;
                if (told != nullptr && told->module) end.serial = told->module->serial;
            }
        }
    }
}

std::span<const Check> cable_checks() { return cable_table; }

}  // namespace diag
