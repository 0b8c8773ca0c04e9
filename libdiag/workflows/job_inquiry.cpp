#include "workflows/job_inquiry.hpp"

#include "mad/smp.hpp"
#include "query/discover/discovery.hpp"
#include "query/discover/partitions.hpp"
#include "query/route/adaptive.hpp"
#include "store/history.hpp"
#include "store/sightings.hpp"

namespace diag {
namespace {

void add_cabling(FabricPast& past, const Topology& topology, const NameMap& names) {
    for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
        for (PortNumber number = 1; number <= topology.nodes[node].port_count(); ++number) {
            if (!topology.port({node, number}).peer) continue;

            const PortSample port = describe_fabric_port(topology, {node, number}, names);
            past.ports.try_emplace(port.id, PortLife{port.id, {{WallTime(), port.facts}}});
        }
    }
    past.source = FabricPast::Source::present;
}

// The links that were up at the history's last sample, and are down at `time`.
void add_links_lost_since(FabricPast& past, const Topology& topology, WallTime time) {
    for (auto& [id, life] : past.ports) {
        const auto node = id.is_local() ? std::nullopt : topology.find(id.guid);
        const auto is_away = [](const Incident& each) {
            return each.kind == Incident::Kind::down && each.ended == WallTime::max();
        };
        if (!node || !life.sampled || life.sampled->until >= time || std::ranges::any_of(life.incidents, is_away) ||
            id.number > topology.nodes[*node].port_count())
            continue;

        const Port& port = topology.port({*node, id.number});
        if (port.info && !port.is_linked())
            life.incidents.push_back({Incident::Kind::down, {life.sampled->until, time}});
    }
}

// What a capture has seen grow, in the time before it was taken.
void add_activity(FabricPast& past, const Snapshot& snapshot) {
    for (const Activity& activity : snapshot.activity) {
        const auto life = past.ports.find(activity.port.id);
        if (life == past.ports.end() || activity.seconds <= 0) continue;

        const auto length =
            std::chrono::ceil<milliseconds>(std::chrono::duration<double>(std::min(activity.seconds, 1e9)));
        const TimeSpan span{snapshot.time - length, snapshot.time};
        std::vector<Incident>& incidents = life->second.incidents;
        if (activity.times_down > 0) incidents.push_back({Incident::Kind::flap, span});

        for (const CounterSpec& spec : all_counters()) {
            const auto kind = incident_kind_of(spec.name);
            if (kind && activity.grown(spec.id) > 0)
                incidents.push_back({.kind = *kind,
                                     .span = span,
                                     .counter = std::string(spec.name),
                                     .amount = activity.grown(spec.id)});
        }
    }
}

// With an LMC, a port has further LIDs with routes of their own.
bool has_one_lid_for_each_port(const Topology& topology) {
    return std::ranges::all_of(topology.nodes, [](const Node& node) {
        return std::ranges::all_of(node.ports, [](const Port& port) { return port.lmc.value_or(0) == 0; });
    });
}

class JobInquiry {
public:
    JobInquiry(const JobLog& log, const InquiryOptions& options)
        : log_(log), options_(options), past_{.host_pattern = options.host_pattern} {}

    why::Explanation run() && {
        const auto time = why::time_of_interest(log_, options_.timing);
        read_history(time.value_or(TimeSpan{options_.timing.now, options_.timing.now}));
        if (!time) return explain();

        read_address_books();
        if (options_.saved != nullptr) read_saved(*options_.saved);
        why::Explanation explanation = explain();

        const bool is_roce = explanation.first && explanation.first->event->is_roce;
        if (options_.saved == nullptr && options_.live != nullptr && !is_roce) {
            const auto asked = capture([&] { ask_fabric(explanation); });
            if (!asked && (asked.error().cause != Cause::not_found || past_.source != FabricPast::Source::none))
                explanation.gaps.emplace_back("The fabric as it is now: " + asked.error().message);
        }

        add_serials(explanation);
        return explanation;
    }

private:
    [[nodiscard]] why::Explanation explain() const { return why::explain(log_, past_, options_.timing); }

    void read_history(const TimeSpan& time) {
        if (options_.histories.empty()) return;

        history_ = History::open(options_.histories, {time.from, time.until}).or_throw();
        past_.ports = history_->lives().or_throw();
        past_.has_history = true;
        past_.tables = [this](Guid node_guid, TimeSpan span) {
            return history_->tables_of(node_guid, span).or_throw();
        };
        if (!past_.ports.empty() && !past_.ports.begin()->first.is_local()) past_.source = FabricPast::Source::history;
    }

