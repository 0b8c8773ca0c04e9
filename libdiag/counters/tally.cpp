#include "counters/tally.hpp"

#include "core/text.hpp"

namespace diag {

bool counts_trouble(std::string_view driver_name) {
    const std::string name = lower_case(driver_name);
    constexpr std::array signs{"err",    "drop",      "discard", "retrans", "retry",    "timeout",
                               "out_of", "duplicate", "nak",     "fail",    "link_down"};
    return std::ranges::any_of(signs, [&](const char* sign) { return name.find(sign) != std::string::npos; }) &&
           name.find("deferred") == std::string::npos;
}

}  // namespace diag
