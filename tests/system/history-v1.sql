-- A history as format version 1 writes it. Every later version must open it whole.
PRAGMA application_id = 1229080625; PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE progress (
    last_run INTEGER NOT NULL, time_ms INTEGER, clock_ms INTEGER, boot_id TEXT, since_boot_ms INTEGER,
    thinned_once INTEGER NOT NULL, thinned_twice INTEGER NOT NULL);
INSERT INTO progress VALUES(2,1798184257214,13,'another boot',5137396,0,0);
CREATE TABLE run (
    id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, clock_ms INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL, problems INTEGER NOT NULL);
INSERT INTO run VALUES(1,1798184257200,0,3,0);
INSERT INTO run VALUES(2,1798184257214,13,3,0);
CREATE TABLE counter (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO counter VALUES(0,'transmit_data_bytes');
INSERT INTO counter VALUES(1,'receive_data_bytes');
INSERT INTO counter VALUES(2,'transmit_packets');
INSERT INTO counter VALUES(3,'receive_packets');
INSERT INTO counter VALUES(4,'unicast_transmit_packets');
INSERT INTO counter VALUES(5,'unicast_receive_packets');
INSERT INTO counter VALUES(6,'multicast_transmit_packets');
INSERT INTO counter VALUES(7,'multicast_receive_packets');
INSERT INTO counter VALUES(8,'symbol_error');
INSERT INTO counter VALUES(9,'link_error_recovery');
INSERT INTO counter VALUES(10,'link_downed');
INSERT INTO counter VALUES(11,'receive_errors');
INSERT INTO counter VALUES(12,'receive_remote_physical_errors');
INSERT INTO counter VALUES(13,'receive_switch_relay_errors');
INSERT INTO counter VALUES(14,'transmit_discards');
INSERT INTO counter VALUES(15,'transmit_constraint_errors');
INSERT INTO counter VALUES(16,'receive_constraint_errors');
INSERT INTO counter VALUES(17,'local_link_integrity_errors');
INSERT INTO counter VALUES(18,'excessive_buffer_overrun_errors');
INSERT INTO counter VALUES(19,'vl15_dropped');
INSERT INTO counter VALUES(20,'transmit_wait_ticks');
INSERT INTO counter VALUES(21,'qp1_dropped');
CREATE TABLE port (
    id INTEGER PRIMARY KEY, host TEXT, device TEXT, guid TEXT, number INTEGER NOT NULL,
    first_run INTEGER, last_run INTEGER, seen_clock_ms INTEGER NOT NULL, account BLOB NOT NULL);
INSERT INTO port VALUES(1,'old','mlx5_0',NULL,1,1,2,13,X'00a0dbbdb1ae91c5e262fea2fde39694d1cc7fb08f95a9aaf8ea9a70020d00000000c00c2004b022d00f0008091001050400');
CREATE TABLE link (
    port INTEGER NOT NULL, run INTEGER NOT NULL, time_ms INTEGER NOT NULL,
    node_type TEXT, node_guid TEXT, guid TEXT, name TEXT, lid INTEGER, rate_gbps REAL,
    peer_guid TEXT, peer_port INTEGER, peer_name TEXT,
    PRIMARY KEY (port, run)) WITHOUT ROWID;
INSERT INTO link VALUES(1,1,1798184257200,NULL,NULL,NULL,'old mlx5_0',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE sample (
    id INTEGER PRIMARY KEY,
    transmit_data_bytes INTEGER, receive_data_bytes INTEGER, transmit_packets INTEGER, receive_packets INTEGER,
    transmit_wait_ticks INTEGER, traffic_gaps INTEGER NOT NULL, wait_gaps INTEGER NOT NULL, rank INTEGER NOT NULL);
INSERT INTO sample VALUES(1048577,0,NULL,NULL,NULL,NULL,0,0,2);
INSERT INTO sample VALUES(2097153,2000,NULL,NULL,NULL,NULL,0,0,0);
CREATE TABLE event (
    run INTEGER NOT NULL, port INTEGER NOT NULL, counter INTEGER NOT NULL, kind TEXT NOT NULL,
    time_ms INTEGER NOT NULL, amount INTEGER, total INTEGER,
    PRIMARY KEY (run, port, counter, kind)) WITHOUT ROWID;
INSERT INTO event VALUES(1,1,8,'found',1798184257200,NULL,5);
INSERT INTO event VALUES(2,1,8,'grew',1798184257214,4,9);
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
COMMIT;
