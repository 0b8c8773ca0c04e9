#include "core/host_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t most_digits = 18;

[[noreturn]] void reject(std::string_view item, std::string_view problem) {
    fail({Cause::bad_input, fmt::format("host list {}: {}", quote(item), problem),
          "Write it as in gpu[01-16,20],login1"});
}

// `room` is how many names it may still make.
std::vector<std::string> expand(std::string_view item, std::size_t room) {
    const auto check_size = [&](std::uint64_t count) {
        if (count > room) reject(item, fmt::format("the limit is {} hosts", max_host_list));
    };

    std::vector<std::string> names{""};
    for (std::string_view rest = item; !rest.empty();) {
        std::vector<std::string> parts;
        const bool is_ranges = rest[0] == '[';
        const std::size_t end = rest.find(is_ranges ? ']' : '[');
        if (is_ranges && end == std::string_view::npos) reject(item, "a ']' is missing");
        if (is_ranges) {
            for (const std::string_view range : split(rest.substr(1, end - 1), ',')) {
                const auto ends = split(range, '-');
                const std::string_view first = trim(ends.front());
                const auto low = parse_decimal(first);
                const auto high = parse_decimal(trim(ends.back()));
                if (ends.size() > 2 || !low || !high || *low > *high || range.size() > 2 * most_digits + 1)
                    reject(item, quote(range) + " is no number or rising range");
                check_size(*high - *low);
                check_size(names.size() * (parts.size() + *high - *low + 1));
                for (std::uint64_t step = 0; step <= *high - *low; ++step)
                    parts.push_back(fmt::format("{:0{}}", *low + step, first.size()));
            }
        } else {
            parts.emplace_back(rest.substr(0, end));
        }
        rest.remove_prefix(is_ranges ? end + 1 : parts[0].size());

        for (const std::string& start : std::exchange(names, {})) {
            for (const std::string& part : parts) {
                if (!is_host_name(names.emplace_back(start + part)))
                    reject(item, quote(names.back()) + " is no host name");
            }
        }
    }

    check_size(names.size());
    return names;
}

}  // namespace

bool is_host_name(std::string_view name) {
    const auto fits = [](char c) { return (c > 0 && std::isalnum(c) != 0) || c == '-' || c == '_' || c == '.'; };
    return !name.empty() && name.size() <= max_host_name && std::ranges::all_of(name, fits);
}

bool is_safe_name(std::string_view name) {
    return is_host_name(name) && name[0] != '-' && name[0] != '.' && !equals_any_case(name, "all") &&
           !equals_any_case(name, "default");
}

Result<std::vector<std::string>> parse_host_list(std::string_view text) {
    return capture([&] {
        std::vector<std::string> names;
        std::set<std::string> seen;
        std::size_t room = max_host_list;
        bool in_brackets = false;

        for (std::size_t start = 0, at = 0; at <= text.size(); ++at) {
            const char c = at < text.size() ? text[at] : ',';
            in_brackets = at < text.size() && (c == '[' || (in_brackets && c != ']'));
            if (in_brackets || std::string_view(", \t\r\n").find(c) == std::string_view::npos) continue;
            const std::string_view item = text.substr(start, at - start);
            start = at + 1;
            if (item.empty()) continue;

            for (std::string& name : expand(item, room)) {
                --room;
                if (seen.insert(name).second) names.push_back(std::move(name));
            }
        }
        return names;
    });
}

std::string to_host_list(std::vector<std::string> names) {
    // The number is a name's last digits. Older versions of Slurm take no text after a range, so such names stand
    // alone.
    std::map<std::string, std::set<std::pair<std::size_t, std::string>>> numbers;
    std::vector<std::string> items;
    for (std::string& name : names) {
        const std::size_t cut = name.find_last_not_of(digits) + 1;
        if (cut == name.size() || name.size() - cut >= most_digits) {
            items.push_back(std::move(name));
        } else {
            numbers[name.substr(0, cut)].emplace(name.size() - cut, name.substr(cut));
        }
    }

    for (const auto& [prefix, all] : numbers) {
        std::vector<std::string> ranges;
        for (auto next = all.begin(); next != all.end();) {
            const std::string& first = next->second;
            const std::string* last = &first;
            for (++next;
                 next != all.end() && next->second == fmt::format("{:0{}}", *parse_decimal(*last) + 1, first.size());
                 ++next)
                last = &next->second;
            ranges.push_back(last == &first ? first : first + "-" + *last);
        }
        items.push_back(prefix + (all.size() == 1 ? ranges[0] : "[" + join(ranges, ",") + "]"));
    }

    std::ranges::sort(items, natural_less);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return join(items, ",");
}

}  // namespace diag
