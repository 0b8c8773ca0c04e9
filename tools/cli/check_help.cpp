#include "cli/check_help.hpp"

#include "core/near_miss.hpp"
#include "render/table.hpp"

namespace diag::cli {

Checks known_checks(std::string_view word) {
    if (Checks checks = checks_named(word); !checks.empty()) return checks;

    std::vector<std::string> known;
    for (const CheckFamily& family : check_families()) known.emplace_back(family.name);
    for (const Check* check : all_checks()) known.emplace_back(check->name);
    fail({Cause::usage, quote(word) + " is no check" + did_you_mean(word, known), "ibdoctor --list-checks lists them"});
}

std::vector<std::pair<std::string, std::string>> explanation_of(const Check& check) {
    std::vector<std::pair<std::string, std::string>> paragraphs;
    paragraphs.emplace_back(check.name, check.finds);
    paragraphs.emplace_back("Trigger", check.trigger);
    paragraphs.emplace_back("Usual causes", check.causes);
    paragraphs.emplace_back("Remedy", check.remedy);

    std::vector<std::string> options;
    for (const Threshold* each : check.thresholds)
        options.push_back(fmt::format("--{}{}", each->name, each->usual ? fmt::format(" ({})", *each->usual) : ""));
    if (!options.empty()) paragraphs.emplace_back("Thresholds", join(options, ", "));
    return paragraphs;
}

void list_checks(Tool& tool) {
    Table table({"CHECK", "FAMILY", "FINDS"});
    Value::List records;
    for (const CheckFamily& family : check_families()) {
        for (const Check* check : family.checks) {
            table.add({std::string(check->name), std::string(family.name), std::string(check->finds)});
            records.emplace_back(Record{{"check", check->name}, {"family", family.name}, {"finds", check->finds}});
        }
    }

    tool.write(table.text());
    tool.add("checks", std::move(records));
}

void explain_checks(Tool& tool, std::string_view word) {
    Value::List records;
    for (const Check* check : known_checks(word)) {
        if (!records.empty()) tool.write("\n");
        for (const auto& [heading, text] : explanation_of(*check))
            tool.print("{}\n", wrapped(fmt::format("{}: {}", heading, text), 2));

        records.emplace_back(Record{{"check", check->name},
                                    {"finds", check->finds},
                                    {"trigger", check->trigger},
                                    {"causes", check->causes},
                                    {"remedy", check->remedy}});
    }
    tool.add("checks", std::move(records));
}

}  // namespace diag::cli
