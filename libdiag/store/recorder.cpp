#include "store/recorder.hpp"

#include "store/accounts_table.hpp"
#include "store/posting.hpp"
#include "store/thinning.hpp"

namespace diag {

Result<Recorder> Recorder::open(const std::string& path, Keep keep) {
    return capture([&] { return Recorder(Database(path, history_schema, Database::Access::write), keep); });
}

Result<Recorder::Booked> Recorder::record(const Sample& sample, const Options& options) {
    return capture([&] { return post_sample(database_, keep_, sample, options); });
}

Result<void> Recorder::record(const std::vector<Clearing>& clearings) {
    if (clearings.empty()) return {};
    const auto write = [&] {
        Statement last = database_.prepare("SELECT last_run, time_ms, clock_ms FROM progress");
        last.next();
        EventWriter events(database_, {last.integer(0), last.integer(1), last.integer(2)});

        KnownPorts known = load_ports(database_);
        Statement update = database_.prepare("UPDATE port SET account = ? WHERE id = ?");

        for (const Clearing& clearing : clearings) {
            KnownPort& port = known.at(clearing.id);
            std::vector<Entry> entries;
            Account account = port.decoded();
            book_clearing(account, clearing.last, entries);
            update.with(Bytes(account.encode()), port.row).run();
            if (keep_ == Keep::history || keep_ == Keep::window) events.write(port.row, entries);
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
