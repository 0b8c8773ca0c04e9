#include "formats/logs/prefixes.hpp"

#include "core/text.hpp"

namespace diag::logs {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// In a `pattern`, 9 stands for a digit and ? for anything.
bool starts_like(std::string_view text, std::string_view pattern) {
    const auto fits = [](char wanted, char c) { return wanted == '9' ? is_digit(c) : wanted == '?' || wanted == c; };
    return text.size() >= pattern.size() && std::ranges::equal(pattern, text.substr(0, pattern.size()), fits);
}

bool ends_like(std::string_view text, std::string_view pattern) {
    return text.size() >= pattern.size() && starts_like(text.substr(text.size() - pattern.size()), pattern);
}

std::string_view trailing(std::string_view text, bool (*fits)(char)) {
    return {std::find_if_not(text.rbegin(), text.rend(), fits).base(), text.end()};
}

unsigned digits_at(std::string_view text, std::size_t at, std::size_t count) {
    return static_cast<unsigned>(parse_decimal(trim(text.substr(at, count))).value_or(0));
}

bool is_source_file(std::string_view name) {
    constexpr auto endings = std::to_array<std::string_view>({".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".py", ".inl"});
    return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// NCCL has "HOST:PID:TID [GPU]", UCX "[HOST:PID:THREAD]" and Open MPI "[HOST:PID]". The last one is the innermost.
void find_process(std::string_view prefix, Writer& writer) {
    for (std::size_t colon = prefix.find(':'); colon != nowhere; colon = prefix.find(':', colon + 1)) {
        const std::string_view name = trailing(prefix.substr(0, colon), is_in_a_name);
        const std::string_view pid = leading(prefix.substr(colon + 1), is_digit);
        const std::size_t start = colon - name.size();
        const std::string_view rest = prefix.substr(colon + 1 + pid.size());
        if (pid.empty() || std::ranges::all_of(name, is_digit) || is_source_file(name)) continue;

        const bool is_a_time = ends_like(name, "99") && pid.size() == 2 && starts_like(rest, ":99") &&
                               !starts_like(rest, ":999") && (ends_like(name, "9t99") || ends_like(name, "9_99"));
        const std::string_view thread = rest.starts_with(':') ? leading(rest.substr(1), is_digit) : "";
        const bool is_nccl = !thread.empty() && starts_like(rest.substr(1 + thread.size()), " [9");
        if (is_a_time || !(is_nccl || (start > 0 && prefix[start - 1] == '['))) continue;

        writer.host = name;
        writer.process = prefix.substr(start, name.size() + 1 + pid.size());
    }
}

// srun has "12: ", torchrun "[rank12]:" and mpirun "[1,12]<stderr>:".
std::string_view find_rank(std::string_view prefix) {
    const std::string_view text = prefix.substr(std::min(prefix.find_first_not_of(' '), prefix.size()));
    const std::string_view task = leading(text, is_digit);
    if (!task.empty() && text.substr(task.size()).starts_with(": ")) return task;

    if (const std::size_t at = text.find("[rank"); at != nowhere) return leading(text.substr(at + 1), is_in_a_name);
    if (const std::size_t at = text.find("]<std"); at != nowhere) return trailing(text.substr(0, at), is_digit);
    return {};
}

// Syslog has "HOST PROGRAM[PID]: " after the time, kubectl "[pod/NAME/CONTAINER]", and pdsh and clush "HOST: ".
std::string_view find_outer_host(std::string_view prefix) {
    if (const std::size_t at = prefix.find("[pod/"); at != nowhere) return leading(prefix.substr(at + 5), is_in_a_name);

    const std::size_t end = prefix.find(": ");
    if (end == nowhere) return {};

    const auto words = words_in(prefix.substr(0, end));
    if (words.size() >= 3 && (words.back() == "kernel" || ends_like(words.back(), "9]")) &&
        words[words.size() - 3].find(':') != nowhere) {
        const std::string_view name = words[words.size() - 2];
        return std::ranges::all_of(name, is_in_a_name) ? name : "";
    }

    // A program's own name comes in the same place, and seldom has a digit.
    const std::string_view label = leading(prefix, is_in_a_name);
    const bool is_host = label.size() == end && std::ranges::any_of(label, is_digit) &&
                         std::ranges::any_of(label, is_letter) && !label.starts_with("mlx");
    return is_host ? label : "";
}

std::optional<seconds> find_uptime(std::string_view prefix) {
    for (std::size_t at = prefix.find('['); at != nowhere; at = prefix.find('[', at + 1)) {
        const std::string_view inside = trim(prefix.substr(at + 1));
        const std::string_view whole = leading(inside, is_digit);
        if (!whole.empty() && whole.size() < 10 && starts_like(inside.substr(whole.size()), ".999999]"))
            return seconds(digits_at(whole, 0, whole.size()));
    }
    return std::nullopt;
}

struct Date {
    unsigned year = 0;  // 0 if it is left out
    unsigned month = 0, day = 0;
};

// `before` and `after` are around the time of day.
std::optional<Date> date_around(std::string_view before, std::string_view after) {
    const auto back = [&](std::size_t distance, std::size_t count) {
        return digits_at(before, before.size() - distance, count);
    };

    if (ends_like(before, "9999-99-99?") || ends_like(before, "9999/99/99?"))
        return Date{back(11, 4), back(6, 2), back(3, 2)};
    if (ends_like(before, " 99-99 ")) return Date{0, back(6, 2), back(3, 2)};
    if (!before.ends_with(' ')) return std::nullopt;

    // glog and PyTorch have a letter for the level, and then the month and the day.
    const std::string_view digits = trailing(before.substr(0, before.size() - 1), is_digit);
    const std::string_view head = before.substr(0, before.size() - 1 - digits.size());
    if (digits.size() == 8) return Date{back(9, 4), back(5, 2), back(3, 2)};
    if ((digits.size() == 3 || digits.size() == 4) && trailing(head, is_letter).size() == 1)
        return Date{0, back(digits.size() + 1, digits.size() - 2), back(3, 2)};

    constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec";
    const std::string_view name = trailing(trim(head), is_letter);
    const std::size_t month = name.size() == 3 ? months.find(name) : nowhere;
    if (month == nowhere || digits.empty() || digits.size() > 2) return std::nullopt;

    const unsigned year = starts_like(after, " 2999") && !starts_like(after, " 99999") ? digits_at(after, 1, 4) : 0;
    return Date{year, static_cast<unsigned>(month / 4) + 1, digits_at(digits, 0, 2)};
}

std::optional<ZoneOffset> zone_in(std::string_view after) {
    if (after.starts_with('z') || after.starts_with(" utc")) return ZoneOffset(0);

    after.remove_prefix(after.starts_with(' ') ? 1 : 0);
    const bool has_colon = starts_like(after, "?99:99");
    if ((!has_colon && !starts_like(after, "?9999")) || (after[0] != '+' && after[0] != '-')) return std::nullopt;

    const ZoneOffset size((60 * digits_at(after, 1, 2)) + digits_at(after, has_colon ? 4 : 3, 2));
    return after[0] == '-' ? -size : size;
}

std::optional<std::chrono::sys_days> day_of(Date date, WallTime now) {
    using namespace std::chrono;
    const auto in_year = [&](year number) { return number / month(date.month) / day(date.day); };

    const sys_days latest = floor<days>(now) + days(1);  // another zone may be ahead
    year number = date.year != 0 ? year(static_cast<int>(date.year)) : year_month_day(latest).year();
    if (date.year == 0 && (!in_year(number).ok() || sys_days(in_year(number)) > latest)) --number;
    return in_year(number).ok() ? std::optional(sys_days(in_year(number))) : std::nullopt;
}

// `at` is the start of HH:MM:SS.
std::optional<LogTime> dated_time_at(std::string_view line, std::size_t at, WallTime now) {
    milliseconds of_day =
        seconds((3600 * digits_at(line, at, 2)) + (60 * digits_at(line, at + 3, 2)) + digits_at(line, at + 6, 2));

    std::string_view after = line.substr(at + 8);
    if (starts_like(after, ".999") || starts_like(after, ",999")) {
        of_day += milliseconds(digits_at(after, 1, 3));
        after.remove_prefix(1 + leading(after.substr(1), is_digit).size());
    }

    const auto date = date_around(line.substr(0, at), after);
    const auto day = date ? day_of(*date, now) : std::nullopt;
    if (!day || of_day > std::chrono::days(1)) return std::nullopt;

    const auto zone = zone_in(after);
    return LogTime{*day + of_day - zone.value_or(ZoneOffset(0)), zone.has_value()};
}

}  // namespace

Writer writer_in(std::string_view prefix) {
    Writer writer{.rank = find_rank(prefix)};
    find_process(prefix, writer);
    if (!writer.process.empty()) return writer;

    writer.host = find_outer_host(prefix);
    writer.uptime = find_uptime(prefix);
    writer.is_kernel = writer.uptime || prefix.find(" kernel: ") != nowhere;
    return writer;
}

std::optional<LogTime> time_in(std::string_view line, WallTime now) {
    // UCX counts from 1970, which leaves no doubt about the zone.
    for (std::size_t at = line.find("[1"); at != nowhere; at = line.find("[1", at + 1)) {
        if (starts_like(line.substr(at), "[9999999999.999999]"))
            return LogTime{WallTime(seconds(digits_at(line, at + 1, 10)) + milliseconds(digits_at(line, at + 12, 3))),
                           true};
    }

    for (std::size_t colon = line.find(':', 2); colon != nowhere; colon = line.find(':', colon + 1)) {
        if (!starts_like(line.substr(colon - 2), "99:99:99")) continue;
        if (const auto time = dated_time_at(line, colon - 2, now)) return time;
    }
    return std::nullopt;
}

}  // namespace diag::logs
