#include "model/change.hpp"

namespace diag {

std::string_view name_of(Change::Kind kind) {
    constexpr auto names = std::to_array<std::string_view>(
        {"master_lost", "failover", "master_found", "manager_restart", "standby_lost", "standby_found", "disabled",
         "enabled", "link_down", "link_up", "recabled", "module", "rate", "firmware", "lid", "routes"});
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Trait::Kind kind) {
    return std::to_array<std::string_view>({"master", "standby", "disabled", "firmware"})
        .at(static_cast<std::size_t>(kind));
}

}  // namespace diag
