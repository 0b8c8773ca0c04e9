#include "checks/cabling/planned_cables.hpp"

#include <algorithm>

namespace diag::checks {
namespace {

// "pod.csv lines 2-9, 14". The facts have all of them.
std::string lines_text(const std::vector<PlanLine>& lines) {
    constexpr std::size_t most_runs = 12;

    std::string text;
    std::size_t runs = 0;
    for (auto first = lines.begin(); first != lines.end(); ++runs) {
        if (runs == most_runs) return fmt::format("{} and {} more", text, lines.end() - first);

        auto last = first;
        while (last + 1 != lines.end() && last[1].file == last->file && last[1].line == last->line + 1) ++last;

        if (first != lines.begin()) text += ", ";
        if (first == lines.begin() || first[-1].file != first->file)
            text += first->file + (lines.size() == 1 ? " line " : " lines ");
        text += first == last ? std::to_string(first->line) : fmt::format("{}-{}", first->line, last->line);
        first = last + 1;
    }
    return text;
}

}  // namespace

PlannedCables planned_cables(const std::vector<Plan>& plans) {
    PlannedCables cables;
    for (const Plan& plan : plans) {
        for (const PlanRow& row : plan.rows) {
            if (row.kind != PlanRow::Kind::cable) continue;
            cables.push_back({&plan, &row, &row.from, &row.to});
            cables.push_back({&plan, &row, &row.to, &row.from});
        }
    }
    return cables;
}

PlannedPorts planned_ports(const std::vector<Plan>& plans) {
    PlannedPorts ports;
    for (const PlannedCable& cable : planned_cables(plans)) {
        if (cable.near->node_guid) ports[cable.near->socket()].push_back(cable);
    }
    return ports;
}

void cite(Finding& finding, const PlannedCables& cables) {
    std::set<std::pair<const Plan*, std::size_t>> lines;
    for (const PlannedCable& cable : cables) lines.emplace(cable.plan, cable.row->line);

    for (const auto& [plan, line] : lines) finding.facts.plan_lines.push_back({plan->file, line});
    if (!lines.empty()) finding.evidence += " (" + lines_text(finding.facts.plan_lines) + ")";
}

void cite(Finding& finding, const PlannedPorts& ports) {
    PlannedCables cables;
    for (const Place& place : finding.places) {
        const auto found = ports.find({place[0].node_guid, place[0].port.value_or(0)});
        if (found != ports.end()) std::ranges::copy(found->second, std::back_inserter(cables));
    }
    cite(finding, cables);
}

std::string device_of(const PlanEnd& end) {
    const std::vector<std::string_view> words = words_in(end.device);
    return words.size() == 2 && is_factory_name(words[1]) ? std::string(words[0]) : end.device;
}

PortRef port_at(const Topology& topology, Socket socket) { return {*topology.find(socket.first), socket.second}; }

}  // namespace diag::checks
