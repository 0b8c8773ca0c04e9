#include "store/recorder.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "store/thinning.hpp"

namespace diag {
namespace {

using Condition = Account::Condition;
using Outcome = PortSample::Outcome;

struct KnownPort {
    std::int64_t row = 0;
    Account account{};
    bool listed = false;  // in this sample
    bool is_new = false;
};
using KnownPorts = std::map<PortId, KnownPort>;

KnownPorts load_ports(Database& database) {
    KnownPorts ports;
    Statement rows = database.prepare("SELECT id, host, device, guid, number, account FROM port");
    while (rows.next()) {
        auto account = Account::decode(rows.blob(5));
        if (!account)
            fail({Cause::bad_input, fmt::format("the history's record of port {} is damaged", rows.integer(0))});
        ports.emplace_hint(ports.end(), PortId{rows.text(1), rows.text(2), rows.guid(3), rows.as<PortNumber>(4)},
                           KnownPort{rows.integer(0), std::move(*account)});
    }
    return ports;
}

struct Run {
    std::int64_t id;
    std::int64_t time_ms;
    std::int64_t clock_ms;  // a time that never steps back; rates and ages come from it
};

Run next_run(Database& database, const Sample& sample) {
    Statement last = database.prepare("SELECT last_run, time_ms, clock_ms, boot_id, since_boot_ms FROM progress");
    last.next();
    const std::int64_t time_ms = sample.time.time_since_epoch().count();
    if (last.integer(0) == 0) return {1, time_ms, 0};
    const bool same_boot =
        !sample.boot_id.empty() && last.text(3) == sample.boot_id && sample.since_boot.count() >= last.integer(4);
    // Across a boot only the wall clock tells, but no less has passed than the machine has been up.
    const std::int64_t least = sample.boot_id.empty() || last.text(3) == sample.boot_id ? 0 : sample.since_boot.count();
    const std::int64_t elapsed =
        same_boot ? sample.since_boot.count() - last.integer(4) : std::max(time_ms - last.integer(1), least);
    return {last.integer(0) + 1, time_ms, last.integer(2) + std::max<std::int64_t>(elapsed, 1)};
}

std::uint64_t hash_of(const PortFacts& facts) {
    return stable_hash(fmt::format("{} {} {} {} {} {} {}\n{}", facts.node_guid.value, facts.guid.value, facts.lid.value,
                                   static_cast<int>(facts.rate_gbps * 100), facts.peer_guid.value, facts.peer_port,
                                   facts.name, facts.peer_name));
}

// The first sample of an hour outlives the first of ten minutes, which outlives the rest.
int rank_of(const Account& before, const Run& run) {
    const auto crosses = [&](std::int64_t period) {
        return run.clock_ms / period != static_cast<std::int64_t>(before.sampled_clock_ms) / period;
    };
    if (before.samples == 0 || crosses(3'600'000)) return 2;
    return crosses(600'000) ? 1 : 0;
}

void write_entries(Statement& insert, const Run& run, std::int64_t port, const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
        insert.with(run.id, port, entry.counter, std::string_view(entry.kind), run.time_ms, entry.amount, entry.total)
            .run();
    }
}

constexpr const char* insert_event = "INSERT OR REPLACE INTO event VALUES (?, ?, ?, ?, ?, ?, ?)";

// One sample on its way in: first worked out in memory, then written.
class Posting {
public:
    Posting(Database& database, const Sample& sample)
        : database_(database), sample_(sample), run_(next_run(database, sample)), known_(load_ports(database)) {
        Statement names = database.prepare("SELECT id, name FROM counter WHERE id >= ?");
        for (names.with(first_driver_counter); names.next();)
            ids_.by_name.emplace(names.text(1), names.as<std::uint32_t>(0));
        for (const auto& [id, port] : known_) last_row_ = std::max(last_row_, port.row);
    }

