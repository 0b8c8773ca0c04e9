// ibdiag.conf: the defaults that all tools share with their stock namesakes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/clock.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/log.hpp"

namespace diag {

inline constexpr std::string_view default_config_path = "/etc/infiniband-diags/ibdiag.conf";
inline constexpr std::uint64_t max_timeout_ms = 2'147'483'646;

inline constexpr std::uint64_t max_mads_per_second = 10'000'000;

struct Config {
    std::string device;              // empty: choose
    std::optional<PortNumber> port;  // none: choose
    milliseconds timeout{1000};
    bool ask_fdr10 = true;
    std::uint64_t m_key = 0;
    std::uint64_t sa_key = 0;
    std::string host_pattern;
    std::string m_key_file;
    unsigned mads_per_second = 0;
};

// Lines that set nothing we know are passed over with a notice. A bad value is an error, and is never echoed.
Result<Config> parse_config(std::string_view content, std::string_view file, const Log& log);

// A file that is missing or closed to this user gives the defaults, as it does for the stock tools.
Result<Config> load_config(const std::string& path, const Log& log);

}  // namespace diag
