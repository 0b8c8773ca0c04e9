// The metrics of probes between hosts.
#include <map>

#include "render/metric_sources.hpp"

namespace diag {

std::string place_label(const Suspect& suspect) {
    const std::string label = suspect.place.label();
    if (!suspect.name.empty()) return label.empty() ? suspect.name : suspect.name + " (" + label + ")";
    return label.empty() && suspect.place.rail ? std::to_string(*suspect.place.rail) : label;
}

}  // namespace diag

namespace diag::metrics {
namespace {

std::string pair_labels(const MeshPair& pair) {
    return metric_labels({{"host", pair.from.host.value_or("")},
                          {"device", pair.from.device.value_or("")},
                          {"address", pair.from.address.value_or("")},
                          {"peer", pair.to.address.value_or(pair.to.label())}});
}

void write_losses(MetricOutput& out, const MeshResult& result, std::optional<Losses> MeshPair::* size) {
    for (const MeshPair& pair : result.mesh.pairs) {
        const std::optional<Losses>& losses = pair.*size;
        if (losses && losses->sent > 0) out.add(pair_labels(pair), static_cast<double>(losses->lost) / losses->sent);
    }
}

}  // namespace

void pair_ok(MetricOutput& out, const MeshResult& result) {
    // A pair may have been both probed and loaded.
    std::map<std::string, bool> are_ok;
    for (const MeshPair& pair : result.mesh.pairs) {
        if (pair.state != MeshPair::State::untested)
            are_ok.try_emplace(pair_labels(pair), true).first->second &= pair.state == MeshPair::State::ok;
    }

    for (const auto& [labels, is_ok] : are_ok) out.add(labels, is_ok ? 1.0 : 0.0);
}

void small_loss(MetricOutput& out, const MeshResult& result) { write_losses(out, result, &MeshPair::small); }
void full_size_loss(MetricOutput& out, const MeshResult& result) { write_losses(out, result, &MeshPair::full); }

void round_trip(MetricOutput& out, const MeshResult& result) {
    for (const MeshPair& pair : result.mesh.pairs) {
        if (pair.round_trip_us) out.add(pair_labels(pair), *pair.round_trip_us / 1e6);
    }
}

void round_trip_tail(MetricOutput& out, const MeshResult& result) {
    for (const MeshPair& pair : result.mesh.pairs) {
        if (pair.tail_round_trip_us) out.add(pair_labels(pair), *pair.tail_round_trip_us / 1e6);
    }
}

void pair_bandwidth(MetricOutput& out, const MeshResult& result) {
    for (const MeshPair& pair : result.mesh.pairs) {
        if (pair.gbps) out.add(pair_labels(pair), *pair.gbps * 1e9 / 8);
    }
}

void suspect_pairs(MetricOutput& out, const MeshResult& result) {
    std::map<std::string, std::uint64_t> explained;
    for (const Suspect& each : result.suspects) {
        const std::string labels =
            metric_labels({{"kind", name_of(each.kind)}, {"place", place_label(each)}, {"symptom", each.symptom}});
        explained[labels] += each.pairs;
    }

    for (const auto& [labels, count] : explained) out.add(labels, count);
}

void mesh_errors(MetricOutput& out, const MeshResult& result) { out.add("", std::uint64_t{result.mesh.errors.size()}); }

void mesh_time(MetricOutput& out, const MeshResult& result) {
    out.add("", std::chrono::duration<double>(result.time.time_since_epoch()).count());
}

}  // namespace diag::metrics
