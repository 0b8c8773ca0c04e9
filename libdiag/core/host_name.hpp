// This machine's name.
#pragma once

#include <string>

namespace diag {

std::string host_name();

}  // namespace diag