    void read_address_books() {
        for (const std::string& path : options_.address_books) {
            const auto sightings = load_sightings(path);
            if (!sightings) continue;  // another user's may be closed to us

            for (const auto& [address, sighting] : *sightings) past_.addresses.try_emplace(address, sighting.guid);
        }
    }

    void read_saved(const Snapshot& snapshot) {
        for (const FabricSnapshot& fabric : snapshot.fabrics) {
            if (past_.source != FabricPast::Source::history) add_cabling(past_, fabric.topology, options_.names);
            if (options_.is_a_capture) add_links_lost_since(past_, fabric.topology, snapshot.time);

            // Only a bundle with routes has asked its switches how they route.
            past_.has_fixed_routes = snapshot.fabrics.size() == 1 && !snapshot.host_name.empty() &&
                                     !fabric.tables.empty() && fabric.job.empty() && fabric.adaptive.empty() &&
                                     has_one_lid_for_each_port(fabric.topology);
        }
        if (options_.is_a_capture && !past_.has_history) add_activity(past_, snapshot);
    }

    void ask_fabric(why::Explanation& explanation) {
        const auto session = options_.live->open(Purpose::subnet).or_throw();
        if (!session->port().has_subnet()) return;

        const Topology topology = session->run(discover_quickly(*session)).or_throw();
        if (past_.source != FabricPast::Source::history) add_cabling(past_, topology, options_.names);
        add_links_lost_since(past_, topology, wall_now());
        explanation = explain();
        if (explanation.pairs.empty() || !session->run(session->check_smi())) return;

        const bool had_an_outage = !explanation.suspects.empty() && explanation.suspects[0].when;
        if (past_.source == FabricPast::Source::history) ask_how_switches_route(*session, topology);
        if (!had_an_outage) ask_for_partitions(*session, topology, explanation.pairs[0]);
        explanation = explain();
    }

    void ask_how_switches_route(Session& session, const Topology& topology) {
        std::vector<NodeIndex> switches;
        for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
            if (topology.nodes[node].is_switch()) switches.push_back(node);
        }

        const auto is_of_the_history = [&](NodeIndex node) {
            const auto port = past_.ports.lower_bound({.guid = topology.nodes[node].guid()});
            return port != past_.ports.end() && port->first.guid == topology.nodes[node].guid();
        };
        if (!topology.origin || std::ranges::none_of(switches, is_of_the_history) ||
            !has_one_lid_for_each_port(topology))
            return;

        // A switch that wants an M_Key does not answer, and would pass for one with fixed routes.
        const auto peer = topology.port(*topology.origin).peer;
        const Address neighbour{.route = DirectedRoute().then(topology.origin->port)};
        if (!peer || !session.run(smp_get<NodeInfo>(session.engine(), neighbour))) return;
        past_.has_fixed_routes = session.run(adaptive_among(session.engine(), topology, switches)).empty();
    }

    void ask_for_partitions(Session& session, const Topology& topology, const why::NamedPair& pair) {
        std::vector<PortRef> ports;
        for (const why::NamedEnd* end : {&pair.from, &pair.to}) {
            for (const Guid guid : end->adapters) {
                if (const auto port = topology.find_port(guid)) ports.push_back(*port);
            }
        }

        for (auto& [at, keys] : session.run(read_pkeys(session.engine(), topology, ports))) {
            if (keys) past_.pkeys[topology.port(at).guid] = std::move(*keys);
        }
    }

    void add_serials(why::Explanation& explanation) {
        const CableSurvey* cables =
            options_.saved != nullptr && options_.saved->cables ? &*options_.saved->cables : nullptr;

        for (why::Suspect& suspect : explanation.suspects) {
            if (suspect.kind != why::Suspect::Kind::link) continue;

            for (why::PortEnd& end : suspect.ends) {
                if (history_) end.serial = history_->serial_at(end.id, explanation.window.span.until).or_throw();

                const CableEnd* read =
                    cables == nullptr ? nullptr : cables->find(end.facts.node_guid, "", end.id.number);
                if (end.serial.empty() && read != nullptr && read->module) end.serial = read->module->serial;
            }
        }
    }

    const JobLog& log_;
    const InquiryOptions& options_;
    std::optional<History> history_;
    FabricPast past_;
};

}  // namespace

Result<why::Explanation> inquire_into(const JobLog& log, const InquiryOptions& options) {
    return capture([&] { return JobInquiry(log, options).run(); });
}

}  // namespace diag
