#include "model/panel.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "model/name_map.hpp"

namespace diag {

std::string_view name_of(Panel panel) {
    return std::array<std::string_view, 4>{"", "qm8700_split", "qm9700", "qm9700_split"}.at(
        static_cast<std::size_t>(panel));
}

Panel panel_of(const Node& node) {
    Panel panel = Panel::unknown;
    if (node.info.device_id() == 0xD2F0 && node.port_count() == 81) panel = Panel::qm8700_split;
    if (node.info.device_id() == 0xD2F2 && node.port_count() == 65) panel = Panel::qm9700;
    if (node.info.device_id() == 0xD2F2 && node.port_count() == 129) panel = Panel::qm9700_split;
    // A director has the same ASICs, and other labels.
    return panel != Panel::unknown && node.is_switch() && director_of(node).empty() ? panel : Panel::unknown;
}

std::string label_of(Panel panel, PortNumber port) {
    // The last port leads to the aggregation node, and has no cage.
    constexpr std::array<unsigned, 4> outer_ports{0, 80, 64, 128};
    if (port == 0 || port > outer_ports.at(static_cast<std::size_t>(panel))) return "";
    const auto in_pair = [](unsigned number) { return fmt::format("{}/{}", (number + 1) / 2, 2 - (number % 2)); };
    if (panel == Panel::qm8700_split) return in_pair(port);
    return panel == Panel::qm9700 ? "1/" + in_pair(port)
                                  : fmt::format("1/{}/{}", in_pair((port + 1U) / 2), 2 - (port % 2));
}

std::string port_text(Panel panel, PortNumber port) {
    const std::string label = label_of(panel, port);
    return label.empty() ? std::to_string(port) : fmt::format("{} (label {})", port, label);
}

std::string director_of(const Node& node) {
    const std::string name = node.description.value_or("");
    return node.is_switch() && fnmatch("MF*;*/[LS][0-9]*/U*", name.c_str(), 0) == 0 ? short_name(name) : "";
}

}  // namespace diag
