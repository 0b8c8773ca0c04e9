#include "core/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <thread>

namespace diag {

Result<void> make_parent_directories(const std::string& path) {
    const std::filesystem::path parent = std::filesystem::path(path).parent_path();
    std::error_code error;
    if (!parent.empty()) std::filesystem::create_directories(parent, error);
    return error ? system_error(parent.string(), error.value()) : Result<void>();
}

std::string system_state_path(std::string_view name) { return fmt::format("/var/lib/fabric-diags/{}", name); }

std::string default_state_path(std::string_view name) {
    if (geteuid() == 0) return system_state_path(name);
    const char* state = std::getenv("XDG_STATE_HOME");
    if (state != nullptr && *state == '/') return fmt::format("{}/fabric-diags/{}", state, name);
    const char* home = std::getenv("HOME");
    const passwd* account = home == nullptr ? getpwuid(geteuid()) : nullptr;
    if (account != nullptr) home = account->pw_dir;
    return fmt::format("{}/.local/state/fabric-diags/{}", home == nullptr ? "." : home, name);
}

std::string real_path(const std::string& path) {
    std::error_code ignored;
    const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    return real.empty() ? path : real;
}

Result<FileDescriptor> lock_beside(const std::string& path, milliseconds time_limit) {
    auto file = open_file(real_path(path) + ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
    if (!file) return file;
    const Instant give_up = Clock::now() + time_limit;
    // Not flock: a child inherits that, and would keep it after this process is killed.
    while (lockf(file->get(), F_TLOCK, 0) != 0) {
        if (errno != EAGAIN && errno != EACCES) return system_error("locking " + path, errno);
        if (Clock::now() >= give_up) return Error{Cause::busy, "another run is writing " + path};
        std::this_thread::sleep_for(milliseconds(10));
    }
    return file;
}

ReplacementFile::ReplacementFile(const std::string& path, Readers readers) : path_(path) {
    if (std::error_code ignored; std::filesystem::is_symlink(path, ignored)) path_ = real_path(path);
    temporary_path_ = path_ + ".unfinished";

    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        outcome_ = Error{Cause::bad_input, path_ + " is not a regular file"};
        return;
    }

    unlink(temporary_path_.c_str());  // left by a run that was killed
    auto file = open_file(temporary_path_, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (!file) {
        outcome_ = file.error();
        return;
    }
    file_ = std::move(*file);

    const bool keeps_group = exists && (fchown(file_.get(), old.st_uid, old.st_gid) == 0 ||
                                        fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid) == 0);
    if (readers == Readers::others_too && (!keeps_group || (old.st_mode & 044) == 0)) {
        fchmod(file_.get(), 0644);
    } else if (exists) {
        fchmod(file_.get(), old.st_mode & 0777);
    }
}

ReplacementFile::~ReplacementFile() {
    if (file_) unlink(temporary_path_.c_str());
}

void ReplacementFile::write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= mebibyte / 4) flush();
}

void ReplacementFile::flush() {
    if (outcome_) outcome_ = write_all(file_.get(), buffer_, path_);
    buffer_.clear();
}

Result<void> ReplacementFile::commit() {
    flush();
    if (!outcome_) return outcome_;
    // Some file systems report a full disk only now.
    if (fdatasync(file_.get()) != 0 || rename(temporary_path_.c_str(), path_.c_str()) != 0)
        return system_error(path_, errno);
    file_ = FileDescriptor();
    return {};
}

Result<void> replace_file(const std::string& path, std::string_view content) {
    ReplacementFile file(path);
    file.write(content);
    return file.commit();
}

}  // namespace diag
