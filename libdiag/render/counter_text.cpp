#include "render/counter_text.hpp"

#include <fmt/format.h>
#include <infiniband/mad.h>

namespace diag {

std::string value_text(const CounterLine& line) {
    const Reading reading = line.reading;
    if (line.is_mask) return fmt::format("0x{:0{}x}", reading.raw, reading.width / 4);
    if (line.standard) return std::to_string(reading.stock_value(spec_of(*line.standard).unit));
    if (line.library_field == 0) return std::to_string(reading.raw);
    std::uint64_t wide = reading.raw;
    auto narrow = static_cast<std::uint32_t>(wide);
    std::array<char, 64> text{};
    mad_dump_val(static_cast<MAD_FIELDS>(line.library_field), text.data(), text.size(),
                 reading.width > 32 ? static_cast<void*>(&wide) : &narrow);
    return text.data();
}

}  // namespace diag
