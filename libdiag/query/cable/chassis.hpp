// What NVIDIA's registers tell about a switch or a card as a whole.
#pragma once

#include "model/cable.hpp"
#include "query/cable/register_access.hpp"

namespace diag {

// Firmware and PSID, as GeneralInfo has them. None if it has no version.
std::optional<Asic> identity_in(const std::optional<nvidia::GeneralInfo>& general, Guid node_guid);

// The same from the registers, with the product and its serial number.
Task<Asic> read_identity(RegisterAccess& registers, Guid node_guid);

// A switch's temperature, and for an unmanaged one its fans and power supplies.
Task<> read_health(RegisterAccess& registers, const Node& node, Asic& asic);

// From MSPS. None unless it shows a working supply: the switch runs, so the layout must then be another.
std::vector<PowerSupply> decode_supplies(Bytes supplies);

}  // namespace diag
