#include "verbs/calls.hpp"

#include <fmt/format.h>
#include <infiniband/verbs.h>
#include <sys/resource.h>

#include "core/error.hpp"
#include "host/device_files.hpp"

namespace diag::verbs {

void fail_at(std::string_view step, int error_number) {
    Error error = system_error(step, error_number);
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (error_number == EOPNOTSUPP) error.cause = Cause::unsupported;
    if ((error_number == ENOMEM || error_number == EPERM) && limit.rlim_cur != RLIM_INFINITY)
        error.hint =
            fmt::format("The locked-memory limit is {} KiB: raise it with ulimit -l, or LimitMEMLOCK in a service",
                        limit.rlim_cur / 1024);
    fail(error);
}

void check(int status, std::string_view step) {
    if (status != 0) fail_at(step, status < 0 ? errno : status);
}

std::shared_ptr<ibv_context> open_device(const std::string& name) {
    // libibverbs does not say why it passes over a device.
    if (const Sysfs sysfs; has_kernel_devices(sysfs)) try_verbs_file(sysfs, name).or_throw();

    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(ibv_get_device_list(nullptr), ibv_free_device_list);
    for (ibv_device** device = list.get(); device != nullptr && *device != nullptr; ++device) {
        if (name == (*device)->name) return own(ibv_open_device(*device), ibv_close_device, "opening " + name);
    }
    fail({Cause::not_found, "libibverbs does not list " + name, "Check that ibverbs-providers is installed"});
}

}  // namespace diag::verbs
