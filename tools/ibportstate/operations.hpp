// The operations on ibportstate's command line.
#pragma once

#include "query/port_change.hpp"

namespace diag::cli {

PortChange parse_operations(std::span<const std::string> words);

}  // namespace diag::cli
