// Reads logs of any size in constant memory.
#pragma once

#include "core/error.hpp"
#include "formats/logs/digest.hpp"

namespace diag::logs {

class LogReader {
public:
    explicit LogReader(DigestOptions options);

    // A file, plain or gzipped; "-" is standard input. What was read before a failure is kept.
    Result<void> read_file(const std::string& path);

    // The same in steps. A piece may end anywhere.
    void begin(LogFile file);
    void feed(std::string_view piece);
    void end();

    [[nodiscard]] std::size_t file_count() const { return file_count_; }
    JobLog finish() && { return std::move(digest_).finish(); }

private:
    // Leaves what the next piece may continue, unless it `is_last`.
    void scan(bool is_last);

    LineParser parser_;
    Digest digest_;
    std::size_t file_count_ = 0;
    std::string pending_;
    std::size_t searched_ = 0;  // that much of it only leads up to what is still to be searched
    std::uint64_t line_ends_ = 0;
    bool is_in_a_line_ = false;
};

}  // namespace diag::logs
