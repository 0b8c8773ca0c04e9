#include "store/history.hpp"

#include <unistd.h>

#include "core/near_miss.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// The answers of all files, one after the other. If there are several, they are then sorted by `key`.
template <class Item>
Result<std::vector<Item>> gather(std::vector<HistoryFile>& files, const auto& ask, const auto& key) {
    if (files.size() == 1) return ask(files[0]);

    return capture([&] {
        std::vector<Item> all;
        for (HistoryFile& file : files) std::ranges::move(ask(file).or_throw(), std::back_inserter(all));
        std::ranges::stable_sort(all, {}, key);
        return all;
    });
}

// Each collector sees a change at a sample of its own. This gives a file's changes the times that others have for them.
void align(std::vector<Change>& changes, const std::vector<Change>& others) {
    constexpr std::chrono::seconds most_apart{90};

    std::map<Change::Kind, std::set<WallTime>> times;
    for (const Change& other : others) times[other.kind].insert(other.time);

    for (Change& change : changes) {
        const std::set<WallTime>& known = times[change.kind];
        const auto distance = [&](WallTime time) { return std::chrono::abs(time - change.time); };
        const auto nearest =
            std::min_element(known.lower_bound(change.time - most_apart), known.upper_bound(change.time + most_apart),
                             [&](WallTime one, WallTime other) { return distance(one) < distance(other); });
        if (nearest != known.end() && distance(*nearest) <= most_apart) change.time = *nearest;
    }
}

}  // namespace

Result<History> History::open(const std::vector<std::string>& paths, const HistoryFilter& filter) {
    return capture([&] {
        std::vector<HistoryFile> files;
        std::set<std::string> opened;
        for (const std::string& path : paths) {
            if (access(path.c_str(), R_OK) != 0)
                fail(system_error(path, errno).with_hint(Hint{"Name a history that exists", Advice::name_history}));
            if (opened.insert(real_path(path)).second)
                files.emplace_back(Database(path, history_schema, Database::Access::read), filter);
        }
        return History(std::move(files), filter);
    });
}

Result<History> History::of(const Database& database, const HistoryFilter& filter) {
    return capture([&] {
        std::vector<HistoryFile> files;
        files.emplace_back(database, filter);
        return History(std::move(files), filter);
    });
}

History::History(std::vector<HistoryFile> files, const HistoryFilter& filter) : files_(std::move(files)) {
    std::set<std::string> fabrics;
    for (const HistoryFile& file : files_) fabrics.merge(file.fabric_names());
    if (!filter.fabric.empty() && !fabrics.contains(filter.fabric))
        fail({Cause::not_found, "the history has no fabric " + quote(filter.fabric),
              fabrics.empty() ? "" : "It has " + join({fabrics.begin(), fabrics.end()}, ", ")});

    if (!filter.nodes.empty() || !filter.hosts.empty() || !filter.port.empty()) choose_ports(filter);
    if (files_.size() > 1) count_each_port_once();
}

void History::choose_ports(const HistoryFilter& filter) {
    PortChoice choice;
    for (const std::string& name : filter.hosts) choice.hosts.insert(lower_case(host_in_name(name)));
    for (const HistoryFile& file : files_) file.add_named_ports(choice);

    std::set<std::string> words = choice.hosts;
    words.insert(filter.nodes.begin(), filter.nodes.end());
    for (const std::string& word : words) {
        if (choice.matched.contains(word)) continue;

        std::vector<std::string> known;
        for (const HistoryFile& file : files_) std::ranges::move(file.node_names(), std::back_inserter(known));
        fail({Cause::not_found, "the history has no node or device " + quote(word) + did_you_mean(word, known),
              "A pattern such as 'leaf*' also works"});
    }
    if (choice.ports.empty() && !filter.port.empty())
        fail({Cause::not_found, "the history has no such port " + printable(filter.port)});

    if (filter.with_routes && !filter.hosts.empty()) {
        // A host's own cable counts only for the time in which it was the host's.
        PastCabling all = cabling().or_throw();
        std::set<PortId> ports = ports_on_possible_routes(all, choice.adapters);
        for (const auto& [one, other] : all.cables) {
            if (!all.adapters.contains(one.guid) && !all.adapters.contains(other.guid)) continue;
            ports.erase(one);
            ports.erase(other);
        }
        choice.ports.merge(ports);
    }
    for (HistoryFile& file : files_) file.keep(choice);
}

