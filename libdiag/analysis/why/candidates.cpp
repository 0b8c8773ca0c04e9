#include "analysis/why/candidates.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag::why {
namespace {

using Strength = Suspect::Strength;
using Ports = std::vector<const PortThen*>;

constexpr std::uint64_t many_errors = 1000;

bool is_cable_down(const PortThen* port) { return port->is_down() || (port->peer != nullptr && port->peer->is_down()); }
bool is_silent(const PortThen* port) { return port->seen.silent; }

std::size_t how_many(const Ports& ports, const auto& is_one) {
    return static_cast<std::size_t>(std::ranges::count_if(ports, is_one));
}

// The planes of an XDR port are one cable.
std::size_t count_adapters(const Ports& ports) {
    std::set<std::pair<Guid, std::string>> adapters;
    for (const PortThen* port : ports) adapters.emplace(port->id.guid, port->id.device);
    return adapters.size();
}

void add_evidence(Suspect& suspect, const PortThen* port) {
    for (const PortThen* end : {port, static_cast<const PortThen*>(port->peer)}) {
        if (end == nullptr) continue;

        std::ranges::copy(end->seen.lines, std::back_inserter(suspect.lines));
        if (!suspect.when) suspect.when = end->seen.when;
    }
}

Candidate whole_node(Suspect suspect, Ports cables) {
    for (const PortThen* port : cables) add_evidence(suspect, port);
    return {std::move(suspect), std::move(cables)};
}

std::string counter_text(const std::string& name) {
    const auto counter = find_counter(name);
    return counter ? std::string(spec_of(*counter).stock_name) : name;
}

// Those that waited for one peer, if nearly all did.
std::vector<const FailedPair*> pairs_with_one_peer(const std::vector<FailedPair>& pairs) {
    std::map<std::string, std::vector<const FailedPair*>> by_peer;
    for (const FailedPair& pair : pairs) {
        const Side& peer = pair.is_a_transfer ? pair.to : pair.from;
        const bool is_missed = pair.is_a_transfer || pair.line.event->symptom == Symptom::closed_socket;
        if (pair.is_primary && is_missed && peer.is_named()) by_peer[peer.owner()].push_back(&pair);
    }
    if (by_peer.empty()) return {};

    const auto most = std::ranges::max_element(by_peer, {}, [](const auto& entry) { return entry.second.size(); });
    std::size_t others = 0;
    for (const auto& [peer, waiting] : by_peer) {
        // The peer's own failures toward those who wait for it are the same fault.
        const auto is_unrelated = [&](const FailedPair* pair) { return pair->from.host != most->first; };
        if (peer != most->first) others += static_cast<std::size_t>(std::ranges::count_if(waiting, is_unrelated));
    }
    return 9 * others <= most->second.size() ? most->second : std::vector<const FailedPair*>();
}

}  // namespace

std::optional<Suspect> trouble_of(const PortThen& cable) {
    const PortThen* near = &cable;
    const PortThen* far = cable.peer;
    const auto weight = [](const PortThen* port) { return std::pair(port->seen.errors, port->is_on_a_switch()); };
    if (far != nullptr && weight(far) > weight(near)) std::swap(near, far);

    const std::uint64_t errors = near->seen.errors + (far == nullptr ? 0 : far->seen.errors);
    if (!is_cable_down(near) && errors < (near->seen.is_chronic ? many_errors : least_errors_to_blame))
        return std::nullopt;

    Suspect suspect;
    for (const PortThen* end : {near, far}) {
        if (end == nullptr) continue;

        suspect.ends.push_back({end->id, end->facts});
        if (!end->is_on_a_switch()) std::tie(suspect.host, suspect.device) = std::tie(end->host, end->device);
    }
    add_evidence(suspect, near);

    const std::string counts = fmt::format("{} +{}", counter_text(near->seen.counter), errors);
    if (is_cable_down(near)) {
        const bool has_flapped = near->seen.flapped || (far != nullptr && far->seen.flapped);
        suspect.symptom = suspect.lines.empty() ? Symptom::port_down : suspect.lines[0].event->symptom;
        suspect.reason = std::string(has_flapped ? "the link went down and came back" : "the link went down") +
                         (errors == 0 ? "" : ", with " + counts);
        if (!suspect.when) suspect.reason = spec_of(suspect.symptom).text;
        return suspect;
    }

    const bool is_many = errors >= many_errors || !suspect.host.empty();
    suspect.strength = near->seen.is_chronic ? Strength::chronic_errors
                       : is_many             ? Strength::many_errors
                                             : Strength::some_errors;
    suspect.reason = "the link damaged packets: " + counts + (near->seen.is_chronic ? ", as it had for hours" : "");
    return suspect;
}

