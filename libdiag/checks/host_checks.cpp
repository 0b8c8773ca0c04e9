#include <fmt/format.h>

#include "checks/checks.hpp"

namespace diag {
namespace {

const HostSnapshot& host_of(const CheckInput& input) { return *input.snapshot.host; }
bool is_active(const HostPort& each) { return each.port.state >= PortState::active; }

PortRole role_of(const CheckInput& input, const HostPort& each) {
    return input.roles[static_cast<std::size_t>(&each - host_of(input).ports.data())];
}

bool is_rail(const CheckInput& input, const HostPort& each) { return role_of(input, each) == PortRole::rail; }

// The link checks know more about a port whose link was read from the fabric.
bool link_was_read(const CheckInput& input, const HostPort& each) { return place_of(input, each).size() > 1; }

// How much it matters that a port is set up badly: only a rail must carry RDMA.
std::optional<Severity> weight_of_settings(const CheckInput& input, const HostPort& each) {
    if (!is_active(each)) return std::nullopt;
    if (is_rail(input, each)) return Severity::warning;
    return role_of(input, each) == PortRole::auxiliary ? std::optional(Severity::note) : std::nullopt;
}

// For a finding whose evidence names the port.
Finding naming_its_port(Finding finding) {
    finding.names_place = true;
    return finding;
}

Finding inactive_port(const CheckInput& input, const HostPort& each, Severity severity, const std::string& tally) {
    const bool has_link = each.port.is_up() && each.port.has_subnet();
    std::string without_link = each.switched_off ? "disabled" : "down";
    if (each.roce && each.roce->settings.down_reason) without_link += " (" + *each.roce->settings.down_reason + ")";
    return naming_its_port(
        {severity,
         {place_of(input, each)},
         fmt::format("{} is {}{}", each.port.label(), has_link ? "up, but not active" : without_link, tally),
         has_link ? "Check that a subnet manager is running"
                  : Hint{"Check its cable and its switch port, unless it is unused",
                         is_rail(input, each) ? Advice::check_rail : Advice::none},
         {PortState::active, each.port.state}});
}

Findings ports_down(const CheckInput& input) {
    const std::vector<HostPort>& ports = host_of(input).ports;
    const std::optional<std::uint64_t> wanted = input.tuning.ports;
    const auto active = static_cast<std::uint64_t>(
        std::ranges::count_if(ports, [&](const HostPort& each) { return is_rail(input, each) && is_active(each); }));
    const bool is_short =
        wanted
            ? active < *wanted
            : std::ranges::none_of(
                  ports,
                  [&](const HostPort& each) { return is_active(each) && role_of(input, each) <= PortRole::auxiliary; });
    const std::string tally = wanted ? fmt::format("; {} of {} expected ports are active", active, *wanted) : "";
    Findings findings;
    bool is_explained = false;
    for (const HostPort& each : ports) {
        if (is_active(each)) continue;
        is_explained = is_explained || is_rail(input, each);
        if (each.port.state == PortState::unknown || (link_was_read(input, each) && !wanted)) continue;
        if (is_rail(input, each))
            findings.push_back(inactive_port(input, each, is_short ? Severity::critical : Severity::warning, tally));
        if (role_of(input, each) == PortRole::auxiliary)
            findings.push_back(inactive_port(input, each, Severity::note, "; it has had a link, but is no rail"));
    }
    if (is_short && !is_explained &&
        (wanted || std::ranges::all_of(ports, [](const HostPort& each) { return each.port.management; })))
        findings.push_back({Severity::critical,
                            {{{input.snapshot.host_name}}},
                            "an adapter is missing" + tally,
                            "Look for it with lspci, and for its driver's messages with dmesg",
                            compared(wanted.value_or(1), active, "active_ports")});
    return findings;
}

Findings ports_slow(const CheckInput& input) {
    Findings findings;
    const auto has_a_rate = [&](const HostPort& each) {
        return is_rail(input, each) && is_active(each) && each.port.rate_gbps;
    };
    for (const HostPort& each : host_of(input).ports) {
        if (!has_a_rate(each)) continue;
        std::vector<double> rates;
        for (const HostPort& other : host_of(input).ports) {
            if (&other != &each && has_a_rate(other) && other.model == each.model &&
                other.port.technology == each.port.technology)
                rates.push_back(*other.port.rate_gbps);
        }
        const auto& target = input.tuning.rate_gbps;
        const double wanted =
            target ? static_cast<double>(*target) : majority_of(rates).value_or(std::pair(0, 0)).first;
        if (*each.port.rate_gbps >= wanted) continue;
        findings.push_back(
            naming_its_port({target ? Severity::critical : Severity::warning,
                             {place_of(input, each)},
                             fmt::format("{} runs at {:g} Gb/s, {} {:g}", each.port.label(), *each.port.rate_gbps,
                                         target ? "not the expected" : "while this host's other rails run at", wanted),
                             "Reseat or replace its cable, and check the switch port's settings",
                             {wanted, *each.port.rate_gbps, "gbps"}}));
    }
    return findings;
}

Findings bonds(const CheckInput& input) {
    Findings findings;
    std::set<std::string> told;
    for (const HostPort& each : host_of(input).ports) {
        if (is_rail(input, each) && !is_active(each)) told.insert(each.netdev);  // by port-down
    }
    for (const HostPort& each : host_of(input).ports) {
        if (!each.bond || role_of(input, each) > PortRole::auxiliary || told.contains(each.bond->name)) continue;
        const std::vector<BondMember>& members = each.bond->members;
        const auto working = static_cast<std::uint64_t>(
            std::ranges::count_if(members, [](const BondMember& member) { return !member.down && !member.left_out; }));
        for (const BondMember& member : members) {
            if ((!member.down && !member.left_out) || !told.insert(member.name).second) continue;
            findings.push_back(
                {.severity = Severity::warning,
                 .places = {place_of(input, each)},
                 .evidence = fmt::format("{} is {}, so {} of {} works with {} of its {} members", member.name,
                                         member.down ? "down" : "not in the active LACP group", each.bond->name,
                                         each.port.device, working, members.size()),
                 .next_step = member.down ? "Check that member's cable and its switch port"
                                          : "Check that its switch port is in the same link aggregation as the others",
                 .facts = compared(members.size(), working, "members"),
                 .names_place = true,
                 .subject = input.snapshot.host_name + " " + member.name});
        }
    }
    return findings;
}

Findings roce_gids(const CheckInput& input) {
    Findings findings;
    for (const HostPort& each : host_of(input).ports) {
        const auto is_usable = [](const GidEntry& entry) {
            return entry.roce_version == 2U && !entry.gid.is_link_local();
        };
        const auto severity = weight_of_settings(input, each);
        if (!severity || !each.gids || std::ranges::any_of(*each.gids, is_usable)) continue;
        findings.push_back(naming_its_port({*severity,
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
        const auto severity = weight_of_settings(input, each);
        if (!severity || !each.netdev_mtu || *each.netdev_mtu >= 4096 + headers) continue;
        std::uint64_t payload = 2048;
        while (payload > 256 && payload + headers > *each.netdev_mtu) payload /= 2;
        const bool costly = payload < 1024 || (payload == 1024 && each.port.rate_gbps >= 25);
        findings.push_back({costly ? *severity : Severity::note,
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
    return {{host.limit_binds ? Severity::warning : Severity::note,
             {{{input.snapshot.host_name}}},
             fmt::format(
                 "the locked-memory limit here is {} KiB, where jobs need at least {} MiB to register their buffers",
                 *host.locked_memory / 1024, input.tuning.locked_memory_mib),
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

constexpr std::array<Check, 11> host_table{{
    {"device-unreadable", Need::host, stuck_devices},
    {"port-down", Need::host, ports_down},
    {"port-slow", Need::host, ports_slow},
    {"pcie-link", Need::host, pcie_links},
    {"pcie-errors", Need::host, pcie_errors},
    {"gpu-acs", Need::gpus, gpu_redirection},
    {"bond-degraded", Need::host, bonds},
    {"roce-gid", Need::host, roce_gids},
    {"roce-mtu", Need::host, roce_mtu},
    {"umad-access", Need::host, umad},
    {"locked-memory", Need::own_limits, locked_memory},
}};

}  // namespace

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

std::span<const Check> host_checks() { return host_table; }

}  // namespace diag
