#include "ibcollect/cable_log.hpp"

#include "core/archive.hpp"
#include "workflows/host_survey.hpp"

namespace diag::cli {

CableLog::CableLog(Tool& tool, std::string path)
    : tool_(tool),
      path_(std::move(path)),
      interval_(tool.args.duration("cables-every").value_or(std::chrono::hours(1))),
      keys_(vendor_keys(tool.args)),
      limits_(ber_limits(tool.args)) {
    // It only saves work, so a file that cannot be read is as good as none.
    if (!capture([&] { unpack(parse_json(read_file(path_, 1024 * mebibyte).or_throw()).or_throw(), survey_); }))
        survey_ = {};
    survey_.sort();
}

bool CableLog::refresh(Sample& sample, Sampler& sampler, const PortSelector* local, Instant deadline) {
    if (std::chrono::abs(sample.time - survey_.time) < interval_) return false;
    survey_ = {};
    if (local != nullptr) {
        if (const auto host = survey_host(tool_.sysfs(), *local, sampler.ports_in_use()))
            add_local_cables(survey_, tool_.sysfs(), *host);
        std::ranges::move(problems_of(survey_, nullptr, {}), std::back_inserter(sample.problems));
    }
    for (SubnetWatch& watch : sampler.watches()) {
        if (watch.is_in(sample)) watch.read_cables(sample, survey_, keys_, deadline);
    }

    if (const auto kept =
            path_.empty() ? Result<void>() : replace_file(path_, to_json(pack(survey_), JsonLayout::one_line));
        !kept)
        tool_.log.verbose(kept.error().message);
    return true;
}

std::vector<CableGauges> CableLog::gauges_for(const Sample& sample) const {
    std::vector<CableGauges> gauges;
    for (const PortSample& port : sample.ports) {
        const CableEnd* told =
            survey_.find(port.id.is_local() ? Guid{} : port.facts.node_guid, port.id.device, port.id.number);
        if (told != nullptr)
            gauges.push_back({port.id, told,
                              limits_for(limits_, port.rate.speed, *told, survey_.asic_of(told->node_guid)).raw,
                              port.subnet});
    }
    return gauges;
}

}  // namespace diag::cli
