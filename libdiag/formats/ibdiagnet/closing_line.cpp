#include "formats/ibdiagnet/closing_line.hpp"

#include <fmt/format.h>

#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag::ibdiagnet {
namespace {

bool is_comment(std::string_view line, std::string_view start) {
    line = trim(line);
    return line.starts_with('#') && starts_with_any_case(trim(line.substr(1)), start);
}

}  // namespace

bool is_closing_line(std::string_view line) { return is_comment(line, "File closed at"); }

Result<void> check_closing_line(std::string_view text, std::string_view file) {
    // Versions that write no closing line do not write this opening one either.
    bool is_open = false;
    for (const std::string_view line : Lines(text)) {
        if (is_comment(line, "File created at")) is_open = true;
        if (is_closing_line(line)) is_open = false;
    }
    if (!is_open) return {};

    return Error{Cause::bad_input,
                 fmt::format("{}: it lacks the line \"# File closed at\" with which ibdiagnet ends it", file),
                 "The file is cut short, or is still being written"};
}

}  // namespace diag::ibdiagnet
