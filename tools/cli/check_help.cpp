#include "cli/check_help.hpp"

#include "checks/checks.hpp"
#include "core/near_miss.hpp"
#include "core/text.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

constexpr std::string_view help_text =
#include "checks.inc"
    ;

// From "NAME: " to the blank line.
std::string_view entry_for(std::string_view name) {
    const auto start = help_text.find(fmt::format("\n{}: ", name));
    if (start == std::string_view::npos) return "";
    return help_text.substr(start + 1, help_text.find("\n\n", start + 1) - start - 1);
}

}  // namespace

CheckHelp help_for_check(std::string_view name) {
    std::vector<std::string> parts;
    for (const std::string_view line : split(trim(entry_for(name)), '\n')) {
        if (line.starts_with(' ')) {
            parts.back().append(" ").append(trim(line));
        } else {
            parts.emplace_back(trim(line.substr(line.find(':') + 1)));
        }
    }
    parts.resize(4);
    return {parts[0], parts[1], parts[2], parts[3]};
}

std::vector<std::string_view> checks_named(std::string_view word) {
    std::vector<std::string_view> names;
    std::vector<std::string> known;
    for (const CheckFamily& family : check_families()) {
        known.emplace_back(family.name);
        for (const Check& check : family.checks) {
            known.emplace_back(check.name);
            if (word == "all" || equals_any_case(word, family.name) || equals_any_case(word, check.name))
                names.push_back(check.name);
        }
    }
    if (names.empty())
        fail({Cause::usage, quote(word) + " is no check" + did_you_mean(word, known),
              "ibdoctor --list-checks lists them"});
    return names;
}

void list_checks(Tool& tool) {
    Table table({"CHECK", "FAMILY", "FINDS"});
    Value::List records;
    for (const CheckFamily& family : check_families()) {
        for (const Check& check : family.checks) {
            const std::string finds = help_for_check(check.name).finds;
            table.add({std::string(check.name), std::string(family.name), finds});
            records.emplace_back(Record{{"check", check.name}, {"family", family.name}, {"finds", finds}});
        }
    }
    tool.write(table.text());
    tool.add("checks", std::move(records));
}

void explain_checks(Tool& tool, std::string_view word) {
    Value::List records;
    for (const std::string_view name : checks_named(word)) {
        const CheckHelp help = help_for_check(name);
        tool.print("{}{}\n", records.empty() ? "" : "\n", trim(entry_for(name)));
        records.emplace_back(Record{{"check", name},
                                    {"finds", help.finds},
                                    {"trigger", help.trigger},
                                    {"causes", help.causes},
                                    {"remedy", help.remedy}});
    }
    tool.add("checks", std::move(records));
}

}  // namespace diag::cli
