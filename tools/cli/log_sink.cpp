#include "cli/log_sink.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace diag::cli {

Log::Sink standard_error_sink(const std::string& program, bool with_times) {
    // Most runs log nothing, so the logger is made for the first line.
    return [=, logger = std::shared_ptr<spdlog::logger>()](std::string_view message) mutable {
        if (!logger) {
            logger = std::make_shared<spdlog::logger>(program, std::make_shared<spdlog::sinks::stderr_sink_st>());
            logger->set_pattern(with_times ? "%n: %T.%f %v" : "%n: %v");
        }
        logger->log(spdlog::level::info, spdlog::string_view_t(message.data(), message.size()));
    };
}

}  // namespace diag::cli
