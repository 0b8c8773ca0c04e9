// Findings as records. docs/formats.md describes the fields.
#pragma once

#include "checks/finding.hpp"
#include "core/value.hpp"

namespace diag {

Record record_of(const End& end);
Record record_of(const Finding& finding);

}  // namespace diag
