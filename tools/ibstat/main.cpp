#include "cli/tool.hpp"
#include "core/text.hpp"
#include "ibstat/roce_view.hpp"
#include "render/records.hpp"
#include "verbs/port_speed.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {
        "ibstat",
        "[DEVICE [PORT]]",
        "Shows this machine's RDMA devices and their ports.",
        stock_program,
        Options{{Option::stock, "list_of_cas,l", "", "list the devices' names"},
                {Option::stock, "short,s", "", "show devices without their ports"},
                {Option::stock, "port_list,p", "", "list the ports' GUIDs"},
                {Option::ours, "roce", "", "show each RoCE port's addresses, lossless class, pauses and switch port"},
                {Option::ours, "lldp-listen", "TIME",
                 "with --roce, listen this long for the switches' LLDP announcements; this needs root"},
                {Option::ours, "lldp-file", "FILE",
                 "with --roce, learn the switch ports from this saved output of 'lldpctl -f json'"}} +
            pkey_index_option(),
        {"pkey-idx"}};
}

template <std::size_t N, class Enum>
std::string_view word_for(const std::array<std::string_view, N>& words, Enum value) {
    return words.at(static_cast<std::size_t>(value));
}

std::string_view kind_of(const LocalDevice& device) {
    return word_for<8>({"CA", "CA", "Switch", "Router", "iWARP RNIC", "usNIC", "usNIC UDP", "CA"}, device.type);
}

void print_port(const Tool& tool, const LocalPort& port, const EffectiveSpeeds& speeds, bool alone) {
    const auto line = [&](std::string_view name, std::string_view value) {
        if (!value.empty()) tool.print("{}{}: {}\n", alone ? "" : "\t\t", name, printable(value));
    };
    tool.print("{}Port {}:\n", alone ? "" : "\t", port.number);
    line("State", word_for<6>({"", "Down", "Initializing", "Armed", "Active", "Active"}, port.state));
    line("Physical state", title_of(port.physical_state));
    if (port.rate_gbps)
        line("Rate", fmt::format("{:g}{}", *port.rate_gbps, port.rate.speed == Speed::fdr10 ? " (FDR10)" : ""));
    if (const auto gbps = speeds.of(port)) line("Effective speed", fmt::format("{:g}", *gbps));
    if (port.lid) line("Base lid", std::to_string(port.lid->value));
    if (port.lmc) line("LMC", std::to_string(*port.lmc));
    if (port.sm_lid) line("SM lid", std::to_string(port.sm_lid->value));
    if (port.capability_mask) line("Capability mask", fmt::format("0x{:08x}", *port.capability_mask));
    if (port.words.gid || port.guid()) line("Port GUID", to_string(port.guid()));
    line("Link layer", port.words.link_layer.value_or("IB"));
}

void print_device(const Tool& tool, const LocalDevice& device) {
    const auto port_count = std::ranges::count_if(device.ports, [](const LocalPort& port) { return port.number != 0; });
    tool.print("{0} '{1}'\n\t{0} type: {2}\n\tNumber of ports: {3}\n\tFirmware version: {4}\n\tHardware version: {5}\n",
               kind_of(device), printable(device.name), printable(device.model.value_or("")), port_count,
               printable(device.firmware.value_or("")), printable(device.hardware_revision.value_or("")));
    if (device.node_guid) tool.print("\tNode GUID: {}\n", to_string(*device.node_guid));
    if (device.system_image_guid) tool.print("\tSystem image GUID: {}\n", to_string(*device.system_image_guid));
}

Record device_record(const LocalDevice& device, const EffectiveSpeeds& speeds) {
    Record record = record_of(device);
    std::ranges::find(record, "ports", &Member::name)->value = Value::list_of(device.ports, [&](const LocalPort& port) {
        return record_of(port) + Record{{"effective_speed_gbps", speeds.of(port)}};
    });
    return record;
}

void ibstat(Tool& tool) {
    const CommandLine& args = tool.args;
    const std::string only = args.operands.empty() ? "" : args.operands[0];
    if (args.has("roce")) return show_roce(tool, only);
    if (args.has("lldp-listen") || args.has("lldp-file"))
        fail({Cause::usage, "--lldp-listen and --lldp-file need --roce"});

    const auto names = device_names(tool.sysfs());
    if (!names && only.empty()) {
        tool.report(names.error());
        tool.add("devices", Value::List());
        tool.status = 0;  // as the stock tool
        return;
    }

    if (args.has("list_of_cas") && !args.has("port_list") && only.empty()) {
        for (const std::string& name : *names) tool.print("{}\n", printable(name));
        return tool.add("devices",
                        Value::list_of(*names, [](const std::string& name) { return Record{{"device", name}}; }));
    }

    Inventory inventory = read_inventory(tool.sysfs(), only).or_throw();
    std::erase_if(inventory.devices, [&](const LocalDevice& device) { return !only.empty() && device.name != only; });
    const bool shows_ports = !args.has("short") && !args.has("port_list") && !args.has("list_of_cas");
    const bool one_port = shows_ports && args.operands.size() > 1;
    const auto speeds = shows_ports ? read_effective_speeds(tool.sysfs(), inventory.devices) : EffectiveSpeeds();

    for (LocalDevice& device : inventory.devices) {
        if (args.has("port_list")) {
            for (const LocalPort& port : device.ports) {
                if (port.words.gid || port.guid()) tool.print("{}\n", to_string(port.guid()));
            }
        } else if (args.has("list_of_cas")) {
            tool.print("{}\n", printable(device.name));
        } else if (one_port) {
            const auto number = number_in(args.operands[1], 0, max_port_number, "the port");
            std::erase_if(device.ports, [&](const LocalPort& port) { return port.number != number; });
            if (device.ports.empty()) fail({Cause::not_found, fmt::format("{} has no port {}", device.name, number)});
            tool.print("{}: '{}'\n", kind_of(device), printable(device.name));
            print_port(tool, device.ports.front(), speeds, true);
        } else {
            print_device(tool, device);
            if (args.has("short")) continue;
            for (const LocalPort& port : device.ports) print_port(tool, port, speeds, false);
        }
    }

    tool.add("devices", Value::list_of(inventory.devices,
                                       [&](const LocalDevice& device) { return device_record(device, speeds); }));
    for (const Error& error : inventory.errors) tool.report(error);
    for (const Error& error : speeds.errors) tool.report(error);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibstat); }
