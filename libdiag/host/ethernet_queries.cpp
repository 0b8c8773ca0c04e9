#include "host/ethernet_queries.hpp"

#include <fmt/format.h>
#include <net/if.h>
// clang-format off: the kernel's headers must follow the C library's
#include <linux/dcbnl.h>
#include <linux/devlink.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
// clang-format on
#include <sys/ioctl.h>

#include <bit>
#include <cstring>

#include "core/files.hpp"
#include "core/text.hpp"
#include "host/netlink.hpp"

namespace diag {
namespace {

using Each = std::function<void(const NetlinkAttributes&)>;
using Attributes = std::vector<std::pair<unsigned, Bytes>>;

Bytes with_nul(const std::string& text) {
    return {reinterpret_cast<const std::uint8_t*>(text.c_str()), text.size() + 1};
}

// What the kernel refuses is unknown, so the error does not matter.
void ask(int bus, const Netlink::Query& query, const Each& each) {
    auto netlink = Netlink::open(bus);
    const auto take = [&](Bytes payload) {
        each(NetlinkAttributes(payload.subspan(std::min(query.header.size(), payload.size()))));
    };
    if (netlink) static_cast<void>(netlink->ask(query, take));
}

void ask_family(const std::string& name, std::uint8_t command, bool dump, const Attributes& attributes,
                const Each& each) {
    std::optional<std::uint64_t> family;
    ask(NETLINK_GENERIC,
        {GENL_ID_CTRL,
         false,
         bytes_of(genlmsghdr{CTRL_CMD_GETFAMILY, 1, 0}),
         {{CTRL_ATTR_FAMILY_NAME, with_nul(name)}}},
        [&](const NetlinkAttributes& answer) { family = answer.number(CTRL_ATTR_FAMILY_ID); });
    if (family)
        ask(NETLINK_GENERIC, {static_cast<unsigned>(*family), dump, bytes_of(genlmsghdr{command, 1, 0}), attributes},
            each);
}

void ask_ethtool(const std::string& netdev, std::uint8_t command, std::uint32_t flags, const Each& each,
                 Attributes attributes = {}) {
    struct Number {
        nlattr header;
        std::uint32_t value;
    };
    const std::array<Number, 2> header{{{{sizeof(Number), ETHTOOL_A_HEADER_DEV_INDEX}, if_nametoindex(netdev.c_str())},
                                        {{sizeof(Number), ETHTOOL_A_HEADER_FLAGS}, flags}}};
    attributes.emplace_back(1 | NLA_F_NESTED, bytes_of(header));
    ask_family(ETHTOOL_GENL_NAME, command, false, attributes, each);
}

bool ethtool_ioctl(const std::string& netdev, void* data) {
    const FileDescriptor any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    netdev.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(data);
    return ioctl(any.get(), SIOCETHTOOL, &request) == 0;
}

Directory net_directory(const std::string& netdev) { return {Directory::fetch_directly, "/sys/class/net/" + netdev}; }

void add_dcb(const std::string& netdev, EthernetSettings& settings) {
    ethtool_drvinfo info{};
    info.cmd = ETHTOOL_GDRVINFO;
    const std::string driver = ethtool_ioctl(netdev, &info) ? info.driver : "";

    ask(NETLINK_ROUTE,
        {RTM_GETDCB, false, bytes_of(dcbmsg{AF_UNSPEC, DCB_CMD_IEEE_GET, 0}), {{DCB_ATTR_IFNAME, with_nul(netdev)}}},
        [&](const NetlinkAttributes& answer) {
            const NetlinkAttributes ieee = answer.nest(DCB_ATTR_IEEE);
            if (const auto pfc = ieee.bytes(DCB_ATTR_IEEE_PFC)) settings.pfc = struct_in<ieee_pfc>(*pfc).pfc_en;
            // Broadcom's driver says "none" until PFC has been set through it, whatever its firmware does.
            if (settings.pfc == 0U && driver == "bnxt_en") settings.pfc.reset();

            const NetlinkAttributes table = ieee.nest(DCB_ATTR_IEEE_APP_TABLE);
            for (const auto& [type, content] : table.all()) {
                const auto entry = struct_in<dcb_app>(content);
                if (type == DCB_ATTR_IEEE_APP && entry.selector == IEEE_8021QAZ_APP_SEL_DSCP)
                    settings.dscp.push_back({entry.protocol, entry.priority & 7U});
            }
            std::ranges::sort(settings.dscp, {}, &DscpEntry::dscp);

            // An empty table is meaningful only on a physical function of mlx5.
            const bool is_virtual = !(net_directory(netdev) / "device/physfn").names().empty();
            if (!settings.dscp.empty() || (driver == "mlx5_core" && !is_virtual))
                settings.trusts_dscp = !settings.dscp.empty();
        });
}

void add_link(const std::string& netdev, EthernetSettings& settings) {
    if (ethtool_pauseparam pause{ETHTOOL_GPAUSEPARAM, 0, 0, 0}; ethtool_ioctl(netdev, &pause))
        settings.global_pause = pause.rx_pause != 0 || pause.tx_pause != 0;
    if (ethtool_fecparam fec{ETHTOOL_GFECPARAM, 0, 0, 0}; ethtool_ioctl(netdev, &fec)) {
        constexpr std::array<const char*, 6> modes{"None", "Auto", "Off", "RS", "BaseR", "LLRS"};
        if (const auto bit = static_cast<std::size_t>(std::countr_zero(fec.active_fec)); bit < modes.size())
            settings.fec = modes.at(bit);
    }

    ask_ethtool(netdev, ETHTOOL_MSG_LINKSTATE_GET, 0, [&](const NetlinkAttributes& answer) {
        constexpr std::array reasons{"negotiation failed",
                                     "link training failed",
                                     "the two ends disagree",
                                     "the signal is bad",
                                     "no cable",
                                     "the cable is unsuitable",
                                     "the module cannot be read",
                                     "calibration failed",
                                     "the module needs too much power",
                                     "the module is too hot",
                                     "the module is not ready"};
        if (const auto code = answer.number(ETHTOOL_A_LINKSTATE_EXT_STATE); code && *code < reasons.size())
            settings.down_reason = reasons.at(*code);
    });
}

// From Linux 6.3 on, the kernel then locks only that device. Before, it answers for all.
void add_reporters(const std::string& bus, const std::string& name, std::vector<HealthReporter>& reporters) {
    ask_family(DEVLINK_GENL_NAME, DEVLINK_CMD_HEALTH_REPORTER_GET, true,
               {{DEVLINK_ATTR_BUS_NAME, with_nul(bus)}, {DEVLINK_ATTR_DEV_NAME, with_nul(name)}},
               [&](const NetlinkAttributes& answer) {
                   if (answer.text(DEVLINK_ATTR_DEV_NAME) != name) return;

                   const NetlinkAttributes reporter = answer.nest(DEVLINK_ATTR_HEALTH_REPORTER);
                   reporters.push_back({reporter.text(DEVLINK_ATTR_HEALTH_REPORTER_NAME).value_or(""),
                                        reporter.number(DEVLINK_ATTR_HEALTH_REPORTER_STATE) == 1U,
                                        reporter.number(DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT).value_or(0)});
               });
}

// The interface by which a reply from that address leaves, from the same route lookup as the kernel's.
std::string way_back(const IpAddress& from, unsigned prefix_bits, const std::string& vrf) {
    // A neighbour that is neither the subnet's first address nor its last.
    IpAddress to = from;
    const unsigned last = from.bytes.back();
    to.bytes.back() =
        static_cast<std::uint8_t>(prefix_bits == 127 ? last ^ 1U : (last & ~3U) | ((last & 3U) == 1 ? 2U : 1U));

    const std::size_t size = from.is_ipv4() ? 4 : 16;
    rtmsg header{};
    header.rtm_family = from.is_ipv4() ? AF_INET : AF_INET6;
    header.rtm_src_len = header.rtm_dst_len = static_cast<std::uint8_t>(8 * size);

    // Naming the VRF makes the kernel look in its table.
    Attributes question{{RTA_DST, Bytes(to.bytes).last(size)}, {RTA_SRC, Bytes(from.bytes).last(size)}};
    const std::uint32_t vrf_index = vrf.empty() ? 0 : if_nametoindex(vrf.c_str());
    if (vrf_index != 0) question.emplace_back(RTA_OIF, bytes_of(vrf_index));

    std::array<char, IF_NAMESIZE> name{};
    ask(NETLINK_ROUTE, {RTM_GETROUTE, false, bytes_of(header), question}, [&](const NetlinkAttributes& route) {
        if_indextoname(static_cast<unsigned>(route.number(RTA_OIF).value_or(0)), name.data());
    });
    return std::string_view(name.data()) == "lo" ? "" : name.data();  // that neighbour is this host
}

}  // namespace

EthernetSettings query_settings(const std::string& netdev) {
    EthernetSettings settings;
    add_dcb(netdev, settings);
    add_link(netdev, settings);
    return settings;
}

std::vector<HealthReporter> query_health(const std::string& netdev) {
    const auto name_of_target = [](const Directory& link) {
        const std::string path = link.real_path();
        return path.substr(path.rfind('/') + 1);
    };

    std::vector<HealthReporter> reporters;
    const Directory device = net_directory(netdev) / "device";
    if (device.real_path().empty()) return reporters;
    add_reporters(name_of_target(device / "subsystem"), name_of_target(device), reporters);

    // mlx5 keeps those of its queues on a device below, such as mlx5_core.eth.0.
    for (const std::string& name : device.names()) {
        if (name.find(".eth.") != std::string::npos) add_reporters("auxiliary", name, reporters);
    }
    return reporters;
}

IpSettings query_ip(const std::string& netdev) {
    IpSettings ip;
    for (const Interface& interface : read_interfaces()) {
        for (std::size_t at = 0; interface.name == netdev && at < interface.addresses.size() && !ip.address; ++at) {
            if (interface.addresses[at].is_link_local()) continue;
            ip.address = interface.addresses[at];
            ip.prefix_bits = interface.prefix_bits[at];
        }
    }

    ip.vrf = vrf_of(netdev);
    if (ip.address && ip.prefix_bits < 128) ip.reply_leaves_by = way_back(*ip.address, ip.prefix_bits, ip.vrf);

    const Directory conf(Directory::fetch_directly, "/proc/sys/net/ipv4/conf");
    for (const auto& [name, value] :
         {std::pair{"arp_ignore", &ip.arp_ignore}, {"arp_filter", &ip.arp_filter}, {"rp_filter", &ip.rp_filter}}) {
        if (const auto own = (conf / netdev).number(name))
            *value = static_cast<unsigned>(std::max(*own, (conf / "all").number(name).value_or(0)));
    }
    return ip;
}

std::string query_module(const std::string& netdev, std::optional<std::uint32_t> page) {
    const std::uint32_t offset = page ? 128 : 0;
    const std::uint32_t length = 128;
    const auto number = static_cast<std::uint8_t>(page.value_or(0));
    const std::uint8_t address = 0x50;
    std::string digits;
    ask_ethtool(netdev, ETHTOOL_MSG_MODULE_EEPROM_GET, 0,
                [&](const NetlinkAttributes& answer) {
                    digits = to_hex(answer.bytes(ETHTOOL_A_MODULE_EEPROM_DATA).value_or(Bytes()));
                },
                {{ETHTOOL_A_MODULE_EEPROM_OFFSET, bytes_of(offset)},
                 {ETHTOOL_A_MODULE_EEPROM_LENGTH, bytes_of(length)},
                 {ETHTOOL_A_MODULE_EEPROM_PAGE, bytes_of(number)},
                 {ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, bytes_of(address)}});
    return digits;
}

std::string query_statistics(const std::string& netdev) {
    // The set changes at run time, and old kernels then write past the buffer: so there is room to spare, and an answer
    // counts only if it has as many values as names.
    std::array<std::uint32_t, 6> sets{ETHTOOL_GSSET_INFO, 0};
    const std::uint64_t wanted = 1U << ETH_SS_STATS;
    std::memcpy(&sets[2], &wanted, sizeof wanted);
    const std::size_t count = ethtool_ioctl(netdev, sets.data()) ? sets[4] : 0;
    const std::size_t room = 2 * count + 8192;
    std::vector<std::uint32_t> names(3 + (room * ETH_GSTRING_LEN / 4));
    std::vector<std::uint64_t> values(1 + room);
    names[0] = ETHTOOL_GSTRINGS;
    names[1] = ETH_SS_STATS;
    std::array<std::uint32_t, 2> header{ETHTOOL_GSTATS, 0};
    std::memcpy(values.data(), header.data(), sizeof header);
    const bool answered = count != 0 && ethtool_ioctl(netdev, names.data()) && ethtool_ioctl(netdev, values.data());
    std::memcpy(header.data(), values.data(), sizeof header);

    std::string text;
    for (std::size_t at = 0; answered && names[2] == count && header[1] == count && at < count; ++at) {
        const std::string_view name(reinterpret_cast<const char*>(&names[3]) + (at * ETH_GSTRING_LEN), ETH_GSTRING_LEN);
        text += fmt::format("{}: {}\n", name.substr(0, name.find('\0')), values[1 + at]);
    }
    ask_ethtool(netdev, ETHTOOL_MSG_FEC_GET, ETHTOOL_FLAG_STATS, [&](const NetlinkAttributes& answer) {
        const Bytes blocks = answer.nest(ETHTOOL_A_FEC_STATS).bytes(ETHTOOL_A_FEC_STAT_UNCORR).value_or(Bytes());
        if (!blocks.empty()) text += fmt::format("rx_fec_uncorrectable_blocks: {}\n", struct_in<std::uint64_t>(blocks));
    });
    return text;
}

}  // namespace diag
