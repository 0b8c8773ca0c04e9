// The options of the tools that read cables.
#pragma once

#include "cli/tool.hpp"
#include "formats/ber_limits_file.hpp"
#include "model/ber_limits.hpp"
#include "workflows/cable_survey.hpp"

namespace diag::cli {

inline Options vendor_key_options() {
    return {{Option::ours, "vendor-key", "KEY",
             "send this key with the requests for NVIDIA's registers; give x to type it at a prompt"},
            {Option::ours, "vendor-key-file", "FILE",
             "take each port's vendor key from FILE, which has a GUID and a key on each line"}};
}

inline Options cable_options() {
    return vendor_key_options() +
           Options{{Option::ours, "ber-limits", "FILE",
                    "take the limits for bit error rates from this CSV file instead of the built-in table"}};
}

inline VendorKeys vendor_keys(const CommandLine& args) {
    VendorKeys keys;
    if (const auto key = args.value("vendor-key")) keys.usual = key_from(*key, "vendor key");
    if (const auto path = args.value("vendor-key-file"))
        keys.by_port = parse_port_keys(read_file(*path, max_key_file_size).or_throw(), *path).or_throw();
    return keys;
}

inline std::optional<BerLimits> given_ber_limits(const CommandLine& args) {
    const auto path = args.value("ber-limits");
    if (!path) return std::nullopt;
    return parse_ber_limits(read_file(*path, mebibyte).or_throw(), *path).or_throw();
}

inline BerLimits ber_limits(const CommandLine& args) { return given_ber_limits(args).value_or(default_ber_limits()); }

}  // namespace diag::cli
