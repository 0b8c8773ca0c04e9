// The file that records each link that was taken out of service. No entry is ever dropped.
#pragma once

#include "core/files.hpp"
#include "model/isolation.hpp"

namespace diag {

inline constexpr std::string_view default_ledger_name = "isolated.json";
inline constexpr std::size_t max_ledger_size = 64 * mebibyte;

std::string to_ledger_file(const Isolations& entries);
Result<Isolations> parse_ledger(std::string_view content, std::string_view file);

// A missing file has no entries.
Result<Isolations> load_ledger(const std::string& path);
Isolations open_entries(Isolations entries);

// The ledger, with nobody else changing it for as long as this lives.
class LockedLedger {
public:
    static Result<LockedLedger> open(const std::string& path, milliseconds time_limit);

    // It is on the disk when this returns.
    [[nodiscard]] Result<void> save() const;

    Isolations entries;

private:
    LockedLedger(std::string path, FileDescriptor lock, Isolations read)
        : entries(std::move(read)), path_(std::move(path)), lock_(std::move(lock)) {}

    std::string path_;
    FileDescriptor lock_;
};

}  // namespace diag
