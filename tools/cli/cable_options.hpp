// The options of the tools that read cables.
#pragma once

#include "cli/tool.hpp"
#include "collect/cable_survey.hpp"
#include "fabric/cable/ber_limits.hpp"

namespace diag::cli {

inline Options cable_options() {
    return {{Option::ours, "vendor-key", "KEY",
             "send this key with the NVIDIA requests that read cables; give x to type it at a prompt"},
            {Option::ours, "vendor-key-file", "FILE",
             "take each port's vendor key from FILE, which has a GUID and a key on each line"},
            {Option::ours, "ber-limits", "FILE",
             "take the limits for bit error rates from this CSV file instead of the built-in table"}};
}

inline VendorKeys vendor_keys(const CommandLine& args) {
    VendorKeys keys;
    if (const auto key = args.value("vendor-key")) keys.usual = key_from(*key, "vendor key");
    if (const auto path = args.value("vendor-key-file"))
        keys.by_port = parse_port_keys(read_file(*path, max_key_file_size).or_throw(), *path).or_throw();
    return keys;
}

inline BerLimits ber_limits(const CommandLine& args) {
    const auto path = args.value("ber-limits");
    return path ? parse_ber_limits(read_file(*path, mebibyte).or_throw(), *path).or_throw() : default_ber_limits();
}

}  // namespace diag::cli
