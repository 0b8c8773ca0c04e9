// What is kept of a job's logs: each kind of failure once for each pair of ends, and who has which address.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/ids.hpp"
#include "core/time_text.hpp"
#include "model/symptoms.hpp"

namespace diag {

using ZoneOffset = std::chrono::minutes;  // east of UTC

struct LogTime {
    WallTime clock{};  // without a zone, the clock's reading as if it were UTC
    bool has_zone = false;

    [[nodiscard]] WallTime in(ZoneOffset zone) const { return has_zone ? clock : clock - zone; }
};

// This machine's zone when its clocks showed `clock`.
ZoneOffset local_zone_at(WallTime clock);
std::string zone_text(ZoneOffset zone);  // +05:30

// One end of a connection, as far as a line names it. Hosts are in lower case, and have no domain.
struct LoggedEnd {
    std::string host{};
    std::string device{};
    PortNumber port = 0;
    std::string pci{};
    std::optional<Gid> setup_address{};  // of a TCP socket: it names a host, not a rail
    std::optional<Gid> gid{};
    std::optional<Lid> lid{};

    [[nodiscard]] bool is_named() const { return !host.empty() || setup_address || gid || lid; }
    auto operator<=>(const LoggedEnd&) const = default;
};

struct LogEvent {
    Symptom symptom = Symptom::none;
    LoggedEnd own{}, peer{};
    std::optional<unsigned> status{};  // of a work completion
    bool is_roce = false;
    bool from_kernel = false;
    milliseconds waited{};  // by a watchdog

    // Of the earliest such line.
    std::size_t file = 0;
    std::uint64_t line = 0;
    std::uint64_t order = 0;  // of reading. Lines that end with a carriage return alone share their number
    std::optional<LogTime> time{};
    std::string text{};

    std::uint64_t count = 1;

    [[nodiscard]] SymptomRole role() const { return spec_of(symptom).role; }
};

struct LogFile {
    std::string name;
    std::optional<WallTime> written{};  // none for a pipe
    std::uint64_t lines = 0;
    std::optional<LogTime> last_time{};
};

struct JobLog {
    std::vector<LogFile> files{};
    std::vector<LogEvent> events{};
    std::uint64_t lines_left_out = 0;  // past the limit on events

    std::map<std::string, std::string> hosts{};  // that wrote a line we know, each with its own spelling
    std::set<std::string> failed_hosts{};        // those among them that wrote of a failure or its consequences
    std::map<Gid, LoggedEnd> addresses{};        // a set-up address has only a host
    std::optional<unsigned> ack_timeout{};       // the exponent, if the job has set one
};

// Other names and addresses of hosts, such as those of their pods.
struct HostMap {
    std::map<std::string, std::string> names{};
    std::map<Gid, std::string> addresses{};
};

}  // namespace diag
