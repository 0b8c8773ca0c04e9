#include "mad/port_access.hpp"

#include <fmt/format.h>

#include "mad/umad_transport.hpp"

namespace diag {
namespace {

LocalPort in_partition(LocalPort port, std::uint16_t index, Sysfs& sysfs, const Log& log) {
    constexpr std::uint64_t full_membership = 0x8000;
    const auto entry = sysfs.read_device(port.device, [&](const Directory& files) {
        return files.number(fmt::format("ports/{}/pkeys/{}", port.number, index)).value_or(0);
    });
    const bool is_empty = entry && (*entry & ~full_membership) == 0;
    // SMPs do not use it, so the command may still succeed.
    if (is_empty)
        log.notice(fmt::format("{} has no P_Key at index {}, so requests that are sent with it will get no answer",
                               port.label(), index));
    port.management_pkey_index = index;
    port.limited_member = entry && !is_empty && (*entry & full_membership) == 0;
    return port;
}

}  // namespace

std::unique_ptr<Session> PortAccess::open(const LocalPort& port) const {
    const LocalPort used = pkey_index ? in_partition(port, *pkey_index, sysfs, engine.log) : port;
    EngineOptions options = engine;
    options.find_pkey_index = [&files = sysfs, port](std::uint16_t pkey) { return find_pkey_index(files, port, pkey); };
    options.log.verbose("using " + port.label());
    auto session = std::make_unique<Session>(used, transport ? transport(used) : std::make_unique<UmadTransport>(used),
                                             std::move(options), sm_lid);
    if (on_open) on_open(*session);
    return session;
}

Result<std::unique_ptr<Session>> PortAccess::open(Purpose purpose) const {
    const auto port = choose_port(sysfs, selector, purpose);
    if (!port) return port.error();
    return open(*port);
}

}  // namespace diag
