#include "query/counters/counter_query.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/ethernet_statistics.hpp"
#include "mad/smp.hpp"
#include "query/counters/sweep.hpp"

namespace diag {
namespace {

using Source = CounterQuery::Source;

// What sysfs lacks for a query, if anything.
std::optional<Error> beyond_sysfs(const CounterQuery& query, const LocalPort& port) {
    if (!is_local(query.destination, port))
        return Error{Cause::unsupported, "sysfs has only the local port's counters"};
    if (query.clear) return Error{Cause::unsupported, "sysfs counters cannot be reset"};
    if (!query.group->width())
        return Error{Cause::unsupported, fmt::format("sysfs has no {}", query.group->attribute.name)};
    if (!query.ports.empty() && query.ports != std::vector{port.number})
        return Error{Cause::unsupported, "sysfs reads only the chosen local port",
                     Hint{"Choose the other port", Advice::choose_port_number}};
    return std::nullopt;
}

Result<CounterReport> report_from_sysfs(Sysfs& sysfs, const LocalPort& port, const CounterQuery& query) {
    if (const auto reason = beyond_sysfs(query, port)) return *reason;

    // Ethernet's counters stand in where the RDMA driver has none.
    auto local = read_local_counters(sysfs, port);
    if (local && (query.driver_counters ? local->driver.empty() : !local->standard[Counter::xmit_data]))
        local = read_counters_with_ethernet(sysfs, port);
    if (!local) return local.error();

    CounterReport report{.sysfs_source = local->source, .group = query.group};
    if (!query.driver_counters) {
        if (local->standard.empty()) {
            return Error{Cause::unsupported, port.label() + " has no standard counters in sysfs",
                         local->driver.empty()
                             ? Hint()
                             : Hint{"Its driver has counters of its own", Advice::read_driver_counters}};
        }
        report.pages.push_back({port.number, lines_of(*query.group->width(), port.number, local->standard)});
        return report;
    }

    if (local->driver.empty()) return Error{Cause::unsupported, port.label() + " has no hw_counters in sysfs"};
    if (local->source != LocalCounters::Source::ethtool) report.sysfs_source = LocalCounters::Source::hw_counters;
    report.pages.push_back({port.number, {}});
    for (const auto& [name, value] : local->driver) report.pages[0].lines.push_back({name, {value}});
    return report;
}

Error explain_silence(const Error& error, const Address& agent) {
    if (!error.hint.empty()) return error;
    if (agent.lid.value != 0) {
        return error.cause == Cause::timeout ? error.with_hint("Check the LID, and that the node is up") : error;
    }
    if (error.cause == Cause::unsupported) return error.with_hint("That port's driver has no performance agent");
    if (error.cause != Cause::timeout) return error;
    return error.with_hint(agent.gid->is_link_local()
                               ? Hint{"Many RoCE drivers never answer PerfMgt; read the counters on that host instead",
                                      Advice::read_on_that_host}
                               : "The kernel matches RoCE replies reliably only for link-local GIDs: use the port's "
                                 "fe80:: GID");
}

class MadQuery {
public:
    MadQuery(Session& session, Sysfs& sysfs, const CounterQuery& query)
        : session_(session), engine_(session.engine()), sysfs_(sysfs), query_(query), report_{.group = query.group} {}

    // Finds the agent and asks what it can do.
    Task<Result<void>> find_agent(bool can_fall_back) {
        // Without a way to send there is no point in reading a GID table of a thousand slots.
        if (session_.port().gsi) {
            if (auto enabled = session_.transport().enable(MadClass::performance); !enabled) co_return enabled;
        }

        const auto agent = co_await resolve(session_, sysfs_, query_.destination);
        if (!agent) co_return agent.error();
        agent_ = *agent;

        const Duration time_limit = can_fall_back ? Duration(local_mad_timeout) : Duration::max();
        auto asked = read_perf_capabilities(engine_, agent_, time_limit);
        if (!can_fall_back && is_one_plain_read())
            early_read_ = perf_get(engine_, agent_, query_.group->attribute, query_.ports[0]);
        auto capabilities = co_await asked;
        if (!capabilities && can_fall_back && is_full_port())
            capabilities = co_await read_perf_capabilities(engine_, agent_);
        if (!capabilities) co_return explain_silence(capabilities.error(), agent_);

        report_.agent = agent_;
        report_.capabilities = *capabilities;
        co_return Result<void>();
    }

    // Whether the local port is one that is expected to answer its own MADs.
    bool is_full_port() {
        const LocalPort& port = session_.port();
        return port.smi && !port.virtual_function && port.usable_lid() &&
               session_.transport().enable(MadClass::subnet_directed);
    }

