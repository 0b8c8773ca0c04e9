#include "workflows/monitor.hpp"
#include "model/ethernet_counters.hpp"

#include <cmath>

namespace diag {
namespace {

void update(PortFigures& figures, const Activity& activity) {
    const auto set = [&](Figure figure, std::optional<double> value) {
        figures.now.at(static_cast<std::size_t>(figure)) = value;
    };
    const auto driver_rate = [&](bool (*counts)(std::string_view)) -> std::optional<double> {
        const auto sum = activity.driver_sum(counts);
        return sum && activity.seconds > 0 ? std::optional(static_cast<double>(*sum) / activity.seconds) : std::nullopt;
    };

    set(Figure::transmit, activity.per_second(Counter::xmit_data));
    set(Figure::receive, activity.per_second(Counter::rcv_data));
    set(Figure::transmit_packets, activity.per_second(Counter::xmit_packets));
    set(Figure::receive_packets, activity.per_second(Counter::rcv_packets));
    set(Figure::wait, activity.per_second(Counter::xmit_wait));
    set(Figure::retransmissions, driver_rate(counts_retransmissions));
    set(Figure::notifications, driver_rate(counts_congestion));
    set(Figure::drops, driver_rate([](std::string_view name) { return name == netdev_drops; }));

    for (const auto& [figure, name] :
         {std::pair{Figure::paused, "eth_rx_paused_usec"}, {Figure::pausing, "eth_tx_paused_usec"}}) {
        const auto is_one = [wanted = name](const NamedCounter& counter) { return counter.name.starts_with(wanted); };
        const bool is_known = activity.seconds > 0 && std::ranges::any_of(activity.port.driver, is_one);
        set(figure, is_known ? std::optional(longest_pause(activity.driver_growth, name, activity.seconds).share)
                             : std::nullopt);
    }

    const auto busier = std::max(figures[Figure::transmit], figures[Figure::receive]);
    const double gbps = activity.port.facts.rate_gbps;
    set(Figure::share, busier && gbps > 0 ? std::optional(*busier * 8 / (gbps * 1e9)) : std::nullopt);

    for (const CounterSpec& spec : all_counters()) {
        if (spec.counts_errors() && activity.grown(spec.id) != 0)
            figures.new_errors[std::string(spec.stock_name)] += activity.grown(spec.id);
    }
    for (const auto& [name, amount] : activity.driver_growth) {
        if (counts_trouble(name) && !counts_retransmissions(name) && name != netdev_drops)
            figures.new_errors[name] += amount;
    }

    double errors = 0;
    for (const auto& entry : figures.new_errors) errors += static_cast<double>(entry.second);
    set(Figure::errors, activity.seconds > 0 || errors > 0 ? std::optional(errors) : std::nullopt);
}

}  // namespace

std::string_view name_of(Figure figure) {
    constexpr std::array<std::string_view, figure_count> names{"transmit_bytes_per_second",
                                                               "receive_bytes_per_second",
                                                               "transmit_packets_per_second",
                                                               "receive_packets_per_second",
                                                               "share_of_link_rate",
                                                               "transmit_wait_ticks_per_second",
                                                               "new_errors",
                                                               "retransmissions_per_second",
                                                               "congestion_notifications_per_second",
                                                               "netdev_drops_per_second",
                                                               "share_of_time_paused",
                                                               "share_of_time_pausing"};
    return names.at(static_cast<std::size_t>(figure));
}

std::array<Figure, 4> PortFigures::remembered() const {
    return {counts_bytes() ? Figure::transmit : Figure::transmit_packets,
            counts_bytes() ? Figure::receive : Figure::receive_packets,
            port.counters[Counter::xmit_wait] ? Figure::wait : Figure::retransmissions, Figure::errors};
}

void Monitor::add(Sample sample) {
    Snapshot snapshot;
    builder_.add_sample(snapshot, sample);

    std::map<PortId, PortFigures> previous = std::exchange(ports_, {});
    for (Activity& activity : snapshot.activity) {
        auto kept = previous.extract(activity.port.id);
        PortFigures& figures = kept ? ports_.insert(std::move(kept)).position->second : ports_[activity.port.id];
        update(figures, activity);
        figures.port = std::move(activity.port);
        if (figures.past.size() == past_length) figures.past.pop_front();
        std::ranges::transform(figures.remembered(), figures.past.emplace_back().begin(),
                               [&](Figure figure) { return static_cast<float>(figures[figure].value_or(NAN)); });
    }
    last_ = std::move(sample);
}

}  // namespace diag
