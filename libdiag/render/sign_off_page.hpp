// One self-contained HTML page with the outcome of probes or of a bandwidth test, to be signed.
#pragma once

#include "analysis/mesh/suspect.hpp"

namespace diag {

std::string sign_off_page(const Mesh& mesh, const std::vector<Suspect>& suspects, WallTime time);

}  // namespace diag
