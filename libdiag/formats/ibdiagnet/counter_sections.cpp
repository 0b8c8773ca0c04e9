// PM_INFO, and its growth in PM_DELTA.
#include <charconv>

#include "analysis/swept_ports.hpp"
#include "core/text.hpp"
#include "formats/ibdiagnet/sections.hpp"

namespace diag::ibdiagnet {
namespace {

// The two columns that a counter may have.
struct Sources {
    Column narrow, wide;
};

std::array<Sources, counter_count> sources_in(const Table& table) {
    std::array<Sources, counter_count> all;
    for (const CounterSpec& spec : all_counters()) {
        const auto with = [&](const char* ending) {
            return Column{spec.stock_name, table.column(std::string(spec.stock_name) + ending).index};
        };
        all.at(static_cast<std::size_t>(spec.id)) =
            spec.narrow.width == 0 ? Sources{{}, with("")} : Sources{with(""), with(with("Ext") ? "Ext" : "Extended")};
    }
    return all;
}

CounterSet counters_in(const Table& table, const std::array<Sources, counter_count>& sources) {
    CounterSet counters;
    for (const CounterSpec& spec : all_counters()) {
        const auto& [narrow, wide] = sources.at(static_cast<std::size_t>(spec.id));
        if (const auto reading = reading_of(spec, table.number(narrow), table.number(wide)))
            counters.set(spec.id, *reading);
    }
    return counters;
}

Growths growths_in(const Table& table, const std::array<Sources, counter_count>& sources, const CounterSet& counters) {
    Growths growths;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = counters[spec.id];
        if (!reading) continue;
        const auto& [narrow, wide] = sources.at(static_cast<std::size_t>(spec.id));
        const auto step = table.number(reading->width == 64 ? wide : narrow);
        // Where a counter was cleared meanwhile, the difference has wrapped.
        if (!step || *step > std::min(all_ones(reading->width), all_ones(60))) continue;
        growths.at(static_cast<std::size_t>(spec.id)) = Growth{*step * reading->scale, false, reading->saturated()};
    }
    return growths;
}

// The file does not time its two readings. They are a second apart, unless the command asked for more.
double pause_in(const std::string& remarks) {
    for (const std::string_view option : {"pm_pause_time", "pm-pause-time"}) {
        const auto at = remarks.find(option);
        if (at == std::string::npos) continue;
        std::string_view rest = std::string_view(remarks).substr(at + option.size());
        rest.remove_prefix(std::min(rest.find_first_not_of(" ="), rest.size()));
        const auto asked = parse_decimal(rest.substr(0, rest.find_first_not_of("0123456789")));
        return static_cast<double>(std::clamp<std::uint64_t>(asked.value_or(1), 1, UINT32_MAX));
    }
    return 1;
}

// A large fabric takes longer to read than the pause, which shows where a link has carried more than it could in that.
double seconds_of(const std::vector<Activity>& activity, double pause) {
    constexpr double longest_sweep = 600;
    double longest = pause;
    for (const Activity& each : activity) {
        const double gbps = each.port.facts.rate_gbps;
        const double needed = gbps > 0 ? static_cast<double>(each.grown(Counter::xmit_data)) * 8 / (gbps * 1e9) : 0;
        if (needed <= pause + longest_sweep) longest = std::max(longest, needed);
    }
    return longest;
}

// The whole stage took no less than the time between a port's readings. Without it, allow 10 ms for each port.
double longest_interval(const Database& database, double pause, std::size_t ports) {
    for (Table stages = database.table("STAGE_PERF_INFO"); stages.next();) {
        const std::string_view real = stages.value_of("real");
        double time = 0;
        std::from_chars(real.begin(), real.end(), time);
        if (equals_any_case(stages.value_of("name"), "Port Counters") && time >= pause && time < 1e7) return time;
    }
    return pause + (0.01 * static_cast<double>(ports));
}

bool has_growth(const Activity& each) {
    return std::ranges::any_of(each.growth, [](const auto& growth) { return growth.has_value(); });
}

}  // namespace

std::optional<Reading> reading_of(const CounterSpec& spec, std::optional<std::uint64_t> narrow,
                                  std::optional<std::uint64_t> wide) {
    const std::uint8_t scale = spec.unit == Unit::data ? 4 : 1;

    // No counter gets past 63 bits: that is a difference below 0, and the narrow one still holds.
    if (wide && *wide <= all_ones(63)) return Reading{*wide, 64, scale};
    if (!narrow) return std::nullopt;
    return Reading{*narrow, static_cast<std::uint8_t>(*narrow <= all_ones(spec.narrow.width) ? spec.narrow.width : 64),
                   scale};
}

void add_readings(Snapshot& snapshot, CounterReadings readings) {
    if (readings.empty()) return;
    std::erase_if(readings, [](const auto& entry) { return entry.second.empty(); });

    const Topology& topology = snapshot.fabrics[0].topology;
    std::map<PortRef, Error> failures;
    snapshot.activity.reserve(readings.size());
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        for (PortNumber number = 1; number <= topology.nodes[index].port_count(); ++number) {
            const PortRef at{index, number};
            const auto reading = readings.extract(at);
            if (!reading && !is_swept(topology, at)) continue;
            PortSample& port = snapshot.activity.emplace_back(Activity{describe_fabric_port(topology, at, {})}).port;
            port.up = topology.port(at).is_linked();
            port.outcome = reading ? PortSample::Outcome::read : PortSample::Outcome::silent;
            if (reading) port.counters = reading.mapped();
            if (!reading && !topology.nodes[index].is_further_plane(number))
                failures.emplace(at, Error{Cause::unsupported, "the file has no counters for it"});
        }
    }

    for (const NodeFailure& failure : failures_by_node(topology, {}, failures)) {
        const Node& node = topology.nodes[failure.node];
        snapshot.counter_problems.push_back({node.is_switch() ? Problem::Part::switches : Problem::Part::adapters,
                                             failure.error, node.guid(), snapshot.names.name_of(node), failure.port});
    }
}

void add_counters(Snapshot& snapshot, const Database& database) {
    const Topology& topology = snapshot.fabrics[0].topology;
    CounterReadings readings;
    Table totals = database.table("PM_INFO");
    for (const auto sources = sources_in(totals); totals.next();) {
        if (!readings.emplace(totals.port(topology), counters_in(totals, sources)).second)
            totals.reject("the port appears a second time");
    }
    if (readings.empty()) return;
    add_readings(snapshot, std::move(readings));

    std::map<std::pair<Guid, PortNumber>, Activity*> by_port;
    for (Activity& each : snapshot.activity) by_port[{each.port.facts.node_guid, each.port.id.number}] = &each;

    Table steps = database.table("PM_DELTA");
    for (const auto sources = sources_in(steps); steps.next();) {
        const PortRef at = steps.port(topology);
        if (const auto found = by_port.find({topology.nodes[at.node].guid(), at.port}); found != by_port.end())
            found->second->growth = growths_in(steps, sources, found->second->port.counters);
    }

    const double pause = pause_in(database.remarks());
    const double shortest = seconds_of(snapshot.activity, pause);
    const double longest = std::max(shortest, longest_interval(database, pause, snapshot.activity.size()));
    for (Activity& each : snapshot.activity) {
        if (!has_growth(each)) continue;
        each.seconds = shortest;
        each.slack_seconds = longest - shortest;
    }
}

}  // namespace diag::ibdiagnet