    Task<Result<CounterReport>> run() {
        if (const auto chosen = co_await choose_ports(); !chosen) co_return chosen.error();
        if (query_.read || report_.group->is_samples_control()) co_await read();
        // What was not shown must not be cleared: it would be lost.
        if (query_.clear && !report_.group->is_samples_control() && !(summing_ && !report_.errors.empty())) {
            for (const PortNumber port : ports_) co_await clear(port);
        }
        co_return std::move(report_);
    }

private:
    // Such a read does not depend on what the agent can do, and need not wait to hear it.
    [[nodiscard]] bool is_one_plain_read() const {
        return query_.read && query_.group->width() && query_.ports.size() == 1 && query_.ports[0] != all_ports;
    }

    Task<Result<void>> choose_ports() {
        const bool on_roce = agent_.lid.value == 0;
        ports_ = query_.ports;
        if (ports_.empty()) {
            if (std::holds_alternative<ThisPort>(query_.destination) ||
                (on_roce && is_local(query_.destination, session_.port()))) {
                ports_ = {session_.port().number};
            } else {
                ports_ = {query_.sum ? all_ports : static_cast<PortNumber>(on_roce ? 1 : 0)};
            }
        }

        const bool wants_all = ports_ == std::vector{all_ports};
        const bool agent_sums = report_.capabilities.sums_all_ports();
        if (wants_all && !agent_sums && !query_.sum) {
            co_return Error{Cause::unsupported, "the agent at " + to_string(agent_) + " cannot sum its ports",
                            Hint{"Read them one by one, and add them up", Advice::sum_ports}};
        }

        if (!query_.group->width()) {
            if (ports_.size() > 1) session_.log().notice("this group takes one port; showing the first");
            ports_.resize(1);
        } else if (wants_all && (query_.each || !agent_sums)) {
            if (on_roce) {
                ports_ = {1};  // a GID belongs to one port, and nothing tells of others
            } else {
                auto ports = co_await counter_ports(session_, agent_);
                if (!ports) co_return ports.error();
                ports_ = std::move(*ports);
            }
            summing_ = !query_.each;
        } else {
            summing_ = ports_.size() > 1 && query_.sum && !query_.each;
        }
        co_return Result<void>();
    }

    Task<> read() {
        if (report_.group->is_extended_speeds() && report_.capabilities.has_reed_solomon_counters()) {
            const auto layout = co_await choose_speeds_layout();
            if (!layout) co_return report_.errors.push_back(layout.error());
        }

        std::vector<Task<Result<PerfPayload>>> answers;
        answers.reserve(ports_.size());
        for (const PortNumber port : ports_) answers.push_back(read_port(port));

        PerfPayload sum;
        sum.write(port_select_field, all_ports);
        std::vector<PortNumber> answered;
        for (std::size_t at = 0; at < ports_.size(); ++at) {
            const auto payload = co_await std::move(answers[at]);
            if (!payload) {
                report_.errors.push_back(port_error(ports_[at], payload.error()));
                continue;
            }
            answered.push_back(ports_[at]);
            if (summing_) {
                accumulate(sum, *payload, *report_.group->width());
            } else {
                add_page(ports_[at], *payload);
            }
        }

        if (summing_ && report_.errors.empty()) add_page(all_ports, sum);
        ports_ = std::move(answered);
    }

    Task<Result<PerfPayload>> read_port(PortNumber port) {
        auto asked = early_read_ ? std::move(*early_read_) : perf_get(engine_, agent_, report_.group->attribute, port);
        auto payload = co_await asked;

        // On Ethernet, mlx5 leaves traffic at 0 in PortCounters and has it only in the wide attribute.
        const Field all_traffic_high{192, 64};
        const Field all_traffic_low{256, 64};
        if (payload && agent_.lid.value == 0 && report_.group->width() == Width::narrow &&
            report_.capabilities.has_extended() &&
            (payload->read(all_traffic_high) | payload->read(all_traffic_low)) == 0) {
            const auto wide = co_await perf_get(engine_, agent_, port_counters_extended, port);
            if (!wide) co_return wide.error();
            for (const CounterSpec& spec : all_counters()) {
                if (spec.role != CounterRole::traffic) continue;
                payload->write(spec.narrow, std::min(wide->read(spec.wide), all_ones(spec.narrow.width)));
            }
        }
        co_return payload;
    }

    // The same bytes mean other things under Reed-Solomon correction, and only an SMP tells which is in use.
    Task<Result<void>> choose_speeds_layout() {
        const Result<void> smi = co_await session_.check_smi();
        if (!smi) co_return smi.error().in("the layout of these counters depends on the link's error correction");
        const auto end_port = co_await smp_get<PortInfo>(engine_, agent_);
        if (!end_port) co_return end_port.error();
        if (end_port->capabilities().has_port_info_extended()) {
            const auto extended = co_await smp_get<PortInfoExtended>(engine_, agent_, ports_.front());
            if (!extended) co_return extended.error();
            if (extended->runs_reed_solomon()) report_.group = &reed_solomon_group();
        }
        co_return Result<void>();
    }

