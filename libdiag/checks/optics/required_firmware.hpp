// The firmware that a site requires.
#pragma once

#include <string>

#include "core/error.hpp"

namespace diag {

struct RequiredFirmware {
    std::string psid;
    std::string version;
    bool or_newer = false;

    // "MT_0000000838:28.43.1014", with a + at the end if newer ones will do.
    static Result<RequiredFirmware> parse(std::string_view text);

    [[nodiscard]] bool is_met_by(std::string_view firmware) const;
};

std::string to_string(const RequiredFirmware& required);  // as `parse` takes it

}  // namespace diag