void add_witnesses(std::vector<Candidate>& candidates, const FirstFailure& failure, FabricThen& fabric) {
    std::map<std::tuple<std::string, std::string, JobVerdict>, Suspect> unplaced;

    for (const TimedEvent& line : failure.witnesses()) {
        const LogEvent& event = *line.event;
        const SymptomSpec& spec = spec_of(event.symptom);
        const Side side = fabric.resolve(event.own, false);

        // The kernel names a slot, which only a link that the history has seen go down ties to a port.
        if (spec.verdict == JobVerdict::link) {
            Adapters ports = side.likely;
            if (!event.own.pci.empty() || count_adapters({ports.begin(), ports.end()}) > 1)
                std::erase_if(ports, std::not_fn(is_cable_down));
            if (!ports.empty()) {
                ports[0]->seen.lines.push_back(line);
                continue;
            }
        }

        const std::string device = event.own.pci.empty() ? side.device : event.own.pci;
        Suspect& suspect = unplaced[{side.host, device, spec.verdict}];
        if (suspect.lines.empty())
            suspect = {.kind = spec.verdict == JobVerdict::link ? Suspect::Kind::link : Suspect::Kind::host,
                       .symptom = event.symptom,
                       .host = side.host,
                       .device = device,
                       .reason = std::string(spec.text)};
        suspect.lines.push_back(line);
    }

    for (auto& [key, suspect] : unplaced)
        candidates.push_back({.suspect = std::move(suspect), .covers_its_host = true});
}

void add_switches(std::vector<Candidate>& candidates, const FabricThen& fabric) {
    std::map<Guid, Ports> switches;
    for (const auto& [id, port] : fabric.ports) {
        if (port.is_on_a_switch() && port.peer != nullptr) switches[id.guid].push_back(&port);
    }

    for (const auto& [guid, ports] : switches) {
        const std::size_t down = how_many(ports, is_cable_down);
        const std::size_t sound = how_many(ports, [](const PortThen* port) {
            return !is_cable_down(port) && !is_silent(port) && (port->seen.is_sampled || port->peer->seen.is_sampled);
        });
        const bool is_seen_down =
            std::ranges::any_of(ports, [](const PortThen* port) { return port->peer->seen.down; });

        Suspect suspect{.kind = Suspect::Kind::switch_node, .ends = {{ports[0]->id, ports[0]->facts}}};
        if (down >= (is_seen_down ? 2U : 3U) && 4 * sound <= down) {
            suspect.reason = fmt::format("{} of its {} links went down together", down, ports.size());
            candidates.push_back(whole_node(std::move(suspect), ports));
            continue;
        }

        // What lies behind a dead switch or link is silent too, and has no neighbour that answers.
        const auto leads_to_a_live_switch = [](const PortThen* port) {
            return port->peer->is_on_a_switch() && !is_silent(port->peer) && !is_cable_down(port);
        };
        if (std::ranges::all_of(ports, is_silent) && std::ranges::any_of(ports, leads_to_a_live_switch)) {
            const bool hides_hosts =
                std::ranges::any_of(ports, [](const PortThen* port) { return is_silent(port->peer); });
            suspect.strength = hides_hosts ? Strength::outage : Strength::some_errors;
            suspect.reason = "it stopped answering, with its links up";
            candidates.push_back(whole_node(std::move(suspect), ports));
        }
    }
}

