#include "formats/bundle/snapshot_file.hpp"

#include <fmt/format.h>

#include "analysis/derive.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/bundle/snapshot_values.hpp"

namespace diag {
namespace {

constexpr std::string_view snapshot_format = "fabric-diags snapshot 1";

}  // namespace

std::string to_snapshot_file(const Snapshot& snapshot) {
    return to_json(Record{{"format", snapshot_format}} + pack_fields(snapshot), JsonLayout::one_line);
}

Result<Snapshot> parse_snapshot(std::string_view content, std::string_view file) {
    auto parsed = capture([&] {
        const Value document = parse_json(normalize_text(content)).or_throw();
        std::string format;
        unpack_field(document, "format", format);
        if (format != snapshot_format)
            fail({Cause::bad_input,
                  fmt::format("its \"format\" is not {}, the one that this version reads", quote(snapshot_format))});
        Snapshot snapshot;
        unpack(document, snapshot);
        derive(snapshot).or_throw();
        return snapshot;
    });
    if (!parsed) return parsed.error().in(file);
    return parsed;
}

}  // namespace diag
