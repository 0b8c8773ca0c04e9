#include "fabric/port_change.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "fabric/route/trace.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

using Action = PortChange::Action;

struct Setting {
    std::string_view word;
    Field field;
    std::uint64_t least, most;
    Field supported{};  // the bits that the value may have, unless it is `most`, which means all of them
};

constexpr std::array<Setting, 12> settings{
    {{"speed", PortInfo::speed_enabled_field, 0, 15, PortInfo::speed_supported_field},
     {"espeed", PortInfo::ext_enabled_field, 0, 31, PortInfo::ext_supported_field},
     {"width", PortInfo::width_enabled_field, 0, 255, PortInfo::width_supported_field},
     {"fdr10", {}, 0, 1},  // it is in another attribute
     {"vls", {344, 4}, 0, 5},
     {"mtu", PortInfo::neighbour_mtu_field, 1, 5},
     {"lid", PortInfo::lid_field, 1, 0xBFFF},
     {"smlid", PortInfo::sm_lid_field, 1, 0xBFFF},
     {"lmc", PortInfo::lmc_field, 0, 7},
     {"mkey", PortInfo::m_key_field, 0, UINT64_MAX},
     {"mkeylease", {208, 16}, 0, 0xFFFF},
     {"mkeyprot", {272, 2}, 0, 3}}};

constexpr std::array<std::pair<std::string_view, Action>, 9> actions{{{"query", Action::none},
                                                                      {"enable", Action::enable},
                                                                      {"reset", Action::enable},
                                                                      {"on", Action::enable_if_disabled},
                                                                      {"disable", Action::disable},
                                                                      {"off", Action::disable},
                                                                      {"down", Action::down},
                                                                      {"arm", Action::arm},
                                                                      {"active", Action::activate}}};

bool crosses(const std::vector<Hop>& hops, Guid node, PortNumber port) {
    return std::ranges::any_of(hops, [&](const Hop& hop) {
        const bool enters = &hop != hops.data() && hop.info.local_port() == port;
        return hop.info.guid() == node && port != 0 && (enters || hop.out_port == port);
    });
}

}  // namespace

PortChange PortChange::parse(std::span<const std::string> words,
                             const std::function<std::uint64_t(const std::string&)>& read_key) {
    PortChange change;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string word = lower_case(words[at]);
        if (const auto* action = std::ranges::find_if(actions, [&](const auto& each) { return each.first == word; });
            action != actions.end()) {
            if (change.action != Action::none && change.action != action->second)
                fail({Cause::bad_input, word + " contradicts the operation before it"});
            change.action = action->second;
            continue;
        }
        const auto* setting = std::ranges::find(settings, word, &Setting::word);
        // A stray number could be a key.
        if (setting == settings.end())
            fail({Cause::bad_input, (parse_number(word) ? "a number" : quote(word)) + " is no operation",
                  "See 'man ibportstate'"});
        if (++at == words.size()) fail({Cause::bad_input, word + " needs a value"});
        const auto value = word == "mkey" ? read_key(words[at]) : parse_number(words[at]);
        if (!value || *value < setting->least || *value > setting->most)
            fail({Cause::bad_input,
                  fmt::format("{} must be a number from {} to {}", word, setting->least, setting->most)});
        change.values[word] = *value;
    }
    return change;
}

Result<PortInfo> PortChange::applied_to(PortInfo current, Capabilities capabilities, bool is_end_port) const {
    PortInfo wanted = current;
    // In these fields 0 means "leave it", while writing back what was read could retrain the link.
    constexpr Field link_down_default{268, 4};
    constexpr Field client_reregister{408, 1};
    for (const Field field : {PortInfo::state_field, PortInfo::physical_state_field, link_down_default,
                              client_reregister, PortInfo::width_enabled_field, PortInfo::speed_enabled_field,
                              PortInfo::ext_enabled_field, PortInfo::ext2_enabled_field})
        wanted.write(field, 0);
    const auto set_state = [&](auto state) {
        wanted.write(
            std::is_same_v<decltype(state), PortState> ? PortInfo::state_field : PortInfo::physical_state_field,
            static_cast<unsigned>(state));
    };
    if (action == Action::enable || action == Action::enable_if_disabled) set_state(PhysicalState::polling);
    if (action == Action::disable) set_state(PhysicalState::disabled);
    if (action == Action::down) set_state(PortState::down);
    if (action == Action::arm) set_state(PortState::armed);
    if (action == Action::activate) set_state(PortState::active);

    for (const auto& [word, value] : values) {
        const Setting& setting = *std::ranges::find(settings, word, &Setting::word);
        if (word.starts_with("mkey") && !is_end_port)
            return Error{Cause::bad_input, "a switch keeps its M_Key on port 0"};
        if (word == "espeed" && !capabilities.has_extended_speeds())
            return Error{Cause::unsupported, "this port has no extended speeds"};
        const bool means_all_or_none = value == setting.most || (word == "espeed" && value == 30);
        if (setting.supported.width != 0 && !means_all_or_none && (value & ~current.read(setting.supported)) != 0)
            return Error{Cause::unsupported, fmt::format("{} {} is more than this port supports, which is {}", word,
                                                         value, current.read(setting.supported))};
        wanted.write(setting.field, value);
    }
    return wanted;
}

Task<Result<bool>> travels_over(Engine& engine, Address address, Lid local_lid, Guid node, PortNumber port) {
    if (!address.route) {
        const Trace there = co_await follow_lid(engine, DirectedRoute(), address.lid);
        if (there.fault) co_return *there.fault;
        if (crosses(there.hops, node, port)) co_return true;
        const Trace back = co_await follow_lid(engine, there.hops.back().route, local_lid);
        if (back.fault) co_return *back.fault;
        co_return crosses(back.hops, node, port);
    }
    std::vector<Hop> hops;
    DirectedRoute route;
    for (std::size_t at = 0; at <= address.route->hops().size(); ++at) {
        const auto info = co_await smp_get<NodeInfo>(engine, {.route = route});
        if (!info) co_return info.error();
        const PortNumber out = at < address.route->hops().size() ? address.route->hops()[at] : 0;
        hops.push_back({route, *info, out});
        if (out != 0) route = route.then(out);
    }
    co_return crosses(hops, node, port);
}

}  // namespace diag
