#include "render/sign_off_page.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/mesh/speed.hpp"
#include "core/text.hpp"
#include "render/mesh_matrix.hpp"
#include "render/metrics.hpp"

namespace diag {
namespace {

constexpr std::string_view sign_off_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ibmesh</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid #8886 }
.scrolls { overflow-x: auto }
.scrolls td { min-width: 5.5em }
.matrix { width: auto; font-size: .85em; print-color-adjust: exact }
.matrix :is(th, td) { min-width: 1.4em; padding: 0 .2em; text-align: center; white-space: nowrap; border: 1px solid #8886 }
.matrix th:first-child { text-align: left }
.matrix .poor { background: #f5b800; color: #000 }
.matrix .bad { background: #b3134f; color: #fff }
@media print { :root { font-size: 10px } .scrolls { overflow: visible } }
</style>
)";

using PageRows = std::vector<std::vector<std::string>>;

std::string html_text(std::string_view text) {
    std::string escaped;
    for (const char c : printable(valid_utf8(text)))
        escaped += c == '<' || c == '>' || c == '&' || c == '"' ? fmt::format("&#{};", int{c}) : std::string(1, c);
    return escaped;
}

// The first row has the headings. A long table shows its start.
std::string section(std::string_view title, const PageRows& rows) {
    constexpr std::size_t most_rows = 20'000;
    if (rows.size() < 2) return "";

    std::string html = fmt::format("<h2>{}</h2>\n<div class=scrolls><table>\n", title);
    for (const auto& row : std::span(rows).first(std::min(rows.size(), most_rows + 1))) {
        html += "<tr>";
        for (const std::string& cell : row) html += (&row == rows.data() ? "<th>" : "<td>") + html_text(cell);
        html += '\n';
    }
    return html + "</table></div>\n" +
           (rows.size() > most_rows + 1 ? fmt::format("<p>And {} more.\n", rows.size() - 1 - most_rows) : "");
}

bool has_load(const Mesh& mesh) {
    return std::ranges::any_of(mesh.pairs, [](const MeshPair& pair) { return pair.is_load || pair.gbps; });
}

// Its bandwidth, or else its round trip.
std::string figure_of(const MeshPair& pair) {
    if (pair.gbps) return bandwidth_text(*pair.gbps);
    return pair.round_trip_us ? fmt::format("{:.0f} us", *pair.round_trip_us) : "";
}

std::string matrix_cell(const MeshPair* pair) {
    using enum MeshPair::State;
    if (pair == nullptr) return "<td>";

    const char* look = pair->state <= ok ? "" : pair->has_answered() ? " class=poor" : " class=bad";
    return fmt::format(R"(<td{} title="{}">{})", look,
                       html_text(fmt::format("{} to {} {}", pair->from.label(), pair->to.label(), figure_of(*pair))),
                       html_text(sign_of(pair)));
}

std::string matrix_section(const Mesh& mesh) {
    constexpr std::size_t most_ports = 32;
    constexpr std::size_t most_hosts = 64;
    MeshMatrix matrix = matrix_of(mesh.pairs, false, most_ports);
    if (matrix.left_out != 0) matrix = matrix_of(mesh.pairs, true, most_hosts);

    std::string html = "<h2>Matrix</h2>\n<div class=scrolls><table class=matrix>\n<tr><th>From \\ to";
    for (std::size_t column = 1; column <= matrix.labels.size(); ++column) html += fmt::format("<th>{}", column);
    for (std::size_t at = 0; at < matrix.labels.size(); ++at) {
        html += fmt::format("\n<tr><th>{} {}", at + 1, html_text(matrix.labels[at]));
        for (const MeshPair* worst : matrix.cells[at]) html += matrix_cell(worst);
    }

    std::string legend(matrix_legend);
    std::ranges::replace(legend, '\n', ' ');
    if (matrix.left_out != 0)
        legend += fmt::format("{} with fewer faults are left out.", counted(matrix.left_out, "host"));
    return html + "\n</table></div>\n<p>Each cell has the worst pair between the two. " + html_text(legend) + "\n";
}

PageRows pair_rows(const Mesh& mesh) {
    std::vector<const MeshPair*> pairs;
    for (const MeshPair& pair : mesh.pairs) pairs.push_back(&pair);
    std::ranges::stable_sort(
        pairs, {}, [](const MeshPair* pair) { return std::pair(pair->state == MeshPair::State::ok, pair->gbps); });

    PageRows rows{{"From", "To", has_load(mesh) ? "Bandwidth" : "Round trip", "Result"}};
    for (const MeshPair* pair : pairs)
        rows.push_back({pair->from.label(), pair->to.label(), figure_of(*pair),
                        std::string(pair->state == MeshPair::State::ok ? "ok" : meaning_of(pair->state))});
    return rows;
}

PageRows link_rows(const Mesh& mesh) {
    std::vector<LoadedLink> links = mesh.links;
    std::ranges::stable_sort(
        links, {}, [](const LoadedLink& link) { return std::pair(!link.has_failed(), link.errors.has_value()); });
    const auto count = [](std::optional<std::uint64_t> number) {
        return number ? std::to_string(*number) : "not known";
    };

    PageRows rows{{"Port", "Cabled to", "Watched for", "Received", "Errors", "Times down"}};
    for (const LoadedLink& link : links)
        rows.push_back({fmt::format("{} port {}", link.name, link.port),
                        link.peer_name ? fmt::format("{} port {}", *link.peer_name, link.peer_port.value_or(0)) : "",
                        to_rough_string(milliseconds(std::llround(std::min(link.seconds, 1e9) * 1000))),
                        link.received_bytes ? with_prefix(static_cast<double>(*link.received_bytes), "B") : "not known",
                        count(link.errors), count(link.times_down)});
    return rows;
}

}  // namespace

std::string sign_off_page(const Mesh& mesh, const std::vector<Suspect>& suspects, WallTime time) {
    const auto sound = static_cast<std::size_t>(std::ranges::count(mesh.pairs, MeshPair::State::ok, &MeshPair::state));
    const bool is_complete = mesh.errors.empty() && sound == mesh.pairs.size();
    const char* verdict = !suspects.empty() ? "Failed" : is_complete ? "Passed" : "Incomplete";

    PageRows faults{{"Part", "What was seen", "Next step"}};
    for (const Suspect& each : suspects)
        faults.push_back(
            {std::string(name_of(each.kind)) + " " + place_label(each), each.reason, std::string(next_step_for(each))});

    PageRows limits{{"What"}};
    for (const Error& error : mesh.errors) limits.push_back({error.message});
    for (const std::string& note : mesh.notes) limits.push_back({note});
    if (mesh.links.empty()) limits.push_back({"No link's errors were read, since this was no burn-in"});
    limits.push_back({has_load(mesh) ? "GPU memory was not used" : "The bandwidth was not tested"});

    return fmt::format(
        "{}<h1>{}</h1>\n<p>{} of {} are healthy. {} were watched. This page was written at {}.\n{}{}{}{}{}"
        "<h2>Accepted by</h2>\n<p>Name, date and signature:\n</html>\n",
        sign_off_head, verdict, sound, counted(mesh.pairs.size(), "pair"), counted(mesh.links.size(), "link end"),
        to_iso_string(time), section("Suspects", faults), matrix_section(mesh), section("Not tested", limits),
        section("Links", link_rows(mesh)), section("Pairs, the slowest first", pair_rows(mesh)));
}

}  // namespace diag
