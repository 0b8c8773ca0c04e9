#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

struct RailSetting {
    std::string name;
    std::string (*text_of)(const HostPort&);  // empty if it is not known
    bool is_of_roce = true;
    bool goes_by_board = false;  // only cards of one board ID are compared
};

std::string pfc_text(const HostPort& each) {
    return each.roce && each.roce->settings.pfc ? mask_text(*each.roce->settings.pfc) : "";
}
std::string ecn_text(const HostPort& each) { return each.roce && each.roce->ecn ? mask_text(*each.roce->ecn) : ""; }
std::string mtu_text(const HostPort& each) { return each.netdev_mtu ? std::to_string(*each.netdev_mtu) : ""; }
std::string firmware_text(const HostPort& each) { return each.board.empty() ? "" : each.firmware; }

std::string trust_text(const HostPort& each) {
    if (!each.roce || !each.roce->settings.trusts_dscp) return "";
    return *each.roce->settings.trusts_dscp ? "DSCP" : "PCP";
}

// How many of the other rails have each value.
std::map<std::string, std::size_t> values_elsewhere(const RailSetting& setting, const OwnPort& rail,
                                                    const OwnPorts& rails) {
    std::map<std::string, std::size_t> counts;
    for (const OwnPort* other : rails) {
        const std::string text = setting.text_of(other->seen);
        if (other != &rail && !text.empty() && (!setting.goes_by_board || other->seen.board == rail.seen.board))
            ++counts[text];
    }
    return counts;
}

void judge_rails_differ(const HostEvidence& host, Report& report) {
    const OwnPorts rails = active_ports(host, report, is_rail);
    if (rails.size() < 2) return;

    // An MTU that costs bandwidth is roce-mtu's finding.
    std::vector<RailSetting> settings{
        {"PFC", pfc_text}, {"trust", trust_text}, {"ECN", ecn_text}, {"firmware", firmware_text, false, true}};
    const auto wastes_its_link = [](const OwnPort* rail) {
        return rail->seen.netdev_mtu && (mtu_is_costly(rail->seen) || !rail->seen.port.rate_gbps);
    };
    if (std::ranges::none_of(rails, wastes_its_link)) settings.push_back({"MTU", mtu_text});

    SettingFaults faults(host);
    for (const OwnPort* rail : rails) {
        bool is_all_known = true;
        bool differs = false;
        for (const RailSetting& setting : settings) {
            if (setting.is_of_roce && !rail->is_roce()) continue;
            const std::string own = setting.text_of(rail->seen);
            auto others = values_elsewhere(setting, *rail, rails);
            is_all_known = is_all_known && !own.empty() && !others.empty();

            // Of two values that are as common, neither is known to be right.
            const std::size_t alike = others[own] + 1;
            const auto rival = std::ranges::find_if(others, [&](const auto& entry) { return entry.second >= alike; });
            if (own.empty() || rival == others.end()) continue;

            differs = true;
            faults.add(setting.name, *rail,
                       {.evidence = fmt::format("its {} is {}, but {} on {}", setting.name, own, rival->first,
                                                counted(rival->second, "other rail")),
                        .next_step = {"Set all rails alike", Advice::show_roce_settings}});
        }
        report.judged_unless(*rail, unless(is_all_known || differs, Missing::setting));
    }
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check rails_differ{
    .name = "rails-differ",
    .title = "rails' settings",
    .subjects = Subject::rails,
    .finds = "a host's rails are not set up alike",
    .trigger = "They differ in PFC, trust, ECN or MTU, or cards of one board ID differ in firmware.",
    .causes = "A boot script that missed a port, or a card that was replaced.",
    .remedy = "Set all rails alike.",
    .judge = judge_rails_differ,
};

}  // namespace diag::checks
