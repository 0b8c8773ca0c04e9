#include "render/page/part_rows.hpp"

#include "analysis/missing_parts.hpp"
#include "analysis/tiers.hpp"
#include "core/json.hpp"
#include "render/page/part_details.hpp"

namespace diag {
namespace {

using Looks = std::vector<const Activity*>;

void append_figure(std::string& rates, std::optional<double> figure, int digits) {
    constexpr std::string_view base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    constexpr double beyond_any_link = 1e18;
    if (!figure || !(*figure > 0 && *figure < beyond_any_link)) return rates.push_back(figure == 0.0 ? '_' : '-');

    const double mantissas = std::pow(10, digits);
    double exponent = 0;
    while (std::round(*figure * mantissas / std::pow(10, exponent)) >= mantissas) ++exponent;

    const auto code =
        static_cast<std::size_t>((exponent * mantissas) + std::round(*figure * mantissas / std::pow(10, exponent)));
    for (int place = digits - 1; place >= 0; --place) rates.push_back(base64[(code >> (6 * place)) % 64]);
}

// Over the last two readings, if their times are known well enough.
std::optional<double> present_rate(const Looks& seen, Counter counter, double scale) {
    for (const Activity* each : seen) {
        const auto rate = each->per_second(counter);
        if (rate && !each->from_history && each->slack_seconds <= each->seconds / 20) return *rate * scale;
    }
    return std::nullopt;
}

std::string node_key(const Node& node, const MissingParts& missing) {
    return missing.made_up.contains(node.guid()) ? "named " + node.description.value_or("") : to_string(node.guid());
}

// What the subnet manager still knows may be at work behind a switch that does not answer.
const char* absence_of(const Node& node, const FabricSnapshot& fabric, const MissingParts& missing) {
    if (!missing.nodes.contains(node.guid())) return "";
    return fabric.remembered && fabric.remembered->topology.find(node.guid()) ? "not seen" : "missing";
}

struct PortRow {
    PortId id;
    PortNumber shown_number;
    std::string_view state;
    std::string rate;
    double gbps;
    Value lid;
    const CableEnd* cable;
    bool is_lost = false;
    Value own_guid{}, peer_key{}, peer_number{};
    std::optional<PortId> peer{};
};

class PartWriter {
public:
    PartWriter(const Snapshot& snapshot, const Diagnosis& diagnosis)
        : snapshot_(snapshot), roles_(diagnosis.roles), namer_(snapshot.host_pattern) {
        for (const Activity& each : snapshot.activity) activity_.push_back(&each);
        std::ranges::stable_sort(activity_, {}, id_in);
    }

    void add_fabric(const FabricSnapshot& fabric, const KnownCables& earlier_cables) {
        const MissingParts missing = missing_parts(snapshot_, fabric, earlier_cables);
        const Topology& topology = missing.topology ? *missing.topology : fabric.topology;
        const std::vector<unsigned> tiers = tiers_of(topology);
        std::set<Guid> unidentified;
        for (const NodeIndex index : fabric.hosts.unidentified)
            unidentified.insert(fabric.topology.nodes[index].guid());

        for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
            const Node& node = topology.nodes[index];
            if (node.is_aggregation_node()) continue;

            const std::string name = snapshot_.names.name_of(node);
            add_labels(panel_of(node));
            const bool tells_its_host =
                node.is_host_adapter() && !unidentified.contains(node.guid()) && !is_factory_name(name);
            add_row({"n", node_key(node, missing), name, node.is_switch() ? "switch" : "adapter",
                     node.is_switch() ? std::max(tiers[index], 1U) : 0, tells_its_host ? namer_.host_in(name) : "",
                     absence_of(node, fabric, missing), name_of(panel_of(node)),
                     node_details(snapshot_, fabric, node.guid())});

            for (PortRef at{index, 1}; at.port <= node.port_count(); ++at.port) {
                const Port& port = topology.port(at);
                const bool is_a_socket = fabric.whole && node.is_switch() && !missing.nodes.contains(node.guid());
                if ((port.info || port.peer || is_a_socket) && !topology.is_inner_link(at))
                    add_port(row_of(topology, at, missing));
            }
        }
    }

    // Those that are on no fabric that was read.
    void add_own_ports() {
        if (!snapshot_.host) return;

        std::string device;
        for (const HostPort& each : snapshot_.host->ports) {
            const LocalPort& port = each.port;
            if (placed_.contains(&each) || each.representor) continue;

            if (std::exchange(device, port.device) != port.device)
                add_row({"n", device, snapshot_.host_name + " " + device, "adapter", 0, snapshot_.host_name, "", "",
                         Value::List()});

            const double gbps = port.is_up() ? port.rate_gbps.value_or(0) : 0;
            const bool has_lanes = port.has_subnet() && port.rate.known();
            add_port({local_id(each), port.number, name_of(port.state),
                      gbps == 0   ? ""
                      : has_lanes ? to_string(port.rate)
                                  : fmt::format("{:g} Gb/s", gbps),
                      gbps, if_unicast(port.usable_lid()), cable_end({}, port.device, port.number)});
        }
    }

    PartRows made;

private:
    static const PortId& id_in(const Activity* each) { return each->port.id; }
    [[nodiscard]] PortId local_id(const HostPort& each) const {
        return {own_name(), each.port.device, {}, each.port.number};
    }

