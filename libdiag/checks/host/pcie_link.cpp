#include "checks/host/own_ports.hpp"

namespace diag::checks {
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
    const std::vector<PciLink> ends = each.pci_path();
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

// The card's functions on its other PCIe links, one for each: a card may sit in a slot of each processor.
std::map<std::string, const HostPort*> twins_of(const HostSnapshot& host, const HostPort& each) {
    std::map<std::string, const HostPort*> twins;
    for (const HostPort& other : host.ports) {
        if (each.system_image_guid && other.system_image_guid == each.system_image_guid && other.slot != each.slot &&
            !other.port.virtual_function && !other.slot.empty())
            twins.emplace(other.slot, &other);
    }
    return twins;
}

std::optional<Finding> about_link(const HostSnapshot& host, const HostPort& each, const WholeLink& link) {
    const std::string seen =
        fmt::format("{} a PCIe link of {:g} GT/s x{}, which carries {:.0f} Gb/s",
                    link.is_own ? each.port.device + " has"
                                : fmt::format("above {}, the bridge {} has", each.port.device, link.address),
                    link.speed, link.lanes, link.gbps());
    if (link.is_degraded()) {
        return Finding{.evidence = fmt::format("{}, but {} can do {:g} GT/s x{}", seen,
                                               link.has_both_ends ? "both ends" : "it", link.top_speed, link.top_lanes),
                       .next_step = link.is_own ? "Reseat the card, and check that its slot can do as much"
                                                : "Reseat the riser or the board with that bridge",
                       .facts = {gbps_of(link.top_speed, link.top_lanes), link.gbps(), "gbps"}};
    }

    const Hint move{"Move the card to a faster slot, or raise the slot's speed in the BIOS"};
    const auto twins = twins_of(host, each);
    const double rate = each.port.is_up() ? each.port.rate_gbps.value_or(0) : 0;
    const double share = rate / static_cast<double>(twins.size() + 1);
    const double card_gbps = gbps_of(each.pci->top_speed, each.pci->top_lanes);
    if (link.gbps() < std::min(share, card_gbps))
        return Finding{.evidence = fmt::format("{}, too little for {} {:g} Gb/s", seen,
                                               twins.empty() ? "the port's" : "its share of the port's", rate),
                       .next_step = move,
                       .facts = {share, link.gbps(), "gbps"}};

    const HostPort* twin = twins.size() == 1 ? twins.begin()->second : nullptr;
    if (!link.is_own || twin == nullptr || !twin->pci || !twin->pci->known()) return std::nullopt;
    const double twin_gbps = gbps_of(twin->pci->speed, twin->pci->lanes);
    if (link.gbps() >= std::min({twin_gbps, card_gbps, rate})) return std::nullopt;
    return Finding{.evidence = fmt::format("{}, while its twin {} on the same card has {:.0f}", seen, twin->port.device,
                                           twin_gbps),
                   .next_step = move,
                   .facts = {twin_gbps, link.gbps(), "gbps"}};
}

// Why a link on the way to the root could be too slow without showing it.
std::optional<Missing> missing_link_figures(const HostPort& each, const std::vector<WholeLink>& links) {
    const auto is_certain = [](const WholeLink& link) {
        return link.top_lanes > 0 && link.top_speed > 0 && (link.has_both_ends || link.speed >= link.top_speed);
    };
    if (links.empty() || links.size() < (each.pci_path().size() + 1) / 2 || !std::ranges::all_of(links, is_certain))
        return Missing::pcie_link;
    return unless(!each.port.is_up() || each.port.rate_gbps, Missing::rate);
}

void judge_pcie_link(const HostEvidence& host, Report& report) {
    std::map<std::string, Finding> by_link;
    for (const OwnPort& port : host.ports) {
        // The bridge to the NVLink switches has a narrow link by design.
        if (!is_on_a_card(port) || port.role == PortRole::management) continue;

        std::vector<WholeLink> links = links_of(port.seen);
        std::ranges::stable_sort(links, {},
                                 [](const WholeLink& link) { return std::pair(!link.is_degraded(), link.gbps()); });
        const auto worst = std::ranges::find_if(
            links, [&](const WholeLink& link) { return about_link(host.seen, port.seen, link).has_value(); });
        if (worst == links.end()) {
            report.judged_unless(port, missing_link_figures(port.seen, links));
            continue;
        }

        report.judged(port);
        Finding finding = *about_link(host.seen, port.seen, *worst);
        finding.severity = port.is_rail() || (worst->is_degraded() && port.role == PortRole::auxiliary)
                               ? Severity::warning
                               : Severity::note;
        finding.places = {port.place()};
        finding.names_place = true;

        // Several cards can share a bridge, and several ports a card.
        const auto [entry, is_new] =
            by_link.try_emplace(worst->address.empty() ? port.seen.port.device : slot_of(worst->address), finding);
        if (!is_new && !worst->is_own) entry->second.places.push_back(port.place());
        entry->second.severity = std::max(entry->second.severity, finding.severity);
    }
    report.add_all(by_link);
}

}  // namespace

extern const Check pcie_link{
    .name = "pcie-link",
    .title = "PCIe links",
    .subjects = Subject::ports,
    .finds = "a PCIe link between an adapter and the root is too slow",
    .trigger =
        "A PCIe link runs slower or narrower than both its ends can, or the slot is too slow for the rail's rate. Each "
        "link of a card in two slots needs half that rate, and is compared with the other.",
    .causes = "A card or riser is badly seated, or the card is in the wrong slot.",
    .remedy = "Reseat the card or the riser, or move the card.",
    .judge = judge_pcie_link,
};

}  // namespace diag::checks
