#include "ibstat/roce_view.hpp"

#include "core/text.hpp"
#include "formats/bundle/snapshot_values.hpp"
#include "host/lldp.hpp"
#include "model/ethernet_counters.hpp"
#include "query/counters/port_samples.hpp"
#include "render/records.hpp"
#include "workflows/host_survey.hpp"

namespace diag::cli {
namespace {

constexpr const char* unknown = "unknown";

std::string switch_text(const std::optional<LldpNeighbour>& far) {
    if (!far) return unknown;
    return fmt::format("{} port {}{}{}{}", far->name, far->port,
                       far->description.empty() ? "" : " (" + far->description + ")",
                       far->address.empty() ? "" : ", at " + far->address,
                       far->max_frame ? fmt::format(", frames up to {} bytes", *far->max_frame) : "");
}

std::string class_text(const RocePort& roce, const SourcedValue& choice) {
    const auto priority = roce.priority_of(choice.value);
    std::string text = fmt::format("TOS {} from {} -> DSCP {} -> priority {}", choice.value, choice.origin(),
                                   choice.value >> 2, priority ? std::to_string(*priority) : unknown);
    if (priority && roce.settings.pfc)
        text += (*roce.settings.pfc >> *priority & 1) != 0 ? " -> lossless" : " -> no PFC";
    return text;
}

// "24-31,48"
std::string lossless_dscps(const EthernetSettings& settings) {
    std::vector<std::pair<unsigned, unsigned>> ranges;
    for (const auto& [dscp, priority] : settings.dscp) {
        if ((settings.pfc.value_or(0) >> (priority & 7) & 1) == 0) continue;
        if (ranges.empty() || ranges.back().second + 1 != dscp) ranges.emplace_back(dscp, dscp);
        ranges.back().second = dscp;
    }
    std::vector<std::string> words;
    for (const auto& [first, last] : ranges)
        words.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    return join(words, ",");
}

std::string paused_text(const std::vector<NamedCounter>& counters, std::string_view kind) {
    std::vector<std::string> words;
    bool is_counted = false;
    for (const auto& [name, value] : counters) {
        const auto [own_kind, priority] = split_priority(name);
        is_counted = is_counted || own_kind == kind;
        if (own_kind == kind && value != 0)
            words.push_back(fmt::format("{:.3f} s on {}", static_cast<double>(value) / 1e6,
                                        priority ? fmt::format("priority {}", *priority) : "all traffic"));
    }
    if (!is_counted) return unknown;
    return words.empty() ? "never" : join(words, ", ");
}

void print_port(const Tool& tool, const HostPort& each, const std::vector<NamedCounter>& counters) {
    const auto line = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) tool.print("\t{}: {}\n", name, printable(value));
    };
    const RocePort roce = each.roce.value_or(RocePort{});
    const EthernetSettings& settings = roce.settings;

    tool.print("{}\n", printable(each.port.label()));
    line("State",
         std::string(name_of(each.port.state)) +
             (each.port.is_up() && each.port.rate_gbps ? fmt::format(", {:g} Gb/s", *each.port.rate_gbps) : "") +
             (settings.down_reason ? " (" + *settings.down_reason + ")" : ""));
    line("Interface",
         each.netdev +
             (roce.physical.empty() || roce.physical[0] == each.netdev ? "" : " on " + join(roce.physical, ", ")));
    line("MTU", each.netdev_mtu ? std::to_string(*each.netdev_mtu) : unknown);
    for (const GidEntry& entry : each.gids.value_or(std::vector<GidEntry>()))
        line(fmt::format("GID {}", entry.index),
             ip_address_of(entry.gid) + (entry.roce_version ? fmt::format(", RoCE v{}", *entry.roce_version) : ""));

    line("Trust", settings.trusts_dscp ? std::array{"PCP", "DSCP"}.at(*settings.trusts_dscp ? 1 : 0) : unknown);
    line("PFC", (settings.pfc ? mask_text(*settings.pfc) : unknown) +
                    (settings.global_pause == true ? "; global pause is on" : ""));
    line("Lossless DSCPs", lossless_dscps(settings));
    for (const SourcedValue& choice : roce.classes) line("Traffic class", class_text(roce, choice));
    if (roce.classes.empty()) line("Traffic class", "none is set here");
    line("ECN", roce.ecn ? mask_text(*roce.ecn) : unknown);
    line("FEC", settings.fec.value_or(unknown));

    line("Paused by the network", paused_text(counters, "eth_rx_paused_usec"));
    line("Paused the network", paused_text(counters, "eth_tx_paused_usec"));
    line("Switch", switch_text(roce.neighbour));
    if (each.gpu) line("Nearest GPU", each.gpu->address + " (" + each.gpu->relation + ")");
}

void add_neighbours(Tool& tool, HostSnapshot& host) {
    std::map<std::string, LldpNeighbour> known;
    if (const auto path = tool.args.value("lldp-file")) {
        const auto parsed = parse_lldpctl_json(read_file(*path, 16 * mebibyte).or_throw());
        if (!parsed) fail(parsed.error().in(*path));
        known = *parsed;
    }

    std::vector<std::string> unheard;
    for (const HostPort& each : host.ports) {
        if (each.roce && !each.roce->neighbour && each.port.is_up() && !known.contains(each.roce->physical[0]))
            unheard.push_back(each.roce->physical[0]);
    }
    if (const auto time_limit = tool.args.duration("lldp-listen")) {
        auto heard = listen_for_lldp(unheard, *time_limit);
        heard ? known.merge(*heard) : tool.report(heard.error());
    }

    for (HostPort& each : host.ports) {
        if (each.roce && known.contains(each.roce->physical[0]))
            each.roce->neighbour = known.at(each.roce->physical[0]);
    }
}

}  // namespace

void show_roce(Tool& tool, const std::string& device) {
    PortSelector selector{device};
    if (tool.args.operands.size() > 1)
        selector.number = number_in(tool.args.operands[1], 1, max_port_number, "the port");

    HostSnapshot host = survey_host(tool.sysfs(), selector).or_throw();
    std::erase_if(host.ports,
                  [](const HostPort& each) { return each.port.technology != Technology::roce || each.representor; });
    for (const Error& error : host.unreadable) tool.report(error);
    if (host.ports.empty())
        fail({Cause::not_found, device.empty() ? "this host has no RoCE port" : device + " has no RoCE port"});

    add_neighbours(tool, host);
    Sample sample;
    add_local_ports(sample, tool.sysfs(), "", selector).or_throw();

    Value::List records;
    for (const HostPort& each : host.ports) {
        std::vector<NamedCounter> counters;
        Record values;
        for (const PortSample& port : sample.ports) {
            if (port.id.device == each.port.device && port.id.number == each.port.number) counters = port.driver;
        }
        for (const auto& [name, value] : counters) {
            if (name.starts_with("eth_")) values.push_back({name, value});
        }

        print_port(tool, each, counters);
        records.emplace_back(Record{{"device", each.port.device},
                                    {"netdev", unless_empty(each.netdev)},
                                    {"mtu_bytes", each.netdev_mtu}} +
                             record_of(each.port) +
                             Record{{"gids", pack(each.gids)},
                                    {"roce", pack(each.roce)},
                                    {"gpu", pack(each.gpu)},
                                    {"counters", std::move(values)}});
    }
    tool.add("ports", std::move(records));
}

}  // namespace diag::cli
