// The two names of fmt 8 that we use, for the fmt 6 of RHEL 8, where every format is read at run time.
#pragma once

#include <fmt/format.h>

#if FMT_VERSION < 80000
namespace fmt {
inline string_view runtime(string_view format) { return format; }
template <typename...>
using format_string = string_view;
}  // namespace fmt
#endif
