// Files through open, read and opendir alone: the fabric simulator intercepts nothing else.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/error.hpp"

namespace diag {

class FileDescriptor {
public:
    explicit FileDescriptor(int fd = -1) : fd_(fd) {}
    FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    FileDescriptor(const FileDescriptor&) = delete;
    FileDescriptor& operator=(const FileDescriptor&) = delete;
    ~FileDescriptor();

    explicit operator bool() const { return fd_ >= 0; }
    [[nodiscard]] int get() const { return fd_; }

private:
    int fd_;
};

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

Result<FileDescriptor> open_file(const std::string& path, int flags, unsigned mode = 0);

// The whole file. One that is longer than `limit` bytes is refused.
Result<std::string> read_file(const std::string& path, std::size_t limit);

Result<void> write_all(int fd, std::string_view content, std::string_view name);

// Whether other hosts may have the file too, or would once it exists: NFS, SMB, Lustre and the like.
bool is_on_a_network(const std::string& path);

// The names in a directory, in natural order.
Result<std::vector<std::string>> list_directory(const std::string& path);

}  // namespace diag
