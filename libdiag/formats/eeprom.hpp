// A module's own memory, in the maps of SFF-8636 and CMIS.
#pragma once

#include "model/cable.hpp"

namespace diag {

// Gives the 128 bytes of the lower half, or those of a page's upper half. Fewer mean that it cannot be read.
using ReadHalf = std::function<std::vector<std::uint8_t>(std::optional<unsigned> page)>;

// With all its lanes. None for another map.
std::optional<Module> decode_eeprom(const ReadHalf& read);

}  // namespace diag
