// A change to a port's PortInfo, checked in full before anything is sent.
#pragma once

#include <functional>
#include <map>

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag {

struct PortChange {
    enum class Action : std::uint8_t { none, enable, enable_if_disabled, disable, down, arm, activate };

    enum class Setting : std::uint8_t {
        speed,
        extended_speed,
        width,
        fdr10,
        vls,
        mtu,
        lid,
        sm_lid,
        lmc,
        m_key,
        m_key_lease,
        m_key_protection
    };

    Action action = Action::none;
    std::map<Setting, std::uint64_t> values{};

    [[nodiscard]] bool empty() const { return action == Action::none && values.empty(); }
    // What to send so that nothing else changes, or why the port cannot take this change.
    [[nodiscard]] Result<PortInfo> applied_to(PortInfo current, Capabilities capabilities, bool is_end_port) const;
};

// Disables a switch's port, or enables it if it is disabled. It fails, without a Set, if another node is at that route.
// If the Set gets no answer, the port is read again.
Task<Result<void>> switch_port(Engine& engine, DirectedRoute route, Guid node, PortNumber port,
                               PortChange::Action action);

// Whether SMPs to `address`, or their answers, cross the cable at that node's port.
Task<Result<bool>> travels_over(Engine& engine, Address address, Lid local_lid, Guid node, PortNumber port);

}  // namespace diag
