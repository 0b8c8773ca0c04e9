#include "query/counters/error_scan.hpp"

#include "model/growth.hpp"
#include "query/counters/groups.hpp"

namespace diag {
namespace {

struct Detail {
    Counter of;
    std::uint16_t attribute;
    std::uint64_t mask;  // of all its counters

    [[nodiscard]] const CounterGroup& group() const { return optional_group(attribute); }
};
constexpr std::array<Detail, 2> all_details{{{Counter::rcv_errors, 0x15, 0x3F}, {Counter::xmit_discards, 0x16, 0xF}}};

class AgentScan {
public:
    AgentScan(Engine& engine, const AgentPorts& agent, PerfCapabilities capabilities, const ScanOptions& options,
              Scan& scan)
        : engine_(engine), agent_(agent), options_(options), scan_(scan), capabilities_(capabilities) {}

    Task<> run(const Node& node) {
        const bool sums = node.is_switch() && capabilities_.sums_all_ports();
        bool clean = false;
        if (sums && !options_.traffic_only) {
            const auto has_errors = co_await check(all_ports);
            clean = has_errors && !*has_errors;
        }
        scan_.ports_checked += clean ? node.port_count() : agent_.ports.size();
        const auto check_one = [this](std::size_t at) { return check_port(agent_.ports[at]); };
        if (!clean) co_await for_each_index(agent_.ports.size(), lanes_for(MadClass::performance), check_one);

        // A port that could not be read keeps its counters.
        if (sums && (clean || read_.size() == agent_.ports.size())) read_ = {all_ports};
        for (const PortNumber port : read_) co_await clear(port);
    }

private:
    void note_failure(PortNumber port, const Error& error) {
        ++scan_.failed_queries;
        scan_.failures.emplace(PortRef{agent_.node, port}, error);
    }

    Task<Result<CounterSet>> read(Width width, PortNumber port) {
        const auto payload = co_await perf_get(engine_, *agent_.address, attribute_of(width), port);
        if (!payload) co_return payload.error();
        co_return decode_counters(*payload, width, capabilities_);
    }

    Task<> check_port(PortNumber port) {
        const auto outcome = co_await check(port);
        if (!outcome) co_return note_failure(port, outcome.error());
        read_.push_back(port);
    }

    // Whether there is something to report.
    Task<Result<bool>> check(PortNumber port) {
        const bool wide = options_.traffic_only ? capabilities_.has_extended() : capabilities_.has_extended_errors();
        const auto counters = co_await read(wide ? Width::wide : Width::narrow, port);
        if (!counters) co_return counters.error();

        PortReport report{{agent_.node, port}, *counters};
        if (!options_.traffic_only) report.exceeded = options_.rules.exceeded(*counters);
        if (!options_.traffic_only && report.exceeded.empty()) co_return false;

        if (options_.with_traffic && !wide && capabilities_.has_extended()) {
            const auto traffic = co_await read(Width::wide, port);
            if (traffic) report.counters.overlay(*traffic);
        }

        for (const Detail& detail : all_details) {
            if (!options_.details || std::ranges::count(report.exceeded, detail.of) == 0) continue;
            const auto payload = co_await perf_get(engine_, *agent_.address, detail.group().attribute, port);
            if (!payload) continue;  // they are optional
            for (const CounterLine& line : lines_of(detail.group(), *payload, capabilities_)) {
                if (line.role == CounterLine::Role::counter && line.reading.raw != 0)
                    report.details[detail.of].push_back({line.name, line.reading.raw});
            }
        }

        scan_.reports.push_back(std::move(report));
        co_return true;
    }

    [[nodiscard]] std::uint64_t mask_for(Width width) const {
        std::uint64_t mask = 0;
        for (const CounterSpec& spec : all_counters()) {
            const bool wanted =
                spec.counts_traffic() ? options_.clear_traffic : options_.clear_errors && spec.is_scanned();
            if (wanted && is_advertised(spec.id, width, capabilities_))
                mask |= 1ULL << (width == Width::narrow ? spec.narrow_bit : spec.wide_bit);
        }
        return width == Width::wide && !capabilities_.has_extended() ? 0 : mask;
    }

