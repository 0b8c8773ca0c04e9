#include "ibdoctor/summary.hpp"

#include "checks/unknowns.hpp"
#include "cli/verdict.hpp"
#include "render/coverage_report.hpp"

namespace diag::cli {
namespace {

std::string name_in_host(const HostSnapshot& host, const HostPort& each) {
    const bool is_alone =
        count_of(host.ports, [&](const HostPort& other) { return other.port.device == each.port.device; }) == 1;
    return (is_alone ? each.port.device : fmt::format("{}/{}", each.port.device, each.port.number)) +
           (each.bond ? " (" + each.bond->name + ")" : "");
}

std::string roles_line(const HostSnapshot& host, const std::vector<PortRole>& roles, bool all) {
    constexpr std::array titles{"Rails",       "Front end or storage", "Unused",
                                "Disabled",    "NVLink management",    "Virtual functions",
                                "Representors"};

    std::map<PortRole, std::vector<std::string>> names;
    std::vector<std::string> gpus;
    for (std::size_t at = 0; at < roles.size(); ++at) {
        const HostPort& each = host.ports[at];
        names[roles[at]].push_back(name_in_host(host, each));
        if (each.gpu && roles[at] == PortRole::rail)
            gpus.push_back(fmt::format("{} {} ({})", each.port.device, each.gpu->address, each.gpu->relation));
    }

    std::vector<std::string> sentences;
    for (auto& [role, ports] : names) {
        const std::size_t shown =
            role >= PortRole::virtual_function && !all ? std::min<std::size_t>(4, ports.size()) : ports.size();
        const std::string rest = ports.size() > shown ? fmt::format(" and {} more", ports.size() - shown) : "";
        ports.resize(shown);
        sentences.push_back(
            fmt::format("{}: {}{}.", titles.at(static_cast<std::size_t>(role)), join(ports, ", "), rest));
    }
    if (!gpus.empty()) sentences.push_back("Nearest GPUs: " + join(gpus, ", ") + ".");
    return join(sentences, " ");
}

bool applies(const Coverage& coverage) {
    return coverage.total() != 0 || coverage.main_reason().kind != Reason::Kind::not_applicable;
}

// A family stands for its checks if all of them that apply here are among `checks`.
std::string names_of(const Checks& checks, const Diagnosis& diagnosis) {
    std::vector<std::string> words;
    for (const CheckFamily& family : check_families()) {
        std::vector<std::string> own;
        for (const Check* check : family.checks) {
            if (std::ranges::count(checks, check) != 0) own.emplace_back(check->name);
        }

        const std::size_t applying =
            count_of(family.checks, [&](const Check* check) { return applies(*diagnosis.coverage_of(check->name)); });
        if (!own.empty()) words.push_back(own.size() == applying ? std::string(family.name) : join(own, ", "));
    }
    return join(words, ", ");
}

std::vector<CoverageLine> most_wanted_first(std::vector<CoverageLine> lines, const CheckSettings& settings) {
    std::set<const Check*> requested;
    for (const CheckRequest& request : settings.requests)
        requested.insert(request.checks.begin(), request.checks.end());

    std::ranges::stable_partition(lines, [&](const CoverageLine& line) {
        return std::ranges::any_of(line.checks, [&](const Check* check) { return requested.contains(check); });
    });
    return lines;
}

// `others` are the partial checks that have no line of their own.
std::string last_line(const Diagnosis& diagnosis, const Checks& others) {
    Checks whole;
    std::map<Missing, Checks> not_asked;
    for (const Coverage& coverage : diagnosis.coverage) {
        if (coverage.judged != 0 && !is_partial(coverage)) whole.push_back(coverage.check);
        if (coverage.has(Reason::Kind::not_asked)) not_asked[coverage.main_reason().missing].push_back(coverage.check);
    }

    std::vector<std::string> more;
    for (const auto& [missing, checks] : not_asked) {
        if (const char* option = command_for(reason_for(missing).advice)) more.emplace_back(option);
    }

    std::string line = others.empty() ? "Checked: " + (whole.empty() ? "nothing in full" : names_of(whole, diagnosis))
                                      : "Not judged in full: " + names_of(others, diagnosis);
    if (!more.empty()) line += ". More checks come with " + join(more, ", ");
    return line + ". -v lists all.";
}

void print_all_coverage(const Tool& tool, const Diagnosis& diagnosis) {
    for (const Coverage& coverage : diagnosis.coverage) {
        if (!applies(coverage)) continue;

        const char* option = coverage.total() == 0 ? command_for(coverage.main_reason().advice) : nullptr;
        tool.print("{}: {}{}\n", coverage.check->name, coverage_text(coverage),
                   option == nullptr ? "" : fmt::format("; it needs {}", option));

        for (const auto& [missing, subjects] : coverage.not_judged) {
            constexpr std::size_t most = 5;
            for (const Place& place : std::span(subjects.places).first(std::min(most, subjects.places.size())))
                tool.print("    not at {}: {}\n", printable(to_string(place)), reason_for(missing).text);
        }
    }
}

}  // namespace

void print_summary(Tool& tool, const Snapshot& snapshot, const CheckSettings& settings, const Diagnosis& diagnosis) {
    const bool all = tool.args.has("verbose");
    const std::string roles = snapshot.host ? roles_line(*snapshot.host, diagnosis.roles, all) : "";
    if (!roles.empty()) tool.print("{}\n", printable(roles));

    tool.print("{} {}{}.\n", tool.args.has("new-since") ? "New since that run:" : "Found",
               summary_of(snapshot, diagnosis),
               diagnosis.status() == Status::unknown ? ", so the result is unknown" : "");

    // The roles and the last line take one each.
    std::size_t room = roles.empty() ? 2 : 1;
    const auto& history = snapshot.history;
    if (history && (all || history->covered_seconds < 0.9 * history->asked_seconds || history->short_ports != 0)) {
        tool.print("Time: {}.\n", to_string(*history));
        --room;
    }
    if (all) return print_all_coverage(tool, diagnosis);

    Checks others;
    for (const CoverageLine& line : most_wanted_first(partial_coverage(diagnosis), settings)) {
        if (room == 0) {
            std::ranges::copy(line.checks, std::back_inserter(others));
        } else {
            tool.print("{}.\n", line.text);
            --room;
        }
    }
    tool.print("{}\n", last_line(diagnosis, others));
}

}  // namespace diag::cli
