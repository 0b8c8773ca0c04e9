// What the sections of a db_csv file give to a snapshot. Whatever is wrong is thrown.
#pragma once

#include "formats/ibdiagnet/tables.hpp"
#include "model/snapshot.hpp"

namespace diag::ibdiagnet {

// The topology, its managers, and the switches that route adaptively.
FabricSnapshot read_fabric(const Database& database);

// The activity of the snapshot's one fabric, and the ports that have no counters.
void add_counters(Snapshot& snapshot, const Database& database);

// The text of a .cables file, and its name.
struct CablesFile {
    std::string_view text{}, name{};
};

// It has only the ends of which a module or an error rate is known.
CableSurvey read_cables(const Database& database, const Topology& topology, CablesFile beside);

}  // namespace diag::ibdiagnet
