#include "cli/options_file.hpp"

#include <algorithm>

#include "core/settings_file.hpp"
#include "core/text.hpp"

namespace diag::cli {

std::vector<std::pair<std::string, std::string>> parse_options_file(std::string_view content, std::string_view file,
                                                                    const Options& options, const Log& log) {
    std::vector<std::pair<std::string, std::string>> given;
    bool at_top = true;
    for (Setting& setting : parse_settings(content)) {
        if (setting.key.starts_with("--")) setting.key.erase(0, 2);
        std::ranges::replace(setting.key, '_', '-');

        const auto option_named = [&](std::string_view name) {
            return std::ranges::find_if(
                options, [&](const Option& option) { return equals_any_case(option.long_name(), name); });
        };
        const auto option = option_named(setting.key);
        const std::string_view first_word = split(setting.key, ' ').front();

        // One word could be a misspelt flag. Several words are a title, unless they are an option without its '='.
        const bool is_title = setting.key.starts_with('[') ||
                              (first_word != setting.key && (option_named(first_word) == options.end() ||
                                                             option_named(first_word)->value_name.empty()));
        if (at_top && !setting.has_value && is_title) {
            log.verbose(setting.error(file, "taken for a title").message);
            continue;
        }
        at_top = false;

        if (option == options.end())
            fail(setting.error(file, quote(setting.key) + " is no option")
                     .with_hint("A line is name=value, with the names of --help"));
        if (!option->value_name.empty()) {
            if (setting.value.empty()) fail(setting.error(file, setting.key + " needs a value"));
            given.emplace_back(option->long_name(), setting.value);
            continue;
        }

        const auto enabled = setting.has_value ? parse_boolean(setting.value) : true;
        if (!enabled) fail(setting.error(file, setting.key + " must be yes or no"));
        if (*enabled) given.emplace_back(option->long_name(), "");
    }
    return given;
}

std::vector<std::pair<std::string, std::string>> read_options_file(const Tool& tool, const char* default_path,
                                                                   const Options& options, const char* named_by) {
    const std::string path = tool.args.value(named_by).value_or(default_path);
    auto content = read_file(path, max_settings_size);
    if (!content && !tool.args.has(named_by) && content.error().cause == Cause::not_found) return {};
    return parse_options_file(std::move(content).or_throw(), path, options, tool.log);
}

}  // namespace diag::cli
