#include "analysis/port_names.hpp"

#include <fmt/format.h>

#include "analysis/tiers.hpp"
#include "core/text.hpp"
#include "model/plan.hpp"

namespace diag {
namespace {

std::string key_of(std::string_view name) {
    std::string key;
    for (const std::string_view word : words_in(name)) key += (key.empty() ? "" : " ") + lower_case(word);
    return key;
}

// A spreadsheet may have made 21.0 of 21.
std::string_view without_fraction(std::string_view text) {
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

struct Blade {
    char kind;  // 'l' for a leaf, 's' for a spine
    std::uint64_t number, asic;
    bool operator==(const Blade&) const = default;
};

std::optional<Blade> blade_of(const Node& node) {
    if (director_of(node).empty()) return std::nullopt;
    const std::vector<std::string> tokens = tokens_of(*node.description);
    if (tokens.size() < 4) return std::nullopt;
    const auto last = std::span(tokens).last(4);
    const auto number = parse_decimal(last[1]);
    const auto asic = parse_decimal(last[3]);
    return number && asic ? std::optional(Blade{last[0][0], *number, *asic}) : std::nullopt;
}

struct SwitchPort {
    std::vector<std::uint64_t> numbers;
    bool on_a_spine = false;
    bool names_asic = false;  // "U1/P17"
};

std::optional<SwitchPort> parse_switch_port(std::string_view text) {
    const std::set<std::string> fillers{"port", "p", "ib",   "sw",   "swp",  "blade",
                                        "leaf", "l", "slot", "cage", "osfp", "qsfp"};
    SwitchPort port;
    for (const std::string& token : tokens_of(without_fraction(text))) {
        const auto number = parse_decimal(token);
        const bool is_spine = token == "s" || token == "spine";
        if (!number && !is_spine && token != "u" && !fillers.contains(token)) return std::nullopt;
        if (number) port.numbers.push_back(*number);
        port.on_a_spine |= is_spine;
        port.names_asic |= token == "u";
    }
    return port.numbers.empty() ? std::nullopt : std::optional(port);
}

std::optional<std::uint64_t> number_on(const Node& node, const SwitchPort& port) {
    const std::vector<std::uint64_t>& numbers = port.numbers;
    if (const auto blade = blade_of(node)) {
        const bool fits = numbers.size() == 3 && *blade == Blade{port.on_a_spine ? 's' : 'l', numbers[0], numbers[1]};
        return fits ? std::optional(numbers[2]) : std::nullopt;
    }

    if (numbers.size() == 1) return numbers[0];
    const Panel panel = panel_of(node);
    if (numbers.size() == 2 && numbers[0] == 1 && (panel == Panel::unknown || port.names_asic)) return numbers[1];
    if (panel == Panel::q3400) {
        const bool is_a_label = numbers.size() == 2 && numbers[0] - 1 < 72 && numbers[1] - 1 < 2;
        return is_a_label ? std::optional((2 * (numbers[0] - 1)) + numbers[1]) : std::nullopt;
    }

    std::string label;
    for (const std::uint64_t number : numbers) label += fmt::format("{}{}", label.empty() ? "" : "/", number);
    // With or without the ASIC in front; and a port that is not split has the place of its first half.
    for (const std::string& form : {label, "1/" + label, label + "/1"}) {
        for (PortNumber number = 1; number <= node.port_count(); ++number) {
            const std::string own = label_of(panel, number);
            if (own == form || (panel == Panel::qm8700_split && "1/" + own == form)) return number;
        }
    }
    return std::nullopt;
}

// "mlx5_0/P1", "mlx5_0", "Port 1" or "host interface": a device, and a port's number. Either may be missing.
std::pair<std::string, std::optional<std::uint64_t>> parse_adapter_port(std::string_view text) {
    std::string plain = lower_case(without_fraction(text));
    std::ranges::replace_if(plain, [](char c) { return c == '/' || c == ':'; }, ' ');
    std::string device;
    std::optional<std::uint64_t> number;
    for (const std::string_view word : words_in(plain)) {
        const std::vector<std::string> tokens = tokens_of(word);
        const bool is_prefixed = tokens.size() == 2 && (tokens[0] == "p" || tokens[0] == "port");
        if (parse_decimal(word) || is_prefixed) {
            number = parse_decimal(tokens.back());
        } else if (tokens.size() > 1) {
            // ibdiagnet calls "HCA-2" U2.
            device = tokens.size() == 2 && tokens[0] == "u" ? "hca-" + tokens[1] : std::string(word);
        }
    }
    return {device, number};
}

bool has_one_xdr_port(const Node& adapter) {
    const auto is_cabled = [](const Port& port) { return port.peer.has_value(); };
    const auto first = std::ranges::find_if(adapter.ports, is_cabled);
    const auto is_its_plane = [&](const Port& port) { return port.peer && port.guid == first->guid; };
    const auto planes = std::ranges::count_if(adapter.ports, is_its_plane);
    return planes > 1 && planes == std::ranges::count_if(adapter.ports, is_cabled);
}

// As spreadsheets show 1/17 or 1/17/2: "17-Jan", "1/17/2002", "2002-01-17", "01/17/02", or the day's number.
bool is_a_date(std::string_view text) {
    constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec";
    const std::vector<std::string> tokens = tokens_of(without_fraction(text));
    const auto is_month = [&](const std::string& token) {
        return token.size() >= 3 && std::ranges::count(words_in(months), std::string_view(token).substr(0, 3)) != 0;
    };
    const auto is_number = [](const std::string& token) { return parse_decimal(token).has_value(); };
    const auto is_year = [](const std::string& token) {
        return parse_decimal(token) >= 1900U && parse_decimal(token) < 2100U;
    };

    if (tokens.size() == 1) return parse_decimal(tokens[0]) > 30'000U && parse_decimal(tokens[0]) < 70'000U;
    if (std::ranges::any_of(tokens, is_month)) return std::ranges::any_of(tokens, is_number);
    return tokens.size() >= 3 && std::ranges::all_of(std::span(tokens).first(3), is_number) &&
           (is_year(tokens[0]) || is_year(tokens[2]) || (tokens[2].size() == 2 && tokens[2][0] == '0'));
}

Error no_such_port(const std::string& name, std::string_view port) {
    // Without the figures, so that all such rows are one finding.
    if (is_a_date(port))
        return {Cause::bad_input,
                "a spreadsheet has made a date of the port's label; format that column as text, and enter it again"};
    return {Cause::not_found, fmt::format("{} has no port {}", quote(name), quote(port))};
}

}  // namespace

PortNames::PortNames(const Topology& topology, const NameMap& names, const Hosts& hosts)
    : topology_(topology),
      names_(names),
      hosts_(hosts),
      planes_(topology),
      unidentified_(hosts.unidentified.begin(), hosts.unidentified.end()) {
    for (NodeIndex index = 0; index < topology.nodes.size(); ++index) {
        const Node& node = topology.nodes[index];
        if (node.is_aggregation_node()) continue;
        for (const std::string& name : std::set{key_of(names.name_of(node)), key_of(node.description.value_or(""))}) {
            by_name_[name].push_back(index);
            for (const std::string_view word : words_in(name)) {
                if (node.is_host_adapter() && word.data() != name.data()) device_words_.emplace(word);
            }
        }

        for (const std::string& name :
             std::set{key_of(short_name(names.name_of(node))), key_of(short_name(node.description.value_or("")))}) {
            if (node.is_switch()) by_short_name_[name].push_back(index);
        }
    }
}

PortNames::Nodes PortNames::chassis_members(NodeIndex node) const {
    const std::string director = director_of(topology_.nodes[node]);
    if (director.empty()) {
        Nodes asics = planes_.asics_with(node);
        std::ranges::sort(asics);
        return asics;
    }

    Nodes members = by_short_name_.at(key_of(director));
    std::erase_if(members, [&](NodeIndex other) { return director_of(topology_.nodes[other]).empty(); });
    return members;
}

PortNames::Nodes PortNames::adapters_of(std::string_view host) const {
    Nodes adapters;
    const Host* found = words_in(host).size() == 1 ? hosts_.find(host) : nullptr;
    for (const PortRef at : found == nullptr ? std::vector<PortRef>() : found->ports) {
        if (adapters.empty() || adapters.back() != at.node) adapters.push_back(at.node);
    }
    return adapters;
}

PortNames::Nodes PortNames::adapters_called(const Nodes& adapters, const std::string& word) const {
    Nodes called;
    std::ranges::copy_if(adapters, std::back_inserter(called), [&](NodeIndex index) {
        const Node& node = topology_.nodes[index];
        const std::string text = lower_case(names_.name_of(node) + " " + node.description.value_or(""));
        return std::ranges::count(words_in(text), word) != 0;
    });
    return called;
}

Result<std::vector<PortRef>> PortNames::find_on_adapters(Nodes adapters, std::string_view port) const {
    auto [device, number] = parse_adapter_port(port);
    // A word that no adapter of the fabric has, such as a cage's label, says nothing about which one it is.
    if (device_words_.contains(device)) adapters = adapters_called(adapters, device);
    std::vector<PortRef> ports;
    for (const NodeIndex index : adapters) {
        const Node& node = topology_.nodes[index];
        // On a host with several cards, "port 2" may as well be the second card.
        // On an XDR card, "port 1" is all its planes.
        const bool is_exact =
            number && adapters.size() == 1 && node.port_count() > 1 && !(number == 1U && has_one_xdr_port(node));
        if (is_exact && (number == 0U || number > node.port_count())) return no_such_port(names_.name_of(node), port);
        for (PortNumber each = 1; each <= node.port_count(); ++each) {
            if (is_exact ? each == number : node.ports[each].peer.has_value()) ports.push_back({index, each});
        }
    }
    return ports;
}

Result<std::vector<PortRef>> PortNames::find_on_switch(NodeIndex node, std::string_view port) const {
    const auto parsed = parse_switch_port(port);
    for (const NodeIndex index : parsed ? chassis_members(node) : Nodes()) {
        const auto number = number_on(topology_.nodes[index], *parsed);
        if (number > 0U && number <= topology_.nodes[index].port_count())
            return std::vector{planes_.lead_of({index, static_cast<PortNumber>(*number)})};
    }
    // A blade that is out takes its ports along.
    const bool is_director = blade_of(topology_.nodes[node]).has_value();
    if (parsed && is_director && parsed->numbers.size() == 3 && parsed->numbers[2] > 0 &&
        parsed->numbers[2] <= topology_.nodes[node].port_count())
        return std::vector<PortRef>();
    return no_such_port(short_name(names_.name_of(topology_.nodes[node])), port);
}

Result<std::vector<PortRef>> PortNames::find(std::string_view device, std::string_view port) const {
    const std::string key = key_of(device);
    Nodes nodes;
    const auto guid = key.size() >= 15 ? parse_guid(key) : std::nullopt;
    if (const auto at = guid ? topology_.find(*guid) : std::nullopt) nodes = {*at};
    if (const auto at = guid && nodes.empty() ? topology_.find_port(*guid) : std::nullopt) nodes = {at->node};
    if (nodes.empty() && by_name_.contains(key)) nodes = by_name_.at(key);

    // One ASIC by its whole name or its GUID has plain port numbers, also in a director.
    if (const auto parsed = parse_switch_port(port); nodes.size() == 1 && blade_of(topology_.nodes[nodes[0]]) &&
                                                     parsed && parsed->numbers.size() == 1 &&
                                                     parsed->numbers[0] - 1 < topology_.nodes[nodes[0]].port_count())
        return std::vector<PortRef>{{nodes[0], static_cast<PortNumber>(parsed->numbers[0])}};

    // So has one of a switch with planes, and the row is then about that plane alone.
    if (const auto parsed = parse_switch_port(port);
        nodes.size() == 1 && parsed && planes_.asics_with(nodes[0]).size() > 1) {
        const auto number = number_on(topology_.nodes[nodes[0]], *parsed);
        if (number > 0U && number <= topology_.nodes[nodes[0]].port_count())
            return std::vector<PortRef>{{nodes[0], static_cast<PortNumber>(*number)}};
    }

    if (nodes.empty()) {
        const auto found = by_short_name_.find(by_short_name_.contains(key) ? key : key.substr(0, key.find('.')));
        if (found != by_short_name_.end()) nodes = found->second;
    }
    if (nodes.empty()) nodes = adapters_of(key);
    if (const auto cut = key.find_last_of(" /:"); nodes.empty() && cut != std::string::npos)
        nodes = adapters_called(adapters_of(key.substr(0, cut)), key.substr(cut + 1));
    if (nodes.empty()) return std::vector<PortRef>();

    const auto is_of_a_host = [&](NodeIndex index) {
        return !topology_.nodes[index].is_switch() && (nodes.size() == 1 || !unidentified_.contains(index));
    };
    if (std::ranges::all_of(nodes, is_of_a_host)) return find_on_adapters(nodes, port);
    if (topology_.nodes[nodes[0]].is_switch() && (nodes.size() == 1 || chassis_members(nodes[0]) == nodes))
        return find_on_switch(nodes[0], port);
    return Error{Cause::bad_input, fmt::format("{} nodes are called {}", nodes.size(), quote(device))};
}

std::string PortNames::device_text(PortRef at) const {
    const Node& node = topology_.nodes[at.node];
    const std::string name = printable(names_.name_of(node));
    for (const std::string& text : {short_name(name), name}) {
        const auto found = find(text, plan_port_text(node, at.port));
        const bool survives_a_cell = text.size() > 2 && text == trim(text) && text.find_first_of("#'") != 0;
        const auto is_its_plane = [&](PortRef each) { return planes_.lead_of(each) == at; };
        if (survives_a_cell && found && !found->empty() && std::ranges::all_of(*found, is_its_plane)) return text;
    }
    return to_string(node.guid());
}

bool is_port_label(std::string_view word) {
    const auto parsed = parse_switch_port(word);
    return parsed && parsed->numbers.size() > 1 && !parse_number(trim(word)) &&
           word.find_first_of(",+") == std::string_view::npos;
}

bool names_port(std::string_view word, Panel panel, PortNumber port) {
    if (!is_port_label(word)) return parse_decimal(word) == port;

    const Node node{.info = NodeInfo::of(NodeType::switch_node, max_port_number, {}), .stated_panel = panel};
    return panel != Panel::unknown && number_on(node, *parse_switch_port(word)) == port;
}

Result<PortNumber> port_labelled(const Node& node, std::string_view label) {
    const auto parsed = node.is_switch() ? parse_switch_port(label) : std::nullopt;
    const auto number = parsed ? number_on(node, *parsed) : std::nullopt;
    if (number > 0U && number <= node.port_count()) return static_cast<PortNumber>(*number);

    const std::string first = label_of(panel_of(node), 1);
    return Error{
        Cause::not_found, describe_place(node, {}, NameMap()) + " has no port with the label " + quote(label),
        first.empty() ? "Its labels are not known, so give the port's number" : "Its labels are such as " + first};
}

std::string plan_port_text(const Node& node, PortNumber port) {
    if (const auto blade = blade_of(node))
        return fmt::format("{} {}_Port {}/{}", blade->kind == 's' ? "Spine" : "Blade", blade->number, blade->asic,
                           port);
    const std::string label = label_of(panel_of(node), port);
    return "Port " + (label.empty() ? std::to_string(port) : label);
}

bool is_outside_cable(const Topology& topology, PortRef at) {
    const Node& near = topology.nodes[at.node];
    const Node& far = topology.nodes[topology.port(at).peer->node];
    if (topology.is_inner_link(at)) return false;
    const auto one = blade_of(near);
    const auto other = one ? blade_of(far) : std::nullopt;
    return !other || one->kind == other->kind || director_of(near) != director_of(far);
}

}  // namespace diag
