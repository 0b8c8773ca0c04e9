#include "core/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <new>

#include "core/output_file.hpp"

#include "core/text.hpp"

namespace diag {

FileDescriptor::~FileDescriptor() {
    if (fd_ >= 0) ::close(fd_);
}

Result<FileDescriptor> open_file(const std::string& path, int flags, unsigned mode) {
    FileDescriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode));
    if (!file) return system_error(path, errno);
    return file;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
    const auto file = open_file(path, O_RDONLY);
    if (!file) return file.error();
    const auto too_large = [&] {
        return Error{Cause::bad_input, fmt::format("{}: larger than the limit of {} MiB", path, limit / mebibyte)};
    };

    std::string content;
    std::array<char, 16384> chunk;  // not zeroed: this runs for thousands of sysfs files
    for (;;) {
        const ssize_t length = ::read(file->get(), chunk.data(), chunk.size());
        if (length == 0) return content;
        if (length < 0 && errno != EINTR) return system_error(path, errno);
        if (length > 0) content.append(chunk.data(), static_cast<std::size_t>(length));
        if (content.size() > limit) return too_large();
        // Only a file that fills the first chunk is worth asking for its size.
        struct stat status{};
        if (content.size() == chunk.size() && ::fstat(file->get(), &status) == 0 &&
            std::cmp_greater(status.st_size, limit))
            return too_large();
    }
}

Result<void> write_all(int fd, std::string_view content, std::string_view name) {
    while (!content.empty()) {
        const ssize_t length = ::write(fd, content.data(), content.size());
        if (length < 0 && errno != EINTR) return system_error(name, errno);
        if (length > 0) content.remove_prefix(static_cast<std::size_t>(length));
    }
    return {};
}

// By the mount's type: statfs() says "FUSE" for many, and on 9P what the server has.
bool is_on_a_network(const std::string& path) {
    constexpr auto kinds = std::to_array<std::string_view>(
        {"nfs", "nfs4", "cifs", "smb3", "lustre", "gpfs", "ceph", "beegfs", "wekafs", "panfs", "afs", "9p", "virtiofs",
         "fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.daos"});
    const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"), endmntent);
    const std::filesystem::path file = real_path(path);

    // The deepest mount above the file counts, and of those the last.
    bool is_shared = false;
    std::size_t depth = 0;
    mntent mount{};
    std::array<char, 8192> line{};
    while (mounts && getmntent_r(mounts.get(), &mount, line.data(), line.size()) != nullptr) {
        const std::filesystem::path folder = mount.mnt_dir;
        if (folder.native().size() < depth || std::ranges::mismatch(folder, file).in1 != folder.end()) continue;

        depth = folder.native().size();
        is_shared = std::ranges::count(kinds, std::string_view(mount.mnt_type)) != 0;
    }
    return is_shared;
}

Result<std::vector<std::string>> list_directory(const std::string& path) {
    DIR* directory = ::opendir(path.c_str());
    if (directory == nullptr && errno == ENOMEM) throw std::bad_alloc();  // or the folder would pass for absent
    if (directory == nullptr) return system_error(path, errno);
    std::vector<std::string> names;
    while (const dirent* entry = ::readdir(directory)) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    ::closedir(directory);
    std::ranges::sort(names, natural_less);
    return names;
}

}  // namespace diag
