#include "ibmesh/report.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/mesh/speed.hpp"
#include "core/text.hpp"
#include "render/finding_records.hpp"
#include "render/mesh_matrix.hpp"
#include "render/metrics.hpp"
#include "render/sign_off_page.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

using State = MeshPair::State;
using Pairs = std::vector<MeshPair>;

constexpr std::size_t max_columns = 24, max_listed = 8;

std::string losses_text(const std::optional<Losses>& losses) {
    return losses ? fmt::format("{}/{}", losses->lost, losses->sent) : "-";
}

std::string time_text(std::optional<double> microseconds) {
    return microseconds ? fmt::format("{:.0f} us", *microseconds) : "-";
}
std::string result_text(const MeshPair& pair) {
    return std::string(pair.state == State::ok ? "ok" : meaning_of(pair.state));
}

std::string load_table(const Pairs& pairs) {
    Table table({"FROM", "TO", ">BANDWIDTH", ">AT FIRST", ">SLOWEST CONNECTION", "RESULT"});
    for (const MeshPair& pair : pairs) {
        const auto text = [](std::optional<double> gbps) { return gbps ? bandwidth_text(*gbps) : "-"; };
        const bool has_connections = pair.connection_gbps && !pair.connection_gbps->empty();
        table.add({pair.from.label(), pair.to.label(), text(pair.gbps), text(pair.first_gbps),
                   has_connections ? bandwidth_text(std::ranges::min(*pair.connection_gbps)) : "-", result_text(pair)});
    }
    return table.text();
}

std::string link_table(const std::vector<LoadedLink>& links) {
    const auto count = [](std::optional<std::uint64_t> number) { return number ? std::to_string(*number) : "-"; };

    Table table({"PORT", "CABLED TO", ">RECEIVED", ">ERRORS", ">TIMES DOWN"});
    for (const LoadedLink& link : links) {
        if (links.size() > max_columns && !link.has_failed()) continue;

        table.add({fmt::format("{} port {}", link.name, link.port),
                   link.peer_name ? fmt::format("{} port {}", *link.peer_name, link.peer_port.value_or(0)) : "-",
                   link.received_bytes ? with_prefix(static_cast<double>(*link.received_bytes), "B") : "-",
                   count(link.errors), count(link.times_down)});
    }

    const auto clean =
        std::ranges::count_if(links, [](const LoadedLink& link) { return link.errors && !link.has_failed(); });
    return fmt::format("\n{}{} of {} stayed up without an error.\n", table.empty() ? "" : table.text(), clean,
                       counted(links.size(), "link end"));
}

std::string pair_table(const Pairs& pairs) {
    if (std::ranges::all_of(pairs, [](const MeshPair& pair) { return pair.is_load.has_value(); }))
        return load_table(pairs);

    Table table({"FROM", "TO", "PROBE", ">LOST", ">FULL SIZE", ">ECHOES", ">ROUND TRIP", ">SLOW TAIL", "RESULT"});
    for (const MeshPair& pair : pairs) {
        MeshEnd from = pair.from;
        from.host.reset();
        table.add({from.label(), pair.to.label(),
                   pair.flows   ? counted(pair.flows->sent, "flow")
                   : pair.small ? "kernel"
                                : "-",
                   losses_text(pair.small), losses_text(pair.full), losses_text(pair.echoes),
                   time_text(pair.round_trip_us), time_text(pair.tail_round_trip_us), result_text(pair)});
    }
    return table.text();
}

// Empty if it would be too wide.
std::string matrix(const Pairs& pairs, bool by_host) {
    const MeshMatrix made = matrix_of(pairs, by_host, max_columns);
    if (made.left_out != 0) return "";

    std::vector<std::string> headings{">", "FROM \\ TO"};
    for (std::size_t column = 1; column <= made.labels.size(); ++column) headings.push_back(fmt::format(">{}", column));
    Table table(headings);
    for (std::size_t at = 0; at < made.labels.size(); ++at) {
        std::vector<std::string> row{std::to_string(at + 1), made.labels[at]};
        for (const MeshPair* worst : made.cells[at]) row.push_back(sign_of(worst));
        table.add(std::move(row));
    }
    return table.text() + std::string(matrix_legend);
}

std::string rail_table(const Pairs& pairs) {
    constexpr auto unreachable = static_cast<std::size_t>(State::lossy) + 1;

    std::map<std::optional<std::uint8_t>, std::array<std::size_t, unreachable + 1>> rails;
    for (const MeshPair& pair : pairs)
        ++rails[pair.from.rail].at(std::min(static_cast<std::size_t>(pair.state), unreachable));

    Table table({"RAIL", ">OK", ">LATE", ">SLOW", ">LOSSY", ">UNREACHABLE", ">UNTESTED"});
    for (auto& [rail, counts] : rails) {
        std::vector<std::string> row{rail ? std::to_string(*rail) : "-"};
        std::ranges::rotate(counts, counts.begin() + 1);
        for (const std::size_t count : counts) row.push_back(std::to_string(count));
        table.add(std::move(row));
    }
    return table.text();
}

// A table of many pairs has no room for their figures.
std::string bandwidth_summary(const Pairs& pairs) {
    std::vector<double> all;
    for (const MeshPair& pair : pairs) {
        if (pair.gbps) all.push_back(*pair.gbps);
    }
    if (all.empty()) return "";

    std::ranges::sort(all);
    return fmt::format("The pairs carry from {} to {}, and {} in the median.\n", bandwidth_text(all.front()),
                       bandwidth_text(all.back()), bandwidth_text(all[all.size() / 2]));
}

