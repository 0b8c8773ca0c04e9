#include "core/log.hpp"

#include "core/text.hpp"

namespace diag {

void Log::write(Level level, std::string_view message) const {
    if (shows(level)) sink_(printable(message));
}

}  // namespace diag
