#include "mad/port_access.hpp"

#include "mad/umad_transport.hpp"

namespace diag {

std::unique_ptr<Session> PortAccess::open(const LocalPort& port) const {
    EngineOptions options = engine;
    options.find_pkey_index = [&files = sysfs, port](std::uint16_t pkey) { return find_pkey_index(files, port, pkey); };
    options.log.verbose("using " + port.label());
    auto session = std::make_unique<Session>(port, transport ? transport(port) : std::make_unique<UmadTransport>(port),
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
