#include "ibmesh/report.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/mesh_verdict.hpp"
#include "core/text.hpp"
#include "render/metrics.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

using State = MeshPair::State;
using Pairs = std::vector<MeshPair>;

constexpr std::size_t max_columns = 24, max_listed = 8;

std::string losses_text(const std::optional<Losses>& losses) {
    return losses ? fmt::format("{}/{}", losses->lost, losses->sent) : "-";
}

std::string pair_table(const Pairs& pairs) {
    Table table({"FROM", "TO", "PROBE", ">LOST", ">FULL SIZE", ">ECHOES", ">ROUND TRIP", "RESULT"});
    for (const MeshPair& pair : pairs) {
        MeshEnd from = pair.from;
        from.host.reset();
        table.add({from.label(), pair.to.label(),
                   pair.flows   ? counted(pair.flows->sent, "flow")
                   : pair.small ? "kernel"
                                : "-",
                   losses_text(pair.small), losses_text(pair.full), losses_text(pair.echoes),
                   pair.round_trip_us ? fmt::format("{:.0f} us", *pair.round_trip_us) : "-",
                   std::string(pair.state == State::ok ? "ok" : meaning_of(pair.state))});
    }
    return table.text();
}

// The worst of the pairs between a row and a column.
std::string cell_of(const std::vector<const MeshPair*>& pairs) {
    if (pairs.empty()) return "";
    std::uint64_t percent = 0;
    bool untested = false;
    for (const MeshPair* pair : pairs) {
        if (pair->state > State::lossy) return "X";
        untested |= pair->state == State::untested;
        if (pair->state != State::lossy) continue;
        Losses all = pair->small.value_or(Losses{});
        all += pair->full.value_or(Losses{});
        percent = std::max<std::uint64_t>({percent, 1, 100ULL * all.lost / std::max(all.sent, 1U)});
    }
    if (percent > 0) return std::to_string(percent);
    return untested ? "?" : ".";
}

// Empty if it would be too wide.
std::string matrix(const Pairs& pairs, bool by_host) {
    const auto key_of = [&](const MeshEnd& end) {
        return by_host && end.host ? *end.host : end.address.value_or(end.label());
    };

    std::map<std::string, std::string, decltype(&natural_less)> labels(natural_less);
    std::map<std::pair<std::string, std::string>, std::vector<const MeshPair*>> cells;
    for (const MeshPair& pair : pairs) {
        for (const MeshEnd* end : {&pair.from, &pair.to}) {
            std::string& label = labels[key_of(*end)];
            if (label.empty() || end->device) label = by_host ? key_of(*end) : end->label();
        }
        if (labels.size() > max_columns) return "";
        cells[{key_of(pair.from), key_of(pair.to)}].push_back(&pair);
    }

    std::vector<std::string> headings{">", "FROM \\ TO"};
    for (std::size_t column = 1; column <= labels.size(); ++column) headings.push_back(fmt::format(">{}", column));
    Table table(headings);
    std::size_t number = 0;
    for (const auto& [from, label] : labels) {
        std::vector<std::string> row{std::to_string(++number), label};
        for (const auto& to : labels) row.push_back(cell_of(cells[{from, to.first}]));
        table.add(std::move(row));
    }
    return table.text() +
           "A dot is healthy, a number the percentage lost on the way out, X unreachable, and ? untested.\n";
}

std::string rail_table(const Pairs& pairs) {
    std::map<std::optional<std::uint8_t>, std::array<std::size_t, 4>> rails;
    for (const MeshPair& pair : pairs)
        ++rails[pair.from.rail].at(std::min<std::size_t>(static_cast<std::size_t>(pair.state), 3));
    Table table({"RAIL", ">OK", ">LOSSY", ">UNREACHABLE", ">UNTESTED"});
    for (const auto& [rail, counts] : rails)
        table.add({rail ? std::to_string(*rail) : "-", std::to_string(counts[1]), std::to_string(counts[2]),
                   std::to_string(counts[3]), std::to_string(counts[0])});
    return table.text();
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
    }

    const auto agentless =
        std::ranges::count_if(pairs, [](const MeshPair& pair) { return pair.state == State::ok && !pair.flows; });
    if (agentless > 0)
        tool.print("The MTU and the other paths of {} are untested: run ibmesh --serve on the peers for that.\n",
                   counted(static_cast<std::uint64_t>(agentless), "pair"));
}

Value record_of(const Suspect& suspect) {
    return Record{{"kind", name_of(suspect.kind)}, {"symptom", suspect.symptom}} + *pack(suspect.place).as<Record>() +
           Record{{"members", suspect.members.empty() ? Value() : pack(suspect.members)},
                  {"pairs", suspect.pairs},
                  {"reason", suspect.reason}};
}

Result<void> write_textfile(const std::string& path, const Mesh& mesh, const std::vector<Suspect>& suspects) {
    ReplacementFile file(path, ReplacementFile::Readers::others_too);
    MetricWriter out([&](std::string_view text) { file.write(text); });
    write_metrics(out, MeshResult{mesh, suspects, wall_now()});
    return file.commit();
}

}  // namespace

void report_mesh(Tool& tool, const Mesh& mesh, bool merged) {
    const std::vector<Suspect> suspects = find_suspects(mesh.pairs);
    for (const Error& error : mesh.errors) tool.report(error);
    if (!std::ranges::all_of(mesh.pairs, [](const MeshPair& pair) { return pair.state == State::ok; })) tool.status = 1;
    if (const auto path = tool.args.value("textfile")) write_textfile(*path, mesh, suspects).or_throw();
    if (tool.json()) {
        tool.add("suspects", Value::list_of(suspects, [](const Suspect& each) { return record_of(each); }));
        return tool.flush_json(
            false, LongList{"pairs", mesh.pairs.size(), [&](std::size_t at) { return pack(mesh.pairs[at]); }});
    }
    std::string text = merged ? matrix(mesh.pairs, false) : pair_table(mesh.pairs);
    if (text.empty()) text = matrix(mesh.pairs, true);
    tool.write(text.empty() ? rail_table(mesh.pairs) : text);
    print_verdict(tool, mesh.pairs, suspects);
}

}  // namespace diag::cli
