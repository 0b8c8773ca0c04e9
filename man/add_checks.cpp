// Copies ibdoctor's manual page from standard input, and fills in the checks and their thresholds.
#include <iostream>

#include "cli/check_help.hpp"
#include "cli/check_options.hpp"

namespace diag::cli {
namespace {

std::string roff(std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped += c == '-' ? "\\-" : std::string(1, c);
    return escaped;
}

void write_thresholds() {
    for (const Option& option : threshold_options()) {
        std::string help = option.help;
        help[0] = static_cast<char>(std::toupper(help[0]));
        std::cout << ".TP\n.B " << roff("--" + option.names) << ' ' << lower_case(option.value_name) << '\n'
                  << roff(help) << ".\n";
    }
}

void write_check(const Check& check) {
    for (const auto& [heading, text] : explanation_of(check))
        std::cout << (heading == check.name ? ".TP\n.B " + roff(heading) + "\nFinds" : ".br\n" + heading) << ": "
                  << roff(text) << '\n';
}

void write_checks() {
    for (const CheckFamily& family : check_families()) {
        std::cout << ".SS " << family.name << '\n';
        for (const Check* check : family.checks) write_check(*check);
    }
}

}  // namespace
}  // namespace diag::cli

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        if (line == ".THRESHOLDS") {
            diag::cli::write_thresholds();
        } else if (line == ".CHECKS") {
            diag::cli::write_checks();
        } else {
            std::cout << line << '\n';
        }
    }
    return std::cout.flush() ? 0 : 1;
}
