// Slurm's host lists, such as gpu[01-16,20],login1.
#pragma once

#include <vector>

#include "core/error.hpp"

namespace diag {

inline constexpr std::size_t max_host_list = 200'000;
inline constexpr std::size_t max_host_name = 255;

// Letters, digits, '-', '_' and '.'.
bool is_host_name(std::string_view name);
// Also no word that Slurm reserves, and nothing that a command would take for an option or a path.
bool is_safe_name(std::string_view name);

// The names in order, each once. Blanks and line ends separate as commas do.
Result<std::vector<std::string>> parse_host_list(std::string_view text);
std::string to_host_list(std::vector<std::string> names);

}  // namespace diag
