// A log that is passed in, never global. The default one is silent.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace diag {

class Log {
public:
    enum class Level : std::uint8_t {
        notice,   // always shown
        errors,   // each failed exchange
        verbose,  // what was chosen, and why
        debug,    // each MAD's header; never a key or a payload
    };
    using Sink = std::function<void(std::string_view)>;

    Log() = default;
    Log(Sink sink, Level most_detailed) : sink_(std::move(sink)), most_detailed_(most_detailed) {}

    [[nodiscard]] bool shows(Level level) const { return sink_ && level <= most_detailed_; }
    void write(Level level, std::string_view message) const;
    void notice(std::string_view message) const { write(Level::notice, message); }
    void verbose(std::string_view message) const { write(Level::verbose, message); }

private:
    Sink sink_;
    Level most_detailed_ = Level::notice;
};

}  // namespace diag
