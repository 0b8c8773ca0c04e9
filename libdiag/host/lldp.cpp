#include "host/lldp.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

#ifdef HAVE_LLDPCTL
#include <lldpctl.h>
#endif

namespace diag {
namespace {

constexpr std::uint16_t lldp_type = 0x88CC;

#ifdef HAVE_LLDPCTL
using Atom = std::shared_ptr<lldpctl_atom_t>;

Atom owned(lldpctl_atom_t* atom) { return {atom, lldpctl_atom_dec_ref}; }
Atom part_of(const Atom& atom, lldpctl_key_t key) { return owned(lldpctl_atom_get(atom.get(), key)); }

std::string text_of(const Atom& atom, lldpctl_key_t key) {
    const char* text = lldpctl_atom_get_str(atom.get(), key);
    return text == nullptr ? "" : text;
}

std::vector<Atom> items_of(const Atom& list) {
    std::vector<Atom> items;
    for (auto* at = lldpctl_atom_iter(list.get()); at != nullptr; at = lldpctl_atom_iter_next(list.get(), at))
        items.push_back(owned(lldpctl_atom_iter_value(list.get(), at)));
    return items;
}

std::optional<LldpNeighbour> neighbour_in_lldpd(const std::string& netdev) {
    const std::shared_ptr<lldpctl_conn_t> connection(lldpctl_new(nullptr, nullptr, nullptr), lldpctl_release);
    const Atom interfaces = owned(connection ? lldpctl_get_interfaces(connection.get()) : nullptr);
    for (const Atom& interface : items_of(interfaces)) {
        if (text_of(interface, lldpctl_k_interface_name) != netdev) continue;
        const Atom own = owned(lldpctl_get_port(interface.get()));
        const Atom neighbours = part_of(own, lldpctl_k_port_neighbors);
        for (const Atom& port : items_of(neighbours)) {
            const Atom chassis = part_of(port, lldpctl_k_port_chassis);
            LldpNeighbour found{text_of(chassis, lldpctl_k_chassis_name), text_of(port, lldpctl_k_port_id),
                                text_of(port, lldpctl_k_port_descr)};
            if (found.name.empty()) found.name = text_of(chassis, lldpctl_k_chassis_id);
            const Atom addresses = part_of(chassis, lldpctl_k_chassis_mgmt);
            if (const auto all = items_of(addresses); !all.empty()) found.address = text_of(all[0], lldpctl_k_mgmt_ip);
            if (const long size = lldpctl_atom_get_int(port.get(), lldpctl_k_port_dot3_mfs); size > 0)
                found.max_frame = size;
            return found;
        }
    }
    return std::nullopt;
}
#endif

std::string text_in(Bytes bytes) { return {bytes.begin(), std::ranges::find(bytes, 0)}; }

// After a byte for its kind, of which one stands for a MAC address.
std::string identifier_in(Bytes value, std::uint8_t mac_kind) {
    if (value.size() != 7 || value[0] != mac_kind) return text_in(value.subspan(1));
    return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", value[1], value[2], value[3], value[4], value[5],
                       value[6]);
}

std::string address_in_tlv(Bytes value) {
    if (value.size() >= 6 && value[1] == 1)
        return ip_address_of(Gid::from(0, {0xFFFFULL << 32 | get(value, {16, 32})}));
    return value.size() >= 18 && value[1] == 2 ? to_string(Gid::from(get(value, {16, 64}), {get(value, {80, 64})}))
                                               : "";
}

// lldpctl gives one item as itself, and several as a list.
Value::List one_or_many(const Value* value) {
    if (value == nullptr) return {};
    return value->as<Value::List>() != nullptr ? *value->as<Value::List>() : Value::List(1, *value);
}

std::string text_at(const Value* value, std::initializer_list<std::string_view> path) {
    for (const std::string_view name : path) value = value == nullptr ? nullptr : value->find(name);
    const Value::List items = one_or_many(value);
    return items.empty() || items[0].as<std::string>() == nullptr ? "" : *items[0].as<std::string>();
}

LldpNeighbour neighbour_in_json(const Value& entry) {
    LldpNeighbour found{text_at(&entry, {"chassis", "id", "value"}), text_at(&entry, {"port", "id", "value"}),
                        text_at(&entry, {"port", "descr"}), text_at(&entry, {"chassis", "mgmt-ip"}),
                        parse_decimal(text_at(&entry, {"port", "mfs"}))};
    // A switch that has a name is filed under it.
    const Value* chassis = entry.find("chassis");
    if (const Record* named = chassis == nullptr ? nullptr : chassis->as<Record>();
        found.name.empty() && named != nullptr && !named->empty()) {
        found.name = named->front().name;
        found.address = text_at(&named->front().value, {"mgmt-ip"});
    }
    return found;
}

}  // namespace

