#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "core/text.hpp"

namespace diag {

Log Log::to_standard_error(const std::string& program, Level most_detailed) {
    // Not registered with spdlog, whose registry is a global.
    auto logger = std::make_shared<spdlog::logger>(program, std::make_shared<spdlog::sinks::stderr_sink_st>());
    logger->set_pattern(most_detailed == Level::debug ? "%n: %T.%f %v" : "%n: %v");
    const auto sink = [logger](std::string_view message) {
        logger->log(spdlog::level::info, spdlog::string_view_t(message.data(), message.size()));
    };
    return {sink, most_detailed};
}

void Log::write(Level level, std::string_view message) const {
    if (shows(level)) sink_(printable(message));
}

}  // namespace diag
