// What ibtop shows, as lines of text.
#pragma once

#include "workflows/monitor.hpp"

namespace diag::cli {

class TopView {
public:
    TopView(const Monitor& monitor, bool fabric) : monitor_(monitor), fabric_(fabric) {}

    std::string sort = "traffic";
    std::string filter;

    // Each with its key on the keyboard first.
    static constexpr std::array<std::string_view, 5> sorts{"traffic", "share", "wait", "errors", "name"};

    [[nodiscard]] std::vector<const PortFigures*> rows() const;
    [[nodiscard]] std::string heading(std::size_t shown) const;
    // With its line of headings. Names are cut to fit `width`.
    [[nodiscard]] std::vector<std::string> table(std::span<const PortFigures* const> rows,
                                                 std::size_t width = SIZE_MAX) const;
    // Both ends of a port's cable, and their recent past.
    [[nodiscard]] std::vector<std::string> details(const PortId& id, std::size_t height) const;

private:
    const Monitor& monitor_;
    bool fabric_;
};

}  // namespace diag::cli
