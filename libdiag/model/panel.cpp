#include "model/panel.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <numeric>

#include "core/text.hpp"
#include "model/name_map.hpp"

namespace diag {

Panel panel_of(const Node& node) {
    if (node.stated_panel) return *node.stated_panel;

    Panel panel = Panel::unknown;
    if ((node.info.device_id() == 0xD2F4 && node.port_count() > 144) ||
        (node.description && plane_in_name(*node.description)))
        panel = Panel::q3400;
    if (node.info.device_id() == 0xD2F0 && node.port_count() == 81) panel = Panel::qm8700_split;
    if (node.info.device_id() == 0xD2F2 && node.port_count() == 65) panel = Panel::qm9700;
    if (node.info.device_id() == 0xD2F2 && node.port_count() == 129) panel = Panel::qm9700_split;
    // A director has the same ASICs, and other labels.
    return panel != Panel::unknown && node.is_switch() && director_of(node).empty() ? panel : Panel::unknown;
}

std::string label_of(Panel panel, PortNumber port) {
    // The last ports lead to the aggregation node or to other ASICs, and have no cage.
    constexpr std::array<unsigned, 5> outer_ports{0, 80, 64, 128, 144};
    if (port == 0 || port > outer_ports.at(static_cast<std::size_t>(panel))) return "";
    if (panel == Panel::q3400) return fmt::format("sw{}p{}", (port + 1) / 2, 2 - (port % 2));

    const auto in_pair = [](unsigned number) { return fmt::format("{}/{}", (number + 1) / 2, 2 - (number % 2)); };
    if (panel == Panel::qm8700_split) return in_pair(port);
    return panel == Panel::qm9700 ? "1/" + in_pair(port)
                                  : fmt::format("1/{}/{}", in_pair((port + 1U) / 2), 2 - (port % 2));
}

std::string port_text(Panel panel, PortNumber port) {
    const std::string label = label_of(panel, port);
    return label.empty() ? std::to_string(port) : fmt::format("{} (label {})", port, label);
}

void state_panel(Node& node, const std::map<PortNumber, std::string>& labels) {
    // A label may add the plane, and that of a port that is not split lacks the last part.
    const auto fits = [&](Panel panel) {
        bool has_any = false;
        for (const auto& [port, text] : labels) {
            const std::string own = label_of(panel, port);
            const std::string stated = lower_case(text);
            if (own.empty()) continue;

            const bool is_same = stated == own || stated.starts_with(own + "pl");
            if (!is_same && stated + "/1" != own) return false;
            has_any = has_any || is_same || panel == Panel::qm9700_split;
        }
        return has_any;
    };
    if (fits(panel_of(node))) return;

    constexpr std::array panels{Panel::qm8700_split, Panel::qm9700, Panel::qm9700_split, Panel::q3400};
    const auto* found = std::ranges::find_if(panels, fits);
    const Panel stated = found == panels.end() || !director_of(node).empty() ? Panel::unknown : *found;
    if (stated != panel_of(node)) node.stated_panel = stated;
}

// "MF0;leaf01:Q3400_RA/U2"
std::optional<unsigned> plane_in_name(std::string_view description) {
    if (!description.starts_with("MF") || description.find(":Q3400") == std::string_view::npos) return std::nullopt;

    const auto plane = parse_decimal(description.substr(description.rfind("/U") + 2));
    return plane >= 1U && plane <= 4U ? std::optional(static_cast<unsigned>(*plane)) : std::nullopt;
}

std::optional<unsigned> plane_of(const Node& node) {
    return node.is_switch() && node.description ? plane_in_name(*node.description) : std::nullopt;
}

std::vector<unsigned> module_lanes_of(const Node& node, PortNumber port, bool cage_has_two_ports) {
    if (panel_of(node) == Panel::q3400) {
        const auto plane = plane_of(node);
        return plane ? std::vector{(4 * ((port - 1U) % 2)) + *plane - 1} : std::vector<unsigned>();
    }

    // A port keeps its lanes when its link falls back to fewer. In split mode, a port that is not split has four.
    const bool is_split = node.port_count() / 2 == 40 || node.port_count() / 2 == 64;
    const unsigned step = is_split ? 2 : 4;
    const bool is_twin = cage_has_two_ports || node.info.device_id() == 0xD2F2;
    const unsigned first = (port - 1U) * step % (is_twin ? 8 : 4);
    const Port& own = node.ports[port];

    std::vector<unsigned> lanes(std::min(std::max(step, own.is_linked() ? own.rate.lanes : 0U), 8 - first));
    std::iota(lanes.begin(), lanes.end(), first);
    return lanes;
}

std::string director_of(const Node& node) {
    const std::string name = node.description.value_or("");
    return node.is_switch() && fnmatch("MF*;*/[LS][0-9]*/U*", name.c_str(), 0) == 0 ? short_name(name) : "";
}

}  // namespace diag