    // A collector can be told to file its ports under another name.
    [[nodiscard]] const std::string& own_name() const {
        const bool has_local_ports = !activity_.empty() && activity_.back()->port.id.is_local();
        return has_local_ports ? activity_.back()->port.id.host : snapshot_.host_name;
    }

    [[nodiscard]] Looks looks_at(const PortId& id) const {
        const auto found = std::ranges::equal_range(activity_, id, {}, id_in);
        return {found.begin(), found.end()};
    }

    [[nodiscard]] const CableEnd* cable_end(Guid node_guid, const std::string& device, PortNumber number) const {
        return snapshot_.cables ? snapshot_.cables->find(node_guid, device, number) : nullptr;
    }

    [[nodiscard]] const HostPort* own_port(const PortId& id) const {
        if (!snapshot_.host) return nullptr;

        const auto found = std::ranges::find_if(snapshot_.host->ports, [&](const HostPort& each) {
            return id.is_local() ? id == local_id(each)
                                 : each.port.has_subnet() && id.guid && id.guid == each.port.guid();
        });
        return found == snapshot_.host->ports.end() ? nullptr : &*found;
    }

    void add_row(Value::List row) { made.rows.push_back(page_json(std::move(row))); }

    void add_labels(Panel panel) {
        if (panel == Panel::unknown || !panels_.insert(panel).second) return;

        Value::List labels;
        for (PortNumber number = 0; number < max_port_number; ++number) labels.emplace_back(label_of(panel, number));
        add_row({"l", name_of(panel), std::move(labels)});
    }

    [[nodiscard]] PortRow row_of(const Topology& topology, PortRef at, const MissingParts& missing) const {
        const auto number_of = [&](PortRef end) {
            return missing.unnumbered.contains({topology.nodes[end.node].guid(), end.port}) ? PortNumber{0} : end.port;
        };
        const Node& node = topology.nodes[at.node];
        const Port& port = topology.port(at);
        const bool is_lost = missing.ports.contains({node.guid(), at.port});
        const bool has_rate = port.is_linked() && port.rate.known() && !is_lost;

        PortRow row{id_of(topology, at),
                    number_of(at),
                    port.info ? name_of(port.info->state()) : "",
                    has_rate ? to_string(port.rate) : "",
                    has_rate ? port.rate.data_gbps() : 0,
                    if_unicast(node.lid(at.port)),
                    cable_end(node.guid(), "", at.port),
                    is_lost};
        if (!node.is_switch()) row.own_guid = unless_zero(row.id.guid);
        if (port.is_disabled()) row.state = "DISABLED";
        if (!port.peer) return row;

        row.peer_key = node_key(topology.nodes[port.peer->node], missing);
        row.peer_number = number_of(*port.peer);
        row.peer = id_of(topology, *port.peer);
        return row;
    }

    void add_port(const PortRow& row) {
        Looks seen = looks_at(row.id);
        Value::List details;
        const HostPort* own = own_port(row.id);
        if (own != nullptr) {
            placed_.insert(own);
            add_host_details(details, *own, roles_.at(static_cast<std::size_t>(own - snapshot_.host->ports.data())));
            if (!row.id.is_local()) std::ranges::copy(looks_at(local_id(*own)), std::back_inserter(seen));
        }
        if (row.cable != nullptr) add_cable_details(details, *row.cable);

        Value extras;
        if (own != nullptr || row.cable != nullptr || row.is_lost)
            extras = Record{{"device", own == nullptr ? Value() : own->port.device},
                            {"light", row.cable == nullptr ? std::nullopt : weakest_light(*row.cable)},
                            {"lost", unless_zero(row.is_lost)},
                            {"details", std::move(details)}};
        add_row({"p", row.shown_number, row.state, row.rate, row.gbps, row.lid, row.own_guid, row.peer_key,
                 row.peer_number, error_counts(seen), extras});

        append_figure(made.rates, present_rate(seen, Counter::xmit_data, 8), 3);
        append_figure(made.rates, present_rate(seen, Counter::xmit_wait, 1), 2);
        if (row.peer && row.shown_number != 0 && present_rate(looks_at(*row.peer), Counter::xmit_data, 8)) {
            made.rates.push_back('=');
        } else {
            append_figure(made.rates, present_rate(seen, Counter::rcv_data, 8), 3);
        }
    }

    const Snapshot& snapshot_;
    const std::vector<PortRole>& roles_;
    HostNamer namer_;
    Looks activity_;  // by port
    std::set<const HostPort*> placed_;
    std::set<Panel> panels_;
};

}  // namespace

std::string page_json(const Value& value) {
    std::string text = to_json(value, JsonLayout::one_line);
    text.pop_back();
    if (text.find('<') == std::string::npos) return text;

    std::string escaped;
    for (const char& c : text) escaped += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return escaped;
}

std::string page_key(const PortId& id) {
    return fmt::format("{}/{}", id.is_local() ? id.device : to_string(id.guid), id.number);
}

PartRows part_rows(const Snapshot& snapshot, const Diagnosis& diagnosis, const KnownCables& earlier_cables) {
    PartWriter writer(snapshot, diagnosis);
    for (const FabricSnapshot& fabric : snapshot.fabrics) writer.add_fabric(fabric, earlier_cables);
    writer.add_own_ports();
    return std::move(writer.made);
}

}  // namespace diag
