#include "collect/host_survey.hpp"

#include <sys/resource.h>

#include "host/machine.hpp"
#include "mad/umad_transport.hpp"

namespace diag {
namespace {

std::optional<PciLink> pci_link_in(const Directory& files) {
    const auto number = [&](const char* name) {
        return std::strtod((files / "device").text(name).value_or("").c_str(), nullptr);
    };
    const auto lanes = [&](const char* name) {
        return static_cast<unsigned>((files / "device").number(name).value_or(0));
    };
    PciLink link{pci_address_in(files), number("current_link_speed"), number("max_link_speed"),
                 lanes("current_link_width"), lanes("max_link_width")};
    // A virtual function has no link of its own, and shows 0 or 255 lanes.
    return link.speed > 0 && link.lanes > 0 && link.top_lanes <= 32 ? std::optional(link) : std::nullopt;
}

}  // namespace

Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector) {
    HostSnapshot host;
    if (rlimit limit{}; getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        host.locked_memory = limit.rlim_cur;
    const auto inventory = read_inventory(sysfs, selector.device);
    if (!inventory)
        return selector.device.empty() && inventory.error().cause == Cause::not_found ? Result<HostSnapshot>(host)
                                                                                      : inventory.error();
    host.unreadable = inventory->errors;
    const auto ports = ports_matching(*inventory, selector);
    if (!ports) return host.unreadable.empty() ? ports.error() : Result<HostSnapshot>(host);

    const auto netdevs = find_netdevs(sysfs, *ports);
    const auto links =
        read_for_each(sysfs, *ports, [](const Directory& files, const LocalPort&) { return pci_link_in(files); });
    for (std::size_t at = 0; at < ports->size(); ++at) {
        const LocalPort& port = (*ports)[at];
        HostPort& entry = host.ports.emplace_back(HostPort{port, inventory->find(port.device)->model.value_or("")});
        if (links[at] && !port.virtual_function) entry.pci = *links[at];
        if (port.has_subnet() && port.is_up()) {
            const Result<void> usable = UmadTransport(port).enable(MadClass::performance);
            // A saved sysfs tree says nothing about this machine's device nodes.
            if (!usable && (sysfs.options().root == "/sys" || !port.gsi)) entry.no_mads = usable.error();
        }
        if (port.technology != Technology::roce) continue;
        const auto has_table = sysfs.read_device(port.device, [&](const Directory& files) {
            return !(files / "ports" / std::to_string(port.number) / "gids").names().empty();
        });
        if (const auto gids = read_gid_table(sysfs, port); gids && has_table && *has_table) entry.gids = *gids;
        if (netdevs[at].empty()) continue;
        entry.netdev = netdevs[at].front();
        entry.netdev_mtu = (sysfs.class_directory("net") / entry.netdev).number("mtu");
    }
    return host;
}

}  // namespace diag
