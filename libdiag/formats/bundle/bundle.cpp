#include "formats/bundle/bundle.hpp"

#include <fmt/format.h>

#include "analysis/anonymize/anonymizer.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/bundle/snapshot_values.hpp"

namespace diag {
namespace {

constexpr std::string_view bundle_format = "fabric-diags bundle";
constexpr std::uint64_t version = 1;
constexpr std::size_t max_heading_size = mebibyte;

struct SavedSetting {
    std::string name{}, value{};
};

constexpr void describe(auto& field, Type<SavedSetting> /*type*/) {
    field("name", &SavedSetting::name);
    field("value", &SavedSetting::value);
}

// Ports have a line each, so that a large fabric's readings are never one tree in memory.
void write_lines(Bundle bundle, const std::function<void(const Value&)>& write) {
    const auto activity = std::exchange(bundle.snapshot.activity, {});
    const auto first_readings = std::exchange(bundle.snapshot.first_readings, {});
    const auto setting_of = [](const auto& each) { return pack(SavedSetting{each.first, each.second}); };

    write(Record{{"settings", Value::list_of(bundle.settings, setting_of)}});
    write(Record{{"snapshot", pack(bundle.snapshot)}});
    for (const PortSample& port : first_readings)
        write(Record{{"first_reading", Record{{"id", pack(port.id)},
                                              {"outcome", pack(port.outcome)},
                                              {"counters", pack(port.counters)},
                                              {"driver_counters", pack(port.driver)}}}});
    for (const Activity& each : activity) write(Record{{"activity", pack(each)}});
}

void check_heading(std::string_view line) {
    const auto heading = parse_json(line);
    const Value* format = heading ? heading->find("format") : nullptr;
    if (format == nullptr || format->as<std::string>() == nullptr || *format->as<std::string>() != bundle_format)
        fail({Cause::bad_input, "it is compressed, but it is no bundle", "Unpack it, and give what was in it"});
    std::uint64_t found = 0;
    unpack_field(*heading, "version", found);
    if (found != version)
        fail({Cause::unsupported,
              fmt::format("it is a bundle of version {}, and this release reads version {}", found, version)});
}

using ByteSource = std::function<void(const ByteSink&)>;

// Goes through all of it without keeping any, so that a bad one costs no memory.
void check_whole(const ByteSource& source) {
    std::string heading;
    std::size_t lines = 0;
    source([&](std::string_view piece) {
        if (lines == 0) {
            heading += piece.substr(0, std::min(piece.find('\n'), max_heading_size));
            if (heading.size() >= max_heading_size || piece.find('\n') != std::string_view::npos)
                check_heading(heading);
            heading.resize(std::min(heading.size(), max_heading_size));
        }
        for (auto at = piece.find('\n'); at != std::string_view::npos; at = piece.find('\n', at + 1)) ++lines;
        if (lines > max_bundle_lines)
            fail({Cause::bad_input, fmt::format("past the limit of {} lines for a bundle", max_bundle_lines)});
    });
    if (lines == 0) check_heading(heading);
}

class Reader {
public:
    void take(std::string_view piece) {
        for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
            line_ += piece.substr(0, end);
            piece.remove_prefix(end + 1);
            end_line();
        }
        line_ += piece;
    }

    Bundle finish() && {
        end_line();
        if (!has_ended_ || !has_snapshot_) fail({Cause::bad_input, "it is cut short", "Copy it again"});
        bundle_.snapshot.activity = std::move(activity_);
        bundle_.snapshot.first_readings = std::move(first_readings_);
        return std::move(bundle_);
    }

private:
    void end_line() {
        ++number_;
        if (const auto read = capture([&] {
                if (!trim(line_).empty()) add(parse_json(line_).or_throw());
            });
            !read)
            fail(read.error().in(fmt::format("line {}", number_)));
        line_.clear();
    }

    // A later release may add kinds of lines.
    void add(const Value& record) {
        if (const Value* found = record.find("activity")) unpack(*found, activity_.emplace_back());
        if (const Value* found = record.find("first_reading")) unpack(*found, first_readings_.emplace_back());
        if (const Value* found = record.find("snapshot")) {
            if (std::exchange(has_snapshot_, true)) fail({Cause::bad_input, "it has a second snapshot"});
            unpack(*found, bundle_.snapshot);
        }
        std::vector<SavedSetting> settings;
        unpack_field(record, "settings", settings);
        for (SavedSetting& each : settings) bundle_.settings.emplace_back(std::move(each.name), std::move(each.value));
        unpack_field(record, "end", has_ended_);
    }

    Bundle bundle_;
    std::vector<Activity> activity_;
    std::vector<PortSample> first_readings_;
    std::string line_;
    std::size_t number_ = 0;
    bool has_snapshot_ = false;
    bool has_ended_ = false;
};

}  // namespace

Result<void> write_bundle(Bundle bundle, Identities identities, const ByteSink& sink) {
    if (identities == Identities::replaced) anonymize(bundle.snapshot);

    return gzip(
        [&](const ByteSink& plain) {
            std::size_t size = 0;
            const auto write = [&](const Value& line) {
                const std::string text = to_json(line, JsonLayout::one_line);
                size += text.size();
                if (size > max_bundle_size)
                    fail({Cause::bad_input, fmt::format("a bundle holds at most {} MiB", max_bundle_size / mebibyte)});
                plain(text);
            };

            write(Record{
                {"format", bundle_format}, {"version", version}, {"anonymized", identities == Identities::replaced}});
            write_lines(std::move(bundle), write);
            write(Record{{"end", true}});
        },
        sink);
}

bool is_bundle(std::string_view content) {
    return is_gzip(content) ||
           normalize_text(content.substr(0, 4096)).find(fmt::format("\"{}\"", bundle_format)) != std::string::npos;
}

Result<Bundle> parse_bundle(std::string_view content, std::string_view file) {
    auto bundle = capture([&] {
        const std::string text = is_gzip(content) ? "" : normalize_text(content);
        const ByteSource source = [&](const ByteSink& sink) {
            if (is_gzip(content)) return gunzip(content, max_bundle_size, sink).or_throw();
            sink(std::string_view(text).substr(std::min(text.find('{'), text.size())));
        };
        check_whole(source);
        Reader reader;
        source([&](std::string_view piece) { reader.take(piece); });
        return std::move(reader).finish();
    });
    if (!bundle) return bundle.error().in(file);
    return bundle;
}

}  // namespace diag
