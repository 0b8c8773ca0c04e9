// What the sections of a db_csv file, and the files beside it, give to a snapshot. Whatever is wrong is thrown.
#pragma once

#include "formats/ibdiagnet/port_blocks.hpp"
#include "model/snapshot.hpp"

namespace diag::ibdiagnet {

// The topology, its managers, and the switches that route adaptively.
FabricSnapshot read_fabric(const Database& database);
void add_labels(Topology& topology, const Database& database);
void add_partitions(FabricSnapshot& fabric, const Database& database);

using CounterReadings = std::map<PortRef, CounterSet>;

// From the columns or lines of a counter in PortCounters and in PortCountersExtended.
std::optional<Reading> reading_of(const CounterSpec& spec, std::optional<std::uint64_t> narrow,
                                  std::optional<std::uint64_t> wide);
// The activity of the snapshot's one fabric, and the ports that have no counters.
void add_readings(Snapshot& snapshot, CounterReadings readings);
void add_counters(Snapshot& snapshot, const Database& database);

struct CableReadings {
    std::map<NodeIndex, Asic> asics{};
    std::map<PortRef, CableEnd> ends{};  // only those of which a module or an error rate is known

    [[nodiscard]] CableSurvey to_survey(const Topology& topology) &&;
};

CableReadings read_cables(const Database& database, const Topology& topology);
void add_fec_modes(CableReadings& readings, const Database& database, const Topology& topology);
void add_chassis(CableReadings& readings, const Database& database, const Topology& topology);
void add_modules(CableReadings& readings, SideFile cables, const Topology& topology);

// From the numbers of PortInfoExtended to those of PDDR. The vendor's older modes have no counterpart there.
std::optional<unsigned> fec_of(std::uint64_t mode, bool retransmits, Speed speed);

}  // namespace diag::ibdiagnet
