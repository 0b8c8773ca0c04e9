#include "analysis/saved_trace.hpp"

#include <fmt/format.h>

namespace diag {
namespace {

NamedHop hop_at(const Topology& topology, PortRef at, const std::vector<Guid>& adaptive) {
    const Node& node = topology.nodes[at.node];
    NamedHop hop{{node.info, node.description}, node.lid(at.port), node.end_port(at.port).lmc.value_or(0)};
    hop.node.info.write(NodeInfo::local_port_field, at.port);
    hop.node.info.write(NodeInfo::port_guid_field, node.port_guid(at.port).value);
    hop.adaptive = std::ranges::find(adaptive, node.guid()) != adaptive.end();
    return hop;
}

bool holds(const NamedHop& hop, Lid lid) { return lid.value >> hop.lmc == hop.lid.value >> hop.lmc; }

PortNumber out_port_at_switch(const Topology& topology, const UnicastTables& tables, NodeIndex node, Lid lid) {
    const UnicastTable& table = *table_of(tables, node).or_throw();
    if (lid.value >= table.size() || table[lid.value] > topology.nodes[node].port_count())
        fail({Cause::not_found, fmt::format("it has no route to LID {}", lid.value)});
    return table[lid.value];
}

PortRef far_end(const Topology& topology, PortRef out, Lid lid) {
    const Port& port = topology.port(out);
    if (port.info && port.info->state() < PortState::active)
        fail({Cause::port_down, fmt::format("the way leaves by its port {}, which is not active", out.port)});
    if (!port.peer) {
        fail({Cause::not_found, fmt::format("it sends LID {} out of port {}, behind which the saved fabric has nothing",
                                            lid.value, out.port)});
    }
    return *port.peer;
}

}  // namespace

Result<const UnicastTable*> table_of(const UnicastTables& tables, NodeIndex node) {
    if (node < tables.size() && !tables[node]) return tables[node].error();
    if (node >= tables.size() || tables[node]->empty())
        return Error{Cause::not_found, "its forwarding table was not saved"};
    return &*tables[node];
}

NamedTrace trace_in(const Topology& topology, const UnicastTables& tables, const std::vector<Guid>& adaptive, Lid from,
                    Lid to) {
    std::vector<NamedHop> hops;
    const Result<void> outcome = capture([&] {
        const auto source = topology.find_lid(from);
        if (!source) fail({Cause::not_found, fmt::format("no port has LID {}", from.value)});

        PortRef at = *source;
        for (;;) {
            NamedHop& hop = hops.emplace_back(hop_at(topology, at, adaptive));
            if (hop.node.is_switch()) {
                hop.out_port = out_port_at_switch(topology, tables, at.node, to);
            } else if (hops.size() == 1 && !holds(hop, to)) {
                hop.out_port = at.port;
            }

            if (hop.out_port == 0) break;
            at = far_end(topology, {at.node, hop.out_port}, to);
            const Node& next = topology.nodes[at.node];
            const auto is_next = [&](const NamedHop& earlier) { return earlier.node.guid() == next.guid(); };
            if (next.is_switch() && std::ranges::any_of(hops, is_next)) {
                fail({Cause::inconsistent,
                      fmt::format("it sends LID {} out of port {}, back to switch {}: a routing loop", to.value,
                                  hop.out_port, to_string(next.guid()))});
            }
        }

        const NamedHop last = hops.back();
        if (holds(last, to)) return;
        if (!last.node.is_switch()) hops.pop_back();
        const std::string seen = fmt::format("it delivers LID {} to the port with LID {}", to.value, last.lid.value);
        if (!topology.end_port(at).lmc && !topology.find_lid(to))
            fail({Cause::not_found, seen + ", and the saved fabric does not say whether that has further LIDs"});
        fail({Cause::inconsistent, seen});
    });
    return {std::move(hops), outcome ? std::nullopt : std::optional(outcome.error())};
}

}  // namespace diag
