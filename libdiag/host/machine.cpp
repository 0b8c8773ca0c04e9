#include "host/machine.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <sys/resource.h>
#include <algorithm>
#include <ctime>

#include "core/files.hpp"
#include "core/text.hpp"
#include "host/resources.hpp"

namespace diag {
namespace {

std::vector<std::string> netdevs_in(const Directory& device, const LocalPort& port) {
    std::vector<std::string> names;
    // A GID's network device is exact, also for a bond. A port without addresses has none, and IPoIB never does.
    const Directory by_gid = device / fmt::format("ports/{}/gid_attrs/ndevs", port.number);
    if (!port.has_subnet()) {
        for (const std::string& slot : by_gid.names()) {
            const std::string name = by_gid.text(slot).value_or("");
            if (!name.empty()) return {name};
        }
        if (const auto parent = device.text("parent")) return {*parent};
    }

    const Directory siblings = device / "device/net";
    for (const std::string& name : siblings.names()) {
        const Directory netdev = siblings / name;
        // Old drivers give the port in dev_id.
        const std::uint64_t index =
            std::max(netdev.number("dev_port").value_or(0), netdev.number("dev_id").value_or(0));
        if (index + 1 == port.number || (device / "ports").names().size() == 1) names.push_back(name);
    }
    std::ranges::stable_partition(names, [&](const std::string& name) { return !(siblings / name).text("parent"); });
    return names;
}

}  // namespace

std::string boot_id() {
    const auto content = read_file("/proc/sys/kernel/random/boot_id", mebibyte);
    return content ? std::string(trim(*content)) : "";
}

milliseconds since_boot() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return seconds(now.tv_sec) + milliseconds(now.tv_nsec / 1'000'000);
}

std::vector<std::vector<std::string>> find_netdevs(Sysfs& sysfs, const std::vector<LocalPort>& ports) {
    std::vector<std::vector<std::string>> names;
    for (auto& found : read_for_each(sysfs, ports, netdevs_in)) {
        const LocalPort& port = ports[names.size()];
        names.push_back(found ? std::move(*found) : std::vector<std::string>());
        // Software iWARP shows its network device only over netlink.
        if (!found || !names.back().empty() || port.technology != Technology::iwarp || sysfs.options().root != "/sys")
            continue;
        if (const std::string name = netdev_of(port.device, port.number, sysfs.options().time_limit); !name.empty())
            names.back().push_back(name);
    }
    return names;
}

std::optional<double> speed_of(const Directory& netdev) {
    const auto megabits = netdev.number("speed");
    return megabits > 0U && megabits < UINT32_MAX ? std::optional(static_cast<double>(*megabits) / 1000) : std::nullopt;
}

void use_speed(LocalPort& port, std::optional<double> gbps) {
    if (!gbps || !port.is_up() || port.has_subnet() || gbps == port.rate_gbps) return;
    port.rate_gbps = gbps;
    port.rate = {};
}

std::optional<std::uint64_t> locked_memory_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
    return limit.rlim_cur;
}

}  // namespace diag
