#include "ibdoctor/diagnosis_output.hpp"

#include <unistd.h>

#include "cli/host_options.hpp"
#include "cli/verdict.hpp"
#include "core/text.hpp"
#include "render/records.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

std::string heading(const Finding& finding) {
    if (finding.acknowledged) return "acknowledged";

    constexpr std::array<std::pair<const char*, const char*>, 3> looks{
        {{"note", "2"}, {"WARNING", "1;33"}, {"CRITICAL", "1;31"}}};
    const auto& [word, colour] = looks.at(static_cast<std::size_t>(finding.severity));
    return takes_colour(STDOUT_FILENO) ? fmt::format("\x1b[{}m{}\x1b[0m", colour, word) : word;
}

void print_finding(const Tool& tool, const Finding& finding, std::size_t most_places) {
    tool.print("{} {}: {}\n", heading(finding), finding.check, printable(finding.evidence));
    for (const Place& place : std::span(finding.places).first(std::min(most_places, finding.places.size())))
        tool.print("    at {}\n",
                   printable(to_string(place) +
                             (place[0].figure.empty() || finding.places.size() == 1 ? "" : ": " + place[0].figure)));
    if (finding.places.size() > most_places)
        tool.print("    and at {} more; -v lists them\n", finding.places.size() - most_places);
    tool.print("    next: {}\n", printable(finding.next_step.text));
    if (finding.held)
        tool.print("    seen at {}; it stays raised until {}\n", to_local_string(finding.held->last_seen),
                   to_local_string(finding.held->until));
    if (finding.acknowledged)
        tool.print("    set aside until {}: {}\n", to_local_string(finding.acknowledged->until),
                   printable(finding.acknowledged->reason));
    tool.print("{}\n", finding.severity == Severity::note ? "" : "    id: " + finding.id + "\n");
}

struct JobLink {
    PortRef at;
    std::uint64_t out, back;
};

}  // namespace

void print_findings(Tool& tool, const Diagnosis& diagnosis) {
    const bool all = tool.args.has("verbose");
    const auto is_alike = [](const Finding& one, const Finding& other) {
        return one.check == other.check && one.severity == other.severity &&
               one.acknowledged.has_value() == other.acknowledged.has_value();
    };

    // The findings of one check and severity stand together, worst first.
    for (auto first = diagnosis.findings.begin(); first != diagnosis.findings.end();) {
        const auto end = std::find_if_not(first, diagnosis.findings.end(),
                                          [&](const Finding& each) { return is_alike(*first, each); });
        const std::ptrdiff_t count = end - first;
        const std::ptrdiff_t most = first->severity == Severity::note ? 3 : 5;
        const std::ptrdiff_t shown = all ? count : std::min(count, most);

        for (const Finding& finding : std::span(first, first + shown)) print_finding(tool, finding, all ? SIZE_MAX : 4);
        if (shown < count)
            tool.print("{} {}: {} more, of {} in all; -v lists them\n\n", heading(*first), first->check, count - shown,
                       count);
        first = end;
    }
}

void print_job(Tool& tool, const FabricSnapshot& fabric) {
    const Topology& topology = fabric.topology;
    const std::map<PortRef, std::uint64_t>& load = fabric.routes->load;
    std::vector<JobLink> links;
    const bool adaptive = !fabric.adaptive.empty();
    for (const PortRef at : fabric.job_ports) {
        const PortRef peer = *topology.port(at).peer;
        const std::uint64_t out = load.contains(at) ? load.at(at) : 0;
        const std::uint64_t back = load.contains(peer) ? load.at(peer) : 0;
        if (std::pair(out, peer) >= std::pair(back, at) || !fabric.job_ports.contains(peer))
            links.push_back({at, out, back});
    }
    const auto joins_switches = [&](const JobLink& link) {
        return topology.nodes[link.at.node].is_switch() &&
               topology.nodes[topology.port(link.at).peer->node].is_switch();
    };
    std::ranges::stable_sort(links, std::greater(),
                             [&](const JobLink& link) { return std::pair(joins_switches(link), link.out); });
    // A host's own link carries a route to every other port. A link between switches with more is a bottleneck.
    std::uint64_t on_a_host_link = 0;
    for (const JobLink& link : links) on_a_host_link = std::max(on_a_host_link, joins_switches(link) ? 0 : link.out);

    const std::size_t most = tool.args.has("verbose") ? links.size() : 60;
    Table table({"FROM", ">PORT", "TO", ">PORT", "RATE", ">ROUTES", ">BACK", "SHARED"});
    Value::List records;
    std::size_t shared = 0;
    for (const JobLink& link : links) {
        const Place ends = cable_at(topology, link.at, tool.names());
        const bool is_shared = !adaptive && joins_switches(link) && link.out > 1;
        const bool is_bottleneck = !adaptive && joins_switches(link) && link.out > on_a_host_link;
        shared += is_bottleneck ? 1 : 0;
        if (records.size() < most) {
            table.add({ends[0].name, port_text(ends[0].panel, *ends[0].port), ends[1].name,
                       port_text(ends[1].panel, *ends[1].port), to_string(topology.port(link.at).rate),
                       std::to_string(link.out), std::to_string(link.back),
                       is_bottleneck ? "heavily" : std::string(is_shared ? "yes" : "")});
        }
        records.emplace_back(Record{{"from", record_of(ends[0])},
                                    {"to", record_of(ends[1])},
                                    {"routes", link.out},
                                    {"routes_back", link.back},
                                    {"shared", adaptive ? Value() : is_shared},
                                    {"bottleneck", adaptive ? Value() : is_bottleneck}});
    }
    if (adaptive) {
        tool.print(
            "Adaptive routing is on, so these are the {} on all shortest paths. The counts are of one possible path "
            "for each of the {}.\n\n",
            counted(links.size(), "link"), counted(fabric.routes->pairs, "route"));
    } else {
        tool.print("{} over {}, assuming static routes.\n", counted(fabric.routes->pairs, "route"),
                   counted(links.size(), "link"));
        if (shared != 0)
            tool.print("Possible bottlenecks, marked \"heavily\": {} with more routes than a host's own link has.\n",
                       counted(shared, "link"));
        tool.write("\n");
    }
    tool.write(table.text());
    if (links.size() > most) tool.print("({} more; -v lists them)\n", links.size() - most);
    tool.add("assumes", adaptive ? "adaptive routing over all shortest paths" : "static routes");
    tool.add("links", std::move(records));
    list_unidentified(tool, topology, fabric.hosts.unidentified);
    tool.write("\n");
}

}  // namespace diag::cli
