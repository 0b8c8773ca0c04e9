#include "workflows/roce_survey.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/text.hpp"
#include "host/ethernet.hpp"
#include "host/gpu.hpp"
#include "host/pci.hpp"

namespace diag {
namespace {

std::optional<unsigned> ecn_in(const Directory& netdev) {
    std::optional<unsigned> mask;
    for (unsigned priority = 0; priority < 8; ++priority) {
        const auto marks = netdev.number(fmt::format("ecn/roce_np/enable/{}", priority));
        if (!marks) return mask;
        mask =
            mask.value_or(0) |
            (marks == 1U && netdev.number(fmt::format("ecn/roce_rp/enable/{}", priority)) == 1U ? 1U << priority : 0);
    }
    return mask;
}

// `sys` is the root of sysfs.
RocePort from_files(const HostPort& each, const Directory& device, const Directory& sys, const JobSettings& job) {
    const Directory net = sys / "class/net";
    const Directory netdev = net / each.netdev;
    RocePort roce{.physical = lowest_devices(net, each.netdev)};
    roce.nccl_uses_it = job.uses(JobLibrary::nccl, each.port);
    roce.ucx_uses_it = job.uses(JobLibrary::ucx, each.port);
    std::ranges::copy_if(job.classes(), std::back_inserter(roce.classes),
                         [&](const SourcedValue& tos) { return roce.is_used_by(tos.library); });
    if (each.gids && roce.nccl_uses_it) roce.nccl_gid_index = job.nccl_gid_index(*each.gids);

    roce.ecn = ecn_in(net / roce.physical[0]);
    roce.has_vlan = each.gids && std::ranges::any_of(*each.gids, [&](const GidEntry& entry) {
                        return entry.netdev && uevent_value(net / *entry.netdev, "DEVTYPE") == "vlan";
                    });

    roce.faces_this_host = roce.physical[0] == each.netdev && netdev.number("iflink") != netdev.number("ifindex") &&
                           std::ranges::any_of(net.names(), [&](const std::string& name) {
                               return (net / name).number("ifindex") == netdev.number("iflink") &&
                                      (net / name).number("iflink") == netdev.number("ifindex");
                           });

    // This file exists only if root has created the device's directory in configfs.
    if (const auto tos = sys.number(
            fmt::format("kernel/config/rdma_cm/{}/ports/{}/default_roce_tos", each.port.device, each.port.number));
        tos && *tos < 256)
        roce.classes.push_back({"rdma_cm", static_cast<unsigned>(*tos)});

    // NVIDIA's own driver can force one class on all traffic.
    const std::string forced = device.text(fmt::format("tc/{}/traffic_class", each.port.number)).value_or("");
    const auto tos =
        forced.starts_with("Global tclass=") ? parse_decimal(trim(split(forced, '\n')[0].substr(14))) : std::nullopt;
    if (tos && *tos < 256) roce.classes = {{"the driver's traffic_class", static_cast<unsigned>(*tos)}};
    return roce;
}

// A firmware's update or recovery holds the lock that this needs, so it is asked apart from the rest.
void add_health(const std::vector<HostPort*>& ports, const Sysfs& sysfs) {
    std::vector<std::string> netdevs;
    for (const HostPort* each : ports) {
        if (each->roce && std::ranges::count(netdevs, each->roce->physical[0]) == 0)
            netdevs.push_back(each->roce->physical[0]);
    }

    const auto answers = EthernetDevice::record(
        sysfs, netdevs, [](const EthernetDevice& device) { static_cast<void>(device.health()); }, "health");
    for (std::size_t at = 0; at < netdevs.size(); ++at) {
        for (HostPort* each : ports) {
            if (answers[at] && each->roce && each->roce->physical[0] == netdevs[at])
                std::ranges::move(answers[at]->health(), std::back_inserter(each->roce->settings.health));
        }
    }
}

// Only x86 has a flag for it. Elsewhere the machine's maker tells.
bool is_virtual_machine(const std::string& root) {
    const Directory sys(Directory::fetch_directly, root);
    const std::string product =
        sys.text("class/dmi/id/sys_vendor").value_or("") + " " + sys.text("class/dmi/id/product_name").value_or("");
    const auto says = [&](const char* word) { return product.find(word) != std::string::npos; };
    if (says("QEMU") || says("KVM") || says("VMware") || says("Virtual Machine") || says("OpenStack") ||
        says("Google Compute Engine") || (says("Amazon EC2") && !says("metal")))
        return true;

    const auto processors = root == "/sys" ? read_file("/proc/cpuinfo", 16 * mebibyte) : std::string();
    return processors && processors->find(" hypervisor") != std::string::npos;
}

}  // namespace

void add_roce(HostSnapshot& host, Sysfs& sysfs, const JobSettings& job) {
    std::vector<HostPort*> ports;
    std::vector<std::string> devices;
    for (HostPort& each : host.ports) {
        if (each.port.technology != Technology::roce || each.netdev.empty() || each.representor) continue;
        ports.push_back(&each);
        devices.push_back(each.port.device);
    }
    if (ports.empty()) return;

    host.gid_indexes = job.gid_indexes();
    host.nccl_is_configured = job.configures_nccl();
    host.nccl_wants_ipv6 = job.nccl_wants_ipv6();

    auto read = sysfs.read_devices(devices, [&](const Directory& files, std::size_t at) {
        return from_files(*ports[at], files, files.elsewhere(sysfs.options().root), job);
    });

    std::vector<std::string> netdevs;  // for each port, its own and the physical one
    for (std::size_t at = 0; at < ports.size(); ++at) {
        if (!read[at]) host.add_unreadable(devices[at], read[at].error());
        if (!read[at]) continue;
        ports[at]->roce = std::move(*read[at]);
        for (const std::string& name : {ports[at]->netdev, ports[at]->roce->physical[0]}) {
            if (std::ranges::count(netdevs, name) == 0) netdevs.push_back(name);
        }
    }

    const auto answers = EthernetDevice::record(sysfs, netdevs, [](const EthernetDevice& device) {
        static_cast<void>(std::tuple(device.settings(), device.ip(), device.neighbour()));
    });
    for (HostPort* each : ports) {
        if (!each->roce) continue;
        const auto answer_of = [&](const std::string& name) {
            return answers[static_cast<std::size_t>(std::ranges::find(netdevs, name) - netdevs.begin())];
        };
        if (const auto own = answer_of(each->netdev)) each->roce->ip = own->ip();
        const auto physical = answer_of(each->roce->physical[0]);
        if (!physical) host.add_unreadable(each->port.device, physical.error());
        if (!physical) continue;
        each->roce->settings = physical->settings();
        if (each->port.is_up()) each->roce->settings.down_reason.reset();
        each->roce->neighbour = physical->neighbour();
    }

    add_health(ports, sysfs);
}

void add_gpus(HostSnapshot& host, Sysfs& sysfs) {
    // The kernel keeps a function's class and maker, so these reads touch no device.
    const std::vector<std::string> gpus =
        find_gpus({Directory::fetch_directly, sysfs.options().root + "/bus/pci/devices"});
    if (gpus.empty()) return;
    std::vector<std::string> devices;
    for (const HostPort& each : host.ports) devices.push_back(each.port.device);
    const auto nearest = sysfs.read_devices(
        devices, [&](const Directory& files, std::size_t /*at*/) { return nearest_gpu(files, gpus); });
    for (std::size_t at = 0; at < nearest.size(); ++at) {
        if (nearest[at]) host.ports[at].gpu = *nearest[at];
    }
    host.is_virtual_machine = is_virtual_machine(sysfs.options().root);
}

}  // namespace diag