void add_hosts(std::vector<Candidate>& candidates, const FabricThen& fabric, const JobLog& log) {
    std::map<std::string, Ports> hosts;
    for (const auto& [id, port] : fabric.ports) {
        if (!port.host.empty() && port.peer != nullptr) hosts[port.host].push_back(&port);
    }

    for (const auto& [host, ports] : hosts) {
        Suspect suspect{.kind = Suspect::Kind::host, .host = host};
        if (count_adapters(ports) > 1 && std::ranges::all_of(ports, is_cable_down)) {
            suspect.symptom = Symptom::port_down;
            suspect.reason = fmt::format("all its {} links went down together", count_adapters(ports));
            candidates.push_back(whole_node(std::move(suspect), ports));
            continue;
        }

        Ports hung;
        std::ranges::copy_if(ports, std::back_inserter(hung), [](const PortThen* port) {
            return is_silent(port) && !is_silent(port->peer) && !is_cable_down(port);
        });
        if (hung.empty()) continue;

        suspect.has_working_links = hung.size() == ports.size() && !log.failed_hosts.contains(host);
        suspect.strength = suspect.has_working_links ? Strength::outage : Strength::many_errors;
        suspect.reason = "it stopped answering, with its link up";
        if (!suspect.has_working_links)
            std::tie(suspect.kind, suspect.device) = std::pair(Suspect::Kind::adapter, hung[0]->device);
        candidates.push_back(whole_node(std::move(suspect), std::move(hung)));
    }
}

void add_cables(std::vector<Candidate>& candidates, const FabricThen& fabric) {
    for (const auto& [id, port] : fabric.ports) {
        if (port.peer != nullptr && port.peer->id < id) continue;

        const std::uint64_t errors = port.seen.errors + (port.peer == nullptr ? 0 : port.peer->seen.errors);
        if (auto suspect = trouble_of(port))
            candidates.push_back({.suspect = std::move(*suspect), .cables = {&port}, .errors = errors});
    }
}

void add_missed_peer(std::vector<Candidate>& candidates, const std::vector<FailedPair>& pairs, const JobLog& log) {
    const std::vector<const FailedPair*> waiting = pairs_with_one_peer(pairs);
    if (waiting.empty()) return;

    const Side& peer = waiting[0]->is_a_transfer ? waiting[0]->to : waiting[0]->from;
    std::set<std::string> hosts;
    std::set<std::string> rails;
    bool is_link_seen = true;
    for (const FailedPair* pair : waiting) {
        const Side& missed = pair->is_a_transfer ? pair->to : pair->from;
        hosts.insert(pair->line.event->own.host);
        rails.insert(missed.device.empty() && pair->is_a_transfer ? pair->from.device : missed.device);
        is_link_seen =
            is_link_seen && !missed.likely.empty() && std::ranges::all_of(missed.likely, [](const PortThen* port) {
                return port->peer != nullptr && port->seen.is_sampled && port->peer->seen.is_sampled;
            });
    }
    rails.erase("");

    // One host that waits in vain may be at fault itself, unless all the others went on while the peer said no more.
    const bool is_alive = log.failed_hosts.contains(peer.host);
    const bool is_shared = hosts.size() > 1;
    const bool stands_out = !is_alive && log.hosts.contains(peer.host) &&
                            (is_link_seen || !waiting[0]->is_a_transfer || rails.size() > 1) &&
                            (log.failed_hosts.size() > 1 || !waiting[0]->is_a_transfer || rails.size() > 1);
    if (!is_shared && !stands_out) return;

    Suspect suspect{.kind = is_alive || peer.host.empty() ? Suspect::Kind::adapter : Suspect::Kind::host,
                    .strength = is_shared ? Strength::shared_silence : Strength::lone_silence,
                    .host = peer.host,
                    .address = peer.host.empty() ? peer.address : "",
                    .has_working_links = !is_alive && !peer.host.empty(),
                    .may_be_its_cable = !is_link_seen && (rails.size() < 2 || peer.host.empty())};
    if (suspect.kind == Suspect::Kind::adapter && rails.size() == 1 && !peer.host.empty())
        suspect.device = *rails.begin();

    suspect.reason = waiting[0]->is_a_transfer ? counted(hosts.size(), "host") + " got no answer from it"
                                               : "its process ended first";
    if (rails.size() > 1) suspect.reason += fmt::format(" on {} rails", rails.size());
    if (suspect.has_working_links) suspect.reason += ", and the logs have no failure from it";
    candidates.push_back({.suspect = std::move(suspect), .covers_its_peers = true});
}

}  // namespace diag::why
