// One self-contained HTML page with the findings, a map and a table of ports.
#pragma once

#include "checks/diagnosis.hpp"

namespace diag {

// The ports in the findings get plots, if the snapshot has their timelines.
std::string html_page(const Snapshot& snapshot, const Diagnosis& diagnosis, const std::string& summary,
                      std::optional<seconds> reload_every = {});

}  // namespace diag
