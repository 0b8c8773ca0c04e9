#include "cli/tool.hpp"
#include "core/text.hpp"
#include "render/records.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    ExitStatuses statuses = stock_script;
    statuses.partial = statuses.failure;
    return {"ibstatus", "[DEVICE[:PORT]]...", "Shows the state of this machine's RDMA ports.", statuses, {}};
}

void print_port(const Tool& tool, const LocalPort& port) {
    const auto word = [](const std::optional<std::string>& text) { return printable(text.value_or("unknown")); };
    const auto lid = [](std::optional<Lid> value) { return value ? fmt::format("0x{:x}", value->value) : "unknown"; };
    tool.print(
        "Infiniband device '{}' port {} status:\n\tdefault gid:\t {}\n\tbase lid:\t {}\n\tsm lid:\t\t {}\n"
        "\tstate:\t\t {}\n\tphys state:\t {}\n\trate:\t\t {}\n\tlink_layer:\t {}\n\n",
        printable(port.device), port.number, port.gid ? to_long_string(*port.gid) : word(port.words.gid), lid(port.lid),
        lid(port.sm_lid), word(port.words.state), word(port.words.physical_state), word(port.words.rate),
        word(port.words.link_layer));
}

// The devices that "DEVICE", "DEVICE:PORT" or "" names, each with only the ports named.
Inventory select(Tool& tool, const std::string& operand) {
    const auto colon = operand.rfind(':');
    const std::string name = operand.substr(0, colon);
    Inventory inventory = read_inventory(tool.sysfs(), name).or_throw();
    std::erase_if(inventory.devices, [&](const LocalDevice& device) { return !name.empty() && device.name != name; });
    if (colon == std::string::npos || colon + 1 == operand.size()) return inventory;
    const auto number = number_in(operand.substr(colon + 1), 0, max_port_number, "the port");
    for (LocalDevice& device : inventory.devices) {
        std::erase_if(device.ports, [&](const LocalPort& port) { return port.number != number; });
        if (device.ports.empty()) fail({Cause::not_found, fmt::format("{} has no port {}", device.name, number)});
    }
    return inventory;
}

void ibstatus(Tool& tool) {
    Value::List records;
    for (const std::string& operand : tool.args.operands.empty() ? std::vector<std::string>{""} : tool.args.operands) {
        const Result<Inventory> inventory = capture([&] { return select(tool, operand); });
        if (!inventory) {
            tool.report(inventory.error());
            continue;
        }
        for (const LocalDevice& device : inventory->devices) {
            for (const LocalPort& port : device.ports) print_port(tool, port);
            records.emplace_back(record_of(device));
        }
        for (const Error& error : inventory->errors) tool.report(error);
    }
    tool.add("devices", std::move(records));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibstatus); }
