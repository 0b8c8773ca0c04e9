#include "formats/ibdiagnet/output.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "formats/ibdiagnet/net_dump_ext.hpp"
#include "formats/ibdiagnet/pm_file.hpp"
#include "formats/saved_topology.hpp"

namespace diag::ibdiagnet {
namespace {

// The one that tells most comes first.
constexpr std::array<std::string_view, 6> main_endings{".db_csv",   ".ibnetdiscover", ".lst",
                                                       ".net_dump", ".net_dump_ext",  ".pm"};

std::string_view main_ending_of(std::string_view name) {
    const auto* found =
        std::ranges::find_if(main_endings, [&](auto ending) { return lower_case(name).ends_with(ending); });
    return found == main_endings.end() ? std::string_view() : *found;
}

// 2022-08-25 17:45:38 UTC +0000
std::optional<WallTime> parse_timestamp(std::string_view text) {
    const auto words = words_in(text);
    if (words.size() != 4 || words[3].size() < 5) return std::nullopt;

    const auto time =
        parse_moment(fmt::format("{} {}{}:{}", words[0], words[1], words[3].substr(0, 3), words[3].substr(3, 2)), {});
    return time ? std::optional(*time) : std::nullopt;
}

// # Running timestamp : ...
std::optional<WallTime> time_in(std::string_view remarks) {
    const auto label = remarks.find("running timestamp");
    if (label == std::string_view::npos) return std::nullopt;

    const std::string_view line = remarks.substr(label, remarks.find('\n', label) - label);
    return parse_timestamp(line.substr(line.find(':') + 1));
}

// Newer versions have a section in place of those comments.
std::optional<WallTime> time_of_run(const Database& database) {
    const auto stated = capture([&] {
        Table run = database.table("RUN_INFO");
        return run.next() ? parse_timestamp(run.value_of("date")) : std::nullopt;
    });
    return stated && *stated ? *stated : time_in(database.remarks());
}

std::optional<WallTime> time_on_top_of(std::string_view text) { return time_in(lower_case(text.substr(0, 8192))); }

// Adds to the snapshot of a run what its side files have.
class SideReader {
public:
    SideReader(Snapshot& snapshot, std::optional<WallTime> run)
        : snapshot_(snapshot), topology_(snapshot.fabrics[0].topology), run_(run) {}

    void attempt(const std::function<void()>& step) {
        if (const auto done = capture([&] { step(); }); !done)
            snapshot_.gaps.push_back({Problem::Part::discovery, done.error()});
    }

    void add(SideFiles files, CableReadings& readings) {
        for (const Error& error : files.unreadable) snapshot_.gaps.push_back({Problem::Part::discovery, error});

        // ibdiagnet leaves the files of earlier runs. Their modules are still there, but their counts are over.
        read(std::move(files.cables), [&](SideFile file) {
            add_modules(readings, file, topology_);
            if (is_of_another_run(file)) modules_time_ = time_on_top_of(file.text);
        });
        read(std::move(files.net_dump_ext), [&](SideFile file) {
            if (!is_of_another_run(file)) add_error_rates(readings, file, topology_);
        });
        if (!snapshot_.activity.empty()) return;
        read(std::move(files.pm), [&](SideFile file) {
            if (!is_of_another_run(file)) add_readings(snapshot_, counters_of_pm(file, topology_));
        });
    }

    void finish(CableReadings readings) {
        snapshot_.cables = std::move(readings).to_survey(topology_);
        snapshot_.cables->time = snapshot_.time;
        snapshot_.cables->modules_time = modules_time_;
    }

private:
    void read(Text side, const std::function<void(SideFile)>& step) {
        if (side.content.empty()) return;

        const std::string text = normalize_pasted_text(std::move(side.content));
        attempt([&] { step({text, side.file}); });
    }

    [[nodiscard]] bool is_of_another_run(SideFile file) const {
        const auto time = time_on_top_of(file.text);
        return run_ && time && time != run_;
    }

    Snapshot& snapshot_;
    const Topology& topology_;
    std::optional<WallTime> run_, modules_time_;
};

}  // namespace

Result<std::string> main_file(const std::string& path) {
    const auto all = path == "-" ? Error{} : list_directory(path);
    if (!all) return path;

    for (const std::string_view ending : main_endings) {
        std::vector<std::string> names = *all;
        std::erase_if(names,
                      [&](const std::string& name) { return name.starts_with('.') || main_ending_of(name) != ending; });

        if (names.size() == 1) return path + (path.ends_with('/') ? "" : "/") + names.front();
        if (!names.empty())
            return Error{Cause::bad_input,
                         fmt::format("{}: the folder has {} {} files, such as {} and {}", path, names.size(), ending,
                                     quote(names[0]), quote(names[1])),
                         "Name one of them"};
    }
    return Error{Cause::bad_input, path + ": the folder has no .db_csv file, and no list of links",
                 "Name a saved fabric, or the folder that ibdiagnet has written"};
}

std::optional<std::string> file_beside(const std::string& main, std::string_view ending) {
    const std::string_view own_ending = main_ending_of(main);
    if (own_ending.empty()) return std::nullopt;

    const std::string folder = main.substr(0, main.rfind('/') + 1);
    const std::string wanted =
        main.substr(folder.size(), main.size() - folder.size() - own_ending.size()).append(ending);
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

SideFiles SideFiles::beside(const std::string& main) {
    SideFiles files;
    for (const auto& [ending, text] :
         {std::pair{".cables", &files.cables}, {".net_dump_ext", &files.net_dump_ext}, {".pm", &files.pm}}) {
        const auto path = file_beside(main, ending);
        if (!path) continue;

        auto content = read_file(*path, max_topology_size);
        if (content) *text = {std::move(*content), *path};
        if (!content) files.unreadable.push_back(content.error());
    }
    return files;
}

Result<Snapshot> parse(Text db_csv, SideFiles beside) {
    return capture([&] {
        const std::string text = normalize_pasted_text(std::move(db_csv.content));
        const Database database(text, db_csv.file);
        const auto run = time_of_run(database);
        Snapshot snapshot{.time = run.value_or(wall_now())};
        Topology& topology = snapshot.fabrics.emplace_back(read_fabric(database)).topology;

        SideReader sides(snapshot, run);
        sides.attempt([&] { add_labels(topology, database); });
        sides.attempt([&] { add_partitions(snapshot.fabrics[0], database); });
        add_counters(snapshot, database);

        CableReadings readings = read_cables(database, topology);
        sides.attempt([&] { add_chassis(readings, database, topology); });
        sides.add(std::move(beside), readings);
        add_fec_modes(readings, database, topology);
        sides.finish(std::move(readings));
        return snapshot;
    });
}

Snapshot with_side_files(Topology topology, std::string_view main, SideFiles beside) {
    const auto run = time_on_top_of(main);
    Snapshot snapshot{.time = run.value_or(wall_now())};
    snapshot.fabrics.push_back({std::move(topology)});

    SideReader sides(snapshot, run);
    CableReadings readings;
    sides.add(std::move(beside), readings);
    sides.finish(std::move(readings));
    return snapshot;
}

}  // namespace diag::ibdiagnet
