// ibccconfig's operations, and the change that the values of each describe.
#pragma once

#include <variant>

#include "mad/congestion_control.hpp"

namespace diag::cli {

struct SwitchPortChange {
    PortNumber port = 0;
    cc::SwitchPortElement element{};
};

struct TableBlockChange {
    std::uint32_t number = 0;
    cc::CongestionControlTable block{};
    std::size_t entries = 0;  // that were given
};

using CongestionChange = std::variant<cc::CongestionKeyInfo, cc::SwitchCongestionSetting, SwitchPortChange,
                                      cc::CACongestionSetting, TableBlockChange>;

struct CongestionOperation {
    Attribute attribute;
    const char* alias;
    const char* values;  // their names, for help and errors
    std::size_t least, most;
    CongestionChange (*convert)(std::span<const std::string> values);

    // Throws ThrownError for a wrong number of values, and for one that does not fit its field.
    [[nodiscard]] CongestionChange parse(std::span<const std::string> given) const;
};

std::span<const CongestionOperation> congestion_operations();

// By name or alias, in any case. Throws ThrownError if there is none.
const CongestionOperation& congestion_operation(std::string_view name);

}  // namespace diag::cli
