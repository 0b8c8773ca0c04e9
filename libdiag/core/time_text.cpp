#include "core/time_text.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "core/text.hpp"

namespace diag {
namespace {

struct TimeUnit {
    std::string_view letter, abbreviation, name;
    std::int64_t milliseconds;
};
constexpr std::array<TimeUnit, 7> units{{{"y", "yr", "year", 31'536'000'000},
                                         {"w", "wk", "week", 604'800'000},
                                         {"d", "dy", "day", 86'400'000},
                                         {"h", "hr", "hour", 3'600'000},
                                         {"m", "min", "minute", 60'000},
                                         {"s", "sec", "second", 1000},
                                         {"ms", "msec", "millisecond", 1}}};

std::optional<std::int64_t> unit_named(std::string_view word) {
    const std::string_view singular = word.ends_with('s') ? word.substr(0, word.size() - 1) : word;
    for (const TimeUnit& unit : units) {
        if (word == unit.letter || singular == unit.abbreviation || singular == unit.name) return unit.milliseconds;
    }
    return std::nullopt;
}

std::time_t to_time_t(WallTime time) { return std::chrono::floor<seconds>(time).time_since_epoch().count(); }

std::tm local_fields(WallTime time) {
    const std::time_t whole = to_time_t(time);
    std::tm fields{};
    localtime_r(&whole, &fields);
    return fields;
}

WallTime from_local(std::tm fields) {
    fields.tm_isdst = -1;
    return WallTime(seconds(std::mktime(&fields)));
}

// Reads "22:00" or "22:00:05" from the start of `text`, and returns what follows.
const char* read_time_of_day(const char* text, std::tm& fields) {
    const char* rest = strptime(text, "%H:%M", &fields);
    return rest != nullptr && *rest == ':' ? strptime(rest, ":%S", &fields) : rest;
}

std::optional<WallTime> parse_date(const std::string& text) {
    std::tm fields{};
    const char* rest = strptime(text.c_str(), "%Y-%m-%d", &fields);
    if (rest == nullptr || fields.tm_year < 70) return std::nullopt;
    const auto month = std::chrono::month(static_cast<unsigned>(fields.tm_mon) + 1);
    if (!(std::chrono::year(fields.tm_year + 1900) / month / fields.tm_mday).ok()) return std::nullopt;
    if (*rest == ' ' || *rest == 't') rest = read_time_of_day(rest + 1, fields);
    if (rest == nullptr) return std::nullopt;

    std::string_view tail = rest;
    milliseconds fraction{};
    if (tail.starts_with('.')) {
        const std::string digits(tail.substr(1, tail.find_first_not_of("0123456789", 1) - 1));
        fraction = milliseconds(parse_decimal((digits + "000").substr(0, 3)).value_or(0));
        tail.remove_prefix(digits.size() + 1);
    }
    const std::string zone(trim(tail));
    if (zone.empty()) return from_local(fields) + fraction;
    std::tm offset{};
    if (zone != "z" && zone != "utc") {
        rest = strptime(zone.c_str(), "%z", &offset);
        if (rest == nullptr || *rest != '\0') return std::nullopt;
    }
    return WallTime(seconds(timegm(&fields) - offset.tm_gmtoff)) + fraction;
}

// "tuesday", "tue 22:00" or "last tuesday": the latest such day, which only without "last" may be today.
std::optional<WallTime> parse_weekday(std::string_view text, std::tm today) {
    constexpr auto names =
        std::to_array<std::string_view>({"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"});
    const bool is_last = text.starts_with("last ");
    text = trim(text.substr(is_last ? 5 : 0));

    const std::string_view name = text.substr(0, text.find_first_of(" ,"));
    const auto* found = std::ranges::find_if(names, [&](std::string_view each) { return each.starts_with(name); });
    if (name.size() < 3 || found == names.end()) return std::nullopt;

    const int days_back = (today.tm_wday - static_cast<int>(found - names.begin()) + 7) % 7;
    today.tm_mday -= days_back == 0 && is_last ? 7 : days_back;

    const std::string time(trim(text.substr(std::min(name.size() + 1, text.size()))));
    const char* rest = time.empty() ? "" : read_time_of_day(time.c_str(), today);
    return rest != nullptr && *rest == '\0' ? std::optional(from_local(today)) : std::nullopt;
}

}  // namespace

Result<milliseconds> parse_duration(std::string_view text) {
    const Error error{Cause::bad_input, quote(text) + " is not a length of time",
                      "Write it as in 500ms, 90s, 5m, 2h or 30d"};

    const std::string lower = lower_case(trim(text));
    double total = 0;
    std::string_view rest = lower;
    do {
        double count = 0;
        const auto [stop, problem] = std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed);
        if (problem != std::errc{} || !(count >= 0)) return error;

        const bool is_first = rest.size() == lower.size();
        rest = trim({stop, rest.end()});
        const std::string_view word = rest.substr(0, rest.find_first_of(" 0123456789"));
        const auto unit = rest.empty() && is_first ? 1000 : unit_named(word);
        if (!unit) return error;
        total += count * static_cast<double>(*unit);
        rest = trim(rest.substr(word.size()));
    } while (!rest.empty());

    if (!(total <= 100.0 * units.front().milliseconds)) return error.with_hint("The limit is 100 years");
    return milliseconds(std::llround(total));
}

Result<WallTime> parse_moment(std::string_view text, WallTime now) {
    const std::string word = lower_case(trim(text));
    if (word == "now") return now;

    std::tm day = local_fields(now);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    for (const auto& [name, days_back] : {std::pair<std::string_view, int>{"today", 0}, {"yesterday", 1}, {"", 0}}) {
        if (!word.starts_with(name) || word.empty()) continue;
        std::tm fields = day;
        fields.tm_mday -= days_back;
        const char* rest = word == name ? "" : read_time_of_day(word.c_str() + name.size(), fields);
        if (rest == nullptr || *rest != '\0') continue;
        if (name.empty() && from_local(fields) > now) --fields.tm_mday;
        return from_local(fields);
    }

    if (const auto weekday = parse_weekday(word, day)) return *weekday;
    if (const auto date = parse_date(word)) return *date;
    if (word.starts_with('@')) {
        if (const auto span = parse_duration(word.substr(1) + "s")) return WallTime(*span);
    }

    std::string_view back = word;
    if (back.ends_with("ago")) back.remove_suffix(3);
    if (back.starts_with('-')) back.remove_prefix(1);
    // A bare number could be a year, seconds back, or seconds since 1970.
    if (const auto span = parse_duration(back); span && !parse_decimal(trim(back))) return now - *span;
    return Error{Cause::bad_input, quote(text) + " is not a time",
                 "Write it as in 8h, 22:00, yesterday, Tuesday, '2026-12-24 22:00' or @1798000000"};
}

std::string to_local_string(WallTime time) {
    const std::tm fields = local_fields(time);
    std::array<char, 40> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &fields)};
}

std::string to_iso_string(WallTime time) {
    const std::time_t whole = to_time_t(time);
    std::tm fields{};
    gmtime_r(&whole, &fields);
    std::array<char, 40> text{};
    std::strftime(text.data(), text.size(), "%FT%T", &fields);
    return fmt::format("{}.{:03}Z", text.data(), (time - WallTime(seconds(whole))).count());
}

std::string to_rough_string(milliseconds span) {
    for (const TimeUnit& unit : units) {
        const std::int64_t count = span.count() / unit.milliseconds;
        if (count >= 2 || unit.letter == "s") return fmt::format("{} {}{}", count, unit.name, count == 1 ? "" : "s");
    }
    return {};
}

}  // namespace diag
