// Takes samples of the counters of local and fabric ports.
#pragma once

#include <deque>

#include "workflows/subnet_watch.hpp"

namespace diag {

struct SamplerOptions {
    struct Local {
        std::string host;  // the name that the ports are filed under
        PortSelector ports{};
        bool netdev_drops = false;
    };

    std::optional<Local> local{};
    std::vector<WatchOptions> subnets{};  // which the sampler discovers itself
};

class Sampler {
public:
    // `names` must outlive it.
    Sampler(const PortAccess& access, const NameMap& names, SamplerOptions options);

    // Also samples a subnet that the caller has discovered. Both must outlive the sampler.
    void add_subnet(Session& session, const Topology& topology, SubnetScope scope) {
        given_.push_back({&session, &topology, std::move(scope)});
    }

    // What cannot be read is among the sample's problems. A deadline stays in force until the next sample.
    Sample take(std::optional<Instant> deadline = {});

    // One for each of the options' subnets.
    std::deque<SubnetWatch>& watches() { return watches_; }
    // The local ports from which the last sample has read those.
    [[nodiscard]] std::set<Guid> ports_in_use() const;

private:
    struct Given {
        Session* session;
        const Topology* topology;
        SubnetScope scope;
    };

    Result<void> read_subnet(Sample& sample, std::size_t at, std::optional<Instant> deadline);

    Sysfs& sysfs_;
    const NameMap& names_;
    SamplerOptions options_;
    std::deque<SubnetWatch> watches_;
    std::vector<Given> given_;
};

}  // namespace diag
