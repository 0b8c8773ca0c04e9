#include "workflows/load/load_host.hpp"

#include <cmath>

#include "analysis/mesh/speed.hpp"
#include "verbs/ip_probe.hpp"
#include "workflows/rails.hpp"

namespace diag {
namespace {

// Four digits are more than a run can tell.
double rounded(double gbps) {
    const double scale = gbps > 0 ? std::pow(10, 3 - std::floor(std::log10(gbps))) : 1;
    return std::round(gbps * scale) / scale;
}

std::vector<MeshPath> trace_connections(const LoadConnections& connections, const std::vector<bool>& are_slow,
                                        unsigned routers) {
    constexpr std::uint64_t traces_per_second = 2000;

    Pacer pacer(traces_per_second);
    const auto hops = trace_flows(connections.way(), connections.flows(), routers, pacer);

    std::map<std::vector<std::string>, MeshPath> by_hops;
    for (std::size_t at = 0; at < hops.size(); ++at)
        by_hops.try_emplace(hops[at], MeshPath{hops[at]}).first->second +=
            {.flows = {1, 0}, .slow = are_slow[at] ? 1U : 0U};

    std::vector<MeshPath> paths;
    for (auto& [key, path] : by_hops) paths.push_back(std::move(path));
    return paths;
}

}  // namespace

LoadHost::LoadHost(const std::vector<Rail>& all, std::string own_name) : rails(all), name(std::move(own_name)) {
    for (const Rail& rail : rails) {
        ports_.push_back(capture([&] {
            if (!rail.is_active()) fail({Cause::port_down, "it is not active"});
            return std::make_unique<LoadPort>(rail);
        }));
    }
}

LoadPort& LoadHost::port(std::size_t rail) {
    if (rail >= ports_.size()) fail({Cause::not_found, "it has no such rail"});
    if (!ports_[rail]) fail(ports_[rail].error().in(rails[rail].port.label()));
    return **ports_[rail];
}

MeshEnd LoadHost::end(std::size_t rail) const {
    MeshEnd own = end_of(rails[rail], name);
    if (!ports_[rail] || (*ports_[rail])->is_software()) return own;

    // The kernel's figure is the signalling rate on InfiniBand, and the data rate elsewhere.
    const LocalPort& local = rails[rail].port;
    own.rate_gbps = local.has_subnet() && local.rate.known() ? local.rate.data_gbps() : local.rate_gbps;
    return own;
}

void LoadHost::note_gbps(double gbps) {
    for (double known = best_gbps_; gbps > known && !best_gbps_.compare_exchange_weak(known, gbps);) {
    }
}

LoadFigures measure_load(LoadConnections& connections, const LoadOrder& order) {
    const milliseconds length(order.duration_ms);
    LoadFigures figures{rounded(connections.write_together(length))};
    if (!order.takes_turns) return figures;

    // A turn is so short that a busy host can spoil it, but a slow path is slow every time.
    const std::size_t count = connections.address().qps.size();
    figures.connection_gbps.resize(count);
    std::vector<bool> are_slow(count, true);
    for (int tries = 0; tries < 4; ++tries) {
        for (std::size_t at = 0; at < count; ++at) {
            double& best = figures.connection_gbps[at];
            if (are_slow[at]) best = std::max(best, rounded(connections.write_alone(at, Duration(length) / count)));
        }
        are_slow = slow_among(figures.connection_gbps);
    }

    if (order.routers > 0 && order.routers <= max_mesh_hops && std::ranges::count(are_slow, true) > 0)
        figures.paths = trace_connections(connections, are_slow, order.routers);
    return figures;
}

}  // namespace diag
