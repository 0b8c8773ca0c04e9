// ibtop on a terminal, through ncurses. The terminal is restored when this goes.
#pragma once

#include "ibtop/view.hpp"

namespace diag::cli {

class TopScreen {
public:
    explicit TopScreen(TopView& view);
    TopScreen(const TopScreen&) = delete;
    TopScreen& operator=(const TopScreen&) = delete;
    ~TopScreen();

    // Acts on the keys that come within `time_limit`. False once the user has asked to leave.
    bool read_keys(milliseconds time_limit);
    void draw();

    std::string notice;

private:
    void on_key(int key);
    void move_by(long rows);

    TopView& view_;
    std::optional<PortId> selected_;  // none: whichever is on top
    std::size_t first_row_ = 0;
    bool opened_ = false;
    bool typing_ = false;
    bool leaving_ = false;
};

}  // namespace diag::cli
