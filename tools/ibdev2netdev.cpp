#include "cli/tool.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibdev2netdev",
            "",
            "Lists the network devices on each RDMA port.",
            new_tool,
            {{Option::stock, "verbose,v", "",
              "also show each device's PCI address, model and firmware, and the port's state"}}};
}

void ibdev2netdev(Tool& tool) {
    Sysfs& sysfs = tool.sysfs();
    const Inventory inventory = read_inventory(sysfs).or_throw();
    const std::vector<LocalPort> ports = inventory.data_ports();
    const auto netdevs = find_netdevs(sysfs, ports);
    const auto slots =
        read_for_each(sysfs, ports, [](const Directory& files, const LocalPort&) { return pci_address_in(files); });

    Value::List records;
    for (std::size_t at = 0; at < ports.size(); ++at) {
        const LocalPort& port = ports[at];
        const LocalDevice& device = *inventory.find(port.device);
        const std::string slot = slots[at] ? *slots[at] : "";
        std::string start = port.label();
        if (tool.args.has("verbose")) {
            start =
                fmt::format("{} {} ({} - {}) fw {} port {} ({:<6})", slot.empty() ? "NA" : slot, port.device,
                            device.model.value_or("NA"), device.board_id.value_or("NA"), device.firmware.value_or("NA"),
                            port.number, trim(split(port.words.state.value_or("NA"), ':').back()));
        }

        for (const std::string& netdev : netdevs[at]) {
            // An interface that is switched off has no carrier to read.
            const auto state = (sysfs.class_directory("net") / netdev).text("operstate");
            const bool up = state && state != "unknown" ? state == "up" : port.state >= PortState::active;
            tool.write(printable(fmt::format("{} ==> {} ({})", start, netdev, up ? "Up" : "Down")) + "\n");
            records.emplace_back(Record{{"device", port.device},
                                        {"port", port.number},
                                        {"netdev", netdev},
                                        {"up", up},
                                        {"pci_address", unless_empty(slot)}});
        }
    }

    tool.add("links", std::move(records));
    for (const Error& error : inventory.errors) tool.report(error);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibdev2netdev); }
