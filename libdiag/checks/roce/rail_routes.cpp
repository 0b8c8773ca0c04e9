#include "checks/host/own_ports.hpp"

namespace diag::checks {
namespace {

bool share_a_subnet(const IpSettings& one, const IpSettings& other) {
    if (!one.address || !other.address) return false;
    for (std::uint16_t bit = 0; bit < std::min({one.prefix_bits, other.prefix_bits, 128U}); ++bit) {
        if (get(one.address->bytes, {bit, 1}) != get(other.address->bytes, {bit, 1})) return false;
    }
    return true;
}

void judge_ip_settings(const OwnPort& rail, const OwnPorts& rails, SettingFaults& faults, Report& report) {
    const IpSettings& ip = rail.seen.roce->ip;
    const std::string& netdev = rail.seen.netdev;
    const auto twin = std::ranges::find_if(rails, [&](const OwnPort* other) {
        return other->seen.netdev != netdev && other->seen.roce->ip.vrf == ip.vrf &&
               share_a_subnet(ip, other->seen.roce->ip);
    });
    const bool shares_arp = twin != rails.end() && ip.address->is_ipv4();
    report.judged_unless(rail, unless(!ip.reply_leaves_by.empty() && (!shares_arp || (ip.arp_ignore && ip.arp_filter)),
                                      Missing::ip_settings));

    if (!ip.reply_leaves_by.empty() && ip.reply_leaves_by != netdev)
        faults.add("route", rail,
                   {.evidence = fmt::format("a reply from {} would leave by {} instead of {}{}",
                                            ip_address_of(*ip.address), ip.reply_leaves_by, netdev,
                                            ip.rp_filter == 1U ? ", and rp_filter=1 drops what arrives" : ""),
                    .next_step = "Give each rail a routing table of its own, with a rule for its source address"});

    if (shares_arp && ip.arp_ignore == 0U && ip.arp_filter == 0U)
        faults.add("arp", rail,
                   {.evidence = fmt::format(
                        "{} shares a subnet with {}, and with arp_ignore=0 it answers ARP for that one's address too",
                        netdev, (*twin)->seen.netdev),
                    .next_step = "Set arp_ignore=1 and arp_announce=2 for the rails"});
}

void judge_rail_routes(const HostEvidence& host, Report& report) {
    OwnPorts rails = active_ports(host, report, is_roce_rail);
    std::erase_if(rails, [](const OwnPort* rail) { return rail->seen.roce && rail->seen.roce->faces_this_host; });
    if (rails.size() < 2) return;

    const auto lacks_address = [](const OwnPort* rail) { return !rail->seen.roce || !rail->seen.roce->ip.address; };
    for (const OwnPort* rail : rails) {
        if (lacks_address(rail)) report.not_judged(*rail, Missing::ip_settings);
    }
    std::erase_if(rails, lacks_address);
    if (rails.size() == 1) return report.not_judged(*rails[0], Missing::peers);

    SettingFaults faults(host);
    for (const OwnPort* rail : rails) judge_ip_settings(*rail, rails, faults, report);
    report.add(std::move(faults).findings());
}

}  // namespace

extern const Check rail_routes{
    .name = "rail-routes",
    .title = "rails' IP routes",
    .subjects = Subject::rails,
    .finds = "IP would answer through the wrong rail",
    .trigger =
        "The kernel's route from a rail's address to its own subnet leaves by another device, or rails share a subnet "
        "while arp_ignore and arp_filter are 0.",
    .causes = "Several rails in one subnet, without rules for their source addresses.",
    .remedy = "Give each rail its own routing table and rule, and set arp_ignore=1 and arp_announce=2.",
    .judge = judge_rail_routes,
};

}  // namespace diag::checks
