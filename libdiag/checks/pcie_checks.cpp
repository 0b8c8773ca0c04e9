// The check of each PCIe link between an adapter and the root.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks/checks.hpp"

namespace diag {
namespace {

double gbps_of(double speed, unsigned lanes) { return speed * lanes * (speed < 8 ? 0.8 : 128.0 / 130); }

// Both ends of a link as one, with the tops of the weaker.
struct WholeLink : PciLink {
    bool is_own = false;
    bool has_both_ends = false;

    [[nodiscard]] double gbps() const { return gbps_of(speed, lanes); }
    // Without the upper end, a lower speed may be all that the slot has.
    [[nodiscard]] bool is_degraded() const { return lanes < top_lanes || (speed < top_speed && has_both_ends); }
};

std::vector<WholeLink> links_of(const HostPort& each) {
    std::vector<PciLink> ends{*each.pci};
    ends.insert(ends.end(), each.pci_above.begin(), each.pci_above.end());
    std::vector<WholeLink> links;
    for (std::size_t at = 0; at < ends.size(); at += 2) {
        if (!ends[at].known()) continue;
        WholeLink& link = links.emplace_back(WholeLink{ends[at], at == 0});
        if (at + 1 == ends.size()) continue;
        // A virtual machine's bridge has made-up figures, which can be below those that the link really has.
        const PciLink& upper = ends[at + 1];
        link.has_both_ends = upper.known() && upper.top_speed >= link.speed && upper.top_lanes >= link.lanes;
        if (!link.has_both_ends) continue;
        link.speed = std::min(link.speed, upper.speed);
        link.lanes = std::min(link.lanes, upper.lanes);
        link.top_speed = std::min(link.top_speed, upper.top_speed);
        link.top_lanes = std::min(link.top_lanes, upper.top_lanes);
    }
    return links;
}

// A card in two slots, one for each processor, needs only half its rate from each.
bool is_in_two_slots(const HostSnapshot& host, const HostPort& each) {
    return each.system_image_guid && std::ranges::any_of(host.ports, [&](const HostPort& other) {
               return other.system_image_guid == each.system_image_guid && other.pci && other.slot != each.slot;
           });
}

std::optional<Finding> judge(const CheckInput& input, const HostPort& each, const WholeLink& link) {
    const std::string seen =
        fmt::format("{} a PCIe link of {:g} GT/s x{}, which carries {:.0f} Gb/s",
                    link.is_own ? each.port.device + " has"
                                : fmt::format("above {}, the bridge {} has", each.port.device, link.address),
                    link.speed, link.lanes, link.gbps());
    if (link.is_degraded()) {
        return Finding{Severity::warning,
                       {place_of(input, each)},
                       fmt::format("{}, but {} can do {:g} GT/s x{}", seen, link.has_both_ends ? "both ends" : "it",
                                   link.top_speed, link.top_lanes),
                       link.is_own ? "Reseat the card, and check that its slot can do as much"
                                   : "Reseat the riser or the board with that bridge",
                       {gbps_of(link.top_speed, link.top_lanes), link.gbps(), "gbps"}};
    }
    const double rate = each.port.is_up() ? each.port.rate_gbps.value_or(0) : 0;
    if (link.gbps() >= std::min(rate, gbps_of(each.pci->top_speed, each.pci->top_lanes)) ||
        is_in_two_slots(*input.snapshot.host, each))
        return std::nullopt;
    return Finding{Severity::warning,
                   {place_of(input, each)},
                   fmt::format("{}, too little for the port's {:g} Gb/s", seen, rate),
                   "Move the card to a faster slot, or raise the slot's speed in the BIOS",
                   {rate, link.gbps(), "gbps"}};
}

}  // namespace

Findings pcie_errors(const CheckInput& input) {
    Findings findings;
    std::set<std::string> told;
    for (const HostPort& each : input.snapshot.host->ports) {
        if (!each.pci) continue;
        std::vector<PciLink> ends{*each.pci};
        ends.insert(ends.end(), each.pci_above.begin(), each.pci_above.end());
        for (const PciLink& end : ends) {
            if (end.corrected + end.nonfatal + end.fatal == 0 || !told.insert(end.address).second) continue;
            // A bridge also counts what the kernel asks of empty slots at boot.
            const bool is_own = &end == ends.data();
            findings.push_back(
                {.severity = end.fatal != 0 || (is_own && end.nonfatal != 0) ? Severity::warning : Severity::note,
                 .places = {place_of(input, each)},
                 .evidence = fmt::format(
                     "{} has counted PCIe errors since the boot, where a sound link has none: {} fatal, {} not fatal "
                     "and {} corrected",
                     is_own ? each.port.device : fmt::format("above {}, the bridge {}", each.port.device, end.address),
                     end.fatal, end.nonfatal, end.corrected),
                 .next_step = "Look for AER in dmesg; if they go on, reseat the card or its riser",
                 .facts = compared(0, end.corrected + end.nonfatal + end.fatal, "errors"),
                 .names_place = true,
                 .subject = input.snapshot.host_name + " " + end.address});
        }
    }
    return findings;
}

// It is one setting of the BIOS or the kernel, so it is one finding.
Findings gpu_redirection(const CheckInput& input) {
    const HostSnapshot& host = *input.snapshot.host;
    std::vector<Place> places;
    std::string first;
    for (std::size_t at = 0; at < host.ports.size(); ++at) {
        const HostPort& each = host.ports[at];
        if (input.roles[at] != PortRole::rail || !each.gpu || each.gpu->redirecting.empty()) continue;
        places.push_back(with_figure(place_of(input, each), "at the bridge " + each.gpu->redirecting[0]));
        if (first.empty())
            first = fmt::format("the bridge {} sends the traffic between {} and the GPU {}", each.gpu->redirecting[0],
                                each.port.device, each.gpu->address);
    }
    if (places.empty()) return {};
    return {{.severity = host.is_virtual_machine ? Severity::note : Severity::warning,
             .places = places,
             .evidence = "ACS is on, so " + first + " by way of the processor, instead of directly",
             .next_step = host.is_virtual_machine ? "Nothing: a virtual machine needs ACS"
                                                  : "Turn ACS off in the BIOS, or with pci=disable_acs_redir",
             .names_place = true}};
}

Findings pcie_links(const CheckInput& input) {
    std::map<std::string, Finding> by_link;
    const std::vector<HostPort>& ports = input.snapshot.host->ports;
    for (std::size_t at = 0; at < ports.size(); ++at) {
        const HostPort& each = ports[at];
        // The bridge to the NVLink switches has a narrow link by design.
        if (!each.pci || input.roles[at] == PortRole::management || input.roles[at] == PortRole::representor) continue;
        std::vector<WholeLink> links = links_of(each);
        std::ranges::stable_sort(links, {},
                                 [](const WholeLink& link) { return std::pair(!link.is_degraded(), link.gbps()); });
        for (const WholeLink& link : links) {
            auto finding = judge(input, each, link);
            if (!finding) continue;
            finding->names_place = true;
            const bool matters =
                input.roles[at] == PortRole::rail || (link.is_degraded() && input.roles[at] == PortRole::auxiliary);
            if (!matters) finding->severity = Severity::note;
            const auto [entry, is_new] =
                by_link.try_emplace(link.address.empty() ? each.port.device : slot_of(link.address), *finding);
            if (!is_new && !link.is_own) entry->second.places.push_back(finding->places[0]);
            entry->second.severity = std::max(entry->second.severity, finding->severity);
            break;
        }
    }
    Findings findings;
    for (auto& entry : by_link) findings.push_back(std::move(entry.second));
    return findings;
}

}  // namespace diag
