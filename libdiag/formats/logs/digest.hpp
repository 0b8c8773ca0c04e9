// Gathers the parsed lines of any number of logs into a JobLog of bounded size.
#pragma once

#include "formats/logs/line_parser.hpp"

namespace diag::logs {

inline constexpr std::size_t max_events = 20'000;  // of failures, and again of consequences
inline constexpr std::size_t max_names = 65'536;   // of hosts, of addresses and of ranks

struct DigestOptions {
    WallTime now = wall_now();
    HostMap hosts{};
    std::string writer{};  // the host of the lines that name none

    // Lines with a time outside these are passed over.
    std::optional<WallTime> since{}, until{};
    std::optional<ZoneOffset> zone{};  // none: this machine's
};

class Digest {
public:
    explicit Digest(DigestOptions options);

    void begin_file(LogFile file);
    void add(ParsedLine line, std::uint64_t number);
    void end_file(std::uint64_t lines);

    JobLog finish() &&;

private:
    // What one process has said so far.
    struct Stream {
        std::optional<LogEvent> open{};
        LogEvent settings{};
        bool has_named_peer = false;  // in its latest setting
    };

    void name_hosts(ParsedLine& line);
    void learn_address(const std::optional<Gid>& address, LoggedEnd end);
    void continue_stream(ParsedLine& line, const std::string& key);
    void close_streams();
    [[nodiscard]] bool is_in_time(const LogEvent& event) const;
    void keep(LogEvent event, std::string_view text);

    DigestOptions options_;
    ZoneOffset zone_;
    JobLog log_;
    std::unordered_map<std::string, std::size_t> known_;  // each event's index, by what makes it another
    std::array<std::size_t, 2> counts_{};                 // of failures and of consequences
    std::uint64_t lines_read_ = 0;
    WallTime earliest_ = WallTime::max();
    std::unordered_map<std::string, Stream> streams_;
    std::unordered_map<std::string, std::string> host_of_rank_;
    std::string key_;
};

}  // namespace diag::logs
