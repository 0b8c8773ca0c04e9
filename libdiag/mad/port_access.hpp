// What a workflow needs to open local ports.
#pragma once

#include "host/port_choice.hpp"
#include "mad/session.hpp"

namespace diag {

struct PortAccess {
    Sysfs& sysfs;  // it must outlive the sessions
    PortSelector selector{};
    EngineOptions engine{};
    std::optional<Lid> sm_lid{};                // overrides where SA requests go
    std::optional<std::uint16_t> pkey_index{};  // for all but SMPs, in place of the management partition's
    std::function<void(Session&)> on_open{};
    std::function<std::unique_ptr<Transport>(const LocalPort&)> transport{};  // none: the kernel's

    // Nothing is opened or registered until a request needs it.
    [[nodiscard]] std::unique_ptr<Session> open(const LocalPort& port) const;
    [[nodiscard]] Result<std::unique_ptr<Session>> open(
        Purpose purpose) const;  // on the best port that `selector` allows
};

}  // namespace diag
