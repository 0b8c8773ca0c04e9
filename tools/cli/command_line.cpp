#include "cli/command_line.hpp"

#include <fmt/format.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "core/text.hpp"
#include "core/time_text.hpp"

namespace diag::cli {
namespace {

namespace po = boost::program_options;

// For "--abbr" or "--abbr=value", the full name and the value. Empty for any other word.
std::pair<std::string, std::string> expand_abbreviation(const std::string& word, const Options& options) {
    if (!word.starts_with("--") || word.size() == 2) return {};
    const auto equals = word.find('=');
    const std::string prefix = word.substr(2, equals == std::string::npos ? equals : equals - 2);
    std::vector<std::string> matches;
    for (const Option& option : options) {
        if (option.long_name() == prefix) return {};
        if (option.origin == Option::stock && option.long_name().starts_with(prefix))
            matches.push_back(option.long_name());
    }
    if (matches.empty()) return {};
    if (matches.size() > 1)
        fail({Cause::usage, fmt::format("{} could be --{}", quote("--" + prefix), join(matches, " or --"))});
    return {matches.front(), equals == std::string::npos ? "" : word.substr(equals + 1)};
}

}  // namespace

std::string wrapped(std::string_view help, std::size_t indent) {
    constexpr std::size_t width = 100;
    std::string text;
    std::size_t column = indent;
    for (const std::string_view word : words_in(help)) {
        if (column > indent) {
            const bool fits = column + 1 + word.size() <= width;
            text += fits ? " " : "\n" + std::string(indent, ' ');
            column = fits ? column + 1 : indent;
        }
        text += word;
        column += word.size();
    }
    return text;
}

Options operator+(Options first, const Options& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Result<CommandLine> CommandLine::parse(const std::vector<std::string>& arguments, const Options& options) {
    po::options_description description;
    for (const Option& option : options) {
        if (option.value_name.empty()) {
            description.add_options()(option.names.c_str(), "");
        } else {
            description.add_options()(option.names.c_str(), po::value<std::string>(), "");
        }
    }

    try {
        const auto parsed =
            po::command_line_parser(arguments)
                .options(description)
                .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing)
                .extra_parser([&](const std::string& word) { return expand_abbreviation(word, options); })
                .run();

        CommandLine line;
        for (const po::option& option : parsed.options) {
            const std::string value = option.value.empty() ? "" : option.value.front();
            if (option.string_key.empty() || option.string_key == "node")
                line.operand_after_node = option.string_key.empty();
            if (option.string_key.empty()) {
                line.operands.push_back(value);
            } else {
                line.given_.emplace_back(option.string_key, value);
            }
        }
        return line;
    } catch (const po::unknown_option& error) {
        // Without what follows '=': it could be a key.
        return Error{Cause::usage, "there is no option " + quote(split(error.get_option_name(), '=').front())};
    } catch (const po::error& error) {
        return Error{Cause::usage, error.what()};
    } catch (const ThrownError& failure) {
        return failure.error();
    }
}

std::vector<std::string> CommandLine::values(std::string_view name) const {
    std::vector<std::string> found;
    for (const auto& [given_name, given_value] : given_) {
        if (given_name == name) found.push_back(given_value);
    }
    return found;
}

std::optional<std::string> CommandLine::value(std::string_view name) const {
    const auto all = values(name);
    return all.empty() ? std::nullopt : std::optional(all.back());
}

std::optional<std::uint64_t> CommandLine::number(std::string_view name, std::uint64_t least, std::uint64_t most) const {
    const auto text = value(name);
    return text ? std::optional(number_in(*text, least, most, fmt::format("--{}", name))) : std::nullopt;
}

std::optional<milliseconds> CommandLine::duration(std::string_view name) const {
    const auto text = value(name);
    if (!text) return std::nullopt;
    const auto span = parse_duration(*text);
    if (!span) fail(span.error().in(fmt::format("--{}", name)));
    if (span->count() == 0) fail({Cause::bad_input, fmt::format("--{} must be at least a millisecond", name)});
    return *span;
}

std::string CommandLine::last_of(std::initializer_list<std::string_view> names) const {
    std::string last;
    for (const auto& entry : given_) {
        if (std::ranges::find(names, entry.first) != names.end()) last = entry.first;
    }
    return last;
}

void CommandLine::add_default(std::string name, std::string value) {
    given_.emplace(given_.begin(), std::move(name), std::move(value));
}

void refuse_idle_options(const CommandLine& args, std::string_view some, std::string_view taken,
                         std::string_view command) {
    for (const std::string_view option : words_in(some)) {
        if (args.has(option) && std::ranges::count(words_in(taken), option) == 0)
            fail({Cause::usage, fmt::format("--{} does not go with {}", option, command)});
    }
}

std::string describe_options(const Options& options) {
    constexpr std::size_t column = 31;
    std::string text;
    for (const Option& option : options) {
        const std::string name = option.long_name();
        const std::string letter = name == option.names ? "" : "-" + option.names.substr(name.size() + 1) + ",";
        std::string line = fmt::format("  {:<3} --{}", letter, trim(name + " " + option.value_name));
        // At least two blanks stand before the help, so that it is never taken for the name of a value.
        if (!option.help.empty())
            line +=
                line.size() + 2 <= column ? std::string(column - line.size(), ' ') : "\n" + std::string(column, ' ');
        text += line + wrapped(option.help, column) + "\n";
    }
    return text;
}

std::uint64_t number_in(std::string_view text, std::uint64_t least, std::uint64_t most, std::string_view what) {
    const auto value = parse_number(trim(text));
    if (!value || *value < least || *value > most) {
        fail({Cause::bad_input,
              fmt::format("{} must be a number from {} to {}, not {}", what, least, most, quote(text))});
    }
    return *value;
}

}  // namespace diag::cli
