#include "query/port_change.hpp"

#include <fmt/format.h>

#include "mad/smp.hpp"
#include "query/route/trace.hpp"

namespace diag {
namespace {

using Action = PortChange::Action;

using Setting = PortChange::Setting;

struct Place {
    Setting setting;
    std::string_view name;
    Field field;
    Field supported{};  // the bits that the value may have, unless it is all ones, which means all of them
};

constexpr auto places = std::to_array<Place>({
    {Setting::speed, "LinkSpeedEnabled", PortInfo::speed_enabled_field, PortInfo::speed_supported_field},
    {Setting::extended_speed, "LinkSpeedExtEnabled", PortInfo::ext_enabled_field, PortInfo::ext_supported_field},
    {Setting::width, "LinkWidthEnabled", PortInfo::width_enabled_field, PortInfo::width_supported_field},
    {Setting::fdr10, "FDR10", {}},  // it is in another attribute
    {Setting::vls, "OperationalVLs", {344, 4}},
    {Setting::mtu, "NeighborMTU", PortInfo::neighbour_mtu_field},
    {Setting::lid, "LID", PortInfo::lid_field},
    {Setting::sm_lid, "MasterSMLID", PortInfo::sm_lid_field},
    {Setting::lmc, "LMC", PortInfo::lmc_field},
    {Setting::m_key, "M_Key", PortInfo::m_key_field},
    {Setting::m_key_lease, "M_KeyLeasePeriod", {208, 16}},
    {Setting::m_key_protection, "M_KeyProtectBits", PortInfo::m_key_protection_field},
});

bool crosses(const std::vector<Hop>& hops, Guid node, PortNumber port) {
    return std::ranges::any_of(hops, [&](const Hop& hop) {
        const bool enters = &hop != hops.data() && hop.info.local_port() == port;
        return hop.info.guid() == node && port != 0 && (enters || hop.out_port == port);
    });
}

}  // namespace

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

    for (const auto& [setting, value] : values) {
        const Place& place = *std::ranges::find(places, setting, &Place::setting);
        if (place.name.starts_with("M_Key") && !is_end_port)
            return Error{Cause::bad_input, "a switch keeps its M_Key on port 0"};

        const bool is_extended = setting == Setting::extended_speed;
        if (is_extended && !capabilities.has_extended_speeds())
            return Error{Cause::unsupported, "this port has no extended speeds"};
        const bool means_all_or_none = value == all_ones(place.field.width) || (is_extended && value == 30);
        if (place.supported.width != 0 && !means_all_or_none && (value & ~current.read(place.supported)) != 0)
            return Error{Cause::unsupported, fmt::format("{} {} is more than this port supports, which is {}",
                                                         place.name, value, current.read(place.supported))};

        wanted.write(place.field, value);
    }

    // An agent rejects a Set without valid LIDs. The subnet manager replaces this one, as it does the stock tool's.
    constexpr std::uint16_t stand_in = 0x1234;
    for (const auto& [setting, field] :
         {std::pair{Setting::lid, PortInfo::lid_field}, {Setting::sm_lid, PortInfo::sm_lid_field}}) {
        if (!values.contains(setting) && !Lid{wanted.read<std::uint16_t>(field)}.is_unicast())
            wanted.write(field, stand_in);
    }
    return wanted;
}

Task<Result<void>> switch_port(Engine& engine, DirectedRoute route, Guid node, PortNumber port,
                               PortChange::Action action) {
    const Address address{.route = route};
    const auto found = co_await smp_get<NodeInfo>(engine, address);
    if (!found) co_return found.error();
    if (found->guid() != node)
        co_return Error{Cause::inconsistent, "the fabric has changed, and another node is in that switch's place"};

    const auto own = co_await smp_get<PortInfo>(engine, address, 0);
    auto now = co_await smp_get<PortInfo>(engine, address, port);
    if (!own || !now) co_return (own ? now : own).error();

    const auto is_done = [&] {
        return (now->physical_state() == PhysicalState::disabled) == (action == Action::disable);
    };
    if (is_done()) co_return Result<void>();

    const PortChange change{action};
    const PortInfo wanted = *change.applied_to(*now, own->capabilities(), false);
    const std::uint32_t modifier =
        port | (own->capabilities().has_extended_speeds() ? PortInfo::knows_extended_speeds : 0);
    const auto answer = co_await smp_set(engine, address, modifier, wanted);

    // The answer to a Set may still have the old state.
    engine.forget_silent_agents();
    now = co_await smp_get<PortInfo>(engine, address, port);
    if (!now) co_return now.error();
    if (!is_done()) co_return answer ? Error{Cause::refused, "the switch has left the port as it was"} : answer.error();
    co_return Result<void>();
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
