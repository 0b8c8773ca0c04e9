// Command lines as getopt_long reads them: short, long, abbreviated, bundled, and after operands.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.hpp"
#include "core/error.hpp"

namespace diag::cli {

struct Option {
    // Only a stock option may be abbreviated, so that an option added later never makes an abbreviation ambiguous.
    enum Origin : std::uint8_t { ours, stock };

    Origin origin;
    std::string names;       // "long" or "long,s"
    std::string value_name;  // empty for a flag
    std::string help;        // empty if the option is accepted for old scripts' sake, and has no effect

    [[nodiscard]] std::string long_name() const { return names.substr(0, names.find(',')); }
};
using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

class CommandLine {
public:
    static Result<CommandLine> parse(const std::vector<std::string>& arguments, const Options& options);

    // Options go by their long names.
    [[nodiscard]] std::size_t count(std::string_view name) const { return values(name).size(); }
    [[nodiscard]] bool has(std::string_view name) const { return count(name) != 0; }
    [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
    [[nodiscard]] std::optional<std::string> value(std::string_view name) const;  // the last one given
    // Throws ThrownError for a value that is no number in the range.
    [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name, std::uint64_t least,
                                                      std::uint64_t most) const;
    // Throws ThrownError for a value that is no length of time, or is 0.
    [[nodiscard]] std::optional<milliseconds> duration(std::string_view name) const;
    // Of several options, the one that came last; empty if none did.
    [[nodiscard]] std::string last_of(std::initializer_list<std::string_view> names) const;

    [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& in_order() const { return given_; }

    // Adds an option as if it stood before all others.
    void add_default(std::string name, std::string value);

    std::vector<std::string> operands;
    bool operand_after_node = false;  // --node stands for an operand, so its place among them counts

private:
    std::vector<std::pair<std::string, std::string>> given_;
};

// For a tool with commands: throws ThrownError if one of `some` was given and is not among those that the command
// takes. Both are long names, with blanks between them.
void refuse_idle_options(const CommandLine& args, std::string_view some, std::string_view taken,
                         std::string_view command);

std::string describe_options(const Options& options);

// Breaks `help` between words to fit the help's width, and indents the lines after the first.
std::string wrapped(std::string_view help, std::size_t indent);

// Throws ThrownError unless `text` is a number in the range. `what` names it in the message.
std::uint64_t number_in(std::string_view text, std::uint64_t least, std::uint64_t most, std::string_view what);

}  // namespace diag::cli
