#include "formats/input_formats.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/lines.hpp"
#include "core/text.hpp"
#include "formats/bundle/bundle.hpp"
#include "formats/ibdiagnet/closing_line.hpp"
#include "formats/ibdiagnet/net_dump_ext.hpp"
#include "formats/ibdiagnet/output.hpp"
#include "formats/ibdiagnet/pm_file.hpp"
#include "formats/link_formats.hpp"
#include "formats/stock/topology_cache.hpp"
#include "formats/stock/topology_text.hpp"
#include "formats/topology_json.hpp"

namespace diag {
namespace {

struct InputFile {
    std::string content;
    const std::string& path;
    const std::optional<PlanColumns>& plan_columns;
    std::optional<std::string> normalized{};

    // Made once, and only if no binary format has claimed the file.
    std::string& text() {
        if (!normalized) normalized = normalize_pasted_text(content);
        return *normalized;
    }
};

struct InputFormat {
    std::string_view name;
    bool (*detect)(InputFile&);
    ParsedInput (*parse)(InputFile&);  // throws
};

// For a file that does not say why a link leads nowhere.
void note_silent_peers(Topology& topology) {
    std::set<PortRef> explained;
    for (const Gap& gap : topology.gaps) {
        if (gap.kind != Gap::Kind::missing_detail) explained.insert({gap.node, *gap.port});
    }

    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const Port& port = topology.port({index, number});
            if (!port.is_linked() || port.peer || explained.contains({index, number})) continue;
            topology.gaps.push_back({Gap::Kind::silent_peer,
                                     index,
                                     number,
                                     {Cause::not_found, "it did not answer when the fabric was saved"}});
        }
    }
}

ParsedInput as_saved(Result<Topology> parsed) {
    Topology topology = std::move(parsed).or_throw();
    note_silent_peers(topology);
    return Saved{snapshot_of(std::move(topology))};
}

ParsedInput read_bundle(InputFile& file) {
    Bundle bundle = parse_bundle(file.content, file.path).or_throw();
    return Saved{std::move(bundle.snapshot), true, std::move(bundle.settings)};
}

ParsedInput read_ibdiagnet(InputFile& file) {
    Saved saved{ibdiagnet::parse({std::exchange(file.content, {}), file.path}, ibdiagnet::SideFiles::beside(file.path))
                    .or_throw(),
                true};
    add_routes_beside(saved.snapshot, file.path);
    return saved;
}

ParsedInput read_net_dump_ext(InputFile& file) {
    Topology topology = ibdiagnet::topology_of_net_dump_ext({file.text(), file.path});
    note_silent_peers(topology);
    return Saved{
        ibdiagnet::with_side_files(std::move(topology), file.text(), {.net_dump_ext = {file.text(), file.path}}), true};
}

ParsedInput read_pm(InputFile& file) {
    return Saved{ibdiagnet::with_side_files(ibdiagnet::ports_of_pm({file.text(), file.path}), file.text(),
                                            {.pm = {file.text(), file.path}}),
                 true};
}

// Our JSON may stand below a prompt or a notice.
std::optional<std::size_t> start_of_json(std::string_view text) {
    for (auto at = text.find('{'); at < mebibyte; at = text.find('{', at + 1)) {
        const auto before = at == 0 ? std::string_view::npos : text.find_last_not_of(" \t", at - 1);
        const bool starts_line = before == std::string_view::npos || text[before] == '\n';
        if (starts_line && trim(text.substr(at + 1, 100)).starts_with('"')) return at;
    }
    return std::nullopt;
}

ParsedInput read_json(InputFile& file) {
    // What stands above it is blanked, so that line numbers hold.
    std::string& text = file.text();
    const auto start = static_cast<std::ptrdiff_t>(*start_of_json(text));
    std::replace_if(text.begin(), text.begin() + start, [](char c) { return c != '\n'; }, ' ');
    return as_saved(parse_topology_json(text, file.path));
}

template <bool (*is_of_format)(std::string_view)>
bool has_line(InputFile& file) {
    for (const std::string_view line : Lines(file.text())) {
        if (is_of_format(line)) return true;
    }
    return false;
}

template <Result<Topology> (*parse)(std::string_view, std::string_view)>
ParsedInput read_lines(InputFile& file) {
    ibdiagnet::check_closing_line(file.text(), file.path).or_throw();
    return as_saved(parse(file.text(), file.path));
}

// A plan has no mark of its own. What turns out to be none gets the error that says what a saved fabric looks like.
ParsedInput read_plan(InputFile& file) {
    auto plan = parse_plan(file.content, file.path, *file.plan_columns);
    if (!plan && plan.error().cause == Cause::unsupported) return read_lines<parse_topology_text>(file);
    return std::move(plan).or_throw();
}

// The first that detects a file reads it. A terminal's log may hold records after a list, and they tell more.
constexpr auto input_formats = std::to_array<InputFormat>({
    {"bundle", [](InputFile& file) { return is_bundle(file.content); }, read_bundle},
    {"ibdiagnet's database", [](InputFile& file) { return ibdiagnet::is_db_csv(file.content); }, read_ibdiagnet},
    {"stock cache", [](InputFile& file) { return is_topology_cache(file.content); },
     [](InputFile& file) { return as_saved(parse_topology_cache(file.content, file.path)); }},
    {"our JSON", [](InputFile& file) { return start_of_json(file.text()).has_value(); }, read_json},
    {"stock topology text", has_line<is_node_line>, read_lines<parse_topology_text>},
    {".lst", has_line<is_lst_line>, read_lines<parse_lst>},
    {".net_dump", has_line<is_net_dump_line>, read_lines<parse_net_dump>},
    {".net_dump_ext", has_line<ibdiagnet::is_net_dump_ext_line>, read_net_dump_ext},
    {".pm", has_line<ibdiagnet::is_pm_line>, read_pm},
    {"stock port list", has_line<is_port_list_line>, read_lines<parse_port_list>},
    {"plan", [](InputFile& file) { return file.plan_columns.has_value(); }, read_plan},
});

}  // namespace

Result<ParsedInput> parse_input(std::string content, const std::string& path,
                                const std::optional<PlanColumns>& plan_columns) {
    InputFile file{std::move(content), path, plan_columns};
    return capture([&] {
        for (const InputFormat& format : input_formats) {
            if (format.detect(file)) return format.parse(file);
        }
        return read_lines<parse_topology_text>(file);  // for its error
    });
}

}  // namespace diag
