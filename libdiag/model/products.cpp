#include "model/products.hpp"

#include <algorithm>

namespace diag {

std::string_view chip_of(const NodeInfo& node) {
    using Chip = std::pair<std::uint16_t, std::string_view>;
    constexpr auto chips = std::to_array<Chip>({
        {0x1003, "ConnectX-3"},  {0x1007, "ConnectX-3 Pro"}, {0x1011, "Connect-IB"}, {0x1013, "ConnectX-4"},
        {0x1017, "ConnectX-5"},  {0x1019, "ConnectX-5 Ex"},  {0x101B, "ConnectX-6"}, {0x1021, "ConnectX-7"},
        {0x1023, "ConnectX-8"},  {0x673C, "ConnectX-2"},     {0xA2D2, "BlueField"},  {0xA2D6, "BlueField-2"},
        {0xA2DC, "BlueField-3"}, {0xBD36, "InfiniScale IV"}, {0xC738, "SwitchX"},    {0xCB20, "Switch-IB"},
        {0xCF08, "Switch-IB 2"}, {0xD2F0, "Quantum"},        {0xD2F2, "Quantum-2"},  {0xD2F4, "Quantum-3"},
    });

    // Some saved forms have no vendor.
    const auto* found = std::ranges::find(chips, node.device_id(), &Chip::first);
    return found != chips.end() && (MlnxExtPortInfo::is_known_to(node) || node.vendor_id() == 0) ? found->second : "";
}

}  // namespace diag
