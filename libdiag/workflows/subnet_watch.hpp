// One subnet that is sampled again and again: its topology, its managers, and who has which LID.
#pragma once

#include "mad/port_access.hpp"
#include "model/snapshot.hpp"
#include "query/counters/port_samples.hpp"
#include "store/subnet_memory.hpp"
#include "workflows/cable_survey.hpp"

namespace diag {

struct WatchOptions {
    std::string name{};                  // by default it is made from the lowest GUID of a switch
    std::optional<PortSelector> port{};  // in place of the access's
    Shard shard{};
    std::string memory_path{};  // where it keeps the subnet for the next run, if anywhere
    bool reads_routes = false;
    bool follows_sweeps = true;  // it discovers again after each of the manager's, and not only after a restart
};

class SubnetWatch {
public:
    // `names` must outlive it.
    SubnetWatch(PortAccess access, const NameMap& names, WatchOptions options);

    // Adds the subnet and its ports. It fails, and adds neither, if there is no topology to go by.
    Result<void> read(Sample& sample, std::optional<Instant> deadline);
    // Takes back what `read` has added last.
    void take_back(Sample& sample);

    // The first sample discovers the subnet unless this has. A failure keeps the topology as it was.
    Result<void> discover();
    [[nodiscard]] const Topology& topology() const { return *memory_.topology; }
    Result<Session*> session();
    void narrow_to(const std::set<PortRef>& ports);
    [[nodiscard]] std::optional<Guid> port_in_use() const {
        return index_ && session_ ? std::optional(session_->port().guid()) : std::nullopt;
    }

    // These are about the last sample, and only if it has all of this subnet.
    [[nodiscard]] bool is_in(const Sample& sample) const { return index_ && !sample.subnets[*index_].source.empty(); }
    [[nodiscard]] std::size_t index() const { return *index_; }
    [[nodiscard]] FabricSnapshot snapshot() const;
    std::vector<Clearing> clear_nearly_full(Sample& sample);
    void read_cables(Sample& sample, CableSurvey& survey, const VendorKeys& keys, Instant deadline);

    // Saves what the next run needs. Routes that were not stored are read again.
    void remember(const Sample& sample, bool was_stored);
    // The next sample chooses the port afresh and discovers again: a LID or the subnet manager may have changed.
    void close();
    // In place of `close`: keeps the port and the topology, unless the sample hints at a change or they have grown old.
    void keep_unless_changed(const Sample& sample);

private:
    void recall();
    [[nodiscard]] bool remembers_this_subnet() const;
    [[nodiscard]] bool has_same_port() const;
    [[nodiscard]] bool was_walked() const { return topology().source == Topology::Source::walk; }
    [[nodiscard]] SubnetScope scope();

    Result<void> refresh();
    bool look_at_managers();
    void ask_managers_directly();
    void read_counters(Sample& sample, const Result<void>& found);
    std::set<Guid> doubtful_agents(const Sample& sample, const Result<void>& found);
    void leave_unread(Sample& sample, const std::set<Guid>& agents);
    void describe_subnet(Sample& sample, bool is_current);

    PortAccess access_;
    const NameMap& names_;
    WatchOptions options_;
    std::unique_ptr<Session> session_;
    SubnetMemory memory_;
    std::optional<std::set<PortId>> only_;
    AgentCapabilities capabilities_;
    std::string name_;

    bool is_current_ = false;  // its topology is of this session
    bool is_fresh_ = false;    // and no sample has used it yet
    bool is_saved_ = false;
    Instant good_until_{};
    Instant confirmed_until_{};           // all LIDs were confirmed a moment before
    std::optional<std::uint64_t> signs_;  // of change: it differs if other ports are silent, or a link has flapped

    std::optional<std::vector<SubnetManager>> managers_;
    bool has_restarted_manager_ = false;

    // Where its part of the last sample starts.
    std::optional<std::size_t> index_;
    std::size_t first_port_ = 0, first_problem_ = 0;
};

}  // namespace diag
