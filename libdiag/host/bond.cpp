#include "host/bond.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

std::optional<Bond> bond_at_or_below(const Directory& net, const std::string& name, int depth) {
    const auto members = (net / name).text("bonding/slaves");
    if (!members) {
        for (const std::string& entry : (net / name).names()) {
            if (depth == 0 || !entry.starts_with("lower_")) continue;
            if (auto bond = bond_at_or_below(net, entry.substr(6), depth - 1)) return bond;
        }
        return std::nullopt;
    }

    Bond bond{name};
    const auto active_group = (net / name).number("bonding/ad_aggregator");
    for (const std::string_view member : words_in(*members)) {
        const Directory files = net / member;
        const auto state = files.text("operstate");
        const auto group = files.number("bonding_slave/ad_aggregator_id");
        // Without link monitoring, the bond takes every member to be up.
        const bool down =
            files.text("bonding_slave/mii_status") == "down" || state == "down" || state == "lowerlayerdown";
        bond.members.push_back({std::string(member), down, !down && group && active_group && group != active_group});
    }
    return bond;
}

}  // namespace

std::optional<Bond> bond_of(const Directory& net, const std::string& netdev) {
    if (auto bond = bond_at_or_below(net, netdev, 3)) return bond;
    const std::string master = (net / netdev / "master").real_path();
    return master.empty() ? std::nullopt : bond_at_or_below(net, master.substr(master.rfind('/') + 1), 0);
}

}  // namespace diag
