#include "render/page/part_details.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace diag {
namespace {

void add_detail(Value::List& details, const char* title, const std::string& text) {
    if (!trim(text).empty()) details.emplace_back(Value::List{title, trim(text)});
}

// Of lanes that are not lit, or of copper, there is nothing to show.
std::vector<double> received_dbm(const CableEnd& end) {
    std::vector<double> lanes;
    if (!end.module || end.module->kind == Module::Kind::copper || end.module->kind == Module::Kind::unplugged)
        return lanes;

    for (const Lane& lane : end.module->lanes) {
        if (lane.receive_mw) lanes.push_back(std::round(10 * dbm_of(*lane.receive_mw)) / 10);
    }
    return lanes;
}

std::string addresses_of(const HostPort& port) {
    std::set<std::string> addresses;
    for (const GidEntry& entry : port.gids.value_or(std::vector<GidEntry>()))
        addresses.insert(ip_address_of(entry.gid));
    return join({addresses.begin(), addresses.end()}, " ");
}

struct ErrorCount {
    std::optional<std::uint64_t> total;
    std::uint64_t recent = 0;  // a history's time includes that of the last sample
    bool saturated = false;
};
using ErrorCounts = std::map<std::string_view, ErrorCount>;

void add_standard_errors(ErrorCounts& counts, const Activity& each) {
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = each.port.counters[spec.id];
        if (!spec.counts_errors() || (!reading && each.grown(spec.id) == 0)) continue;

        ErrorCount& count = counts[spec.stock_name];
        count.recent = std::max(count.recent, each.grown(spec.id));
        if (reading) count = {reading->raw, count.recent, reading->saturated()};
    }
}

}  // namespace

Value::List node_details(const Snapshot& snapshot, const FabricSnapshot& fabric, Guid node_guid) {
    Value::List details;
    add_detail(details, "Fabric", fabric.name);
    if (const auto node = fabric.topology.find(node_guid)) {
        if (const auto plane = plane_of(fabric.topology.nodes[*node]))
            add_detail(details, "Plane", std::to_string(*plane));
    }

    if (fabric.managers) {
        for (const SubnetManager& manager : *fabric.managers) {
            if (fabric.topology.nodes[manager.at.node].guid() != node_guid) continue;

            const auto& info = manager.info;
            add_detail(details, "Subnet manager",
                       !info               ? "does not answer"
                       : info->is_master() ? "master"
                                           : "not the master");
        }
    }

    if (const Asic* asic = snapshot.cables ? snapshot.cables->asic_of(node_guid) : nullptr) {
        add_detail(details, "Model", asic->product + " " + asic->part);
        add_detail(details, "Serial number", asic->serial);
        add_detail(details, "Firmware", asic->firmware + " " + asic->psid);
    }
    return details;
}

void add_cable_details(Value::List& details, const CableEnd& end) {
    if (end.module) {
        add_detail(details, "Module", end.module->vendor + " " + end.module->part);
        add_detail(details, "Serial number", end.module->serial);
    }
    if (const auto lanes = received_dbm(end); !lanes.empty())
        add_detail(details, "Light received", fmt::format("{:.1f} dBm", fmt::join(lanes, ", ")));

    if (end.ber.raw) add_detail(details, "Raw BER", fmt::format("{:.0e}", *end.ber.raw));
    if (end.ber.effective) add_detail(details, "Effective BER", fmt::format("{:.0e}", *end.ber.effective));
}

void add_host_details(Value::List& details, const HostPort& port, PortRole role) {
    add_detail(details, "Role", std::string(name_of(role)));
    if (!port.port.has_subnet() && port.port.guid()) add_detail(details, "GUID", to_string(port.port.guid()));
    add_detail(details, "Adapter", port.model + " " + port.board + " " + port.firmware);
    add_detail(details, "Network device",
               port.netdev + (port.netdev_mtu ? fmt::format(", MTU {}", *port.netdev_mtu) : ""));
    add_detail(details, "Addresses", addresses_of(port));

    if (port.roce && port.roce->neighbour)
        add_detail(details, "Switch port", port.roce->neighbour->name + " " + port.roce->neighbour->port);
    if (port.pci)
        add_detail(details, "PCIe",
                   fmt::format("{}, x{} at {:g} GT/s", port.pci->address, port.pci->lanes, port.pci->speed));
    if (port.gpu) add_detail(details, "Nearest GPU", fmt::format("{} ({})", port.gpu->address, port.gpu->relation));
}

std::optional<double> weakest_light(const CableEnd& end) {
    const std::vector<double> lanes = received_dbm(end);
    return lanes.empty() ? std::nullopt : std::optional(std::ranges::min(lanes));
}

Value error_counts(std::span<const Activity* const> seen) {
    ErrorCounts counts;
    bool was_read = false;
    for (const Activity* each : seen) {
        add_standard_errors(counts, *each);
        was_read = was_read || std::ranges::any_of(all_counters(), [&](const CounterSpec& spec) {
                       return spec.counts_errors() && each->port.counters[spec.id];
                   });

        for (const auto& [name, value] : each->port.driver) {
            was_read = was_read || counts_trouble(name);
            if (counts_trouble(name)) counts[name].total = value;
        }
        for (const auto& [name, amount] : each->driver_growth) {
            if (amount != 0 && counts_trouble(name)) counts[name].recent = std::max(counts[name].recent, amount);
        }
    }

    std::erase_if(counts,
                  [](const auto& entry) { return entry.second.total.value_or(0) == 0 && entry.second.recent == 0; });
    if (!was_read && counts.empty()) return {};

    return Value::list_of(counts, [](const auto& entry) {
        return Value::List{entry.first, entry.second.total, entry.second.recent, entry.second.saturated};
    });
}

}  // namespace diag
