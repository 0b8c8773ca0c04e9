#include "model/ethernet.hpp"

#include "core/text.hpp"

namespace diag {

std::string mask_text(unsigned mask) {
    std::vector<std::string> numbers;
    for (unsigned priority = 0; priority < 8; ++priority) {
        if ((mask >> priority & 1) != 0) numbers.push_back(std::to_string(priority));
    }
    return mask == 0 ? "off" : "on for priority " + join(numbers, ", ");
}

}  // namespace diag
