// The lines of a text, one at a time: a list of them all can take many times the text's own memory.
#pragma once

#include <iterator>
#include <string_view>

namespace diag {

// For a range-based for. It gives what split(text, '\n') would, and the text must outlive it.
class Lines {
public:
    explicit Lines(std::string_view text) : rest_(text), end_(text.find('\n')) {}

    [[nodiscard]] Lines begin() const { return *this; }
    [[nodiscard]] static std::default_sentinel_t end() { return {}; }

    std::string_view operator*() const { return rest_.substr(0, end_); }
    bool operator==(std::default_sentinel_t /*end*/) const { return done_; }
    Lines& operator++() {
        done_ = end_ == std::string_view::npos;
        if (!done_) *this = Lines(rest_.substr(end_ + 1));
        return *this;
    }

private:
    std::string_view rest_;
    std::size_t end_;
    bool done_ = false;
};

}  // namespace diag