// Of two files that have a port at one time, the one that has it for longer counts.
void History::count_each_port_once() {
    std::vector<std::map<PortId, std::pair<WallTime, WallTime>>> spans;
    for (const HistoryFile& file : files_) spans.push_back(file.spans());

    for (std::size_t file = 0; file < files_.size(); ++file) {
        std::set<PortId> doubles;
        for (const auto& [port, own] : spans[file]) {
            for (std::size_t rival = 0; rival < files_.size(); ++rival) {
                const auto found = spans[rival].find(port);
                if (rival == file || found == spans[rival].end()) continue;

                const auto [first, last] = found->second;
                if (first < own.second && own.first < last &&
                    std::pair(last - first, file) > std::pair(own.second - own.first, rival))
                    doubles.insert(port);
            }
        }
        files_[file].leave_out(doubles);
    }
}

void History::keep_fabrics_with(const std::function<bool(const PortId&)>& is_known) {
    for (HistoryFile& file : files_) file.keep_fabrics_with(is_known);
}

std::size_t History::run_count() const {
    std::size_t count = 0;
    for (const HistoryFile& file : files_) count += file.run_count();
    return count;
}

milliseconds History::duration() const {
    milliseconds longest{};
    for (const HistoryFile& file : files_) longest = std::max(longest, file.duration());
    return longest;
}

std::size_t History::fabric_count() const {
    std::set<std::string> names;
    for (const HistoryFile& file : files_) names.merge(file.fabric_names());
    return names.size();
}

std::vector<PortAtTime> History::ports() const {
    std::vector<PortAtTime> all;
    std::set<PortId> seen;
    for (const HistoryFile& file : files_) {
        for (PortAtTime& port : file.ports()) {
            if (seen.insert(port.id).second) all.push_back(std::move(port));
        }
    }
    return all;
}

Result<unsigned> History::samples_of_a_port() {
    return capture([&] {
        unsigned most = 0;
        for (HistoryFile& file : files_) most = std::max(most, file.samples_of_a_port().or_throw());
        return most;
    });
}

Result<std::vector<Traffic>> History::traffic() {
    return gather<Traffic>(files_, [](HistoryFile& file) { return file.traffic(); }, &Traffic::from);
}

Result<std::vector<Traffic>> History::series(const PortId& wanted) {
    return gather<Traffic>(files_, [&](HistoryFile& file) { return file.series(wanted); }, &Traffic::from);
}

Result<ErrorSeries> History::error_series(const PortId& wanted) {
    return gather<ErrorSeries::value_type>(
        files_, [&](HistoryFile& file) { return file.error_series(wanted); }, std::identity());
}

Result<std::vector<ErrorGrowth>> History::errors(Trouble wanted) {
    const auto worst_first = [](const ErrorGrowth& each) {
        return std::pair(!each.saturated, UINT64_MAX - each.amount);
    };
    return gather<ErrorGrowth>(files_, [&](HistoryFile& file) { return file.errors(wanted); }, worst_first);
}

Result<std::vector<HistoryEvent>> History::events() {
    return gather<HistoryEvent>(files_, [](HistoryFile& file) { return file.events(); }, &HistoryEvent::time);
}

Result<CableTrends> History::cable_trends() {
    return capture([&] {
        CableTrends all;
        for (HistoryFile& file : files_) {
            CableTrends own = file.cable_trends().or_throw();
            all.judged += own.judged;
            std::ranges::move(own.worsening, std::back_inserter(all.worsening));
        }
        std::ranges::sort(all.worsening, is_sooner);
        return all;
    });
}

Result<LightSeries> History::weakest_light(const std::set<PortId>& wanted) {
    return capture([&] {
        LightSeries all;
        for (HistoryFile& file : files_) all.merge(file.weakest_light(wanted).or_throw());
        return all;
    });
}

Result<std::vector<Change>> History::changes(ChangesOf which) {
    return capture([&] {
        std::vector<Change> all;
        for (HistoryFile& file : files_) {
            std::vector<Change> own = file.changes(which).or_throw();
            align(own, all);
            std::ranges::move(own, std::back_inserter(all));
        }
        std::ranges::stable_sort(all, {}, &Change::time);
        return all;
    });
}

Result<std::map<PortId, PortLife>> History::lives() {
    return capture([&] {
        std::map<PortId, PortLife> all;
        for (HistoryFile& file : files_) file.add_lives(all).or_throw();
        return all;
    });
}

Result<std::vector<UnicastTable>> History::tables_of(Guid node_guid, TimeSpan time) {
    return gather<UnicastTable>(
        files_, [&](HistoryFile& file) { return file.tables_of(node_guid, time); }, std::identity());
}

Result<std::string> History::serial_at(const PortId& wanted, WallTime time) {
    for (HistoryFile& file : files_) {
        auto serial = file.serial_at(wanted, time);
        if (!serial || !serial->empty()) return serial;
    }
    return std::string();
}

Result<PastCabling> History::cabling(PastCabling known) {
    return capture([&] {
        for (HistoryFile& file : files_) file.add_cabling(known);
        return std::move(known);
    });
}

}  // namespace diag