    Task<> clear(PortNumber port) {
        for (const Width width : {Width::narrow, Width::wide}) {
            if (mask_for(width) == 0) continue;
            const auto outcome = co_await clear_counters(engine_, *agent_.address, port, width, mask_for(width));
            if (!outcome) co_return note_failure(port, outcome.error());
        }
        for (const Detail& detail : all_details) {
            if (!options_.clear_errors || !options_.details) break;
            PerfPayload selection;
            selection.write(counter_select_field, detail.mask);
            const auto outcome =
                co_await perf_clear(engine_, *agent_.address, detail.group().attribute, port, selection);
            if (!outcome && outcome.error().cause != Cause::unsupported) co_return note_failure(port, outcome.error());
        }
    }

    Engine& engine_;
    const AgentPorts& agent_;
    const ScanOptions& options_;
    Scan& scan_;
    PerfCapabilities capabilities_;
    std::vector<PortNumber> read_;
};

Task<> scan_agent(Engine& engine, const Node& node, const AgentPorts& agent, PerfCapabilities capabilities,
                  const ScanOptions& options, Scan& scan) {
    AgentScan work(engine, agent, capabilities, options, scan);
    co_await work.run(node);
}

}  // namespace

bool ScanOptions::covers(const Topology& topology, NodeIndex node) const {
    return (only.empty() || only.contains(node)) &&
           (types.empty() || std::ranges::count(types, topology.nodes[node].info.type()) != 0);
}

Task<Scan> scan_errors(Session& session, const Topology& topology, const Paths& paths, const ScanOptions& options) {
    Scan scan;
    for (NodeIndex node = 0; node < topology.nodes.size(); ++node) {
        if (options.covers(topology, node)) ++scan.nodes_checked;
    }

    std::vector<AgentPorts> agents = group_by_agent(topology, session.port(), [&](PortRef at) {
        const Node& node = topology.nodes[at.node];
        return options.covers(topology, at.node) &&
               (at.port == 0 ? node.has_enhanced_port0() : node.knows_port(at.port));
    });
    apply_paths(session, topology, agents, paths);

    const auto job = [&](const AgentPorts& agent, PerfCapabilities capabilities) {
        return scan_agent(session.engine(), topology.nodes[agent.node], agent, capabilities, options, scan);
    };
    const auto fail = [&](const AgentPorts& agent, const Error& error) {
        scan.failed_queries += 1 + agent.ports.size();
        scan.ports_checked += agent.ports.size();
        for (const PortNumber port : agent.ports) scan.failures.emplace(PortRef{agent.node, port}, error);
    };
    Task<> sweep = sweep_agents(session.engine(), agents, job, fail);
    co_await sweep;

    scan.failed_queries -= std::erase_if(scan.failures, [&](const auto& failure) {
        return failure.first.port != all_ports && lacks_own_counters(topology, failure.first, failure.second);
    });
    std::ranges::sort(scan.reports, {}, [](const PortReport& report) {
        return std::tuple(report.at.node, report.at.port != all_ports, report.at.port);
    });
    co_return scan;
}

Scan scan_local_errors(Sysfs& sysfs, const LocalView& view, const ScanOptions& options) {
    Scan scan;
    scan.nodes_checked = view.topology.nodes.size();
    const auto readings = read_local_counters(sysfs, view.ports);

    for (std::size_t at = 0; at < readings.size(); ++at) {
        ++scan.ports_checked;
        if (!readings[at] || readings[at]->source == LocalCounters::Source::none) {
            ++scan.failed_queries;
            scan.failures.emplace(view.places[at], readings[at]
                                                       ? Error{Cause::unsupported, "it has no counters in sysfs"}
                                                       : readings[at].error());
            continue;
        }

        PortReport report{view.places[at], readings[at]->standard};
        if (!options.traffic_only) {
            report.exceeded = options.rules.exceeded(report.counters);
            report.driver = troubles_among(readings[at]->driver);
        }
        if (options.traffic_only || !report.exceeded.empty() || !report.driver.empty())
            scan.reports.push_back(std::move(report));
    }
    return scan;
}

}  // namespace diag
