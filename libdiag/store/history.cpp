// Opening a history, and its traffic.
#include "store/history.hpp"

#include <unistd.h>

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

struct History::Row {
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

const History::Link& History::StoredPort::link_at(std::int64_t run) const {
    const auto after = std::ranges::upper_bound(links, run, {}, &Link::run);
    return after == links.begin() ? links.front() : *(after - 1);
}

Result<History> History::open(const std::string& path, const HistoryFilter& filter) {
    if (access(path.c_str(), R_OK) != 0) {
        return system_error(path, errno).with_hint(Hint{"Name a history that exists", Advice::name_history});
    }
    return capture([&] { return History(Database(path, history_schema, Database::Access::read), filter); });
}

History::History(Database database, HistoryFilter filter) : database_(std::move(database)), filter_(std::move(filter)) {
    database_.execute("BEGIN");
    load_runs();
    load_ports();
    for (Statement names = database_.prepare("SELECT id, name FROM counter"); names.next();) {
        counter_names_[names.integer(0)] = names.text(1);
    }
}

void History::load_runs() {
    for (Statement rows = database_.prepare("SELECT id, time_ms, clock_ms FROM run ORDER BY id"); rows.next();) {
        const Run run{rows.integer(0), WallTime(milliseconds(rows.integer(1))), rows.integer(2)};
        if (in_window(run.time)) runs_.push_back(run);
        if (runs_.empty()) run_before_ = run;
    }
}

void History::load_ports() {
    Statement rows = database_.prepare(
        "SELECT id, host, device, port.guid, number, first_run, last_run, run, time_ms, node_type, node_guid, "
        "link.guid,"
        " name, lid, rate_gbps, peer_guid, peer_port, peer_name FROM port JOIN link ON link.port = id ORDER BY id, "
        "run");
    while (rows.next()) {
        StoredPort& port = ports_[rows.integer(0)];
        port.id = {rows.text(1), rows.text(2), rows.guid(3), rows.as<PortNumber>(4)};
        port.first_run = rows.integer(5);
        port.last_run = rows.integer(6);
        port.links.push_back({rows.integer(7),
                              WallTime(milliseconds(rows.integer(8))),
                              {parse_node_type(rows.text(9)),
                               rows.guid(10),
                               rows.guid(11),
                               rows.text(12),
                               {rows.as<std::uint16_t>(13)},
                               rows.real(14),
                               rows.guid(15),
                               rows.as<PortNumber>(16),
                               rows.text(17)}});
    }
    const auto is_named = [](const StoredPort& port, const std::string& word) {
        return std::ranges::any_of(port.links, [&](const Link& link) { return matches(word, port.id, link.facts); });
    };
    for (const std::string& word : filter_.nodes) {
        if (std::ranges::none_of(ports_, [&](const auto& entry) { return is_named(entry.second, word); })) {
            std::vector<std::string> known;
            for (const auto& entry : ports_)
                std::ranges::move(forms_of(entry.second.links.back().facts.name), std::back_inserter(known));
            fail({Cause::not_found, "the history has no node or device " + quote(word) + did_you_mean(word, known),
                  "A pattern such as 'leaf*' also works"});
        }
    }
    std::erase_if(ports_, [&](const auto& entry) {
        const StoredPort& port = entry.second;
        const bool named = filter_.nodes.empty() ||
                           std::ranges::any_of(filter_.nodes, [&](const auto& word) { return is_named(port, word); });
        return !named || filter_.port.value_or(port.id.number) != port.id.number;
    });
    if (ports_.empty() && filter_.port)
        fail({Cause::not_found, "the history has no such port " + std::to_string(*filter_.port)});
}

std::vector<PortAtTime> History::ports() const {
    std::vector<PortAtTime> ports;
    ports.reserve(ports_.size());
    for (const auto& [row, port] : ports_)
        ports.push_back({port.id, port.link_at(runs_.empty() ? INT64_MAX : runs_.back().id).facts});
    return ports;
}

std::span<const History::Run> History::runs_of(const StoredPort& port) const {
    return {std::ranges::lower_bound(runs_, port.first_run, {}, &Run::id),
            std::ranges::upper_bound(runs_, port.last_run, {}, &Run::id)};
}

std::optional<History::Row> History::read_row(Statement& query, const Run& run, std::int64_t port) {
    if (!query.with(sample_id(run.id, port)).next()) return std::nullopt;
    Row row{run, {}, query.integer(6), query.integer(7)};
    for (int column = 1; column <= 5; ++column) {
        if (!query.is_null(column))
            row.grown.at(static_cast<std::size_t>(column - 1)) = query.as<std::uint64_t>(column);
    }
    return row;
}

Traffic History::between(const StoredPort& port, const Row& first, const Row& last) {
    const auto amount = [&](std::size_t at) {
        return first.grown.at(at) && last.grown.at(at) ? std::optional(*last.grown.at(at) - *first.grown.at(at))
                                                       : std::nullopt;
    };
    Traffic traffic{{port.id, port.link_at(last.run.id).facts},
                    first.run.time,
                    last.run.time,
                    static_cast<double>(last.run.clock_ms - first.run.clock_ms) / 1000,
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

Result<std::vector<Traffic>> History::traffic() {
    return capture([&] {
        std::vector<Traffic> all;
        Statement query = database_.prepare(select_sample);
        for (const auto& [row, port] : ports_) {
            std::span<const Run> runs = runs_of(port);
            std::optional<Row> first;
            std::optional<Row> last;
            for (; !runs.empty() && !last; runs = runs.first(runs.size() - 1)) last = read_row(query, runs.back(), row);
            for (; !runs.empty() && !first; runs = runs.subspan(1)) first = read_row(query, runs.front(), row);
            // A lone sample still tells what happened since the one before it.
            if (last && !first && run_before_) first = read_row(query, *run_before_, row);
            if (first) all.push_back(between(port, *first, *last));
        }
        return all;
    });
}

Result<std::vector<Traffic>> History::series(const PortId& wanted) {
    return capture([&] {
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
