// An extended regular expression from a user or a file, with bounds on what it may cost.
#pragma once

#include <regex.h>

#include <memory>
#include <string>

#include "core/error.hpp"

namespace diag {

class Pattern {
public:
    // The error goes on from the pattern's name: "is no extended regular expression".
    static Result<Pattern> compile(const std::string& text);

    // What the first group matches, or else the whole pattern. Empty if nothing does.
    std::string part_of(const std::string& name);

private:
    struct Free {
        void operator()(regex_t* compiled) const;
    };

    explicit Pattern(std::string text) : text_(std::move(text)) {}
    bool compile_afresh();

    std::string text_;
    std::unique_ptr<regex_t, Free> compiled_;
    std::size_t bytes_matched_ = 0;
};

}  // namespace diag
