#include "verbs/port_speed.hpp"

#include <dlfcn.h>
#include <endian.h>
#include <infiniband/verbs.h>

#include "core/text.hpp"
#include "host/device_reader.hpp"
#include "verbs/calls.hpp"

namespace diag {
namespace {

// Looked up by name, since the headers that this is built with may be older than the library that it runs with.
// Null if that library lacks it too.
auto port_speed_call() {
    using Call = int (*)(ibv_context*, std::uint32_t port, std::uint64_t* in_100_mbps);
    return reinterpret_cast<Call>(dlsym(RTLD_DEFAULT, "ibv_query_port_speed"));
}

// Answers for "DEVICE/NODE-GUID/PORT". The GUID keeps a saved sysfs tree from getting this machine's speeds.
std::optional<std::string> fetch_port_speed(Directory::Kind /*kind*/, const std::string& path) {
    const auto answer = capture([&]() -> std::optional<std::string> {
        const std::vector<std::string_view> parts = split(path, '/');
        const auto context = verbs::open_device(std::string(parts.at(0)));
        if (to_string(Guid{be64toh(ibv_get_device_guid(context->device))}) != parts.at(1)) return std::nullopt;
        const auto port = static_cast<std::uint32_t>(parse_decimal(parts.at(2)).value_or(0));
        std::uint64_t speed = 0;
        if (port_speed_call()(context.get(), port, &speed) != 0) return std::nullopt;
        return std::to_string(speed);
    });
    return answer ? *answer : std::nullopt;
}

}  // namespace

std::optional<double> EffectiveSpeeds::of(const LocalPort& port) const {
    const auto found = gbps.find({port.device, port.number});
    return found == gbps.end() ? std::nullopt : std::optional(found->second);
}

EffectiveSpeeds read_effective_speeds(const Sysfs& sysfs, const std::vector<LocalDevice>& devices) {
    EffectiveSpeeds speeds;
    if (sysfs.class_directory("infiniband_verbs").names().empty() || port_speed_call() == nullptr) return speeds;

    // Opening a device talks to its firmware, so it can hang just as a read of sysfs can.
    std::vector<DeviceRead> reads;
    for (const LocalDevice& device : devices) {
        const auto ask = [&device](const Directory& answers) {
            for (const LocalPort& port : device.ports) static_cast<void>(answers.number(std::to_string(port.number)));
        };
        reads.push_back(
            {device.name, device.name + "/" + to_string(device.node_guid.value_or(Guid{})), ask, fetch_port_speed});
    }
    const SysfsOptions& options = sysfs.options();
    const auto answers = read_on_threads(reads, {options.time_limit, options.deadline});

    for (std::size_t at = 0; at < devices.size(); ++at) {
        if (!answers[at]) {
            speeds.errors.push_back({Cause::timeout,
                                     devices[at].name + ": its driver does not answer a query for the effective speed",
                                     answers[at].error().hint});
            continue;
        }
        for (const LocalPort& port : devices[at].ports) {
            if (const auto speed = answers[at]->number(std::to_string(port.number)))
                speeds.gbps[{port.device, port.number}] = static_cast<double>(*speed) / 10;
        }
    }
    return speeds;
}

}  // namespace diag
