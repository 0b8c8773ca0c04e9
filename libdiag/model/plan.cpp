#include "model/plan.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag {
namespace {

// What a lane is sold as, in the order of Speed.
constexpr std::array<double, 10> lane_gbps{0, 2.5, 5, 10, 10, 14, 25, 50, 100, 200};

double sold_as(LinkRate rate) { return rate.lanes * lane_gbps.at(static_cast<std::size_t>(rate.speed)); }

bool is_width(std::uint64_t lanes) { return lanes == 1 || lanes == 2 || lanes == 4 || lanes == 8 || lanes == 12; }

bool is_sold(std::uint64_t gbps) {
    return std::ranges::any_of(lane_gbps, [&](double lane) {
        const double lanes = lane == 0 ? 0 : static_cast<double>(gbps) / lane;
        return lanes <= 12 && lanes == static_cast<unsigned>(lanes) && is_width(static_cast<unsigned>(lanes));
    });
}

}  // namespace

std::string_view name_of(PlanRow::Kind kind) {
    return std::array<std::string_view, 3>{"cable", "remark", "unclear"}.at(static_cast<std::size_t>(kind));
}

std::vector<std::string> tokens_of(std::string_view text) {
    std::vector<std::string> tokens;
    enum class Run : std::uint8_t { none, letters, digits } last = Run::none;
    for (const char c : lower_case(text)) {
        const bool is_letter = (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80;
        const Run otherwise = c >= '0' && c <= '9' ? Run::digits : Run::none;
        const Run run = is_letter ? Run::letters : otherwise;
        if (run != Run::none && run != last) tokens.emplace_back();
        if (run != Run::none) tokens.back() += c;
        last = run;
    }
    return tokens;
}

bool PlannedRate::admits(LinkRate rate) const {
    return (parts.lanes == 0 || parts.lanes == rate.lanes) &&
           (parts.speed == Speed::unknown || parts.speed == rate.speed) && (gbps == 0 || gbps == sold_as(rate));
}

bool PlannedRate::is_above(LinkRate rate) const {
    if (gbps != 0 && gbps != sold_as(rate)) return gbps > sold_as(rate);
    const LinkRate whole{parts.lanes == 0 ? rate.lanes : parts.lanes,
                         parts.speed == Speed::unknown ? rate.speed : parts.speed};
    return whole.data_gbps() > rate.data_gbps();
}

std::string PlannedRate::text() const {
    std::vector<std::string> words;
    if (parts.lanes != 0) words.push_back(fmt::format("{}X", parts.lanes));
    if (parts.speed != Speed::unknown) words.emplace_back(name_of(parts.speed));
    if (gbps != 0 && !parts.known()) words.push_back(fmt::format("{} Gb/s", gbps));
    return join(words, " ");
}

std::optional<PlannedRate> PlannedRate::parse(std::string_view text) {
    PlannedRate rate;
    std::string plain = lower_case(trim(text));
    if (plain.ends_with(".0")) plain.resize(plain.size() - 2);
    if (plain.ends_with(",000") || plain.ends_with(".000")) plain.erase(plain.size() - 4, 1);

    std::vector<std::string> tokens = tokens_of(plain);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        const std::string next = at + 1 < tokens.size() ? tokens[at + 1] : "";
        const auto number = parse_decimal(tokens[at]);
        // In "4xHDR" the x and the speed are one run of letters; in "4XDR" there is no x of its own.
        const bool leads_speed = next.size() == 4 && next[0] == 'x' && parse_speed(next.substr(1)) != Speed::unknown;
        if (number && (next == "x" || leads_speed)) {
            if (!is_width(*number)) return std::nullopt;
            rate.parts.lanes = static_cast<std::uint8_t>(*number);
            tokens[at + 1].erase(0, 1);
        } else if (number) {
            const std::uint64_t gbps = *number >= 2500 && *number % 1000 == 0 ? *number / 1000 : *number;
            if (!is_sold(gbps) || (rate.gbps != 0 && rate.gbps != gbps)) return std::nullopt;
            rate.gbps = static_cast<unsigned>(gbps);
        } else if (tokens[at] == "fdr" && next == "10") {
            rate.parts.speed = Speed::fdr10;
            ++at;
        } else if (parse_speed(tokens[at]) != Speed::unknown) {
            rate.parts.speed = parse_speed(tokens[at]);
        }
    }
    return rate.empty() ? std::nullopt : std::optional(rate);
}

}  // namespace diag
