// Finds the lines that have a known shape, and reads them.
#pragma once

#include <memory>
#include <unordered_map>

#include "formats/logs/shapes.hpp"
#include "model/job_log.hpp"

namespace re2 {
class RE2;
}

namespace diag::logs {

// Of a longer line, only this much is read on either side of its anchor.
inline constexpr std::size_t line_reach = 1024;

struct ParsedLine {
    const Shape* shape = nullptr;
    LogEvent event{};  // without its file, line and text
    std::string_view text{};
    std::string_view spelling{};  // of its host
    std::string_view process{}, rank{};
    std::string_view stream{};  // what tells its writer's lines from those that are mixed in
    std::optional<unsigned> ack_timeout{};
};

class LineParser {
public:
    explicit LineParser(WallTime now);

    // The first anchor in `text`, which may be many lines. It is empty if there is none.
    [[nodiscard]] std::string_view find_anchor(std::string_view text) const;

    // `anchor` is a part of `line`. The result's views last until the next call.
    std::optional<ParsedLine> parse(std::string_view line, std::string_view anchor);

private:
    WallTime now_;
    std::shared_ptr<const re2::RE2> anchors_;
    std::unordered_map<std::string_view, const Shape*> shapes_;
    std::string cleaned_, lowered_;
};

}  // namespace diag::logs
