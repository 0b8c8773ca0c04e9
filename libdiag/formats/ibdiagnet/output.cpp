#include "formats/ibdiagnet/output.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "formats/ibdiagnet/sections.hpp"
#include "formats/saved_topology.hpp"

namespace diag::ibdiagnet {
namespace {

constexpr std::string_view main_ending = ".db_csv";

bool has_main_ending(std::string_view name) { return lower_case(name).ends_with(main_ending); }

// # Running timestamp : 2022-08-25 17:45:38 UTC +0000
std::optional<WallTime> time_in(std::string_view remarks) {
    const auto label = remarks.find("running timestamp");
    if (label == std::string_view::npos) return std::nullopt;
    const std::string_view line = remarks.substr(label, remarks.find('\n', label) - label);
    const auto words = words_in(line.substr(line.find(':') + 1));
    if (words.size() != 4 || words[3].size() < 5) return std::nullopt;
    const auto time =
        parse_moment(fmt::format("{} {}{}:{}", words[0], words[1], words[3].substr(0, 3), words[3].substr(3, 2)), {});
    return time ? std::optional(*time) : std::nullopt;
}

}  // namespace

Result<std::string> main_file(const std::string& path) {
    auto names = path == "-" ? Error{} : list_directory(path);
    if (!names) return path;
    std::erase_if(*names, [](const std::string& name) { return name.starts_with('.') || !has_main_ending(name); });
    if (names->size() == 1) return path + (path.ends_with('/') ? "" : "/") + names->front();
    if (names->empty())
        return Error{Cause::bad_input, path + ": the folder has no .db_csv file",
                     "Name a saved fabric, or the folder that ibdiagnet has written"};
    return Error{Cause::bad_input,
                 fmt::format("{}: the folder has {} .db_csv files, such as {} and {}", path, names->size(),
                             quote((*names)[0]), quote((*names)[1])),
                 "Name one of them"};
}

std::optional<std::string> file_beside(const std::string& db_csv, std::string_view ending) {
    if (!has_main_ending(db_csv)) return std::nullopt;
    const std::string folder = db_csv.substr(0, db_csv.rfind('/') + 1);
    const std::string wanted =
        db_csv.substr(folder.size(), db_csv.size() - folder.size() - main_ending.size()).append(ending);
    const auto names = list_directory(folder.empty() ? "." : folder);
    if (!names) return std::nullopt;
    auto found = std::ranges::find(*names, wanted);
    if (found == names->end())
        found = std::ranges::find_if(*names, [&](const std::string& name) { return equals_any_case(name, wanted); });
    return found == names->end() ? std::nullopt : std::optional(folder + *found);
}

bool is_db_csv(std::string_view content) {
    const std::string top = normalize_pasted_text(std::string(content.substr(0, mebibyte / 4)));
    for (LineCursor lines(top); lines.next();) {
        if (equals_any_case(mark_in(lines.line(), "START_").value_or(""), "NODES")) return true;
    }
    return false;
}

Result<Snapshot> parse(Text db_csv, Text cables) {
    return capture([&] {
        const std::string text = normalize_pasted_text(std::move(db_csv.content));
        const Database database(text, db_csv.file);
        Snapshot snapshot{.time = time_in(database.remarks()).value_or(wall_now())};
        const Topology& topology = snapshot.fabrics.emplace_back(read_fabric(database)).topology;
        add_counters(snapshot, database);

        // A damaged .cables file costs only what is in it.
        const std::string modules = normalize_pasted_text(std::move(cables.content));
        auto survey = capture([&] { return read_cables(database, topology, {modules, cables.file}); });
        snapshot.cables = survey ? std::move(*survey) : read_cables(database, topology, {});
        if (!survey) snapshot.gaps.push_back({Problem::Part::discovery, survey.error()});

        snapshot.cables->time = snapshot.time;
        return snapshot;
    });
}

Result<Snapshot> load(Text db_csv) {
    const auto path = file_beside(db_csv.file, ".cables");
    if (!path) return parse(std::move(db_csv));
    auto content = read_file(*path, max_topology_size);
    if (content) return parse(std::move(db_csv), {std::move(*content), *path});

    auto snapshot = parse(std::move(db_csv));
    if (snapshot) snapshot->gaps.push_back({Problem::Part::discovery, content.error()});
    return snapshot;
}

}  // namespace diag::ibdiagnet