    std::vector<Totals> book() {
        std::vector<Totals> totals;
        totals.reserve(sample_.ports.size());
        changes_.reserve(sample_.ports.size());
        for (const PortSample& port : sample_.ports) totals.push_back(book_listed(port));
        for (auto& [id, known] : known_) {
            if (!known.listed) book_missing(id, known);
        }
        std::ranges::sort(changes_, {}, [](const Change& change) { return change.known->row; });
        return totals;
    }

    void write(Recorder::Keep keep) {
        database_.prepare("UPDATE progress SET last_run = ?, time_ms = ?, clock_ms = ?, boot_id = ?, since_boot_ms = ?")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.boot_id, sample_.since_boot.count())
            .run();
        Statement name = database_.prepare("INSERT OR IGNORE INTO counter VALUES (?, ?)");
        for (const CounterSpec& spec : all_counters()) name.with(static_cast<int>(spec.id), spec.name).run();
        for (const auto& [id, text] : ids_.added) name.with(id, text).run();
        write_accounts();
        if (keep == Recorder::Keep::history) write_history();
    }

private:
    struct Change {
        const PortId* id;
        KnownPort* known;
        const PortSample* port = nullptr;  // null if it is gone
        bool has_new_facts = false;
        std::optional<int> rank{};  // set if it has a sample
        std::vector<Entry> entries{};
    };

    [[nodiscard]] const std::string& source_for(const PortId& id) const {
        return id.is_local() ? sample_.local_source : sample_.fabric_source;
    }

    Totals book_listed(const PortSample& port) {
        PortId key = port.id;
        key.host = valid_utf8(key.host);  // as the database returns them
        key.device = valid_utf8(key.device);
        const auto [entry, is_new] = known_.try_emplace(std::move(key));
        KnownPort& known = entry->second;
        if (std::exchange(known.listed, true)) return {};  // two ports claim one GUID: neither may overwrite the other
        if (is_new) known = {++last_row_, {.epoch = port.epoch}, true, true};
        if (known.row >= 1 << port_id_bits) fail({Cause::unsupported, "the history is full: it holds a million ports"});

        Account& account = known.account;
        Change& change = changes_.emplace_back(Change{&entry->first, &known, &port});
        const std::uint64_t facts = hash_of(port.facts);
        change.has_new_facts = std::exchange(account.facts, facts) != facts;
        if (!source_for(port.id).empty()) account.source = stable_hash(source_for(port.id));
        if (port.outcome == Outcome::silent) book_condition(account, Condition::silent, change.entries);
        if (port.outcome != Outcome::read) return {.resets = account.resets};

        if (is_new && !port.up) account.condition = Condition::down;  // an unused port is no event
        book_condition(account, port.up ? Condition::up : Condition::down, change.entries);
        change.rank = rank_of(account, run_);
        account.sampled_clock_ms = static_cast<std::uint64_t>(run_.clock_ms);
        return book_sample(account, port, ids_, change.entries);
    }

    // Its link is down if either end says so. Otherwise all we know is that it cannot be reached.
    void book_missing(const PortId& id, KnownPort& known) {
        if (source_for(id).empty() || known.account.source != stable_hash(source_for(id)) ||
            known.account.condition == Condition::down)
            return;
        Statement cable = database_.prepare(
            "SELECT peer_guid, peer_port FROM link WHERE port = ? AND peer_guid NOT NULL ORDER BY run DESC");
        const bool down = sample_.down.contains(id) ||
                          (cable.with(known.row).next() &&
                           sample_.down.contains({.guid = cable.guid(0), .number = cable.as<PortNumber>(1)}));
        Change change{&id, &known};
        book_condition(known.account, down ? Condition::down : Condition::silent, change.entries);
        if (!change.entries.empty()) changes_.push_back(std::move(change));
    }

