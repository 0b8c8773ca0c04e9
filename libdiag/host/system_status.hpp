// What this host tells other hosts about itself.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace diag {

// "host.domain" with the NIS domain, which Linux gives as "(none)" unless one is set.
std::string host_and_domain();

// A field is empty where the architecture does not report it.
struct Processor {
    std::string model{};
    std::string mhz{};

    bool operator==(const Processor&) const = default;
};

std::vector<Processor> parse_cpuinfo(std::string_view text);
Result<std::vector<Processor>> read_processors();

}  // namespace diag
