// The topology from the subnet administrator's tables.
#include <fmt/format.h>

#include "mad/sa.hpp"
#include "query/discover/discovery.hpp"

namespace diag {
namespace {

class Assembly {
public:
    void add(const NodeRecord& record) {
        const NodeInfo info = record.info();
        const NodeIndex index = topology_.add_node(info).first;
        Node& node = topology_.nodes[index];
        const PortNumber number = info.is_switch() ? 0 : info.local_port();
        if (number > node.port_count() || node.info.type() != info.type()) return;
        node.description = record.description();
        node.ports[number].guid = info.port_guid();
        node.ports[number].lid = record.lid();
        if (record.lid().is_unicast()) by_lid_.try_emplace(record.lid().value, PortRef{index, number});
        is_sweeping_ = is_sweeping_ || !record.lid().is_unicast();
    }

    void add(const SwitchInfoRecord& record) {
        if (const auto at = find(record.lid(), 0)) topology_.nodes[at->node].switch_info = record.info();
    }

    void add(const PortInfoRecord& record) {
        if (const auto at = find(record.lid(), record.port())) {
            topology_.nodes[at->node].set_port_info(at->port, record.info());
        }
    }

    void add(const LinkRecord& record) {
        add_plane(record.from_lid(), record.from_port());
        add_plane(record.to_lid(), record.to_port());
        const auto from = find(record.from_lid(), record.from_port());
        const auto to = find(record.to_lid(), record.to_port());
        if (from && to) topology_.connect(*from, *to);
    }

    Topology finish(const LocalPort& local, DiscoveryOptions::Detail detail) && {
        topology_.source = Topology::Source::subnet_administrator;
        if (const auto lid = local.usable_lid()) topology_.origin = find(*lid, local.number);
        for (NodeIndex index = 0; index < topology_.nodes.size(); ++index)
            note_gaps(index, detail, local.limited_member);
        topology_.sort();
        return std::move(topology_);
    }

private:
    // The planes of an XDR port share its LID, and may share its NodeRecord.
    void add_plane(Lid lid, PortNumber number) {
        const auto found = by_lid_.find(lid.value);
        if (found == by_lid_.end()) return;
        Node& node = topology_.nodes[found->second.node];
        if (number == 0 || number > node.last_end_port() || node.ports[number].guid) return;
        node.ports[number].guid = topology_.port(found->second).guid;
        node.ports[number].lid = lid;
    }

    [[nodiscard]] std::optional<PortRef> find(Lid lid, PortNumber number) const {
        const auto found = by_lid_.find(lid.value);
        if (found == by_lid_.end()) return std::nullopt;
        const Node& node = topology_.nodes[found->second.node];
        if (node.is_switch() ? number > node.port_count() : number > node.port_count() || node.ports[number].lid != lid)
            return std::nullopt;
        return PortRef{found->second.node, number};
    }

    void note_gaps(NodeIndex index, DiscoveryOptions::Detail detail, bool limited_member) {
        const auto note = [&](Gap::Kind kind, std::optional<PortNumber> port, std::string_view what) {
            Error error{Cause::not_found, fmt::format("the subnet administrator shows no {}", what),
                        "The subnet manager may not reach it"};
            // The SA shows a port only to members of its partitions. A port the SM cannot reach never becomes active.
            const auto& info = topology_.port({index, port.value_or(0)}).info;
            if (limited_member || (kind == Gap::Kind::silent_peer && info->state() >= PortState::active))
                error = {Cause::no_access, error.message,
                         "A partition hides it from this port; a full member of the default partition sees all"};
            if (is_sweeping_)
                error = {Cause::busy, error.message, "The subnet manager is still sweeping: try again later"};
            topology_.gaps.push_back({kind, index, port, error});
        };

        const Node& node = topology_.nodes[index];
        if (node.is_switch() && !node.switch_info) note(Gap::Kind::missing_detail, std::nullopt, "SwitchInfo");
        if (node.is_switch() && !node.ports[0].info) note(Gap::Kind::missing_detail, 0, "PortInfo");
        if (detail == DiscoveryOptions::Detail::nodes) return;

        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const Port& port = node.ports[number];
            if (!port.info && (port.peer || port.guid)) note(Gap::Kind::missing_detail, number, "PortInfo");
            if (port.info && port.info->state() > PortState::down && !port.peer) {
                note(Gap::Kind::silent_peer, number, "node there");
            }
        }
    }

