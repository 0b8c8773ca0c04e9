// Takes samples of the counters of local and fabric ports.
#pragma once

#include "collect/port_samples.hpp"
#include "mad/port_access.hpp"

namespace diag {

struct SamplerOptions {
    struct Local {
        std::string host;  // the name that the ports are filed under
        PortSelector ports{};
        bool netdev_drops = false;
    };

    std::optional<Local> local{};
    bool fabric = false;  // the subnet of the access's port, which the sampler discovers itself
    Shard shard{};
};

class Sampler {
public:
    // `names` must outlive it.
    Sampler(PortAccess access, const NameMap& names, SamplerOptions options)
        : access_(std::move(access)), names_(names), options_(std::move(options)) {}

    // Also samples a subnet that the caller has discovered. Both must outlive the sampler.
    void add_subnet(Session& session, const Topology& topology) { given_.emplace_back(&session, &topology); }

    // What cannot be read is among the sample's problems. A deadline stays in force until the next sample.
    Sample take(std::optional<Instant> deadline = {});

    // The rest is about the sampler's own subnet, which the first sample discovers unless this has.
    // A failure keeps the topology as it was.
    Result<void> discover();
    [[nodiscard]] const Topology& topology() const { return *topology_; }
    Result<Session*> session();
    std::vector<Clearing> clear_nearly_full(Sample& sample);
    // The next sample chooses the port afresh and discovers again: a LID or the subnet manager may have changed.
    void close();

private:
    Result<void> read_own_subnet(Sample& sample, std::optional<Instant> deadline);

    PortAccess access_;
    const NameMap& names_;
    SamplerOptions options_;
    std::unique_ptr<Session> session_;
    std::optional<Topology> topology_;
    std::vector<std::pair<Session*, const Topology*>> given_;
};

}  // namespace diag
