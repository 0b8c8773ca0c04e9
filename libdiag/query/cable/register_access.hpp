// NVIDIA's registers at one node: with Gets only, and one at a time.
#pragma once

#include "mad/engine.hpp"
#include "mad/nvidia.hpp"
#include "model/topology.hpp"
#include "query/cable/layouts.hpp"

namespace diag {

using RegisterBlock = WireBytes<220>;  // the first of a register, which has all that is read here

class RegisterAccess {
public:
    RegisterAccess(Engine& engine, const Address& address, std::uint64_t key)
        : engine_(engine), address_(address), key_(key) {}

    // Why the node has no registers, or nothing. It comes first.
    Task<std::optional<Error>> refusal(const NodeInfo& node);
    [[nodiscard]] const std::optional<nvidia::GeneralInfo>& general_info() const { return general_; }

    Task<Result<RegisterBlock>> read(layout::Register which, RegisterBlock index = {});

private:
    [[nodiscard]] Request request_for(Attribute attribute, std::uint32_t modifier) const;

    Engine& engine_;
    Address address_;
    std::uint64_t key_;
    std::optional<nvidia::GeneralInfo> general_;
    std::optional<Error> given_up_;
};

Bytes part_of(Bytes bytes, Field field);

}  // namespace diag
