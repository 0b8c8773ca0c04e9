#include "model/local_host.hpp"

#include <algorithm>

namespace diag {

std::string_view name_of(JobLibrary library) {
    return std::array<std::string_view, 3>{"", "NCCL", "UCX"}.at(static_cast<std::size_t>(library));
}

std::string SourcedValue::origin() const {
    if (is_default) return "the default of " + source;
    return file.empty() ? source : source + " in " + file;
}

bool HostSnapshot::has_gpus() const {
    return std::ranges::any_of(ports, [](const HostPort& each) { return each.gpu.has_value(); });
}

std::optional<unsigned> RocePort::priority_of(unsigned tos) const {
    const auto entry = std::ranges::find(settings.dscp, tos >> 2, &DscpEntry::dscp);
    if (entry != settings.dscp.end()) return entry->priority;
    // Without a tag, a packet has no priority for the switch to trust.
    return settings.trusts_dscp == false && !has_vlan ? std::optional(0U) : std::nullopt;
}

bool HostSnapshot::has_own_link(const LocalPort& port) const {
    const auto is_physical = [](const HostPort& each) {
        return each.port.has_subnet() && !each.port.management && !each.port.virtual_function;
    };
    return port.has_subnet() && !port.management &&
           (!port.virtual_function || std::ranges::none_of(ports, is_physical));
}

std::vector<PciLink> HostPort::pci_path() const {
    if (!pci) return {};

    std::vector<PciLink> ends{*pci};
    ends.insert(ends.end(), pci_above.begin(), pci_above.end());
    return ends;
}

void HostSnapshot::add_unreadable(const std::string& device, const Error& error) {
    if (std::ranges::none_of(unreadable, [&](const Error& known) { return known == error; }))
        unreadable.push_back({error, device});
}

std::string_view name_of(PortRole role) {
    constexpr auto names = std::to_array<std::string_view>(
        {"rail", "auxiliary", "unused", "disabled", "management", "virtual_function", "representor"});
    return names.at(static_cast<std::size_t>(role));
}

}  // namespace diag
