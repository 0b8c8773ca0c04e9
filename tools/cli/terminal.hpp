// What the terminal can do, and a line on it that shows that a long sweep is alive.
#pragma once

#include <string>

#include "mad/engine.hpp"

namespace diag::cli {

class Progress {
public:
    explicit Progress(std::string program) : program_(std::move(program)) {}

    // From a second on, and only if standard error is a terminal.
    void follow(Engine& engine);
    void erase() const;

private:
    std::string program_;
    mutable bool shown_ = false;
};

// Whether it is a terminal on which colour and cursor movement are welcome.
bool takes_colour(int fd);

// Whether the locale's settings say that the terminal takes UTF-8.
bool terminal_has_utf8();

}  // namespace diag::cli
