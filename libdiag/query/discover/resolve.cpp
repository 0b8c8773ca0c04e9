#include "query/discover/resolve.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/gid_table.hpp"
#include "mad/sa.hpp"
#include "mad/smp.hpp"
#include "query/route/trace.hpp"

namespace diag {
namespace {

Result<Address> resolve_on_roce(const LocalPort& port, Sysfs& sysfs, const Destination& destination) {
    const bool local = is_local(destination, port);
    if (!local && !std::holds_alternative<Gid>(destination)) {
        return Error{Cause::unsupported, port.label() + " is RoCE, which has no LIDs, routes or subnet administrator",
                     Hint{"Name a remote port by its GID", Advice::name_by_gid}};
    }

    const auto* named = std::get_if<Gid>(&destination);
    const std::optional<Gid> peer = named != nullptr ? *named : port.gid;
    const auto table = read_gid_table(sysfs, port);
    if (!table) return table.error();
    const auto source = peer ? choose_source_gid(*table, *peer) : std::nullopt;
    if (!source || source->index > UINT8_MAX) {
        return Error{
            Cause::not_found,
            port.label() + " has no GID to send from" + (peer ? " of the same kind as " + ip_address_of(*peer) : ""),
            Hint{"Give its network device such an address", Advice::list_gids}};
    }

    return Address{.gid = peer, .source_gid_index = static_cast<std::uint8_t>(source->index)};
}

Task<Result<Address>> resolve_by_path(Session& session, Gid gid) {
    const auto sa = session.sa_address();
    if (!sa) co_return sa.error();
    const Selection selection =
        Selection().where(PathRecord::by_dgid, gid).where(PathRecord::by_sgid, session.port().gid.value_or(Gid{}));
    const auto path = co_await sa_get<PathRecord>(session.engine(), *sa, selection);
    if (path) co_return Address{.lid = path->dlid(), .gid = gid, .sl = path->sl()};
    if (path.error().cause != Cause::not_found) co_return path.error();
    co_return Error{Cause::not_found, "the subnet administrator knows no path to port GUID " + to_string(gid.guid()),
                    "Check that the port is active, and that this is its port GUID and not the node's"};
}

// Whether to ask by SMP. Without SMI a LID can still be looked up in the subnet administrator.
Task<Result<bool>> can_use_smp(Session& session, Address address) {
    const Result<void> smi = co_await session.check_smi();
    if (!smi && (address.route || smi.error().cause != Cause::unsupported)) co_return smi.error();
    co_return static_cast<bool>(smi);
}

template <class Record>
Task<Result<Record>> record_at(Session& session, Lid lid, Selection selection = {}) {
    const auto sa = session.sa_address();
    if (!sa) co_return sa.error();
    const auto record = co_await sa_get<Record>(session.engine(), *sa, selection.where(Record::by_lid, lid.value));
    if (record || record.error().cause != Cause::not_found) co_return record;
    co_return Error{Cause::not_found, fmt::format("the subnet administrator knows no port with LID {}", lid.value)};
}

template <class Wire, class Record>
Task<Result<Wire>> attribute_at(Session& session, Address address) {
    const auto by_smp = co_await can_use_smp(session, address);
    if (!by_smp) co_return by_smp.error();
    if (*by_smp) {
        address = co_await smp_address(session, address);
        co_return co_await smp_get<Wire>(session.engine(), address);
    }
    const auto record = co_await record_at<Record>(session, address.lid);
    if (!record) co_return record.error();
    co_return record->info();
}

}  // namespace

Result<Destination> parse_destination(std::string_view text, Notation notation) {
    const auto not_a = [&](std::string_view what, Hint hint) {
        return Error{Cause::bad_input, fmt::format("{} is not {}", quote(text), what), std::move(hint)};
    };

    if (notation == Notation::route) {
        const auto route = DirectedRoute::parse(text);
        return route ? Result<Destination>(*route) : route.error();
    }

    if (notation == Notation::guid) {
        const auto guid = parse_guid(text);
        if (!guid || !*guid) return not_a("a GUID", "Write it as in 0x0002c90300a00070");
        return Destination(*guid);
    }

    if (notation == Notation::gid) {
        const auto gid = parse_gid(text);
        if (!gid || gid->is_zero()) return not_a("a GID", "Write it as an IPv6 or IPv4 address");
        return Destination(*gid);
    }

    const auto lid = parse_number(text);
    if (!lid && !parse_guid(text) && !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0)
        return not_a("a unicast LID", Hint{"A name must be looked up first", Advice::name_by_node});
    if (!lid || *lid == 0 || *lid >= 0xC000)
        return not_a("a unicast LID", Hint{"Those are 1 to 49151", Advice::lid_or_guid});
    return Destination(Lid{static_cast<std::uint16_t>(*lid)});
}

bool is_local(const Destination& destination, const LocalPort& port) {
    if (const auto* lid = std::get_if<Lid>(&destination)) return *lid == port.usable_lid();
    if (const auto* guid = std::get_if<Guid>(&destination)) return *guid == port.guid();
    if (const auto* gid = std::get_if<Gid>(&destination)) return *gid == port.gid;
    if (const auto* route = std::get_if<DirectedRoute>(&destination)) return route->hops().empty();
    return true;
}

Task<Result<Address>> resolve(Session& session, Sysfs& sysfs, Destination destination) {
    const LocalPort& port = session.port();
    if (!port.gsi && !port.smi) co_return why_no_gsi(port);
    if (port.technology == Technology::roce) co_return resolve_on_roce(port, sysfs, destination);

    if (const auto* route = std::get_if<DirectedRoute>(&destination)) co_return Address{.route = *route};
    if (const auto routable = session.check_routable(); !routable) co_return routable.error();
    if (is_local(destination, port)) co_return Address{.lid = *port.usable_lid(), .gid = port.gid};
    if (const auto* lid = std::get_if<Lid>(&destination)) co_return Address{.lid = *lid};

    const auto* guid = std::get_if<Guid>(&destination);
    const Gid gid = guid != nullptr ? Gid::from(port.subnet_prefix(), *guid) : std::get<Gid>(destination);
    // Its path would lead to the router, which answers as itself.
    if (gid.prefix() != port.subnet_prefix() && gid.prefix() != default_subnet_prefix) {
        co_return Error{Cause::unsupported,
                        fmt::format("{} is on another subnet than {}, whose GID is {}", to_string(gid), port.label(),
                                    to_string(port.gid.value_or(Gid{}))),
                        "Run this on a port of that subnet"};
    }
    co_return co_await resolve_by_path(session, Gid::from(port.subnet_prefix(), gid.guid()));
}

Task<Address> smp_address(Session& session, Address address) {
    if (address.route || !address.lid.is_unicast()) co_return address;

    Engine& engine = session.engine();
    std::optional<Task<Result<NodeInfo>>> by_lid;
    if (!session.port().has_planes) {
        const auto quick = co_await smp_get<NodeInfo>(engine, address, 0, Duration(engine.options().timeout) / 4);
        if (quick || quick.error().cause != Cause::timeout) co_return address;
        by_lid = smp_get<NodeInfo>(engine, address);  // in parallel, so that a dead node costs one round of retries
    }

    const Trace trace = co_await follow_lid(engine, DirectedRoute(), address.lid);
    if (!trace.fault) {
        // The tables may be wrong, and what follows may be a Set.
        const auto port = co_await smp_get<PortInfo>(engine, {.route = trace.hops.back().route});
        if (port && port->holds(address.lid)) address.route = trace.hops.back().route;
    }

    if (!address.route && by_lid) static_cast<void>(co_await std::move(*by_lid));
    co_return address;
}

Task<Result<EndPort>> identify(Session& session, Address address) {
    if (session.before_smps) static_cast<void>(co_await session.check_smi());  // the keys must be known first
    const auto end_port_of = [](const NodeInfo& node, const PortInfo& port) {
        return EndPort{node, port.lid(), port.lmc(), Gid::from(port.subnet_prefix(), node.port_guid())};
    };

    {
        // Send all at once, since SMPs nearly always work. Leaving the block cancels what is still unanswered.
        auto usable = can_use_smp(session, address);
        auto way = smp_address(session, address);
        auto asked_node = smp_get<NodeInfo>(session.engine(), address);
        auto asked_port = smp_get<PortInfo>(session.engine(), address);
        const auto by_smp = co_await usable;
        if (!by_smp) co_return by_smp.error();
        if (*by_smp) {
            const Address reached = co_await way;
            if (reached != address) co_return co_await identify(session, reached);
            const auto node = co_await asked_node;
            if (!node) co_return node.error();
            const auto port = co_await asked_port;
            if (!port) co_return port.error();
            co_return end_port_of(*node, *port);
        }
    }

    const auto node = co_await record_at<NodeRecord>(session, address.lid);
    if (!node) co_return node.error();
    const Selection end_port =
        Selection().where(PortInfoRecord::by_port, node->info().is_switch() ? 0 : node->info().local_port());
    const auto port = co_await record_at<PortInfoRecord>(session, address.lid, end_port);
    if (!port) co_return port.error();
    co_return end_port_of(node->info(), port->info());
}

Task<Result<std::vector<PortNumber>>> counter_ports(Session& session, Address address) {
    const auto node = co_await attribute_at<NodeInfo, NodeRecord>(session, address);
    if (!node) co_return node.error();
    std::vector<PortNumber> ports;
    if (node->is_switch()) {
        const auto info = co_await attribute_at<SwitchInfo, SwitchInfoRecord>(session, address);
        if (!info) co_return info.error();
        if (info->has_enhanced_port0()) ports.push_back(0);
    }
    for (PortNumber number = 1; number <= node->port_count(); ++number) ports.push_back(number);
    co_return ports;
}

Task<Result<PortAddresses>> find_addresses(Session& session, Sysfs& sysfs, Destination destination) {
    const LocalPort& local = session.port();
    if (is_local(destination, local))
        co_return PortAddresses{local.gid, local.has_subnet() ? local.lid : std::nullopt, local.lmc.value_or(0),
                                local.number};
    if (!local.has_subnet()) co_return why_no_smi(local);
    const auto address = co_await resolve(session, sysfs, destination);
    if (!address) co_return address.error();
    const auto found = co_await identify(session, *address);
    if (!found) co_return found.error();
    co_return PortAddresses{found->gid, found->lid, found->lmc,
                            found->node.is_switch() ? PortNumber{0} : found->node.local_port()};
}

}  // namespace diag
