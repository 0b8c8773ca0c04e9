#include "host/resource_filter.hpp"

#include <fmt/format.h>

#include "core/ids.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

std::string keys_of(ResourceType type) {
    constexpr std::array<std::string_view, all_resource_types.size()> own{
        "lqpn rqpn sq-psn rq-psn type state path-mig-state pdn",
        "cm-idn lqpn qp-type state ps src-addr src-port dst-addr dst-port dev-type transport-type",
        "cqn users poll-ctx ctxn",
        "mrn mrlen pdn rkey lkey",
        "pdn users ctxn",
        "ctxn",
        "srqn type pdn cqn lqpn"};
    return fmt::format("link dev {} pid process", own.at(static_cast<std::size_t>(type)));
}

bool takes_words(std::string_view key) {
    return key.ends_with("type") || key.ends_with("state") || key.ends_with("-addr") || key == "ps" ||
           key == "poll-ctx";
}

std::string canonical_address(std::string_view text) {
    const auto address = parse_gid(text);
    return address ? ip_address_of(*address) : std::string(text);
}

}  // namespace

Result<ResourceFilter> ResourceFilter::parse(ResourceType type, std::span<const std::string> words) {
    ResourceFilter filter;
    const std::string keys = keys_of(type);
    for (; !words.empty(); words = words.subspan(2)) {
        const std::string key = lower_case(words[0]);
        if (std::ranges::count(split(keys, ' '), key) == 0)
            return Error{Cause::usage, fmt::format("{} is no filter for {}", quote(key), name_of(type)),
                         "The filters are: " + keys};
        if (words.size() < 2) return Error{Cause::usage, key + " needs a value"};
        if (const auto added = filter.add(key, words[1]); !added) return added.error();
    }
    return filter;
}

Result<void> ResourceFilter::add(const std::string& key, std::string_view value) {
    const auto not_a = [&](std::string_view what) {
        return Error{Cause::usage, fmt::format("{} takes {}, not {}", key, what, quote(value))};
    };

    if (key == "link" || key == "dev") {
        const auto parts = split(value, '/');
        device_ = parts[0];
        if (parts.size() > 1 && !parts[1].empty()) port_.emplace(parse_decimal(parts[1]));
        if (device_.empty() || parts.size() > 2 || (port_ && !*port_ && parts[1] != "-"))
            return not_a("DEVICE or DEVICE/PORT");
        return {};
    }

    Condition condition{key};
    for (const std::string_view item : split(value, ',')) {
        if (takes_words(key)) {
            if (key.ends_with("-addr") && !parse_gid(item)) return not_a("IP addresses");
            condition.words.push_back(canonical_address(item));
            continue;
        }

        const auto ends = split(item, '-');
        const auto number = [](std::string_view text) {
            return starts_with_any_case(text, "0x") ? parse_hex(text) : parse_decimal(text);
        };
        const auto low = number(ends.front());
        const auto high = number(ends.back());
        if (ends.size() > 2 || !low || !high || *low > *high) return not_a("numbers and ranges, such as 1,5-9");
        condition.numbers.emplace_back(*low, *high);
    }

    conditions_.push_back(std::move(condition));
    return {};
}

bool ResourceFilter::Condition::holds_for(const Resource& resource) const {
    const auto has_word = [&](std::string_view word) {
        return std::ranges::any_of(words, [&](const std::string& each) { return equals_any_case(each, word); });
    };
    const auto overlaps = [&](std::pair<std::uint64_t, std::uint64_t> range) {
        return std::ranges::any_of(numbers,
                                   [&](auto each) { return each.first <= range.second && range.first <= each.second; });
    };

    if (key == "pid") return resource.thread && overlaps({*resource.thread, *resource.thread});
    if (key == "process") return resource.process && overlaps({resource.process->pid, resource.process->pid});
    if (key == "dev-type") return has_word(resource.device->protocol);
    if (key == "transport-type") return has_word(resource.device->protocol == "iw" ? "iwarp" : "ib");

    const ResourceField* field = resource.field(key.ends_with("-port") ? key.substr(0, 3) + "-addr" : key);
    if (field == nullptr) return false;
    if (takes_words(key)) return has_word(key.ends_with("-addr") ? canonical_address(field->text) : field->text);
    return field->ranges.empty() ? overlaps({field->number, field->number})
                                 : std::ranges::any_of(field->ranges, overlaps);
}

bool ResourceFilter::matches(const Resource& resource) const {
    if (!device_.empty() && resource.device->name != device_) return false;
    if (port_ && resource.belongs_to_a_port() && resource.port != *port_) return false;
    return std::ranges::all_of(conditions_, [&](const Condition& condition) { return condition.holds_for(resource); });
}

}  // namespace diag
