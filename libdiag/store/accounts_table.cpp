#include "store/accounts_table.hpp"

#include <fmt/format.h>

namespace diag {

Account KnownPort::decoded() const {
    auto known = Account::decode(account);
    if (!known) fail({Cause::bad_input, fmt::format("the history's record of port {} is damaged", row)});
    return std::move(*known);
}

KnownPorts load_ports(Database& database) {
    KnownPorts ports;
    Statement rows =
        database.prepare("SELECT id, host, device, guid, number, account, seen_clock_ms, fabric FROM port");
    while (rows.next()) {
        const Bytes account = rows.blob(5);
        ports.emplace_hint(
            ports.end(), PortId{rows.text(1), rows.text(2), rows.guid(3), rows.as<PortNumber>(4)},
            KnownPort{rows.integer(0), {account.begin(), account.end()}, rows.integer(6), rows.integer(7)});
    }
    return ports;
}

NewRun next_run(Database& database, const Sample& sample) {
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

EventWriter::EventWriter(Database& database, const NewRun& run)
    : insert_(database.prepare("INSERT OR REPLACE INTO event VALUES (?, ?, ?, ?, ?, ?, ?)")), run_(run) {}

void EventWriter::write(std::int64_t port, const std::vector<Entry>& entries) {
    for (const Entry& entry : entries)
        insert_
            .with(run_.id, port, entry.counter, std::string_view(entry.kind), run_.time_ms, entry.amount, entry.total)
            .run();
}

}  // namespace diag
