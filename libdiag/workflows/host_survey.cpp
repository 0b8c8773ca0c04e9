#include "workflows/host_survey.hpp"

#include <fnmatch.h>
#include <net/if.h>

#include "host/bond.hpp"
#include "host/device_files.hpp"
#include "host/ethernet.hpp"
#include "host/gid_table.hpp"
#include "host/local_counters.hpp"
#include "host/machine.hpp"
#include "mad/umad_transport.hpp"
#include "workflows/roce_survey.hpp"

namespace diag {
namespace {

// pf0vf3, c1pf0sf88 or pf0hpf; an uplink is p0.
bool is_representor_name(const std::string& name) { return fnmatch("*pf[0-9]*f*", name.c_str(), 0) == 0; }

bool has_had_a_link(const Directory& port) {
    for (const char* name : {"counters/link_downed", "counters/port_rcv_packets", "counters/port_rcv_data"}) {
        if (port.number(name) > 0U) return true;
    }
    return false;
}

// The network device of the GID that jobs use, which may be a VLAN on the port's own.
std::optional<std::string> netdev_for_jobs(const std::vector<GidEntry>& table, const JobSettings& job) {
    std::vector<std::optional<unsigned>> indexes;
    for (const SourcedValue& index : job.gid_indexes()) indexes.emplace_back(index.value);
    indexes.push_back(job.nccl_gid_index(table));
    for (const GidEntry& entry : table) indexes.emplace_back(entry.index);

    for (const auto index : indexes) {
        const auto entry = std::ranges::find_if(table, [&](const GidEntry& each) { return each.index == index; });
        if (entry != table.end() && !entry->gid.is_link_local() && !entry->netdev.value_or("").empty())
            return entry->netdev;
    }
    return std::nullopt;
}

// `entry` with what the files of its device and of its network device say.
HostPort completed(HostPort entry, const Directory& files, const Directory& net, const JobSettings& job) {
    const LocalPort& port = entry.port;
    const Directory own = files / "ports" / std::to_string(port.number);
    const std::vector<PciLink> path = pci_path_in(files);
    entry.slot = slot_of(path[0].address);
    if (path[0].known() && !port.virtual_function) {
        entry.pci = path[0];
        entry.pci_above.assign(path.begin() + 1, path.end());
    }
    entry.was_used = port.is_up() || has_had_a_link(own);
    // RoCE calls every port without a link disabled.
    entry.switched_off = port.has_subnet() && port.physical_state == PhysicalState::disabled;
    if (port.technology == Technology::roce && !(own / "gids").names().empty()) {
        entry.gids = gid_table_in(own, port.technology);
        entry.netdev = netdev_for_jobs(*entry.gids, job).value_or(entry.netdev);
    }
    if (entry.netdev.empty()) return entry;

    entry.bond = bond_of(net, entry.netdev);
    if (port.has_subnet()) return entry;
    const Directory netdev = net / entry.netdev;
    entry.switched_off = !port.is_up() && (netdev.number("flags").value_or(IFF_UP) & IFF_UP) == 0;
    entry.representor = entry.representor || is_representor_name(netdev.text("phys_port_name").value_or(""));
    if (port.technology == Technology::roce) entry.netdev_mtu = netdev.number("mtu");

    // A bond is compared with other rails by one of its members.
    std::optional<double> gbps;
    for (const std::string& name : lowest_devices(net, entry.netdev)) gbps = std::max(gbps, speed_of(net / name));
    use_speed(entry.port, gbps || entry.bond ? gbps : speed_of(netdev));
    return entry;
}

HostPort first_facts(const LocalPort& port, const LocalDevice& device) {
    // In switchdev mode, a card has a port for each virtual port that it could have.
    return {.port = port,
            .model = device.model.value_or(""),
            .board = device.board_id.value_or(""),
            .system_image_guid = device.system_image_guid.value_or(Guid{}),
            .representor = port.technology == Technology::roce && port.number > 1 && device.ports.size() > 2,
            .firmware = device.firmware.value_or("")};
}

}  // namespace

Result<HostSnapshot> survey_host(Sysfs& sysfs, const PortSelector& selector, const std::set<Guid>& in_use) {
    HostSnapshot host{.withheld = sysfs.options().withheld};
    const auto inventory = read_inventory_first(sysfs, selector.device);
    if (!inventory)
        return selector.device.empty() && inventory.error().cause == Cause::not_found ? Result<HostSnapshot>(host)
                                                                                      : inventory.error();

    host.unreadable = inventory->errors;
    auto ports = ports_matching(*inventory, selector);
    if (!ports) return host.unreadable.empty() ? ports.error() : Result<HostSnapshot>(host);

    const auto netdevs = find_netdevs(sysfs, *ports);
    std::vector<std::string> devices;
    for (std::size_t at = 0; at < ports->size(); ++at) {
        const LocalPort& port = (*ports)[at];
        host.ports.push_back(first_facts(port, *inventory->find(port.device)));
        if (!netdevs[at].empty()) host.ports.back().netdev = netdevs[at].front();
        devices.push_back(port.device);
    }

    const JobSettings job = JobSettings::read();
    const std::string net = sysfs.options().root + "/class/net";
    auto details = sysfs.read_devices(devices, [&](const Directory& files, std::size_t at) {
        return host.ports[at].representor ? host.ports[at]
                                          : completed(host.ports[at], files, files.elsewhere(net), job);
    });

    for (std::size_t at = 0; at < details.size(); ++at) {
        HostPort& entry = host.ports[at];
        if (details[at]) entry = std::move(*details[at]);
        if (!details[at]) host.add_unreadable(devices[at], details[at].error());

        if (!host.has_own_link(entry.port) || !entry.port.is_up() || in_use.contains(entry.port.guid())) continue;
        const Result<void> usable = UmadTransport(entry.port).enable(MadClass::performance);
        // A saved sysfs tree says nothing about this machine's device nodes.
        if (!usable && (sysfs.options().root == "/sys" || !entry.port.gsi)) entry.no_mads = usable.error();
    }

    add_roce(host, sysfs, job);
    add_gpus(host, sysfs);
    return host;
}

void try_device_files(HostSnapshot& host, const Sysfs& sysfs) {
    host.device_files_tried = has_kernel_devices(sysfs);
    if (!host.device_files_tried) return;

    for (HostPort& each : host.ports) {
        if (const Result<void> opened = try_verbs_file(sysfs, each.port.device); !opened)
            each.no_verbs = opened.error();
    }
    if (const Result<void> opened = try_rdma_cm_file(sysfs); !opened) host.no_rdma_cm = opened.error();
}

}  // namespace diag
