#include <fmt/core.h>

#include "checks/checks.hpp"

namespace diag {
namespace {

const HostSnapshot& host_of(const CheckInput& input) { return *input.snapshot.host; }
bool is_active(const HostPort& each) { return each.port.state >= PortState::active; }

Place place_of(const CheckInput& input, const HostPort& each) {
    Place place{
        {input.snapshot.host_name + " " + each.port.device, {}, each.port.guid(), each.port.number, each.port.device}};
    for (const FabricSnapshot& fabric : input.snapshot.fabrics) {
        const auto at = fabric.topology.find_port(each.port.guid());
        const auto peer = at ? fabric.topology.port(*at).peer : std::nullopt;
        if (peer && place.size() == 1) place.push_back(end_of(fabric.topology, *peer, input.names()));
    }
    return place;
}

// The link checks know more about a port whose link was read from the fabric.
bool link_was_read(const CheckInput& input, const HostPort& each) { return place_of(input, each).size() > 1; }

// --ports and --rate are about the InfiniBand ports, if there are any: an Ethernet port must not fill in for one.
bool is_expected(const CheckInput& input, const HostPort& each) {
    return each.port.has_subnet() ||
           std::ranges::none_of(host_of(input).ports, [](const HostPort& other) { return other.port.has_subnet(); });
}

// For a finding whose evidence names the port.
Finding naming_its_port(Finding finding) {
    finding.names_place = true;
    return finding;
}

Findings ports_down(const CheckInput& input) {
    std::vector<HostPort> ports = host_of(input).ports;
    if (input.tuning.ports) std::erase_if(ports, [&](const HostPort& each) { return !is_expected(input, each); });
    const auto active = static_cast<std::uint64_t>(std::ranges::count_if(ports, is_active));
    if (input.tuning.ports && active >= *input.tuning.ports) return {};
    const Severity severity = input.tuning.ports || active == 0 ? Severity::critical : Severity::warning;
    const std::string tally =
        input.tuning.ports ? fmt::format("; {} of {} expected ports are active", active, *input.tuning.ports) : "";
    Findings findings;
    for (const HostPort& each : ports) {
        if (is_active(each) || each.port.state == PortState::unknown ||
            (link_was_read(input, each) && !input.tuning.ports))
            continue;
        const bool has_link = each.port.is_up() && each.port.has_subnet();
        findings.push_back(naming_its_port(
            {severity,
             {place_of(input, each)},
             fmt::format("{} is {}{}", each.port.label(), has_link ? "up, but not active" : "down", tally),
             has_link
                 ? "Check that a subnet manager is running"
                 : Hint{"Check its cable and its switch port, unless it is unused", Advice::check_cable_or_exclude},
             {PortState::active, each.port.state}}));
    }
    const auto is_unknown = [](const HostPort& each) { return each.port.state == PortState::unknown; };
    if (findings.empty() && std::ranges::none_of(ports, is_unknown) && (input.tuning.ports || ports.empty()))
        findings.push_back({Severity::critical,
                            {{{input.snapshot.host_name}}},
                            "an adapter is missing" + tally,
                            "Look for it with lspci, and for its driver's messages with dmesg",
                            compared(input.tuning.ports.value_or(1), active, "active_ports")});
    return findings;
}

Findings ports_slow(const CheckInput& input) {
    Findings findings;
    for (const HostPort& each : host_of(input).ports) {
        if (!is_active(each) || !each.port.rate_gbps) continue;
        std::vector<double> rates;
        for (const HostPort& other : host_of(input).ports) {
            if (&other != &each && is_active(other) && other.model == each.model &&
                other.port.technology == each.port.technology && other.port.rate_gbps)
                rates.push_back(*other.port.rate_gbps);
        }
        const auto usual = majority_of(rates);
        const bool has_target = input.tuning.rate_gbps && is_expected(input, each);
        const double wanted =
            has_target ? static_cast<double>(*input.tuning.rate_gbps) : usual.value_or(std::pair(0, 0)).first;
        if (*each.port.rate_gbps >= wanted) continue;
        findings.push_back(
            naming_its_port({has_target ? Severity::critical : Severity::warning,
                             {place_of(input, each)},
                             fmt::format("{} runs at {:g} Gb/s, {} {:g}", each.port.label(), *each.port.rate_gbps,
                                         has_target ? "not the expected" : "and most like it here at", wanted),
                             "Reseat or replace its cable, and check the switch port's settings",
                             {wanted, *each.port.rate_gbps, "gbps"}}));
    }
    return findings;
}

double pcie_gbps(double speed, unsigned lanes) { return speed * lanes * (speed < 8 ? 0.8 : 128.0 / 130); }

Findings pcie(const CheckInput& input) {
    Findings findings;
    std::set<std::string> cards;
    for (const HostPort& each : host_of(input).ports) {
        if (!each.pci || (each.pci->lanes >= each.pci->top_lanes && each.pci->speed >= each.pci->top_speed)) continue;
        const PciLink& link = *each.pci;
        if (!cards.insert(link.address.empty() ? each.port.device : link.address.substr(0, link.address.rfind('.')))
                 .second)
            continue;
        const double gbps = pcie_gbps(link.speed, link.lanes);
        findings.push_back(naming_its_port(
            {Severity::warning,
             {place_of(input, each)},
             fmt::format("{} has a PCIe link of {:g} GT/s x{}, which carries {:.0f} Gb/s, but can do {:g} GT/s x{}",
                         each.port.device, link.speed, link.lanes, gbps, link.top_speed, link.top_lanes),
             "Reseat the card, and check that its slot can do as much",
             {pcie_gbps(link.top_speed, link.top_lanes), gbps, "gbps"}}));
    }
    return findings;
}

Findings roce_gids(const CheckInput& input) {
    Findings findings;
    for (const HostPort& each : host_of(input).ports) {
        const auto is_usable = [](const GidEntry& entry) {
            return entry.roce_version == 2U && !entry.gid.is_link_local();
        };
        if (!is_active(each) || !each.gids || std::ranges::any_of(*each.gids, is_usable)) continue;
        findings.push_back(naming_its_port({Severity::warning,
                                            {place_of(input, each)},
                                            each.port.label() + " has no RoCE v2 GID with a routable address",
                                            Hint{"Give its network device an IP address", Advice::add_ip_address}}));
    }
    return findings;
}

Findings roce_mtu(const CheckInput& input) {
    constexpr std::uint64_t headers = 96;  // what the kernel leaves room for
    Findings findings;
    for (const HostPort& each : host_of(input).ports) {
        if (!is_active(each) || !each.netdev_mtu || *each.netdev_mtu >= 4096 + headers) continue;
        std::uint64_t payload = 2048;
        while (payload > 256 && payload + headers > *each.netdev_mtu) payload /= 2;
        const bool costly = payload < 1024 || (payload == 1024 && each.port.rate_gbps >= 25);
        findings.push_back({costly ? Severity::warning : Severity::note,
                            {place_of(input, each)},
                            fmt::format("{} has MTU {}, so RDMA packets carry {} bytes instead of 4096", each.netdev,
                                        *each.netdev_mtu, payload),
                            "Raise the MTU to 4200 or more, here and on the switches",
                            compared(4096 + headers, *each.netdev_mtu, "bytes")});
    }
    return findings;
}

Findings umad(const CheckInput& input) {
    for (const HostPort& each : host_of(input).ports) {
        // The nodes are closed to users by default, and jobs do not need them.
        if (each.no_mads)
            return {naming_its_port({each.no_mads->cause == Cause::no_access ? Severity::note : Severity::warning,
                                     {place_of(input, each)},
                                     each.no_mads->message,
                                     each.no_mads->hint})};
    }
    return {};
}

Findings locked_memory(const CheckInput& input) {
    const HostSnapshot& host = host_of(input);
    if (!host.locked_memory || *host.locked_memory / mebibyte >= input.tuning.locked_memory_mib) return {};
    return {
        {host.limit_binds ? Severity::warning : Severity::note,
         {{{input.snapshot.host_name}}},
         fmt::format("the locked-memory limit here is {} KiB, which is too little for a job to register its buffers",
                     *host.locked_memory / 1024),
         "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for the scheduler's daemon",
         {.actual = *host.locked_memory / 1024,
          .unit = "kib",
          .limit = std::min(input.tuning.locked_memory_mib, UINT64_MAX / 1024) * 1024}}};
}

Findings stuck_devices(const CheckInput& input) {
    Findings findings;
    for (const Error& error : host_of(input).unreadable)
        findings.push_back({.severity = Severity::critical,
                            .places = {{{input.snapshot.host_name}}},
                            .evidence = error.message,
                            .next_step = "Look at dmesg; the adapter may need a reset",
                            .subject = input.snapshot.host_name + " " + error.message});
    return findings;
}

constexpr std::array<Check, 8> checks{{
    {"device-unreadable", Need::host, stuck_devices},
    {"port-down", Need::host, ports_down},
    {"port-slow", Need::host, ports_slow},
    {"pcie-link", Need::host, pcie},
    {"roce-gid", Need::host, roce_gids},
    {"roce-mtu", Need::host, roce_mtu},
    {"umad-access", Need::host, umad},
    {"locked-memory", Need::host, locked_memory},
}};

}  // namespace

std::span<const Check> host_checks() { return checks; }

}  // namespace diag
