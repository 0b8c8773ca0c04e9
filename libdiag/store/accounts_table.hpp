// The rows of a history that every sample reads and writes: the ports' accounts, and the run.
#pragma once

#include "store/database.hpp"
#include "store/ledger.hpp"

namespace diag {

struct KnownPort {
    std::int64_t row = 0;
    std::vector<std::uint8_t> account{};  // encoded, which takes an eighth of the memory
    std::int64_t seen_clock_ms = 0;
    std::int64_t fabric = 0;
    bool listed = false;  // in this sample
    bool is_new = false;

    [[nodiscard]] Account decoded() const;
};
using KnownPorts = std::map<PortId, KnownPort>;

KnownPorts load_ports(Database& database);

struct NewRun {
    std::int64_t id;
    std::int64_t time_ms;
    std::int64_t clock_ms;            // a time that never steps back; rates and ages come from it
    std::int64_t unconfirmed_ms = 0;  // of its last step
};

NewRun next_run(Database& database, const Sample& sample);

class EventWriter {
public:
    EventWriter(Database& database, const NewRun& run);

    void write(std::int64_t port, const std::vector<Entry>& entries);

private:
    Statement insert_;
    NewRun run_;
};

}  // namespace diag
