// A change to a port's PortInfo, checked in full before anything is sent.
#pragma once

#include <functional>
#include <map>

#include "mad/attributes.hpp"
#include "mad/engine.hpp"

namespace diag {

struct PortChange {
    enum class Action : std::uint8_t { none, enable, enable_if_disabled, disable, down, arm, activate };

    Action action = Action::none;
    std::map<std::string, std::uint64_t> values{};  // by ibportstate's word: speed, width, lid and so on

    // `read_key` turns the word after "mkey" into the key. Throws Failure.
    static PortChange parse(std::span<const std::string> words,
                            const std::function<std::uint64_t(const std::string&)>& read_key);

    [[nodiscard]] bool empty() const { return action == Action::none && values.empty(); }
    // What to send so that nothing else changes, or why the port cannot take this change.
    [[nodiscard]] Result<PortInfo> applied_to(PortInfo current, Capabilities capabilities, bool is_end_port) const;
};

// Whether SMPs to `address`, or their answers, cross the cable at that node's port.
Task<Result<bool>> travels_over(Engine& engine, Address address, Lid local_lid, Guid node, PortNumber port);

}  // namespace diag
