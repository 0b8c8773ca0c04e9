#include "query/discover/local_view.hpp"

#include "host/machine.hpp"

namespace diag {

Result<LocalView> view_local_ports(Sysfs& sysfs, const PortSelector& selector) {
    const auto inventory = read_inventory(sysfs, selector.device);
    if (!inventory) return inventory.error();
    const auto ports = ports_matching(*inventory, selector);
    if (!ports) return ports.error();

    LocalView view{{}, *ports, {}, {inventory->errors.begin(), inventory->errors.end()}};
    view.topology.source = Topology::Source::sysfs;
    std::vector<Node>& nodes = view.topology.nodes;
    for (const LocalPort& port : view.ports) {
        const LocalDevice& device = *inventory->find(port.device);
        if (&port == view.ports.data() || (&port - 1)->device != port.device) {
            // Not add_node: devices may share a GUID, or have none.
            const PortNumber count = device.ports.back().number;
            nodes.push_back({NodeInfo::of(NodeType::adapter, count, device.node_guid.value_or(Guid{})),
                             host_name() + " " + device.name,
                             {},
                             std::vector<Port>(count + 1U)});
        }

        PortInfo info;
        info.write(PortInfo::state_field, static_cast<unsigned>(port.state));
        info.write(PortInfo::physical_state_field, static_cast<unsigned>(port.physical_state));
        nodes.back().ports[port.number] = {
            .guid = port.guid(), .lid = port.usable_lid(), .rate = port.rate, .info = info};
        view.places.push_back({static_cast<NodeIndex>(nodes.size() - 1), port.number});
    }
    return view;
}

}  // namespace diag
