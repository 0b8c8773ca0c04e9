#include "host/device_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/files.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr const char* device_folder = "/dev/infiniband";

// The kernel itself keeps a devtmpfs complete. Any other /dev has only what somebody has put there.
bool has_the_kernels_own_files() {
    struct stat status{};
    if (stat(device_folder, &status) != 0 && stat("/dev", &status) != 0) return false;

    const std::string numbers = fmt::format(" {}:{} ", major(status.st_dev), minor(status.st_dev));
    const auto mounts = read_file("/proc/self/mountinfo", 64 * mebibyte);
    return mounts && std::ranges::any_of(split(*mounts, '\n'), [&](std::string_view line) {
               return line.find(numbers) != std::string_view::npos &&
                      line.find(" - devtmpfs ") != std::string_view::npos;
           });
}

// A cgroup refuses a device with EPERM, where a file's mode gives EACCES.
bool means_withheld(int error_number) {
    return error_number == EPERM || (error_number == ENOENT && !has_the_kernels_own_files());
}

// 0 if it can be opened.
int errno_of_opening(const std::string& path) {
    const FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    return file ? 0 : errno;
}

Result<void> try_file(const std::string& path) {
    const int error_number = errno_of_opening(path);
    if (error_number == 0) return {};
    return system_error(path, error_number).with_hint(hint_for_device_file(path, error_number));
}

// By device.
std::map<std::string, std::string> verbs_files(const Sysfs& sysfs) {
    std::map<std::string, std::string> paths;
    const Directory nodes = sysfs.class_directory("infiniband_verbs");
    for (const std::string& name : nodes.names()) {
        if (const auto device = (nodes / name).text("ibdev"))
            paths[*device] = fmt::format("{}/{}", device_folder, name);
    }
    return paths;
}

}  // namespace

Hint hint_for_device_file(const std::string& path, int error_number) {
    if (means_withheld(error_number)) return container_advice;
    if (error_number == ENOENT) return "Somebody has removed that file: restart the driver or the host";
    if (error_number != EACCES) return "Look at dmesg";

    return path.find("umad") == std::string::npos
               ? "Let every user read and write that file, as rdma-core's udev rules do"
               : "Run this as root, or give a group access to the umad nodes with a udev rule";
}

bool has_kernel_devices(const Sysfs& sysfs) {
    return sysfs.options().root == "/sys" &&
           !Directory(Directory::fetch_directly, "/sys/module/ib_core").names().empty();
}

Result<void> try_verbs_file(const Sysfs& sysfs, const std::string& device) {
    const auto paths = verbs_files(sysfs);
    if (paths.contains(device)) return try_file(paths.at(device));
    return Error{Cause::not_found, "the kernel offers no verbs device for it", "Load the module ib_uverbs"};
}

Result<void> try_rdma_cm_file(const Sysfs& sysfs) {
    if (sysfs.class_directory("misc/rdma_cm").text("dev")) return try_file(std::string(device_folder) + "/rdma_cm");
    return Error{Cause::not_found, "the kernel does not offer it to programs", "Load the module rdma_ucm"};
}

std::vector<std::string> withheld_devices(const Sysfs& sysfs) {
    if (!has_kernel_devices(sysfs)) return {};

    std::vector<std::string> withheld;
    const auto paths = verbs_files(sysfs);
    for (const auto& [device, path] : paths) {
        if (means_withheld(errno_of_opening(path))) withheld.push_back(device);
    }
    if (withheld.size() == paths.size()) return {};

    std::ranges::sort(withheld, natural_less);
    return withheld;
}

}  // namespace diag
