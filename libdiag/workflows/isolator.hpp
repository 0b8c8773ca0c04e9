// Takes links out of service and brings them back, with the ledger written before each Set.
#pragma once

#include "analysis/isolation_plan.hpp"
#include "mad/session.hpp"
#include "store/isolation_ledger.hpp"

namespace diag {

struct IsolatorOptions {
    std::string ledger;
    bool may_write = false;  // then others who may must wait, from the sweep until `release`
    NameMap names{};
    std::string host_pattern{};
};

class Isolator {
public:
    using State = Isolation::State;

    // Reads the ledger, sweeps the fabric, and settles the entries that a killed run has left unsure.
    static Result<Isolator> open(Session& session, IsolatorOptions options);

    Snapshot snapshot;  // with the open entries
    [[nodiscard]] const Isolations& entries() const { return entries_; }

    // Each of these needs `may_write`, and gives the entry as it then is.
    Result<Isolation> isolate(const IsolationPlan& plan, Isolation::Act act);
    // For an open entry, or else a new one for ports that were disabled in another way.
    Result<Isolation> enable(Isolation entry);
    // It fails if the entry is no longer in the state that `entry` has.
    Result<Isolation> close(const Isolation& entry, State state, Isolation::Act act);

    void release() { ledger_.reset(); }

private:
    Isolator(Session& session, std::string path) : session_(&session), path_(std::move(path)) {}

    void lock();
    void save();
    void settle();
    void mark_isolated(Isolation& entry);
    Isolation& add(Isolation entry);
    void switch_ports(const Topology& topology, const Isolation& entry, bool to_disabled);

    Session* session_;
    std::string path_;
    std::optional<LockedLedger> ledger_;
    Isolations entries_;
};

}  // namespace diag
