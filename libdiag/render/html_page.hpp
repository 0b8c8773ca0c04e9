// One self-contained HTML page with the findings, a map and a table of ports.
#pragma once

#include "checks/checks.hpp"
#include "store/history.hpp"

namespace diag {

// With a history, the ports in the findings get plots.
std::string html_page(const Snapshot& snapshot, const Diagnosis& diagnosis, const std::string& summary,
                      History* history);

}  // namespace diag