    Task<> clear(PortNumber port) {
        if (query_.read && report_.pages.empty()) co_return;
        const std::uint64_t asked = query_.clear_mask.value_or(0);
        Result<void> outcome;

        if (const auto width = report_.group->width()) {
            const std::uint64_t mask = asked != 0 ? asked : full_reset_mask(*width, report_.capabilities);
            outcome = co_await clear_counters(engine_, agent_, port, *width, mask);
        } else {
            PerfPayload selection;
            selection.write(report_.group->is_extended_speeds() ? Field{64, 64} : counter_select_field,
                            asked != 0 ? asked : ~0ULL);
            outcome = co_await perf_clear(engine_, agent_, report_.group->attribute, port, selection);
        }

        if (outcome) {
            report_.cleared.push_back(port);
        } else {
            report_.errors.push_back(port_error(port, outcome.error()));
        }
    }

    void add_page(PortNumber port, const PerfPayload& payload) {
        report_.pages.push_back({port, lines_of(*report_.group, payload, report_.capabilities)});
    }

    [[nodiscard]] Error port_error(PortNumber port, const Error& error) const {
        const Error placed = error.in(fmt::format("port {}", port));
        return query_.ports.empty() && error.cause == Cause::refused ? placed.with_hint("Give the port's number")
                                                                     : placed;
    }

    Session& session_;
    Engine& engine_;
    Sysfs& sysfs_;
    const CounterQuery& query_;
    CounterReport report_;
    Address agent_;
    std::vector<PortNumber> ports_;
    bool summing_ = false;
    std::optional<Task<Result<PerfPayload>>> early_read_;
};

Task<Result<CounterReport>> query_best_source(Session& session, Sysfs& sysfs, const CounterQuery& query) {
    const LocalPort& port = session.port();
    if (query.source == Source::sysfs || query.driver_counters) co_return report_from_sysfs(sysfs, port, query);

    const bool can_fall_back = query.source == Source::automatic && is_local(query.destination, port);
    MadQuery by_mad(session, sysfs, query);
    const Result<void> agent_found = co_await by_mad.find_agent(can_fall_back);
    if (agent_found) co_return co_await by_mad.run();
    if (!can_fall_back || by_mad.is_full_port()) co_return agent_found.error();

    session.log().verbose(agent_found.error().message + "; reading sysfs");
    auto report = report_from_sysfs(sysfs, port, query);
    if (report) co_return report;
    co_return Error{report.error().cause,
                    report.error().message + ", and a MAD does not work: " + agent_found.error().message,
                    report.error().hint.empty() ? agent_found.error().hint : report.error().hint};
}

// On RoCE, the standard counters miss most of what goes wrong.
void add_driver_troubles(CounterPage& page, Sysfs& sysfs, const LocalPort& port) {
    const auto local = read_counters_with_ethernet(sysfs, port);
    if (!local) return;

    for (const auto& [name, value] : local->driver) {
        const auto standard = counter_for_driver_name(name);
        if ((counts_trouble(name) || counts_retransmissions(name)) && !(standard && local->standard[*standard]))
            page.lines.push_back({name, {value}});
    }
}

}  // namespace

Task<Result<CounterReport>> run_query(Session& session, Sysfs& sysfs, const CounterQuery& query) {
    auto report = co_await query_best_source(session, sysfs, query);

    const LocalPort& port = session.port();
    if (report && report->pages.size() == 1 && query.group->width() == Width::wide && !query.driver_counters &&
        query.source != Source::mad && port.technology == Technology::roce && is_local(query.destination, port))
        add_driver_troubles(report->pages[0], sysfs, port);
    co_return report;
}

Task<Result<LocalCounters>> read_port_counters(Session& session, Sysfs& sysfs, Destination destination,
                                               std::optional<PortNumber> port) {
    const bool by_route = std::holds_alternative<DirectedRoute>(destination);
    if (is_local(destination, session.port())) {
        destination = ThisPort{};
        port = port.value_or(session.port().number);
    } else if (session.port().has_subnet() && (by_route || !port)) {
        const auto address = co_await resolve(session, sysfs, destination);
        if (!address) co_return address.error();
        const auto end = co_await identify(session, *address);
        if (!end) co_return end.error();
        if (by_route && !end->lid.is_unicast())
            co_return Error{Cause::port_down, "that port has no LID", "Check that a subnet manager is running"};
        if (by_route) destination = end->lid;
        if (!port) port = end->node.is_switch() && !by_route ? 0 : end->node.local_port();
    }

    // This query reads nothing: it only chooses the source. On RoCE a GID belongs to port 1.
    const CounterQuery query{.destination = destination, .ports = {port.value_or(1)}, .read = false};
    const auto source = co_await run_query(session, sysfs, query);
    if (!source) co_return source.error();
    if (!source->agent) co_return read_local_counters(sysfs, session.port());

    const auto counters =
        co_await read_best_counters(session.engine(), *source->agent, source->capabilities, query.ports[0]);
    if (!counters) co_return counters.error();
    LocalCounters read;
    read.standard = *counters;
    co_return read;
}

}  // namespace diag
