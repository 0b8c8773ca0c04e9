#include "host/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "host/device_files.hpp"
#include "host/gid_table.hpp"
#include "host/pci.hpp"

namespace diag {
namespace {

constexpr std::uint32_t sm_disabled = 0x400;
constexpr std::uint16_t full_member = 0x8000;
constexpr std::uint16_t management_partition = 0x7FFF;

// The 4 of "4: ACTIVE".
template <class Enum>
Enum leading_code(const std::optional<std::string>& text, Enum last) {
    const auto code = text ? parse_decimal(split(*text, ':').front()) : std::nullopt;
    return code && *code <= static_cast<std::uint64_t>(last) ? static_cast<Enum>(*code) : Enum{};
}

template <class T>
std::optional<T> number_in(const Directory& directory, std::string_view name) {
    const auto value = directory.number(name);
    if (!value || *value > std::numeric_limits<T>::max()) return std::nullopt;
    return static_cast<T>(*value);
}

std::optional<Lid> lid_in(const Directory& directory, std::string_view name) {
    const auto value = number_in<std::uint16_t>(directory, name);
    return value ? std::optional(Lid{*value}) : std::nullopt;
}

// "200 Gb/sec (4X HDR)". The speed's name may be missing.
void parse_rate(std::string_view text, LocalPort& port) {
    double gbps = 0;
    if (std::from_chars(text.begin(), text.end(), gbps).ec == std::errc{} && gbps > 0 && gbps < 1e6) {
        port.rate_gbps = gbps;
    }
    const auto open = text.find('(');
    if (open == std::string_view::npos || !text.ends_with(')')) return;
    const auto parts = split(text.substr(open + 1, text.size() - open - 2), 'X');
    const auto lanes = parse_decimal(parts.front());
    if (parts.size() < 2 || !lanes || *lanes > 12) return;
    port.rate.lanes = static_cast<std::uint8_t>(*lanes);
    port.rate.speed = parse_speed(trim(text.substr(0, text.size() - 1).substr(text.find('X', open) + 1)));
}

// Full membership if the port has it: two limited members cannot talk.
std::optional<std::uint16_t> pkey_index_in(const Directory& table, std::uint16_t pkey) {
    const std::uint16_t full = pkey | full_member;
    if (table.number("0") == full) return 0;
    std::optional<std::uint16_t> limited;
    for (const std::string& name : table.names()) {
        const auto index = parse_decimal(name);
        const auto entry = table.number(name);
        if (!index || !entry || (*entry | full_member) != full) continue;
        if (*entry == full) return static_cast<std::uint16_t>(*index);
        if (!limited) limited = static_cast<std::uint16_t>(*index);
    }
    return limited;
}

Technology technology_of(NodeType type, const LocalPort& port, const Directory& files) {
    if (type == NodeType::iwarp) return Technology::iwarp;
    if (type > NodeType::iwarp) return Technology::other;
    const std::string layer = port.words.link_layer.value_or("InfiniBand");  // old kernels lack the file
    if (layer == "Ethernet") return Technology::roce;
    if (layer != "InfiniBand" && layer != "IB") return Technology::other;
    // Omni-Path calls its link layer InfiniBand, but only it maps service levels to service channels.
    return (files / "sl2sc").names().empty() ? Technology::infiniband : Technology::omni_path;
}

LocalPort read_port(const Directory& files, const LocalDevice& device, PortNumber number) {
    LocalPort port{.device = device.name, .number = number};
    port.words = {files.text("state"), files.text("phys_state"), files.text("rate"), files.text("link_layer"),
                  files.text("gids/0")};
    port.technology = technology_of(device.type, port, files);
    port.state = leading_code(port.words.state, PortState::active_defer);
    port.physical_state = leading_code(port.words.physical_state, PhysicalState::test);
    parse_rate(port.words.rate.value_or(""), port);

    port.lid = lid_in(files, "lid");
    port.sm_lid = lid_in(files, "sm_lid");
    port.lmc = number_in<std::uint8_t>(files, "lid_mask_count");
    if (port.lmc > 7) port.lmc.reset();
    port.sm_sl = number_in<std::uint8_t>(files, "sm_sl").value_or(0) & 0xF;
    port.capability_mask = number_in<std::uint32_t>(files, "cap_mask");
    port.gid = default_gid_in(files, port.technology);

    if (port.has_subnet()) {
        const auto index = pkey_index_in(files / "pkeys", management_partition);
        port.management_pkey_index = index.value_or(0);
        port.limited_member = index && (files / "pkeys").number(std::to_string(*index)) == management_partition;
    }
    return port;
}

// Product data is slow to read, so it is left alone on cards that are too old or too fast for an NVLink bridge.
bool could_be_a_bridge(const LocalDevice& device) {
    constexpr std::uint64_t connectx7 = 4129;
    const std::string model = device.model.value_or("");
    if (model.starts_with("MT") && parse_decimal(model.substr(2)).value_or(connectx7) < connectx7) return false;
    return std::ranges::any_of(device.ports, [](const LocalPort& port) {
        return port.has_subnet() && !port.virtual_function && port.rate_gbps < 400;
    });
}

// Only some functions of the bridge have the mark, and only root can read it. No other card has four InfiniBand
// functions.
void mark_whole_bridges(Inventory& inventory) {
    std::map<std::string, std::vector<LocalPort*>> by_slot;
    for (LocalDevice& device : inventory.devices) {
        if (!device.bridge_slot.empty()) by_slot[device.bridge_slot].push_back(device.ports.data());
    }
    for (const auto& [slot, ports] : by_slot) {
        const bool is_bridge = std::ranges::any_of(ports, &LocalPort::management) ||
                               (ports.size() == 4 && std::ranges::all_of(ports, [](const LocalPort* port) {
                                    return port->rate_gbps <= 100;
                                }));
        for (LocalPort* port : ports) port->management = is_bridge;
    }
}

LocalDevice read_device(const Directory& files, const std::string& name) {
    LocalDevice device{.name = name, .type = leading_code(files.text("node_type"), NodeType::unspecified)};
    device.node_guid = parse_guid(files.text("node_guid").value_or(""));
    device.system_image_guid = parse_guid(files.text("sys_image_guid").value_or(""));
    device.model = files.text("hca_type");
    device.firmware = files.text("fw_ver");
    device.hardware_revision = files.text("hw_rev");
    device.board_id = files.text("board_id");
    device.description = files.text("node_desc");

    const bool virtual_function = !(files / "device/physfn").names().empty() || files.text("device/sfnum");
    for (const std::string& entry : (files / "ports").names()) {
        const auto number = parse_decimal(entry);
        if (!number || *number > max_port_number) continue;
        device.ports.push_back(read_port(files / "ports" / entry, device, static_cast<PortNumber>(*number)));
        device.ports.back().virtual_function = virtual_function;
    }

    if (!could_be_a_bridge(device)) return device;
    device.bridge_slot = slot_of(pci_address_in(files));
    const bool is_marked = files.binary("device/vpd").value_or("").find("SW_MNG") != std::string::npos;
    for (LocalPort& port : device.ports) port.management = is_marked;
    return device;
}

void attach_umad_nodes(const Sysfs& sysfs, Inventory& inventory) {
    const Directory nodes = sysfs.class_directory("infiniband_mad");
    std::map<std::pair<std::string, std::uint64_t>, std::string> by_port;
    for (const std::string& name : nodes.names()) {
        if (!name.starts_with("umad")) continue;
        const auto device = (nodes / name).text("ibdev");
        const auto port = (nodes / name).number("port");
        if (device && port) by_port[{*device, *port}] = name;
    }

    for (LocalDevice& device : inventory.devices) {
        for (LocalPort& port : device.ports) {
            const auto found = by_port.find({device.name, port.number});
            if (found == by_port.end() || !(port.has_subnet() || port.technology == Technology::roce)) continue;
            port.gsi = UmadNode{found->second, device.name, port.number};
            if (port.has_subnet()) port.smi = port.gsi;
        }
    }
}

bool has_sm_disabled(const LocalPort& port) {
    return port.has_subnet() && (port.capability_mask.value_or(0) & sm_disabled) != 0;
}

// An XDR adapter's data port has the subnet manager disabled, and shares its GUID with the planes of an SMI device.
void pair_planes(LocalPort& data, Inventory& inventory) {
    std::vector<LocalPort*> planes;
    for (LocalDevice& device : inventory.devices) {
        for (LocalPort& port : device.ports) {
            if (device.name != data.device && port.has_subnet() && port.guid() == data.guid() &&
                !has_sm_disabled(port)) {
                planes.push_back(&port);
            }
        }
    }
    if (planes.empty()) return;

    data.has_planes = true;
    data.smi = (*std::ranges::max_element(planes, {}, [](const LocalPort* plane) { return plane->state; }))->smi;
    for (LocalPort* plane : planes) {
        plane->smi_only = true;
        plane->gsi = data.gsi;
    }
}

Inventory read_named(Sysfs& sysfs, const std::vector<std::string>& names) {
    Inventory inventory;
    const auto reader = [&](const Directory& files, std::size_t index) { return read_device(files, names[index]); };
    for (Result<LocalDevice>& device : sysfs.read_devices(names, reader)) {
        const std::string& name = names[inventory.devices.size() + inventory.errors.size()];
        if (device) {
            inventory.devices.push_back(std::move(*device));
        } else {
            inventory.errors.push_back({device.error(), name});
        }
    }

    attach_umad_nodes(sysfs, inventory);
    mark_whole_bridges(inventory);
    for (LocalDevice& device : inventory.devices) {
        for (LocalPort& port : device.ports) {
            if (has_sm_disabled(port) && port.guid()) pair_planes(port, inventory);
        }
    }
    return inventory;
}

// Whether a device could be half of an XDR pair. An SMI device is the only kind without a uverbs node.
bool may_have_partner(const Sysfs& sysfs, const LocalDevice& device) {
    if (std::ranges::any_of(device.ports, has_sm_disabled)) return true;
    const Directory nodes = sysfs.class_directory("infiniband_verbs");
    return std::ranges::any_of(device.ports, &LocalPort::has_subnet) &&
           std::ranges::none_of(nodes.names(),
                                [&](const auto& name) { return (nodes / name).text("ibdev") == device.name; });
}

}  // namespace

const LocalDevice* Inventory::find(std::string_view name) const {
    const auto found = std::ranges::find(devices, name, &LocalDevice::name);
    return found == devices.end() ? nullptr : &*found;
}

std::vector<LocalPort> Inventory::data_ports() const {
    std::vector<LocalPort> ports;
    for (const LocalDevice& device : devices) {
        std::ranges::copy_if(device.ports, std::back_inserter(ports), [](const auto& port) { return !port.smi_only; });
    }
    return ports;
}

Result<std::vector<std::string>> device_names(const Sysfs& sysfs) {
    std::vector<std::string> names = sysfs.class_directory("infiniband").names();
    if (names.empty()) {
        return Error{
            Cause::not_found, fmt::format("No RDMA devices in {}/class/infiniband", sysfs.options().root),
            fmt::format("Check that lspci shows the adapter and that its driver (such as mlx5_ib) is loaded. {}",
                        container_advice)};
    }
    std::erase_if(names, [&](const std::string& name) { return sysfs.excludes(name); });
    if (names.empty())
        return Error{Cause::not_found, "No RDMA devices are left", Hint{"Leave out fewer", Advice::exclude_device}};
    return names;
}

Result<Inventory> read_inventory(Sysfs& sysfs, const std::string& only) {
    const auto names = device_names(sysfs);
    if (!names) return names.error();
    if (only.empty()) return read_named(sysfs, *names);
    if (std::ranges::find(*names, only) == names->end()) {
        return Error{Cause::not_found, "no RDMA device is named " + quote(only) + did_you_mean(only, *names),
                     "There are: " + join(*names, ", ")};
    }
    Inventory inventory = read_named(sysfs, {only});
    if (inventory.devices.empty()) return inventory.errors.front();
    if (names->size() > 1 && may_have_partner(sysfs, inventory.devices.front())) {
        Inventory all = read_named(sysfs, *names);
        all.errors.clear();  // about devices that were not asked for
        if (all.find(only) != nullptr) return all;
    }
    return inventory;
}

Result<Inventory> read_inventory_first(Sysfs& sysfs, const std::string& only) {
    const Instant deadline = sysfs.options().deadline;
    if (deadline != Instant::max()) sysfs.set_deadline(deadline - (deadline - Clock::now()) / 3);
    auto inventory = read_inventory(sysfs, only);
    sysfs.set_deadline(deadline);
    return inventory;
}

Error why_no_gsi(const LocalPort& port) {
    if (port.has_subnet() || port.technology == Technology::roce) {
        return {Cause::unsupported, port.label() + " has no umad node, so it cannot send management packets",
                "Load the module with 'modprobe ib_umad'"};
    }
    return {
        Cause::unsupported,
        fmt::format("{} is {}, which has no InfiniBand management packets", port.label(), title_of(port.technology)),
        Hint{"The local port's state and counters can still be read", Advice::use_local_queries}};
}

Error why_no_smi(const LocalPort& port) {
    if (port.has_subnet()) return why_no_gsi(port);
    return {Cause::unsupported,
            fmt::format("{} is {}, which has no subnet to walk or manage", port.label(), title_of(port.technology)),
            Hint{"The local port's addresses and counters can still be read", Advice::use_local_tools}};
}

std::optional<std::uint16_t> find_pkey_index(Sysfs& sysfs, const LocalPort& port, std::uint16_t pkey) {
    const auto index = sysfs.read_device(port.device, [&](const Directory& files) {
        return pkey_index_in(files / fmt::format("ports/{}/pkeys", port.number), pkey);
    });
    return index ? *index : std::nullopt;
}

std::optional<std::uint16_t> find_full_pkey_index(Sysfs& sysfs, const LocalPort& port) {
    if (!port.limited_member) return port.management_pkey_index;
    const auto index = sysfs.read_device(port.device, [&](const Directory& files) -> std::optional<std::uint16_t> {
        const Directory table = files / fmt::format("ports/{}/pkeys", port.number);
        for (const std::string& name : table.names()) {
            const auto slot = parse_decimal(name);
            if (slot && table.number(name) > full_member) return static_cast<std::uint16_t>(*slot);
        }
        return std::nullopt;
    });
    return index ? *index : std::nullopt;
}

}  // namespace diag
