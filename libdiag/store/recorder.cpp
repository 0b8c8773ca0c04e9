#include "store/recorder.hpp"

#include <fmt/format.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "store/rows.hpp"
#include "store/thinning.hpp"

namespace diag {
namespace {

using Condition = Account::Condition;
using Outcome = PortSample::Outcome;

struct KnownPort {
    std::int64_t row = 0;
    std::vector<std::uint8_t> account{};  // encoded, which takes an eighth of the memory
    std::int64_t seen_clock_ms = 0;
    bool listed = false;  // in this sample
    bool is_new = false;

    [[nodiscard]] Account decoded() const {
        auto known = Account::decode(account);
        if (!known) fail({Cause::bad_input, fmt::format("the history's record of port {} is damaged", row)});
        return std::move(*known);
    }
};
using KnownPorts = std::map<PortId, KnownPort>;

KnownPorts load_ports(Database& database) {
    KnownPorts ports;
    Statement rows = database.prepare("SELECT id, host, device, guid, number, account, seen_clock_ms FROM port");
    while (rows.next()) {
        const Bytes account = rows.blob(5);
        ports.emplace_hint(ports.end(), PortId{rows.text(1), rows.text(2), rows.guid(3), rows.as<PortNumber>(4)},
                           KnownPort{rows.integer(0), {account.begin(), account.end()}, rows.integer(6)});
    }
    return ports;
}

struct Run {
    std::int64_t id;
    std::int64_t time_ms;
    std::int64_t clock_ms;            // a time that never steps back; rates and ages come from it
    std::int64_t unconfirmed_ms = 0;  // of its last step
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
    return {last.integer(0) + 1, time_ms, last.integer(2) + std::max<std::int64_t>(elapsed, 1),
            same_boot ? 0 : elapsed - least};
}

std::uint64_t hash_of(const PortFacts& facts) {
    return stable_hash(fmt::format("{} {} {} {} {} {} {}\n{}", facts.node_guid.value, facts.guid.value, facts.lid.value,
                                   static_cast<int>(facts.rate_gbps * 100), facts.peer_guid.value, facts.peer_port,
                                   facts.name, facts.peer_name)) +
           (4 * static_cast<unsigned>(facts.panel)) + static_cast<unsigned>(facts.peer_panel);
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
    Posting(Database& database, const Sample& sample, const Recorder::Floor& floor)
        : database_(database),
          sample_(sample),
          floor_(floor),
          run_(next_run(database, sample)),
          known_(load_ports(database)) {
        Statement names = database.prepare("SELECT id, name FROM counter WHERE id >= ?");
        for (names.with(first_driver_counter); names.next();)
            ids_.by_name.emplace(names.text(1), names.as<std::uint32_t>(0));
        for (const auto& [id, port] : known_) last_row_ = std::max(last_row_, port.row);
        has_links_ = database.prepare("SELECT 1 FROM link").next();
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

    // A port whose far end now has another cable has been moved or replaced, and is not missed.
    std::vector<Vanished> vanished(milliseconds remember) {
        std::vector<Vanished> gone;
        std::set<PortId> far_ends;
        Statement link = database_.prepare(
            "SELECT node_type, node_guid, guid, name, lid, rate_gbps, peer_guid, peer_port, peer_name, panel, "
            "peer_panel FROM link"
            " WHERE port = ? ORDER BY peer_guid IS NULL, run DESC LIMIT 1");

        for (const auto& [id, known] : known_) {
            const milliseconds age(run_.clock_ms - known.seen_clock_ms);
            if (known.listed || age >= remember || !is_missed(id, known.decoded()) || !link.with(known.row).next())
                continue;
            gone.push_back({id, facts_in(link, 0), sample_.time - age});
            far_ends.insert(gone.back().facts.peer());
        }

        std::set<PortId> recabled;
        for (const PortSample& port : sample_.ports) {
            if (port.facts.peer_guid && far_ends.contains(port.id)) recabled.insert(port.id);
        }
        std::erase_if(gone, [&](const Vanished& port) { return recabled.contains(port.facts.peer()); });
        return gone;
    }

    void write(Recorder::Keep keep) {
        if (keep == Recorder::Keep::nothing) return;
        database_.prepare("UPDATE progress SET last_run = ?, time_ms = ?, clock_ms = ?, boot_id = ?, since_boot_ms = ?")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.boot_id, sample_.since_boot.count())
            .run();
        Statement name = database_.prepare("INSERT OR IGNORE INTO counter VALUES (?, ?)");
        for (const CounterSpec& spec : all_counters()) name.with(static_cast<int>(spec.id), spec.name).run();
        for (const auto& [id, text] : ids_.added) name.with(id, text).run();
        write_accounts();
        write_links(keep);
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
        std::array<std::uint64_t, sampled_counters.size()> grown{};
        std::uint64_t traffic_gaps = 0, wait_gaps = 0;
    };

    [[nodiscard]] const std::string& source_for(const PortId& id) const {
        return id.is_local() ? sample_.local_source : sample_.fabric_source;
    }

    [[nodiscard]] bool is_missed(const PortId& id, const Account& account) const {
        return !source_for(id).empty() && account.source == stable_hash(source_for(id));
    }

    Totals book_listed(const PortSample& port) {
        PortId key = port.id;
        key.host = valid_utf8(key.host);  // as the database returns them
        key.device = valid_utf8(key.device);
        const auto [entry, is_new] = known_.try_emplace(std::move(key));
        KnownPort& known = entry->second;
        if (std::exchange(known.listed, true)) return {};  // two ports claim one GUID: neither may overwrite the other
        if (is_new) known = {++last_row_, {}, 0, true, true};
        if (known.row >= 1 << port_id_bits) fail({Cause::unsupported, "the history is full: it holds a million ports"});

        Account account = is_new ? Account{.epoch = port.epoch} : known.decoded();
        Totals totals = book_into(account, changes_.emplace_back(Change{&entry->first, &known, &port}));
        known.account = account.encode();
        known.account.shrink_to_fit();
        return totals;
    }

    Totals book_into(Account& account, Change& change) {
        const PortSample& port = *change.port;
        const std::uint64_t facts = hash_of(port.facts);
        change.has_new_facts = std::exchange(account.facts, facts) != facts || !has_links_;
        if (!source_for(port.id).empty()) account.source = stable_hash(source_for(port.id));
        if (port.local && port.local->virtual_function) account.source = 0;  // they come and go with their containers
        if (port.outcome == Outcome::silent) book_condition(account, Condition::silent, change.entries);
        if (port.outcome != Outcome::read) return {.resets = account.resets};

        if (change.known->is_new && !port.up) account.condition = Condition::down;  // an unused port is no event
        book_condition(account, port.up ? Condition::up : Condition::down, change.entries);
        change.rank = rank_of(account, run_);
        account.sampled_clock_ms = static_cast<std::uint64_t>(run_.clock_ms);
        Totals totals = update_totals(account, port, ids_, change.entries);
        if (floor_) raise_totals(account, port, ids_, floor_(port), totals);
        std::ranges::transform(sampled_counters, change.grown.begin(), [&](Counter counter) {
            const Tally* tally = account.find(static_cast<std::uint32_t>(counter));
            return tally == nullptr ? 0 : tally->grown;
        });
        change.traffic_gaps = account.traffic_gaps;
        change.wait_gaps = account.wait_gaps;
        return totals;
    }

    // Its link is down if either end says so. Otherwise all we know is that it cannot be reached.
    void book_missing(const PortId& id, KnownPort& known) {
        Account account = known.decoded();
        if (!is_missed(id, account) || account.condition == Condition::down) return;
        Statement cable = database_.prepare(
            "SELECT peer_guid, peer_port FROM link WHERE port = ? AND peer_guid NOT NULL ORDER BY run DESC");
        const bool down = sample_.down.contains(id) ||
                          (cable.with(known.row).next() &&
                           sample_.down.contains({.guid = cable.guid(0), .number = cable.as<PortNumber>(1)}));
        Change change{&id, &known};
        book_condition(account, down ? Condition::down : Condition::silent, change.entries);
        if (change.entries.empty()) return;
        known.account = account.encode();
        known.seen_clock_ms = run_.clock_ms;
        changes_.push_back(std::move(change));
    }

    void write_accounts() {
        Statement insert = database_.prepare("INSERT INTO port VALUES (?1, ?5, ?6, ?7, ?8, ?2, ?2, ?3, ?4)");
        Statement update = database_.prepare(
            "UPDATE port SET first_run = coalesce(first_run, ?2), last_run = coalesce(?2, last_run), seen_clock_ms = "
            "?3, account = ?4 WHERE id = ?1");

        for (const Change& change : changes_) {
            const std::vector<std::uint8_t>& account = change.known->account;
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

    void write_links(Recorder::Keep keep) {
        Statement link = database_.prepare(
            "INSERT INTO link VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ?, nullif(?, 0), ?, ?, ?)");
        Statement forget = database_.prepare("DELETE FROM link WHERE port = ? AND (? OR peer_guid IS NULL)");
        for (const Change& change : changes_) {
            if (!change.has_new_facts) continue;
            const PortFacts& facts = change.port->facts;
            if (keep == Recorder::Keep::accounts_only) forget.with(change.known->row, facts.peer_guid ? 1 : 0).run();
            link.with(change.known->row, run_.id, run_.time_ms, name_of(facts.node_type), facts.node_guid, facts.guid,
                      facts.name, facts.lid.value, facts.rate_gbps, facts.peer_guid, facts.peer_port, facts.peer_name,
                      static_cast<int>(facts.panel), static_cast<int>(facts.peer_panel))
                .run();
        }
    }

    void write_history() {
        database_.prepare("INSERT INTO run VALUES (?, ?, ?, ?, ?)")
            .with(run_.id, run_.time_ms, run_.clock_ms, sample_.duration.count(), sample_.problems.size())
            .run();

        Statement row = database_.prepare("INSERT INTO sample VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
        Statement event = database_.prepare(insert_event);
        if (run_.unconfirmed_ms > 0) write_entries(event, run_, 0, {{restart_event, no_counter, run_.unconfirmed_ms}});
        for (const Change& change : changes_) {
            const std::int64_t port = change.known->row;

            if (change.rank) {
                const auto grown = [&](std::size_t column) {
                    return change.port->counters[sampled_counters.at(column)] ? std::optional(change.grown.at(column))
                                                                              : std::nullopt;
                };
                row.with(sample_id(run_.id, port), grown(0), grown(1), grown(2), grown(3), grown(4),
                         change.traffic_gaps, change.wait_gaps, change.rank)
                    .run();
            }
            write_entries(event, run_, port, change.entries);
        }
    }

    Database& database_;
    const Sample& sample_;
    const Recorder::Floor& floor_;
    bool has_links_ = true;  // a file of accounts from before they were kept has none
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

Result<Recorder::Booked> Recorder::record(const Sample& sample, const Floor& floor, milliseconds remember) {
    return capture([&] {
        Posting posting(database_, sample, floor);
        std::vector<Totals> totals = posting.book();
        std::vector<Vanished> vanished = posting.vanished(remember);
        return Booked{std::move(totals), capture([&] { database_.transact([&] { posting.write(keep_); }); }),
                      std::move(vanished)};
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
            Account account = port.decoded();
            book_clearing(account, clearing.last, entries);
            update.with(Bytes(account.encode()), port.row).run();
            if (keep_ == Keep::history) write_entries(event, run, port.row, entries);
        }
    };
    return capture([&] { database_.transact(write); });
}

Result<void> Recorder::record(const std::vector<CableGauges>& cables) {
    if (keep_ != Keep::history) return {};
    return capture([&] {
        const KnownPorts known = load_ports(database_);
        database_.transact([&] {
            GaugeWriter writer(database_);
            for (const CableGauges& cable : cables) {
                if (const auto port = known.find(cable.port); port != known.end())
                    writer.write(port->second.row, cable);
            }
        });
    });
}

Result<void> Recorder::settle() {
    return capture([&] { database_.execute("PRAGMA wal_checkpoint(TRUNCATE)"); });
}

Result<void> Recorder::tidy(Retention retention, Instant deadline) {
    return capture([&] { thin_history(database_, retention.thin_after, retention.retain, deadline); });
}

}  // namespace diag
