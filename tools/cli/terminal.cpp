#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/text.hpp"

namespace diag::cli {

bool takes_colour(int fd) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value == nullptr ? "" : value);
    };
    return isatty(fd) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

void Progress::follow(Engine& engine) {
    if (!takes_colour(STDERR_FILENO)) return;
    engine.set_heartbeat([this, &engine, start = engine.now()] {
        const auto elapsed = std::chrono::floor<seconds>(engine.now() - start).count();
        if (elapsed < 1) return;
        const EngineStatistics& counts = engine.statistics();
        std::fputs(fmt::format("\r{}: {} s, {} MADs sent, {} of them again\x1b[K", program_, elapsed, counts.sent,
                               counts.asked_again)
                       .c_str(),
                   stderr);
        shown_ = true;
    });
}

void Progress::erase() const {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

bool terminal_has_utf8() {
    for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const char* locale = std::getenv(variable);
        if (locale != nullptr && *locale != '\0') return lower_case(locale).find("utf") != std::string::npos;
    }
    return false;
}

}  // namespace diag::cli
