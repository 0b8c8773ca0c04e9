// A POSIX extended regular expression from a user or a file. RE2 matches it, in time that is linear in the name.
#pragma once

#include <memory>
#include <string>

#include "core/error.hpp"

namespace re2 {
class RE2;
}

namespace diag {

class Pattern {
public:
    // The error goes on from the pattern's name: "is no extended regular expression".
    static Result<Pattern> compile(const std::string& text);

    // What the first group matches, or else the whole pattern. Empty if nothing does.
    [[nodiscard]] std::string part_of(const std::string& name) const;

private:
    explicit Pattern(std::shared_ptr<const re2::RE2> compiled) : compiled_(std::move(compiled)) {}

    std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace diag
