#include "model/job_log.hpp"

#include <fmt/format.h>

#include <ctime>

namespace diag {

ZoneOffset local_zone_at(WallTime clock) {
    const std::time_t reading = std::chrono::floor<seconds>(clock).time_since_epoch().count();
    std::tm fields{};
    gmtime_r(&reading, &fields);

    fields.tm_isdst = -1;
    return std::chrono::round<ZoneOffset>(seconds(reading - std::mktime(&fields)));
}

std::string zone_text(ZoneOffset zone) {
    const auto size = std::chrono::abs(zone).count();
    return fmt::format("{}{:02}:{:02}", zone.count() < 0 ? '-' : '+', size / 60, size % 60);
}

}  // namespace diag
