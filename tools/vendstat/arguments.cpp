#include "vendstat/arguments.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag::cli {

nvidia::GroupSelects parse_group_selects(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, ',');
    nvidia::GroupSelects selects{};
    for (std::size_t group = 0; group < selects.size(); ++group) {
        const auto value = parts.size() == selects.size() ? parse_decimal(trim(parts[group])) : std::nullopt;
        if (!value || *value > UINT8_MAX)
            fail({Cause::usage, "-c takes two decimal numbers from 0 to 255, such as 0,1, not " + quote(text)});
        selects[group] = static_cast<std::uint8_t>(*value);
    }
    return selects;
}

nvidia::ConfigRecords parse_config_records(const std::vector<std::string>& texts, Method method) {
    const bool is_set = method == Method::set;
    const char* option = is_set ? "-W" : "-R";
    if (texts.size() > nvidia::most_config_records)
        fail({Cause::usage, fmt::format("{} may be given at most {} times", option, nvidia::most_config_records)});

    nvidia::ConfigRecords records;
    for (const std::string& text : texts) {
        std::vector<std::string_view> parts = split(text, ',');
        const std::size_t with_mask = is_set ? 3 : 2;
        if (parts.size() + 1 == with_mask) parts.emplace_back("ffffffff");
        if (parts.size() != with_mask) {
            fail({Cause::usage, fmt::format("{} takes {}, not {}", option,
                                            is_set ? "ADDRESS,VALUE[,MASK]" : "ADDRESS[,MASK]", quote(text))});
        }

        const auto word = [&](std::string_view part, const char* name) {
            const auto value = parse_hex(trim(part));
            if (!value || *value > UINT32_MAX) {
                fail({Cause::usage, fmt::format("the {} of {} must be a hex number of at most 32 bits, not {}", name,
                                                option, quote(part))});
            }
            return static_cast<std::uint32_t>(*value);
        };
        records.push_back(
            {word(parts[0], "address"), is_set ? word(parts[1], "value") : 0, word(parts.back(), "mask")});
    }
    return records;
}

}  // namespace diag::cli
