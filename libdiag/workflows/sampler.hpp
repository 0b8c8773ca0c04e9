// Takes samples of the counters of local and fabric ports.
#pragma once

#include "mad/port_access.hpp"
#include "query/counters/port_samples.hpp"
#include "store/subnet_memory.hpp"
#include "workflows/cable_survey.hpp"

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
    std::string memory_path{};  // where it keeps that subnet for the next run, if anywhere
};

class Sampler {
public:
    // `names` must outlive it.
    Sampler(PortAccess access, const NameMap& names, SamplerOptions options)
        : access_(std::move(access)), names_(names), options_(std::move(options)) {}

    // Also samples a subnet that the caller has discovered. Both must outlive the sampler.
    void add_subnet(Session& session, const Topology& topology, SubnetScope scope) {
        given_.push_back({&session, &topology, std::move(scope)});
    }

    // What cannot be read is among the sample's problems. A deadline stays in force until the next sample.
    Sample take(std::optional<Instant> deadline = {});

    // The rest is about the sampler's own subnet, which the first sample discovers unless this has.
    // A failure keeps the topology as it was.
    Result<void> discover();
    [[nodiscard]] const Topology& topology() const { return *memory_.topology; }
    Result<Session*> session();
    std::vector<Clearing> clear_nearly_full(Sample& sample);
    void read_cables(CableSurvey& survey, const VendorKeys& keys, Instant deadline);
    // The next sample chooses the port afresh and discovers again: a LID or the subnet manager may have changed.
    void close();
    // In place of `close`: keeps the port and the topology, unless the sample hints at a change or they have grown old.
    void keep_unless_changed(const Sample& sample);
    [[nodiscard]] bool has_topology() const { return memory_.topology.has_value(); }
    // Reads only these ports, until the next discovery.
    void narrow_to(std::set<PortRef> ports) { only_ = std::move(ports); }

private:
    struct Given {
        Session* session;
        const Topology* topology;
        SubnetScope scope;
    };

    Result<void> read_own_subnet(Sample& sample, std::optional<Instant> deadline);
    void recall();
    [[nodiscard]] bool remembers_this_subnet() const;

    PortAccess access_;
    const NameMap& names_;
    SamplerOptions options_;
    std::unique_ptr<Session> session_;
    SubnetMemory memory_;
    bool is_current_ = false;  // its topology is of this session
    std::vector<Given> given_;
    std::optional<std::set<PortRef>> only_;
    AgentCapabilities capabilities_;
    bool is_saved_ = false;
    Instant good_until_{};
    std::optional<std::uint64_t> signs_;  // of change: it differs if other ports are silent, or a link has flapped
};

}  // namespace diag
