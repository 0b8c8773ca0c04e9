// The values of vendstat's options. Each function throws ThrownError for one that is malformed or too wide.
#pragma once

#include "mad/nvidia.hpp"

namespace diag::cli {

nvidia::GroupSelects parse_group_selects(std::string_view text);

// "ADDRESS[,MASK]" for a Get and "ADDRESS,VALUE[,MASK]" for a Set, all in hex.
nvidia::ConfigRecords parse_config_records(const std::vector<std::string>& texts, Method method);

}  // namespace diag::cli
