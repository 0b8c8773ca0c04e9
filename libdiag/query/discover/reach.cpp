#include "query/discover/reach.hpp"

#include <fmt/format.h>

#include "mad/perf.hpp"
#include "query/discover/resolve.hpp"

namespace diag {
namespace {

using Answer = AddressFacts::Answer;
using Evidence = Reach::Evidence;
using Verdict = Reach::Verdict;

void conclude(Reach& reach, Verdict verdict, Hint reason) {
    reach.verdict = verdict;
    reach.reason = std::move(reason);
}

void judge_roce(Reach& reach) {
    const AddressFacts& facts = reach.facts;
    if (facts.roce->first.state < PortState::active)
        return conclude(reach, Verdict::not_connected, facts.roce->first.label() + " is down");
    if (facts.own) return conclude(reach, Verdict::connected, "it is this host's own address, on an active port");
    // This stands only with a saved table. Otherwise the peer's kernel is asked afterwards.
    if (facts.answer >= Answer::resolved)
        return conclude(reach, Verdict::connected, "it answers over IP; whether it speaks RoCE is not tested");
    if (facts.answer == Answer::silent)
        return conclude(reach, Verdict::not_connected, "it does not answer on " + facts.netdev);
    conclude(reach, Verdict::unknown,
             facts.gateway ? "it lies behind a router, and did not answer" : "nothing shows that it answers now");
}

// An alias GUID is unknown to discovery, but the subnet administrator has its LID.
Task<Result<PortRef>> locate(Reach& reach, Session& session, Sysfs& sysfs, const Topology& topology) {
    if (const auto at = topology.find_port(reach.guid)) co_return *at;

    const auto node = reach.evidence == Evidence::given ? topology.find(reach.guid) : std::nullopt;
    for (PortNumber port = 0; node && port <= topology.nodes[*node].port_count(); ++port) {
        if (!topology.port({*node, port}).guid) continue;
        reach.guid = topology.port({*node, port}).guid;
        co_return PortRef{*node, port};
    }

    // IPv6 sets this bit, whatever it was.
    const Guid other{reach.guid.value | 2ULL << 56};
    if (const auto at = reach.evidence == Evidence::link_local_address ? topology.find_port(other) : std::nullopt) {
        reach.guid = other;
        co_return *at;
    }

    const auto address = co_await resolve(session, sysfs, reach.guid);
    if (!address) co_return address.error();
    if (const auto at = topology.find_lid(address->lid)) co_return *at;
    co_return Error{Cause::not_found, "no port has its LID"};
}

void judge_present(Reach& reach, const Topology& topology) {
    const std::optional<PortInfo>& info = topology.port(*reach.port).info;
    if (info && info->state() < PortState::active)
        return conclude(
            reach, Verdict::not_connected,
            fmt::format("its link is up but in state {}: check the subnet manager", name_of(info->state())));
    const bool from_memory = reach.evidence == Evidence::remembered || reach.evidence == Evidence::link_local_address;
    if (from_memory && reach.facts.answer == Answer::untested)
        return conclude(reach, Verdict::not_answering_ip,
                        "the port answers, but the neighbour table has no entry for the address, which was not tried");
    if (reach.facts.answer == Answer::silent)
        return conclude(reach, Verdict::not_answering_ip,
                        "the port answers, but the address does not resolve: check IPoIB on that node, or whether the "
                        "address has moved");
    conclude(reach, Verdict::connected, "the port answers now");
}

std::string fate_of(PortRef at, const Topology& topology, const NameMap& names) {
    const Port& port = topology.port(at);
    if (port.peer)
        return "that port now leads to " + describe_place(topology.nodes[port.peer->node], std::nullopt, names);
    if (!port.info) return "that port cannot be read";
    if (port.is_linked()) return "that port is up, but nothing answers behind it";
    return port.info->physical_state() == PhysicalState::disabled ? "that port is now down (disabled)"
                                                                  : "that port is now down";
}

void judge_absent(Reach& reach, const Error& why, const Topology& topology, const NameMap& names,
                  std::uint64_t subnet_prefix) {
    std::string history;
    if (reach.last && reach.last->switch_guid) {
        const Sighting& last = *reach.last;
        const auto node = topology.find(last.switch_guid);
        if (node && last.switch_port <= topology.nodes[*node].port_count())
            reach.last_port = PortRef{*node, last.switch_port};
        history = fmt::format(
            "last seen {} ago as {} on {} port {}, and {}",
            to_rough_string(std::max(wall_now() - last.time, milliseconds(0))), to_string(last.guid),
            last.switch_name.empty() ? to_string(last.switch_guid) : last.switch_name, last.switch_port,
            reach.last_port ? fate_of(*reach.last_port, topology, names) : "that switch is not on the fabric now");
    }

    if (reach.facts.answer == Answer::now || (reach.facts.gid && reach.facts.gid->prefix() != subnet_prefix))
        return conclude(reach, Verdict::unknown,
                        Hint{"its port is not on this subnet, but may be on another", Advice::choose_port});
    if (!history.empty()) return conclude(reach, Verdict::not_connected, history);
    if (reach.evidence == Evidence::link_local_address)
        return conclude(reach, Verdict::unknown,
                        "the address does not resolve, and is not made from the GUID of a port here");
    if (why.cause != Cause::not_found)
        return conclude(reach, Verdict::unknown, "no port has that GUID, but it may be an alias: " + why.message);
    conclude(reach, Verdict::not_connected, "no port with that GUID answers on the fabric");
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    return std::array<std::string_view, 5>{"connected", "not_answering_ip", "not_connected", "unknown",
                                           "not_answering_rdma"}
        .at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Evidence evidence) {
    return std::array<std::string_view, 6>{
        "", "given", "own_address", "neighbour_table", "remembered", "link_local_address"}
        .at(static_cast<std::size_t>(evidence));
}

Reach first_look(const AddressFacts& facts, const std::optional<Sighting>& last) {
    Reach reach{facts};
    if (facts.error) {
        reach.reason = facts.error->message;
    } else if (facts.roce) {
        judge_roce(reach);
    } else if (facts.gid) {
        reach.guid = facts.gid->guid();
        reach.evidence = facts.own ? Evidence::own_address : Evidence::neighbour_table;
    } else if (facts.own || (facts.answer >= Answer::resolved && !facts.local_guid)) {
        reach.reason = fmt::format("it is on {}, which is neither IPoIB nor RoCE", facts.netdev);
    } else if (last) {
        reach.guid = last->guid;
        reach.evidence = Evidence::remembered;
    } else if (facts.address.is_link_local()) {
        reach.guid = {facts.address.guid().value & ~(2ULL << 56)};
        reach.evidence = Evidence::link_local_address;
    } else if (facts.gateway) {
        reach.reason = "it lies behind router " + ip_address_of(*facts.gateway) + ", so its port is not known here";
    } else {
        reach.reason = Hint{"it has no IPoIB neighbour entry, and none is remembered", Advice::learn_addresses};
    }

    if (last && last->guid == reach.guid) reach.last = last;
    return reach;
}

Task<> find_on_fabric(Reach& reach, Session& session, Sysfs& sysfs, const Topology& topology, const NameMap& names) {
    const Result<PortRef> at = co_await locate(reach, session, sysfs, topology);
    if (!at) co_return judge_absent(reach, at.error(), topology, names, session.port().subnet_prefix());
    reach.port = *at;
    // A walk has just heard from the port. The subnet administrator only remembers it.
    if (topology.source != Topology::Source::walk) {
        const Address agent{.lid = topology.nodes[at->node].lid(at->port),
                            .gid = Gid::from(session.port().subnet_prefix(), reach.guid)};
        const auto answer = co_await read_perf_capabilities(session.engine(), agent);
        if (!answer && answer.error().cause == Cause::timeout && reach.facts.answer != Answer::now)
            co_return conclude(reach, Verdict::not_connected,
                               "the subnet administrator lists the port, but it does not answer");
    }
    judge_present(reach, topology);
}

std::optional<Sighting> sighting_of(const Reach& reach, const Topology& topology, const NameMap& names, WallTime now) {
    if (reach.evidence != Evidence::neighbour_table && reach.evidence != Evidence::own_address) return std::nullopt;
    // A left-over entry is no news, and must not wipe out the last known place.
    if (reach.last && reach.verdict != Verdict::connected) return std::nullopt;
    Sighting sighting{reach.facts.address, reach.guid, now};
    if (!reach.port) return sighting;
    sighting.name = names.name_of(topology.nodes[reach.port->node]);
    if (const auto peer = topology.port(*reach.port).peer) {
        sighting.switch_guid = topology.nodes[peer->node].guid();
        sighting.switch_name = names.name_of(topology.nodes[peer->node]);
        sighting.switch_port = peer->port;
    }
    return sighting;
}

}  // namespace diag
