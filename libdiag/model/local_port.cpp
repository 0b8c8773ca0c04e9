#include "model/local_port.hpp"

#include <fmt/format.h>

namespace diag {

std::string_view name_of(Technology technology) {
    constexpr std::array<std::string_view, 5> names{"infiniband", "omni_path", "roce", "iwarp", "other"};
    return names.at(static_cast<std::size_t>(technology));
}

std::string_view title_of(Technology technology) {
    constexpr std::array<std::string_view, 5> titles{"InfiniBand", "Omni-Path", "RoCE", "iWARP",
                                                     "EFA, usNIC or the like"};
    return titles.at(static_cast<std::size_t>(technology));
}

std::string LocalPort::label() const { return fmt::format("{} port {}", device, number); }

std::optional<Lid> LocalPort::usable_lid() const {
    return has_subnet() && is_up() && lid && lid->is_unicast() ? lid : std::nullopt;
}

}  // namespace diag
