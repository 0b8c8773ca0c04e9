#include "checks/optics/required_firmware.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace diag {
namespace {

// Tools differ in their leading zeros. Empty if it is no version.
std::vector<std::uint64_t> numbers_of(std::string_view version) {
    std::vector<std::uint64_t> numbers;
    for (const std::string_view part : split(version.substr(0, version.find(' ')), '.')) {
        const auto number = parse_decimal(part);
        if (!number) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

}  // namespace

Result<RequiredFirmware> RequiredFirmware::parse(std::string_view text) {
    const auto cut = std::min(text.find_first_of(":="), text.size());
    const std::string_view psid = trim(text.substr(0, cut));
    std::string_view version = trim(text.substr(std::min(cut + 1, text.size())));
    const bool or_newer = version.ends_with('+');
    if (or_newer) version = trim(version.substr(0, version.size() - 1));

    const auto is_of_a_psid = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    if (psid.empty() || !std::ranges::all_of(psid, is_of_a_psid) || numbers_of(version).size() < 3 ||
        words_in(version).size() != 1)
        return Error{Cause::usage, quote(text) + " is not a PSID and a whole version, as in MT_0000000838:28.43.1014"};
    return RequiredFirmware{std::string(psid), std::string(version), or_newer};
}

bool RequiredFirmware::is_met_by(std::string_view firmware) const {
    return or_newer ? numbers_of(firmware) >= numbers_of(version) : numbers_of(firmware) == numbers_of(version);
}

std::string to_string(const RequiredFirmware& required) {
    return required.psid + ":" + required.version + (required.or_newer ? "+" : "");
}

}  // namespace diag
