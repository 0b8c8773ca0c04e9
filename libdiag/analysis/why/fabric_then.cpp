#include "analysis/why/fabric_then.hpp"

#include "core/text.hpp"
#include "model/hosts.hpp"

namespace diag::why {
namespace {

using Kind = Incident::Kind;

constexpr std::chrono::hours longest_gap{2};  // between two samples, if what grew is to be placed in time

bool is_an_outage(const Incident& incident) { return incident.kind == Kind::down || incident.kind == Kind::silent; }

bool lasts_from_before(const Incident& incident, const Window& window) {
    return is_an_outage(incident) && incident.span.until < window.searched.from && incident.ended >= window.span.from;
}

// The routes have long since left such a link.
bool was_down_throughout(const PortLife& life, const Window& window) {
    return std::ranges::any_of(life.incidents, [&](const Incident& incident) {
        return incident.kind == Kind::down && lasts_from_before(incident, window) &&
               incident.ended >= window.span.until;
    });
}

bool is_chronic(const PortLife& life, const Window& window) {
    constexpr std::chrono::hours background{6};

    std::map<WallTime, std::uint64_t> before;
    std::map<WallTime, std::uint64_t> during;
    for (const Incident& incident : life.incidents) {
        if (incident.kind != Kind::errors) continue;

        if (incident.span.overlaps(window.searched)) {
            during[incident.span.until] += incident.amount;
        } else if (TimeSpan{window.searched.from - background, window.searched.from}.contains(incident.span.until)) {
            before[incident.span.until] += incident.amount;
        }
    }
    if (before.size() < 3 || during.empty()) return false;

    const auto most = [](const auto& samples) {
        return std::ranges::max_element(samples, {}, [](const auto& each) { return each.second; })->second;
    };
    return most(during) / 3 <= most(before);
}

void add_incident(Seen& seen, const Incident& incident, std::uint64_t& most_errors) {
    const auto add_to = [&](std::uint64_t& sum) { sum += std::min(incident.amount, UINT64_MAX / 4 - sum); };

    switch (incident.kind) {
        case Kind::reset: return;
        case Kind::discards: return add_to(seen.discards);
        case Kind::wrong_partition: return add_to(seen.wrong_partition);
        case Kind::silent: seen.silent = true; break;
        case Kind::down: seen.down = true; break;
        case Kind::flap: seen.down = seen.flapped = true; break;
        case Kind::errors:
            add_to(seen.errors);
            if (incident.amount > most_errors)
                std::tie(most_errors, seen.counter) = std::tie(incident.amount, incident.counter);
            break;
    }

    const TimeSpan known = seen.when.value_or(incident.span);
    seen.when = {std::min(known.from, incident.span.from), std::max(known.until, incident.span.until)};
}

// A port may have two lives: as its host saw it, and from the fabric.
void add_life(PortThen& port, const PortLife& life, const Window& window, bool is_of_an_adapter) {
    constexpr std::chrono::minutes longest_idle{30};  // in which a job may not notice that a peer has gone

    Seen own;
    std::uint64_t most_errors = 0;
    bool is_sound = !life.has_stuck_counter;
    for (const Incident& incident : life.incidents) {
        const bool is_precise = incident.span.until - incident.span.from <= longest_gap;
        if (incident.span.overlaps(window.searched)) {
            is_sound = is_sound && is_precise && incident.kind != Kind::reset && incident.kind != Kind::silent;
            if (is_precise) add_incident(own, incident, most_errors);
        } else if (lasts_from_before(incident, window)) {
            is_sound = false;
            if (!is_of_an_adapter || window.searched.from - incident.span.until > longest_idle) continue;

            own.is_earlier = true;
            add_incident(own, incident, most_errors);
        }
    }
    own.is_chronic = is_chronic(life, window);

    const TimeSpan sampled = life.sampled.value_or(TimeSpan{WallTime::max(), WallTime::min()});
    const bool is_watched = is_sound && sampled.from <= window.span.from && sampled.until >= window.span.until;
    const bool is_sampled =
        is_sound && sampled.from < sampled.until && sampled.from <= window.span.until &&
        sampled.until >= (window.source == Window::Source::log ? window.span.until : window.span.from);

    own.is_watched = is_watched || port.seen.is_watched;
    own.is_sampled = is_sampled || port.seen.is_sampled;
    if (port.seen.when && (port.seen.down || !own.down)) {
        std::tie(port.seen.is_watched, port.seen.is_sampled) = std::tie(own.is_watched, own.is_sampled);
    } else {
        port.seen = std::move(own);
    }
}

// "mlx5_3" in "gpu07 mlx5_3". A name such as "gpu07 HCA-4" does not tell the device.
std::string device_in(const std::string& name) {
    const auto words = words_in(name);
    return words.size() < 2 || starts_with_any_case(words.back(), "hca") ? "" : lower_case(words.back());
}

Adapters those(const Adapters& adapters, const auto& is_wanted) {
    Adapters found;
    std::ranges::copy_if(adapters, std::back_inserter(found), is_wanted);
    return found;
}

}  // namespace

FabricThen::FabricThen(const FabricPast& past, const JobLog& log, const Window& window)
    : past_(past), log_(log), window_(window) {
    add_ports();
    connect_ports();

    const HostNamer namer(past.host_pattern);
    for (auto& [id, port] : ports) {
        if (port.is_on_a_switch()) continue;

        if (port.host.empty() && !is_factory_name(port.facts.name)) {
            port.host = lower_case(namer.host_in(port.facts.name));
            port.device = device_in(port.facts.name);
        }
        if (!port.host.empty()) by_host_[port.host].push_back(&port);
        if (port.facts.lid.is_unicast()) by_lid_[port.facts.lid].push_back(&port);
        if (port.facts.guid) by_guid_.try_emplace(port.facts.guid, &port);
    }
}

void FabricThen::add_ports() {
    // The fabric's ports come first in the order of the IDs, so a local one finds its twin.
    for (const auto& [id, life] : past_.ports) {
        const PortFacts& facts = life.facts_at(window_.span.until);
        const bool is_of_an_adapter = facts.node_type != NodeType::switch_node;
        if (!is_of_an_adapter && was_down_throughout(life, window_)) continue;

        const PortId twin{.guid = facts.guid, .number = id.number};
        PortThen& port = ports[id.is_local() && facts.guid && ports.contains(twin) ? twin : id];
        if (port.id == PortId{}) std::tie(port.id, port.facts) = std::tie(id, facts);
        if (id.is_local())
            std::tie(port.host, port.device) = std::pair(lower_case(host_in_name(id.host)), lower_case(id.device));
        add_life(port, life, window_, is_of_an_adapter);
    }
}

// A shard's history has only one end of some cables, and tells the other's name.
void FabricThen::connect_ports() {
    std::map<Guid, std::size_t> cables_to;
    std::vector<PortThen*> cabled;
    for (auto& [id, port] : ports) {
        if (!port.facts.peer_guid) continue;
        cabled.push_back(&port);
        ++cables_to[port.facts.peer_guid];
    }

    for (PortThen* port : cabled) {
        const PortFacts& near = port->facts;
        const auto [entry, is_new] = ports.try_emplace(near.peer());
        PortThen& far = entry->second;
        if (is_new) {
            const bool is_switch = !port->is_on_a_switch() || cables_to[near.peer_guid] > 1;
            far.id = near.peer();
            far.facts = {.node_type = is_switch ? NodeType::switch_node : NodeType::adapter,
                         .guid = near.peer_guid,
                         .name = near.peer_name,
                         .peer_guid = port->id.guid,
                         .peer_port = port->id.number,
                         .peer_name = near.name,
                         .panel = near.peer_panel};
        }

        // An adapter that has gone may still remember a port that has another cable by now.
        if (far.facts.peer() != port->id) continue;
        port->peer = &far;
        far.peer = port;
    }
}

Adapters FabricThen::adapters_of(const std::string& host) const {
    const auto found = by_host_.find(host);
    return found == by_host_.end() ? Adapters() : found->second;
}

// None if it was another port's too in that time.
PortThen* FabricThen::holder_of(Lid lid) const {
    const auto found = by_lid_.find(lid);
    if (found == by_lid_.end()) return nullptr;

    Adapters holders = found->second;
    const auto has_gone = [&](const PortThen* port) {
        const auto life = past_.ports.find(port->id);
        return life != past_.ports.end() && life->second.sampled && !port->seen.when &&
               !life->second.sampled->overlaps(window_.searched);
    };
    if (!std::ranges::all_of(holders, has_gone)) std::erase_if(holders, has_gone);

    // The planes of a port share its GUID and its LID.
    const auto is_another = [&](const PortThen* port) { return port->facts.guid != holders[0]->facts.guid; };
    if (std::ranges::any_of(holders, is_another)) return nullptr;

    const auto life = past_.ports.find(holders[0]->id);
    const bool has_moved = window_.source != Window::Source::log && life != past_.ports.end() &&
                           life->second.facts_at(window_.span.from).lid != lid;
    return has_moved ? nullptr : holders[0];
}

PortThen* FabricThen::holder_of(const Gid& address) const {
    // An InfiniBand GID ends with the port's GUID, and IPoIB's link-local address with that and one bit turned.
    constexpr std::uint64_t universal_bit = std::uint64_t{2} << 56;
    const auto sighting = past_.addresses.find(address);

    for (const Guid guid : {sighting == past_.addresses.end() ? Guid{} : sighting->second, address.guid(),
                            Guid{address.guid().value ^ universal_bit}}) {
        if (const auto found = by_guid_.find(guid); found != by_guid_.end()) return found->second;
    }
    return nullptr;
}

// A host's address on IPoIB often has its name with an ending.
std::string FabricThen::known_host(const std::string& name) const {
    const std::string stem = name.substr(0, name.rfind("-ib"));
    const auto is_known = [&](const std::string& host) { return by_host_.contains(host) || log_.hosts.contains(host); };
    return !is_known(name) && is_known(stem) ? stem : name;
}

Side FabricThen::resolve(const LoggedEnd& end, bool is_roce, const Side& beside) const {
    Side side{known_host(end.host), end.device};
    const bool has_gid = end.gid && !end.gid->is_zero();
    if (end.setup_address) side.address = ip_address_of(*end.setup_address);
    if (has_gid) side.address = ip_address_of(*end.gid);
    if (end.lid) side.address = "LID " + std::to_string(end.lid->value);

    const PortThen* exact = end.lid ? holder_of(*end.lid) : nullptr;
    if (exact == nullptr && has_gid) exact = holder_of(*end.gid);
    if (exact != nullptr) {
        side.likely = those(exact->host.empty() ? Adapters{by_guid_.at(exact->facts.guid)} : adapters_of(exact->host),
                            [&](const PortThen* port) { return port->facts.guid == exact->facts.guid; });
        side.possible = side.likely;
        if (!exact->host.empty()) side.host = exact->host;
        if (side.device.empty()) side.device = exact->device;
        return side;
    }

    for (const auto& address : {end.gid, end.setup_address}) {
        if (!address || !side.host.empty()) continue;

        if (const auto told = log_.addresses.find(*address); told != log_.addresses.end()) {
            side.host = told->second.host;
            if (side.device.empty() && address == end.gid) side.device = told->second.device;
        } else if (const PortThen* holder = holder_of(*address)) {
            side.host = holder->host;
        }
    }

    const auto named = [&](const std::string& device) {
        return those(side.possible, [&](const PortThen* port) {
            return equals_any_case(port->device, device) && (end.port <= 1 || port->id.number == end.port);
        });
    };
    side.possible =
        those(adapters_of(side.host), [&](const PortThen* port) { return !is_roce || port->id.is_local(); });

    // A host that tells its devices' names, and has none by this one, has it on another network.
    if (!side.device.empty()) side.possible = named(side.device).empty() ? named("") : named(side.device);
    side.likely = side.device.empty() && !beside.device.empty() ? named(beside.device) : side.possible;
    if (side.likely.empty()) side.likely = side.possible;
    return side;
}

}  // namespace diag::why
