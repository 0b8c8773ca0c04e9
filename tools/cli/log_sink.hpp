// A tool's log, on standard error.
#pragma once

#include "core/log.hpp"

namespace diag::cli {

Log::Sink standard_error_sink(const std::string& program, bool with_times);

}  // namespace diag::cli