    void write_accounts() {
        Statement insert = database_.prepare("INSERT INTO port VALUES (?1, ?5, ?6, ?7, ?8, ?2, ?2, ?3, ?4)");
        Statement update = database_.prepare(
            "UPDATE port SET first_run = coalesce(first_run, ?2), last_run = coalesce(?2, last_run), seen_clock_ms = "
            "?3, account = ?4 WHERE id = ?1");
        for (const Change& change : changes_) {
            const std::vector<std::uint8_t> account = change.known->account.encode();
            const auto sampled = change.rank ? std::optional(run_.id) : std::nullopt;
            const PortId& id = *change.id;
            if (change.known->is_new) {
                insert
                    .with(change.known->row, sampled, run_.clock_ms, Bytes(account), id.host, id.device, id.guid,
                          id.number)
                    .run();
            } else {
                update.with(change.known->row, sampled, run_.clock_ms, Bytes(account)).run();
            }
        }
    }

    void write_history() {
        database_.prepare("INSERT INTO run VALUES (?, ?, ?, ?, ?)")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.duration.count(), sample_.problems.size())
            .run();
        Statement link = database_.prepare(
            "INSERT INTO link VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ?, nullif(?, 0), ?)");
        Statement row = database_.prepare("INSERT INTO sample VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
        Statement event = database_.prepare(insert_event);
        for (const Change& change : changes_) {
            const std::int64_t port = change.known->row;
            Account& account = change.known->account;
            if (change.has_new_facts) {
                const PortFacts& facts = change.port->facts;
                link.with(port, run_.id, run_.time_ms, name_of(facts.node_type), facts.node_guid, facts.guid,
                          facts.name, facts.lid.value, facts.rate_gbps, facts.peer_guid, facts.peer_port,
                          facts.peer_name)
                    .run();
            }
            if (change.rank) {
                const auto grown = [&](std::size_t column) {
                    const Counter counter = sampled_counters.at(column);
                    return change.port->counters[counter]
                               ? std::optional(account.find(static_cast<std::uint32_t>(counter))->grown)
                               : std::nullopt;
                };
                row.with(sample_id(run_.id, port), grown(0), grown(1), grown(2), grown(3), grown(4),
                         account.traffic_gaps, account.wait_gaps, change.rank)
                    .run();
            }
            write_entries(event, run_, port, change.entries);
        }
    }

    Database& database_;
    const Sample& sample_;
    Run run_;
    KnownPorts known_;
    CounterIds ids_;
    std::int64_t last_row_ = 0;
    std::vector<Change> changes_;
};

}  // namespace

Result<Recorder> Recorder::open(const std::string& path, Keep keep) {
    return capture([&] { return Recorder(Database(path, history_schema, Database::Access::write), keep); });
}

Result<Recorder::Booked> Recorder::record(const Sample& sample) {
    return capture([&] {
        Posting posting(database_, sample);
        std::vector<Totals> totals = posting.book();
        return Booked{std::move(totals), capture([&] { database_.transact([&] { posting.write(keep_); }); })};
    });
}

Result<void> Recorder::record(const std::vector<Clearing>& clearings) {
    if (clearings.empty()) return {};
    const auto write = [&] {
        Statement last = database_.prepare("SELECT last_run, time_ms, clock_ms FROM progress");
        last.next();
        const Run run{last.integer(0), last.integer(1), last.integer(2)};
        KnownPorts known = load_ports(database_);
        Statement update = database_.prepare("UPDATE port SET account = ? WHERE id = ?");
        Statement event = database_.prepare(insert_event);
        for (const Clearing& clearing : clearings) {
            KnownPort& port = known.at(clearing.id);
            std::vector<Entry> entries;
            book_clearing(port.account, clearing.last, entries);
            update.with(Bytes(port.account.encode()), port.row).run();
            if (keep_ == Keep::history) write_entries(event, run, port.row, entries);
        }
    };
    return capture([&] { database_.transact(write); });
}

Result<void> Recorder::tidy(Retention retention, Instant deadline) {
    return capture([&] { thin_history(database_, retention.thin_after, retention.retain, deadline); });
}

}  // namespace diag
