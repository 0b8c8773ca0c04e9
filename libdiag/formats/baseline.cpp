#include "formats/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/json.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::string_view format_name = "fabric-diags baseline 1";
constexpr const char* time_name = "since_boot_ms";

template <class T>
const T* member(const Value& object, std::string_view name) {
    const Value* value = object.find(name);
    return value == nullptr ? nullptr : value->as<T>();
}

std::string plain_key(const PortId& id) {
    return fmt::format("{}/{}", id.is_local() ? id.device : to_string(id.guid), id.number);
}

// A crash or a full disk leaves the start of a file, or blocks of zeros.
Error why_unreadable(std::string_view content) {
    constexpr std::string_view any_version = R"({"format":"fabric-diagsbaseline)";
    const std::string ours = std::string(any_version) + "1\"";
    std::string start(content.substr(0, 200));
    std::erase_if(start, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
    if (start.starts_with(ours) || ours.starts_with(start)) return {Cause::inconsistent, "it is damaged"};
    return {start.starts_with(any_version) ? Cause::unsupported : Cause::bad_input,
            "it is no state file that this version knows"};
}

}  // namespace

std::string Baseline::key_of(const PortId& id) const {
    return valid_utf8(origin_.empty() ? plain_key(id) : plain_key(id) + " in " + origin_);
}

Result<void> Baseline::read(std::string_view content, const Sample& now) {
    const std::string text = content.starts_with('\0') ? std::string(content) : normalize_text(content);
    const auto document = parse_json(text);
    if (!document) return why_unreadable(text);
    const auto* format = member<std::string>(*document, "format");
    const auto* boot = member<std::string>(*document, "boot_id");
    const auto* time = member<std::uint64_t>(*document, time_name);
    const auto* ports = member<Record>(*document, "ports");
    if (format == nullptr || *format != format_name || time == nullptr || ports == nullptr) return why_unreadable(text);

    auto memory = memory_in(*document);
    if (!memory) return Error{Cause::inconsistent, "it is damaged"};
    memory_ = std::move(*memory);

    if (boot == nullptr || *boot != now.boot_id) return {};
    ports_ = *ports;
    since_boot_ms_ = *time;
    return {};
}

Sample Baseline::before(const Sample& now) const {
    Sample before{.since_boot = now.since_boot};
    for (const PortSample& port : now.ports) {
        const Value* values = ports_.find(key_of(port.id));
        // Entries without a time of their own did not name their origin either.
        if (const Value* plain = ports_.find(plain_key(port.id));
            values == nullptr && plain != nullptr && plain->find(time_name) == nullptr)
            values = plain;
        if (values == nullptr) continue;
        const auto* own_time = member<std::uint64_t>(*values, time_name);
        const std::uint64_t time = own_time != nullptr ? *own_time : since_boot_ms_;
        if (std::cmp_greater(time, now.since_boot.count())) continue;

        PortSample& old = before.ports.emplace_back(
            PortSample{.id = port.id, .outcome = PortSample::Outcome::read, .since_boot = milliseconds(time)});
        for (const CounterSpec& spec : all_counters()) {
            const auto reading = port.counters[spec.id];
            const auto* raw = member<std::uint64_t>(*values, spec.name);
            if (reading && raw != nullptr) old.counters.set(spec.id, {*raw, reading->width, reading->scale});
        }
        for (const NamedCounter& counter : port.driver) {
            if (const auto* value = member<std::uint64_t>(*values, "driver " + counter.name))
                old.driver.push_back({counter.name, *value});
        }
        for (const NamedCounter& counter : port.of_members) {
            if (const auto* value = member<std::uint64_t>(*values, "member " + counter.name))
                old.of_members.push_back({counter.name, *value});
        }
    }
    return before;
}

HostMemory Baseline::memory() const {
    HostMemory own = memory_;
    own.keep([&](const PortId&, const std::string& origin) { return origin == valid_utf8(origin_); });
    return own;
}

void Baseline::remember(HostMemory fresh, WallTime now, milliseconds hold) {
    for (RaisedFinding& each : fresh.raised) each.origin = valid_utf8(origin_);
    for (PortErrors& each : fresh.errors) each.origin = valid_utf8(origin_);

    add_fresh(memory_.raised, std::move(fresh.raised), now, hold);
    add_fresh(memory_.errors, fresh.errors, now, hold);
}

std::optional<std::uint64_t> Baseline::time_of(const PortId& id) const {
    const Value* entry = ports_.find(key_of(id));
    if (entry == nullptr) return std::nullopt;

    const auto* time = member<std::uint64_t>(*entry, time_name);
    return time == nullptr ? since_boot_ms_ : *time;
}

std::string Baseline::text_with(const Sample& now) const {
    Record ports = *ports_.as<Record>();
    std::erase_if(ports, [](const Member& entry) { return entry.value.as<Record>() == nullptr; });
    for (Member& entry : ports) {
        if (entry.value.find(time_name) == nullptr)
            entry.value = *entry.value.as<Record>() + Record{{time_name, since_boot_ms_}};
    }

    for (const PortSample& port : now.ports) {
        if (port.outcome != PortSample::Outcome::read) continue;
        Record values{{time_name, now.since_boot.count()}};
        for (const CounterSpec& spec : all_counters()) {
            if (const auto reading = port.counters[spec.id]) values.push_back({std::string(spec.name), reading->raw});
        }
        for (const auto& [name, value] : port.driver) values.push_back({"driver " + name, value});
        for (const auto& [name, value] : port.of_members) values.push_back({"member " + name, value});

        std::erase_if(ports, [key = key_of(port.id)](const Member& entry) { return entry.name == key; });
        ports.push_back({key_of(port.id), std::move(values)});
    }

    return to_json(Record{{"format", format_name},
                          {"boot_id", now.boot_id},
                          {time_name, now.since_boot.count()},
                          {"ports", std::move(ports)}} +
                   members_of(memory_));
}

}  // namespace diag
