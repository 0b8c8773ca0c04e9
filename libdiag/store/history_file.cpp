// Opening a history's file, choosing its ports, and their traffic.
#include "store/history_file.hpp"

#include "analysis/port_names.hpp"
#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "store/schema.hpp"

namespace diag {
namespace {

constexpr const char* select_sample = "SELECT * FROM sample WHERE id = ?";

bool matches(const std::string& word, const PortId& id, const PortFacts& facts) {
    const Guid guid = parse_guid(word).value_or(Guid{});
    if (guid && (guid == facts.guid || guid == facts.node_guid)) return true;
    return name_matches(word, facts.name) || word == slurm_name(facts.node_guid) ||
           (id.is_local() && name_matches(word, id.device));
}

}  // namespace

struct HistoryFile::Row {
    Run run;
    std::array<std::optional<std::uint64_t>, 5> grown;
    std::int64_t traffic_gaps, wait_gaps;
};

std::optional<double> Traffic::per_second(std::optional<std::uint64_t> amount) const {
    return amount ? std::optional(static_cast<double>(*amount) / seconds) : std::nullopt;
}

std::optional<double> Traffic::share_of_link_rate() const {
    const auto bytes = per_second(std::max(transmit_bytes, receive_bytes));
    return bytes && port.facts.rate_gbps > 0 ? std::optional(*bytes * 8 / (port.facts.rate_gbps * 1e9)) : std::nullopt;
}

const HistoryFile::Link& HistoryFile::StoredPort::link_at(std::int64_t run) const {
    const auto after = std::ranges::upper_bound(links, run, {}, &Link::run);
    return after == links.begin() ? links.front() : *(after - 1);
}

HistoryFile::HistoryFile(Database database, HistoryFilter filter)
    : database_(std::move(database)), transaction_(database_.hold_still()), filter_(std::move(filter)) {
    for (Statement names = database_.prepare("SELECT id, name FROM counter"); names.next();)
        counter_names_[names.integer(0)] = names.text(1);
    if (database_.version() >= 3) {
        for (Statement names = database_.prepare("SELECT id, name FROM fabric"); names.next();)
            fabric_names_[names.integer(0)] = names.text(1);
    }

    load_runs();
    load_ports();
    if (!filter_.fabric.empty())
        std::erase_if(ports_, [&](const auto& entry) { return fabric_of(entry.second.fabric) != filter_.fabric; });
}

std::string HistoryFile::fabric_of(std::int64_t fabric) const {
    const auto found = fabric_names_.find(fabric);
    return found == fabric_names_.end() ? "" : found->second;
}

std::set<std::string> HistoryFile::fabric_names() const {
    std::set<std::string> names;
    for (const auto& [id, name] : fabric_names_) names.insert(name);
    return names;
}

milliseconds HistoryFile::duration() const {
    return milliseconds(runs_.empty() ? 0 : runs_.back().clock_ms - runs_.front().clock_ms);
}

void HistoryFile::load_runs() {
    std::vector<Run> runs = read_runs(database_);
    // A run from the future gets its time from the next sound one, or else from the one before.
    const WallTime latest = filter_.now + std::chrono::minutes(5);
    const auto correct = [&](Run& run, const Run& beside) {
        if (run.time > latest && beside.time <= latest)
            run.time = corrected_[run.id] =
                std::min(beside.time + milliseconds(run.sure_ms - beside.sure_ms), filter_.now);
    };
    for (std::size_t at = runs.size(); at > 1; --at) correct(runs[at - 2], runs[at - 1]);
    for (std::size_t at = 1; at < runs.size(); ++at) correct(runs[at], runs[at - 1]);
    if (filter_.until == WallTime::max()) filter_.until = latest;
    for (const Run& run : runs) {
        if (in_window(run.time)) runs_.push_back(run);
        if (runs_.empty()) run_before_ = run;
    }
}

WallTime HistoryFile::time_of(std::int64_t run, WallTime stored) const {
    const auto found = corrected_.find(run);
    return found == corrected_.end() ? stored : found->second;
}

void HistoryFile::load_ports() {
    const std::string panels = database_.version() < 2 ? "0, 0" : "panel, peer_panel";
    const std::string fabric = database_.version() < 3 ? ", 0" : ", fabric";
    Statement rows = database_.prepare(
        ("SELECT id, host, device, port.guid, number, first_run, last_run, run, time_ms, node_type, node_guid,"
         " link.guid, name, lid, rate_gbps, peer_guid, peer_port, peer_name, " +
         panels + fabric + " FROM port JOIN link ON link.port = id ORDER BY id, run")
            .c_str());
    while (rows.next()) {
        StoredPort& port = ports_[rows.integer(0)];
        port.id = {rows.text(1), rows.text(2), rows.guid(3), rows.as<PortNumber>(4)};
        port.first_run = rows.integer(5);
        port.last_run = rows.integer(6);
        port.fabric = rows.integer(20);
        port.links.push_back(
            {rows.integer(7), time_of(rows.integer(7), WallTime(milliseconds(rows.integer(8)))), facts_in(rows, 9)});
    }
}

void HistoryFile::add_named_ports(PortChoice& choice) const {
    const std::set<std::string>& hosts = choice.hosts;
    for (const auto& [row, port] : ports_) {
        bool is_named = filter_.nodes.empty() && hosts.empty();
        for (const Link& link : port.links) {
            for (const std::string& word : filter_.nodes) {
                if (!matches(word, port.id, link.facts)) continue;
                is_named = true;
                choice.matched.insert(word);
            }

            const auto host = hosts.empty() ? hosts.end() : hosts.find(lower_case(host_in_name(link.facts.name)));
            if (host == hosts.end()) continue;
            is_named = true;
            choice.matched.insert(*host);
        }
        if (!is_named ||
            !(filter_.port.empty() || names_port(filter_.port, port.links.back().facts.panel, port.id.number)))
            continue;

        choice.ports.insert(port.id);
        if (port.id.guid && port.links.back().facts.node_type != NodeType::switch_node)
            choice.adapters.insert(port.id.guid);
    }
}

std::vector<std::string> HistoryFile::node_names() const {
    std::vector<std::string> names;
    for (const auto& [row, port] : ports_)
        std::ranges::move(forms_of(port.links.back().facts.name), std::back_inserter(names));
    return names;
}

std::map<PortId, std::pair<WallTime, WallTime>> HistoryFile::spans() const {
    std::map<PortId, std::pair<WallTime, WallTime>> found;
    for (const auto& [row, port] : ports_) {
        if (const auto runs = runs_of(port); !runs.empty()) found[port.id] = {runs.front().time, runs.back().time};
    }
    return found;
}

void HistoryFile::keep(const PortChoice& choice) {
    for (auto& [row, port] : ports_) {
        for (const Link& link : port.links) {
            if (filter_.facing && !choice.ports.contains(port.id) && choice.adapters.contains(link.facts.peer_guid))
                port.only_toward.insert(link.facts.peer_guid);
        }
    }
    std::erase_if(ports_, [&](const auto& entry) {
        return !choice.ports.contains(entry.second.id) && entry.second.only_toward.empty();
    });
}

void HistoryFile::keep_fabrics_with(const std::function<bool(const PortId&)>& is_known) {
    std::set<std::int64_t> kept{0};
    for (const auto& [row, port] : ports_) {
        if (!kept.contains(port.fabric) && is_known(port.id)) kept.insert(port.fabric);
    }
    std::erase_if(ports_, [&](const auto& entry) { return !kept.contains(entry.second.fabric); });
}

void HistoryFile::leave_out(const std::set<PortId>& ports) {
    std::erase_if(ports_, [&](const auto& entry) { return ports.contains(entry.second.id); });
}

std::vector<PortAtTime> HistoryFile::ports() const {
    std::vector<PortAtTime> ports;
    ports.reserve(ports_.size());
    for (const auto& [row, port] : ports_)
        ports.push_back({port.id, port.link_at(runs_.empty() ? INT64_MAX : runs_.back().id).facts});
    return ports;
}

std::span<const HistoryFile::Run> HistoryFile::runs_of(const StoredPort& port) const {
    return {std::ranges::lower_bound(runs_, port.first_run, {}, &Run::id),
            std::ranges::upper_bound(runs_, port.last_run, {}, &Run::id)};
}

std::optional<HistoryFile::Row> HistoryFile::read_row(Statement& query, const Run& run, std::int64_t port) {
    if (!query.with(sample_id(run.id, port)).next()) return std::nullopt;
    Row row{run, {}, query.integer(6), query.integer(7)};
    for (int column = 1; column <= 5; ++column) {
        if (!query.is_null(column))
            row.grown.at(static_cast<std::size_t>(column - 1)) = query.as<std::uint64_t>(column);
    }
    return row;
}

Traffic HistoryFile::between(const StoredPort& port, const Row& first, const Row& last) {
    const auto amount = [&](std::size_t at) {
        return first.grown.at(at) && last.grown.at(at) ? std::optional(*last.grown.at(at) - *first.grown.at(at))
                                                       : std::nullopt;
    };

    // Across a restart the clock's step came from the wall clock, which may since have been set right.
    const std::int64_t span_ms =
        std::clamp<std::int64_t>((last.run.time - first.run.time).count(), last.run.sure_ms - first.run.sure_ms,
                                 last.run.clock_ms - first.run.clock_ms);

    Traffic traffic{{port.id, port.link_at(last.run.id).facts},
                    first.run.time,
                    last.run.time,
                    static_cast<double>(std::max<std::int64_t>(span_ms, 1)) / 1000,
                    amount(0),
                    amount(1),
                    amount(2),
                    amount(3),
                    amount(4),
                    first.traffic_gaps == last.traffic_gaps,
                    first.wait_gaps == last.wait_gaps};

    for (const Link* link = &port.link_at(first.run.id); link != &port.link_at(last.run.id); ++link) {
        if (link->facts.rate_gbps != 0 && link->facts.rate_gbps != traffic.port.facts.rate_gbps)
            traffic.port.facts.rate_gbps = 0;
    }
    return traffic;
}

Result<unsigned> HistoryFile::samples_of_a_port() {
    return reading([&] {
        unsigned most = 0;
        Statement query = database_.prepare(select_sample);
        for (const auto& [row, port] : ports_) {
            unsigned count = 0;
            for (const Run& run : runs_of(port)) {
                if (read_row(query, run, row) && ++count == 2) return count;
            }
            if (count == 1 && run_before_ && read_row(query, *run_before_, row)) return 2U;
            most = std::max(most, count);
        }
        return most;
    });
}

Result<std::vector<Traffic>> HistoryFile::traffic() {
    return reading([&] {
        std::vector<Traffic> all;
        Statement query = database_.prepare(select_sample);

        // A run may have only events, which would cost a look for each port.
        std::vector<Run> sampled;
        Statement any = database_.prepare("SELECT 1 FROM sample WHERE id BETWEEN ? AND ?");
        std::ranges::copy_if(runs_, std::back_inserter(sampled), [&](const Run& run) {
            return any.with(sample_id(run.id, 0), sample_id(run.id + 1, 0) - 1).next();
        });

        for (const auto& [row, port] : ports_) {
            std::span<const Run> runs(std::ranges::lower_bound(sampled, port.first_run, {}, &Run::id),
                                      std::ranges::upper_bound(sampled, port.last_run, {}, &Run::id));
            std::optional<Row> first;
            std::optional<Row> last;
            for (; !runs.empty() && !last; runs = runs.first(runs.size() - 1)) last = read_row(query, runs.back(), row);
            for (; !runs.empty() && !first; runs = runs.subspan(1)) first = read_row(query, runs.front(), row);
            // A lone sample still tells what happened since the one before it.
            if (last && !first && run_before_) first = read_row(query, *run_before_, row);
            if (first && port.matters_at(last->run.id)) all.push_back(between(port, *first, *last));
        }
        return all;
    });
}

Result<std::vector<Traffic>> HistoryFile::series(const PortId& wanted) {
    return reading([&] {
        std::vector<Traffic> steps;
        Statement query = database_.prepare(select_sample);
        for (const auto& [row, port] : ports_) {
            if (port.id != wanted) continue;
            std::optional<Row> previous;
            if (run_before_ && runs_.size() == 1) previous = read_row(query, *run_before_, row);
            for (const Run& run : runs_of(port)) {
                const auto current = read_row(query, run, row);
                if (current && previous) steps.push_back(between(port, *previous, *current));
                if (current) previous = current;
            }
        }
        return steps;
    });
}

}  // namespace diag
