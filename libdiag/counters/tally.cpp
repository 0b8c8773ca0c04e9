#include "counters/tally.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

bool has_any(std::string_view driver_name, std::initializer_list<const char*> signs) {
    const std::string name = lower_case(driver_name);
    return std::ranges::any_of(signs, [&](const char* sign) { return name.find(sign) != std::string::npos; });
}

}  // namespace

bool counts_trouble(std::string_view driver_name) {
    return has_any(driver_name, {"err", "drop", "discard", "retrans", "retry", "timeout", "out_of", "duplicate", "nak",
                                 "fail", "link_down"}) &&
           !has_any(driver_name, {"deferred"});
}

// "Receiver not ready" is the application's doing, not the network's.
bool counts_retransmissions(std::string_view driver_name) {
    return has_any(driver_name, {"retrans", "retry", "timeout", "out_of_seq", "seq_err", "duplicate"}) &&
           !has_any(driver_name, {"rnr"});
}

bool counts_congestion(std::string_view driver_name) { return has_any(driver_name, {"cnp", "ecn"}); }

}  // namespace diag
