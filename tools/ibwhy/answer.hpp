// The explanation on one screen, and as JSON.
#pragma once

#include "analysis/why/explanation.hpp"
#include "core/value.hpp"

namespace diag::cli {

std::string answer_text(const why::Explanation& explanation, const JobLog& log);
Record answer_record(const why::Explanation& explanation, const JobLog& log);

}  // namespace diag::cli
