// The history's tables. docs/history.md explains each column; a change needs a new version and a migration.
#pragma once

#include "store/database.hpp"

namespace diag {

inline constexpr std::string_view default_history_name = "history.db";

// A sample's ID is its run's above its port's, so rows are appended in order and pages fill completely.
inline constexpr int port_id_bits = 20;
constexpr std::int64_t sample_id(std::int64_t run, std::int64_t port) { return run << port_id_bits | port; }

// An event of no port: the host has restarted, and only its wall clock vouches for `amount` of the milliseconds since
// the run before.
inline constexpr const char* restart_event = "restart";

// The catalogue's counters have their own numbers as IDs. Those of drivers start here.
inline constexpr std::uint32_t first_driver_counter = 100;

inline constexpr Schema history_schema{"ibcollect history",
                                       0x49424831,
                                       3,
                                       R"sql(
CREATE TABLE progress (
    last_run INTEGER NOT NULL, time_ms INTEGER, clock_ms INTEGER, boot_id TEXT, since_boot_ms INTEGER,
    thinned_once INTEGER NOT NULL, thinned_twice INTEGER NOT NULL);
INSERT INTO progress VALUES (0, NULL, NULL, NULL, NULL, 0, 0);

CREATE TABLE run (
    id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, clock_ms INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL, problems INTEGER NOT NULL);

CREATE TABLE counter (id INTEGER PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE port (
    id INTEGER PRIMARY KEY, host TEXT, device TEXT, guid TEXT, number INTEGER NOT NULL,
    first_run INTEGER, last_run INTEGER, seen_clock_ms INTEGER NOT NULL, account BLOB NOT NULL);

CREATE TABLE link (
    port INTEGER NOT NULL, run INTEGER NOT NULL, time_ms INTEGER NOT NULL,
    node_type TEXT, node_guid TEXT, guid TEXT, name TEXT, lid INTEGER, rate_gbps REAL,
    peer_guid TEXT, peer_port INTEGER, peer_name TEXT,
    PRIMARY KEY (port, run)) WITHOUT ROWID;

CREATE TABLE sample (
    id INTEGER PRIMARY KEY,
    transmit_data_bytes INTEGER, receive_data_bytes INTEGER, transmit_packets INTEGER, receive_packets INTEGER,
    transmit_wait_ticks INTEGER, traffic_gaps INTEGER NOT NULL, wait_gaps INTEGER NOT NULL, rank INTEGER NOT NULL);

CREATE TABLE event (
    run INTEGER NOT NULL, port INTEGER NOT NULL, counter INTEGER NOT NULL, kind TEXT NOT NULL,
    time_ms INTEGER NOT NULL, amount INTEGER, total INTEGER,
    PRIMARY KEY (run, port, counter, kind)) WITHOUT ROWID;
CREATE INDEX saturation ON event (port, counter, run) WHERE kind IN ('saturated', 'unstuck');

CREATE VIEW ports AS
    SELECT id, host, device, coalesce(port.guid, link.guid) AS guid, number, name, lid, rate_gbps,
           peer_guid, peer_port, peer_name
    FROM port JOIN link ON link.port = id AND link.run = (SELECT max(run) FROM link WHERE link.port = id);

CREATE VIEW samples AS
    SELECT strftime('%Y-%m-%dT%H:%M:%fZ', time_ms / 1000.0, 'unixepoch') AS time, run.id AS run, clock_ms,
           sample.id & 1048575 AS port, transmit_data_bytes, receive_data_bytes, transmit_packets, receive_packets,
           transmit_wait_ticks, traffic_gaps, wait_gaps
    FROM run JOIN sample ON sample.id BETWEEN run.id << 20 AND (run.id << 20) + 1048575;

CREATE VIEW events AS
    SELECT strftime('%Y-%m-%dT%H:%M:%fZ', time_ms / 1000.0, 'unixepoch') AS time, run, port, kind,
           counter.name AS counter, amount, total
    FROM event LEFT JOIN counter ON counter.id = event.counter;
)sql",
                                       {R"sql(
ALTER TABLE link ADD COLUMN panel INTEGER;
ALTER TABLE link ADD COLUMN peer_panel INTEGER;
CREATE TABLE module (port INTEGER PRIMARY KEY, serial TEXT NOT NULL);
CREATE TABLE gauge (
    run INTEGER NOT NULL, port INTEGER NOT NULL, time_ms INTEGER NOT NULL, serial TEXT, celsius REAL,
    receive_dbm TEXT, least_receive_dbm REAL, transmit_dbm TEXT, least_transmit_dbm REAL, raw_ber REAL, most_raw_ber REAL,
    PRIMARY KEY (run, port)) WITHOUT ROWID;
)sql",
                                        R"sql(
CREATE TABLE fabric (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, source TEXT, known_traits TEXT);
ALTER TABLE port ADD COLUMN fabric INTEGER;
ALTER TABLE link ADD COLUMN peer_type TEXT;

CREATE TABLE trait (
    fabric INTEGER NOT NULL, kind TEXT NOT NULL, guid TEXT, number INTEGER NOT NULL,
    node_type TEXT, name TEXT, firmware TEXT);
CREATE INDEX trait_by_kind ON trait (fabric, kind);

CREATE TABLE change (
    run INTEGER NOT NULL, time_ms INTEGER NOT NULL, fabric INTEGER NOT NULL, kind TEXT NOT NULL,
    guid TEXT, number INTEGER NOT NULL, node_type TEXT, name TEXT,
    firmware_before TEXT, firmware_after TEXT, routes INTEGER);

CREATE TABLE forwarding (guid TEXT PRIMARY KEY, run INTEGER NOT NULL, ports BLOB NOT NULL);
CREATE TABLE rerouting (run INTEGER NOT NULL, guid TEXT NOT NULL, difference BLOB NOT NULL);
CREATE INDEX rerouting_by_run ON rerouting (run);

DROP VIEW ports;
CREATE VIEW ports AS
    SELECT id, host, device, coalesce(port.guid, link.guid) AS guid, number, name, lid, rate_gbps,
           peer_guid, peer_port, peer_name, (SELECT name FROM fabric WHERE fabric.id = port.fabric) AS fabric
    FROM port JOIN link ON link.port = id AND link.run = (SELECT max(run) FROM link WHERE link.port = id);

CREATE VIEW changes AS
    SELECT strftime('%Y-%m-%dT%H:%M:%fZ', time_ms / 1000.0, 'unixepoch') AS time, run, fabric.name AS fabric, kind,
           guid, number, change.name AS name, firmware_before, firmware_after, routes
    FROM change JOIN fabric ON fabric.id = change.fabric;
)sql"}};

}  // namespace diag