// What the figures rest on, where that is less than a reader would think.
void add_caveats(Mesh& mesh) {
    const auto count = [&](const auto& is_one) {
        return static_cast<std::uint64_t>(std::ranges::count_if(mesh.pairs, is_one));
    };

    const auto once = count([](const MeshPair& pair) { return pair.state == State::slow && !pair.first_gbps; });
    if (once > 0) mesh.notes.push_back("Measured only once, and not again alone: " + counted(once, "slow pair"));

    const auto loaded = count([](const MeshPair& pair) { return pair.gbps.has_value(); });
    const auto rated = count([](const MeshPair& pair) { return pair.gbps && pair.from.rate_gbps; });
    if (loaded > 0 && rated == 0)
        mesh.notes.emplace_back("The links' rates are not known, so only --min-gbps can show that all pairs are slow");
}

void print_verdict(Tool& tool, const Pairs& pairs, const std::vector<Suspect>& suspects) {
    const auto good = static_cast<std::size_t>(std::ranges::count(pairs, State::ok, &MeshPair::state));
    tool.print("\n{} of {} healthy. {}\n", good, counted(pairs.size(), "pair"),
               suspects.empty() ? "No suspect." : "Suspects, likeliest first:");

    for (const Suspect& suspect : suspects) {
        const std::string place = suspect.kind == Suspect::Kind::group ? "" : place_label(suspect);
        tool.print("  {}{}{}: {}.\n", name_of(suspect.kind), place.empty() ? "" : " ", printable(place),
                   printable(suspect.reason));
        for (const MeshEnd& member : std::span(suspect.members).first(std::min(suspect.members.size(), max_listed)))
            tool.print("    {}\n", printable(member.label()));
        if (suspect.members.size() > max_listed) tool.print("    and {} more\n", suspect.members.size() - max_listed);
        tool.print("    next: {}\n", next_step_for(suspect));
    }

    const auto agentless = std::ranges::count_if(
        pairs, [](const MeshPair& pair) { return pair.state == State::ok && !pair.flows && !pair.is_load; });
    if (agentless > 0)
        tool.print("The MTU and the other paths of {} are untested: run ibmesh --serve on the peers for that.\n",
                   counted(static_cast<std::uint64_t>(agentless), "pair"));
}

Value record_of(const Suspect& suspect, const FabricRoutes* routes) {
    return Record{{"kind", name_of(suspect.kind)}, {"symptom", suspect.symptom}} + *pack(suspect.place).as<Record>() +
           Record{{"name", unless_empty(suspect.name)},
                  {"place", suspect.fabric_port ? fabric_place(*routes, *suspect.fabric_port) : Value()},
                  {"members", suspect.members.empty() ? Value() : pack(suspect.members)},
                  {"pairs", suspect.pairs},
                  {"reason", suspect.reason},
                  {"next_step", next_step_for(suspect)}};
}

}  // namespace

Value fabric_place(const FabricRoutes& routes, PortRef at) {
    const Topology& topology = routes.topology();
    const Place place =
        at.port == 0 ? Place{end_of(topology, at.node, routes.names())} : cable_at(topology, at, routes.names());
    return Value::list_of(place, [](const End& end) { return diag::record_of(end); });
}

std::string metrics_text(const Mesh& mesh, const std::vector<Suspect>& suspects) {
    std::string text;
    MetricWriter out([&](std::string_view piece) { text += piece; });
    write_metrics(out, MeshResult{mesh, suspects, wall_now()});
    return text;
}

Result<void> write_for_others(const std::string& path, std::string_view text) {
    ReplacementFile file(path, ReplacementFile::Readers::others_too);
    file.write(text);
    return file.commit();
}

void report_mesh(Tool& tool, Mesh mesh, const MeshKnowledge& knowledge, bool merged) {
    const std::vector<Suspect> suspects = judge_mesh(mesh, knowledge.context);
    mesh.add({.notes = knowledge.notes});
    const std::size_t lasting_notes = mesh.notes.size();  // the others would not hold for a later merge
    add_caveats(mesh);

    for (const Error& error : mesh.errors) tool.report(error);
    if (!suspects.empty() ||
        !std::ranges::all_of(mesh.pairs, [](const MeshPair& pair) { return pair.state == State::ok; }))
        tool.status = 1;

    if (const auto path = tool.args.value("textfile")) write_for_others(*path, metrics_text(mesh, suspects)).or_throw();
    if (const auto path = tool.args.value("html"))
        write_for_others(*path, sign_off_page(mesh, suspects, wall_now())).or_throw();

    if (tool.json()) {
        tool.add("suspects", Value::list_of(suspects, [&](const Suspect& each) {
                     return record_of(each, knowledge.context.routes);
                 }));
        tool.add("notes", Value::list_of(std::span(mesh.notes).first(lasting_notes)));
        if (!mesh.links.empty()) tool.add("links", pack(mesh.links));
        return tool.flush_json(
            false, LongList{"pairs", mesh.pairs.size(), [&](std::size_t at) { return pack(mesh.pairs[at]); }});
    }

    std::string text = merged ? matrix(mesh.pairs, false) : pair_table(mesh.pairs);
    if (text.empty()) text = matrix(mesh.pairs, true);
    tool.write(text.empty() ? rail_table(mesh.pairs) : text);
    if (merged) tool.write(bandwidth_summary(mesh.pairs));
    if (!mesh.links.empty()) tool.write(link_table(mesh.links));

    print_verdict(tool, mesh.pairs, suspects);
    for (const std::string& note : mesh.notes) tool.print("{}.\n", printable(note));
}

}  // namespace diag::cli
