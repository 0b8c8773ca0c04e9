#include "render/sign_off_page.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/mesh/speed.hpp"
#include "core/text.hpp"
#include "render/metrics.hpp"

namespace diag {
namespace {

constexpr std::string_view sign_off_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Bandwidth test</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .2rem .8rem .2rem 0; border-bottom: 1px solid #8886 }
</style>
)";

using PageRows = std::vector<std::vector<std::string>>;

std::string html_text(std::string_view text) {
    std::string escaped;
    for (const char c : printable(valid_utf8(text)))
        escaped += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", int{c}) : std::string(1, c);
    return escaped;
}

// The first row has the headings. A long table shows its start.
std::string section(std::string_view title, const PageRows& rows) {
    constexpr std::size_t most_rows = 20'000;
    if (rows.size() < 2) return "";

    std::string html = fmt::format("<h2>{}</h2>\n<table>\n", title);
    for (const auto& row : std::span(rows).first(std::min(rows.size(), most_rows + 1))) {
        html += "<tr>";
        for (const std::string& cell : row) html += (&row == rows.data() ? "<th>" : "<td>") + html_text(cell);
        html += '\n';
    }
    return html + "</table>\n" +
           (rows.size() > most_rows + 1 ? fmt::format("<p>And {} more.\n", rows.size() - 1 - most_rows) : "");
}

PageRows pair_rows(const Mesh& mesh) {
    std::vector<const MeshPair*> pairs;
    for (const MeshPair& pair : mesh.pairs) pairs.push_back(&pair);
    std::ranges::stable_sort(
        pairs, {}, [](const MeshPair* pair) { return std::pair(pair->state == MeshPair::State::ok, pair->gbps); });

    PageRows rows{{"From", "To", "Bandwidth", "Result"}};
    for (const MeshPair* pair : pairs)
        rows.push_back({pair->from.label(), pair->to.label(), pair->gbps ? bandwidth_text(*pair->gbps) : "",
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
    limits.push_back({"GPU memory was not used"});

    return fmt::format(
        "{}<h1>{}</h1>\n<p>{} of {} are healthy. {} were watched. This page was written at {}.\n{}{}{}{}"
        "<h2>Accepted by</h2>\n<p>Name, date and signature:\n</html>\n",
        sign_off_head, verdict, sound, counted(mesh.pairs.size(), "pair"), counted(mesh.links.size(), "link end"),
        to_iso_string(time), section("Suspects", faults), section("Not tested", limits),
        section("Links", link_rows(mesh)), section("Pairs, the slowest first", pair_rows(mesh)));
}

}  // namespace diag
