#include "analysis/error_rules.hpp"

#include "core/settings_file.hpp"
#include "core/text.hpp"

namespace diag {

Result<Thresholds> parse_thresholds(std::string_view content, std::string_view file, const Log& log) {
    Thresholds thresholds;
    for (const Setting& setting : parse_settings(content)) {
        const auto counter = find_counter(setting.key.substr(0, setting.key.find_first_of(" \t:,")));
        if (!counter) {
            log.notice(setting.error(file, quote(setting.key) + " is no counter; line ignored").message);
            continue;
        }
        const auto limit = parse_number(setting.value);
        if (!limit)
            return setting.error(file, "the threshold must be a whole number")
                .with_hint("A line reads: SymbolErrorCounter=10");
        thresholds.emplace_back(*counter, *limit);
    }
    return thresholds;
}

std::vector<Counter> ErrorRules::exceeded(const CounterSet& counters) const {
    std::vector<Counter> found;
    for (const CounterSpec& spec : all_counters()) {
        const auto reading = counters[spec.id];

        if (!spec.is_scanned() || !reading || std::ranges::find(suppressed, spec.id) != suppressed.end()) continue;
        std::uint64_t limit = 0;
        for (const auto& [counter, threshold] : thresholds) {
            if (counter == spec.id) limit = threshold;
        }
        if (reading->raw > limit) found.push_back(spec.id);
    }
    return found;
}

}  // namespace diag
