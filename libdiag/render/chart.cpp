#include "render/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"

namespace diag {

std::vector<std::string> bar_chart(const std::vector<std::optional<double>>& values, double top, unsigned height,
                                   bool utf8) {
    constexpr std::array<std::string_view, 9> blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr std::array<std::string_view, 9> plain{" ", "_", ".", ".", ":", ":", "|", "|", "#"};
    std::vector<std::string> lines(height);
    for (const std::optional<double>& value : values) {
        // Zero is the thinnest bar, so that it differs from unknown.
        const long eighths = value ? std::max(1L, top > 0 ? std::lround(*value / top * height * 8) : 0) : 0;
        for (unsigned row = 0; row < height; ++row) {
            const long filled = std::clamp(eighths - (8L * (height - 1 - row)), 0L, 8L);
            lines[row] += (utf8 ? blocks : plain).at(static_cast<std::size_t>(filled));
        }
    }
    return lines;
}

}  // namespace diag