void silence_lldpd_library() {
#ifdef HAVE_LLDPCTL
    lldpctl_log_callback([](int, const char*) {});
#endif
}

std::optional<LldpNeighbour> ask_lldpd([[maybe_unused]] const std::string& netdev) {
#ifdef HAVE_LLDPCTL
    return neighbour_in_lldpd(netdev);
#else
    return std::nullopt;
#endif
}

std::optional<LldpNeighbour> parse_lldp_frame(Bytes payload) {
    enum Tlv : std::uint8_t {
        end,
        chassis_id,
        port_id,
        port_description = 4,
        system_name,
        address = 8,
        organization = 127
    };
    constexpr std::uint64_t max_frame_size = 0x00120F04;

    LldpNeighbour found;
    while (payload.size() >= 2 && get(payload, {0, 7}) != end) {
        const std::size_t size = get(payload, {7, 9});
        if (size > payload.size() - 2) return std::nullopt;
        const auto type = get_as<Tlv>(payload, {0, 7});
        const Bytes value = payload.subspan(2, size);
        payload = payload.subspan(2 + size);
        if (value.empty()) continue;

        if (type == chassis_id && found.name.empty()) found.name = identifier_in(value, 4);
        if (type == port_id) found.port = identifier_in(value, 3);
        if (type == port_description) found.description = text_in(value);
        if (type == system_name) found.name = text_in(value);
        if (type == address && found.address.empty()) found.address = address_in_tlv(value);
        if (type == organization && size == 6 && get(value, {0, 32}) == max_frame_size)
            found.max_frame = get(value, {32, 16});
    }
    return found.name.empty() || found.port.empty() ? std::nullopt : std::optional(found);
}

Result<std::map<std::string, LldpNeighbour>> listen_for_lldp(const std::vector<std::string>& netdevs,
                                                             milliseconds time_limit) {
    const FileDescriptor listener(socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(lldp_type)));
    if (!listener) return system_error("listening for LLDP", errno).with_hint("It needs root, or CAP_NET_RAW");

    std::map<int, std::string> waiting;
    for (const std::string& netdev : netdevs) {
        const packet_mreq group{
            static_cast<int>(if_nametoindex(netdev.c_str())), PACKET_MR_MULTICAST, 6, {0x01, 0x80, 0xC2, 0, 0, 0x0E}};
        if (setsockopt(listener.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &group, sizeof group) == 0)
            waiting[group.mr_ifindex] = netdev;
    }

    std::map<std::string, LldpNeighbour> heard;
    for (const Instant until = Clock::now() + time_limit; !waiting.empty() && Clock::now() < until;) {
        pollfd ready{listener.get(), POLLIN, 0};
        if (poll(&ready, 1, poll_timeout(Clock::now(), until)) <= 0) continue;

        std::array<std::uint8_t, 2048> frame{};
        sockaddr_ll from{};
        socklen_t from_size = sizeof from;
        const ssize_t size = recvfrom(listener.get(), frame.data(), frame.size(), MSG_DONTWAIT,
                                      reinterpret_cast<sockaddr*>(&from), &from_size);
        if (size <= 0 || from.sll_pkttype == PACKET_OUTGOING || !waiting.contains(from.sll_ifindex)) continue;
        if (const auto found = parse_lldp_frame(Bytes(frame).first(static_cast<std::size_t>(size))))
            heard[waiting.extract(from.sll_ifindex).mapped()] = *found;
    }
    return heard;
}

Result<std::map<std::string, LldpNeighbour>> parse_lldpctl_json(std::string_view text) {
    const auto document = parse_json(normalize_text(text));
    if (!document) return document.error();
    const Value* lldp = document->find("lldp");
    if (lldp == nullptr || lldp->as<Record>() == nullptr)
        return Error{Cause::bad_input, "it is not lldpctl's output in its format json"};
    std::map<std::string, LldpNeighbour> all;
    for (const Value& item : one_or_many(lldp->find("interface"))) {
        if (item.as<Record>() == nullptr) continue;
        for (const auto& [netdev, entry] : *item.as<Record>()) all.emplace(netdev, neighbour_in_json(entry));
    }
    return all;
}

}  // namespace diag
