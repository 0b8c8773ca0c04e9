// Writing files so that a crash, a full disk or a second run does no harm.
#pragma once

#include <string>

#include "core/clock.hpp"
#include "core/files.hpp"

namespace diag {

// Creates the directories above `path` that are missing.
Result<void> make_parent_directories(const std::string& path);

// Where `name` is kept: below /var/lib for root, and below XDG_STATE_HOME for anyone else.
std::string default_state_path(std::string_view name);
std::string system_state_path(std::string_view name);

// The same for every name of one file, which need not exist.
std::string real_path(const std::string& path);

// Holds PATH.lock while the descriptor is open. It fails with Cause::busy if another process keeps it past
// `time_limit`.
Result<FileDescriptor> lock_beside(const std::string& path, milliseconds time_limit = {});

// The whole of a file at once, through a ReplacementFile.
Result<void> replace_file(const std::string& path, std::string_view content);

// Readers see the old content or the new, never a part. Two must not work on one path at once.
class ReplacementFile {
public:
    enum class Readers : std::uint8_t {
        as_before,   // or as the umask says, for a new file
        others_too,  // it is for another user's program: only a mode that names a group's or others' access is kept
    };

    explicit ReplacementFile(const std::string& path, Readers readers = Readers::as_before);
    ReplacementFile(const ReplacementFile&) = delete;
    ReplacementFile& operator=(const ReplacementFile&) = delete;
    ~ReplacementFile();

    void write(std::string_view text);  // a failure is reported by commit
    Result<void> commit();

private:
    void flush();

    std::string path_;
    std::string temporary_path_;
    FileDescriptor file_;
    std::string buffer_;
    Result<void> outcome_;
};

}  // namespace diag
