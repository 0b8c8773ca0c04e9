#include "core/settings_file.hpp"

#include <fmt/format.h>

#include "core/lines.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

std::string_view without_comment(std::string_view text) {
    for (auto at = text.find('#'); at != std::string_view::npos; at = text.find('#', at + 1)) {
        if (at == 0 || text[at - 1] == ' ' || text[at - 1] == '\t') return trim(text.substr(0, at));
    }
    return text;
}

std::string_view value_in(std::string_view text) {
    if (text.starts_with('"') || text.starts_with('\'')) {
        const auto end = text.find(text.front(), 1);
        if (end != std::string_view::npos && without_comment(trim(text.substr(end + 1))).empty()) {
            return text.substr(1, end - 1);
        }
    }
    return without_comment(text);
}

}  // namespace

Error Setting::error(std::string_view file, std::string_view problem) const {
    return {Cause::bad_input, fmt::format("{}:{}: {}", file, line, problem)};
}

std::vector<Setting> parse_settings(std::string_view content) {
    std::vector<Setting> settings;
    const std::string text = normalize_text(content);
    std::size_t number = 0;
    for (std::string_view line : Lines(text)) {
        ++number;
        line = trim(line);
        const std::string_view code = without_comment(line);
        if (code.empty()) continue;
        const auto equals = code.find('=');
        Setting setting{number, lower_case(trim(code.substr(0, equals))), "", equals != std::string_view::npos};
        if (setting.has_value) setting.value = value_in(trim(line.substr(equals + 1)));
        settings.push_back(std::move(setting));
    }
    return settings;
}

std::optional<bool> parse_boolean(std::string_view text) {
    const std::string word = lower_case(text);
    if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
    if (word == "false" || word == "no" || word == "off" || word == "0") return false;
    return std::nullopt;
}

}  // namespace diag