    Topology topology_;
    std::unordered_map<std::uint16_t, PortRef> by_lid_;
    bool is_sweeping_ = false;  // it has found nodes, and not yet given them LIDs
};

template <class Record>
Result<void> add_all(Assembly& assembly, Result<std::vector<Record>> table) {
    if (!table) return table.error();
    // A switch's speeds depend on its port 0.
    if constexpr (std::is_same_v<Record, PortInfoRecord>) {
        std::ranges::partition(*table, [](const Record& record) { return record.port() == 0; });
    }
    for (const Record& record : *table) assembly.add(record);
    return {};
}

}  // namespace

Task<Result<Topology>> ask_subnet_administrator(Session& session, DiscoveryOptions options) {
    const auto sa = session.sa_address();
    if (!sa) co_return sa.error();
    Engine& engine = session.engine();
    const bool wants_ports = options.detail == DiscoveryOptions::Detail::ports;
    auto nodes = sa_table<NodeRecord>(engine, *sa);
    auto switches = sa_table<SwitchInfoRecord>(engine, *sa);
    auto ports = sa_table<PortInfoRecord>(engine, *sa,
                                          wants_ports ? Selection() : Selection().where(PortInfoRecord::by_port, 0));
    std::optional<Task<Result<std::vector<LinkRecord>>>> links;
    if (wants_ports) links = sa_table<LinkRecord>(engine, *sa);

    Assembly assembly;
    std::optional<Task<>> watch = session.watch_manager();
    Result<void> outcome = add_all(assembly, co_await nodes);
    watch.reset();
    if (outcome) outcome = add_all(assembly, co_await switches);
    if (outcome && links) outcome = add_all(assembly, co_await std::move(*links));
    if (outcome) outcome = add_all(assembly, co_await ports);
    if (!outcome) co_return outcome.error();
    co_return std::move(assembly).finish(session.port(), options.detail);
}

Task<Result<Topology>> ask_about_own_link(Session& session) {
    const auto sa = session.sa_address();
    if (!sa) co_return sa.error();

    Engine& engine = session.engine();
    const auto links = co_await sa_table<LinkRecord>(
        engine, *sa, Selection().where(LinkRecord::by_from_lid, session.port().lid->value));
    if (!links) co_return links.error();
    if (links->empty()) co_return Error{Cause::not_found, "the subnet administrator shows no link there"};
    const LinkRecord link = links->front();

    Assembly assembly;
    for (const bool near : {true, false}) {
        const std::uint16_t lid = (near ? link.from_lid() : link.to_lid()).value;
        const auto node = co_await sa_get<NodeRecord>(engine, *sa, Selection().where(NodeRecord::by_lid, lid));
        if (!node) co_return node.error();
        assembly.add(*node);

        for (const bool end_port : {true, false}) {
            if (end_port && !node->info().is_switch()) continue;
            const PortNumber linked = near ? link.from_port() : link.to_port();
            const auto port = co_await sa_get<PortInfoRecord>(
                engine, *sa,
                Selection().where(PortInfoRecord::by_lid, lid).where(PortInfoRecord::by_port, end_port ? 0 : linked));
            if (!port) co_return port.error();
            assembly.add(*port);
        }
    }
    assembly.add(link);

    Topology topology = std::move(assembly).finish(session.port(), DiscoveryOptions::Detail::nodes);
    topology.gaps.clear();  // the rest was not asked for
    co_return topology;
}

}  // namespace diag
