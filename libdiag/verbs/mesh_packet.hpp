// What a prober and a responder say to each other. Probes and echoes are RDMA datagrams; the rest goes over UDP, so
// that it can try many paths, and still works where RDMA does not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/bits.hpp"
#include "core/ids.hpp"

namespace diag {

inline constexpr std::uint16_t default_mesh_port = 18525;
inline constexpr std::size_t mesh_header_size = 32;
inline constexpr std::size_t mesh_request_size = 1200;  // a request is padded, so that no answer is longer
inline constexpr std::size_t max_mesh_flows = 256;
inline constexpr std::size_t max_mesh_rails = 20;
inline constexpr unsigned max_small_probes = 16;  // of a flow; the sequence numbers from here on are of full size

inline constexpr std::uint32_t kernel_qp = 1;

struct AnnouncedRail {
    Gid address{};
    std::uint32_t qp = 0;  // 0 if it has no link, and `kernel_qp` if only its kernel can answer
    std::uint16_t mtu = 0;
    std::uint8_t number = 0;
    std::string device{};

    bool operator==(const AnnouncedRail&) const = default;
};

struct MeshPacket {
    enum class Kind : std::uint8_t { hello, welcome, probe, echo, ask_tally, tally };

    Kind kind = Kind::hello;
    std::uint64_t session = 0;
    std::uint8_t flow = 0;                 // hello: one more than the GID index that the job names, or 0
    std::uint8_t sequence = 0;             // hello: the service level of the echoes
    std::uint32_t qp = 0;                  // hello: where echoes go
    std::uint8_t traffic_class = 0;        // hello: of the echoes
    std::uint8_t hop_limit = 0;            // welcome: what was left of the hello's
    bool overrun = false;                  // tally: the responder fell behind, and may itself have dropped probes
    std::string host{};                    // welcome
    std::vector<AnnouncedRail> rails{};    // welcome
    std::vector<std::uint32_t> arrived{};  // tally: for each flow, a bit for each sequence number

    bool operator==(const MeshPacket&) const = default;
};

namespace mesh_wire {

inline constexpr std::uint64_t magic_and_version = 0x4D45534801;
inline constexpr Field magic{0, 40}, kind{40, 8}, flow{48, 8}, sequence{56, 8}, session{64, 64}, qp{128, 24},
    traffic_class{152, 8}, hop_limit{160, 8}, overrun{168, 8}, items{176, 16};
inline constexpr Field rail_qp{128, 24}, rail_mtu{152, 16}, rail_number{168, 8}, bitmap{0, 32};
inline constexpr std::size_t host_size = 64, rail_size = 54, device_at = 22;

inline void put_text(std::span<std::uint8_t> room, std::string_view text) {
    std::ranges::copy(text.substr(0, room.size()), room.begin());
}
inline std::string text_in(Bytes room) { return {room.begin(), std::ranges::find(room, 0)}; }

inline std::size_t size_of(MeshPacket::Kind what, std::size_t count) {
    if (what == MeshPacket::Kind::welcome) return mesh_header_size + host_size + (count * rail_size);
    if (what == MeshPacket::Kind::tally) return mesh_header_size + (count * 4);
    return what == MeshPacket::Kind::probe || what == MeshPacket::Kind::echo ? mesh_header_size : mesh_request_size;
}

}  // namespace mesh_wire

inline std::vector<std::uint8_t> encode_mesh_packet(const MeshPacket& packet) {
    namespace wire = mesh_wire;
    const bool is_welcome = packet.kind == MeshPacket::Kind::welcome;
    std::size_t count = is_welcome ? std::min(packet.rails.size(), max_mesh_rails) : 0;
    if (packet.kind == MeshPacket::Kind::tally) count = std::min(packet.arrived.size(), max_mesh_flows);
    std::vector<std::uint8_t> bytes(wire::size_of(packet.kind, count));
    put(bytes, wire::magic, wire::magic_and_version);
    put(bytes, wire::kind, static_cast<std::uint8_t>(packet.kind));
    put(bytes, wire::flow, packet.flow);
    put(bytes, wire::sequence, packet.sequence);
    put(bytes, wire::session, packet.session);
    put(bytes, wire::qp, packet.qp);
    put(bytes, wire::traffic_class, packet.traffic_class);
    put(bytes, wire::hop_limit, packet.hop_limit);
    put(bytes, wire::overrun, packet.overrun ? 1 : 0);
    put(bytes, wire::items, count);
    if (is_welcome) wire::put_text(std::span(bytes).subspan(mesh_header_size, wire::host_size), packet.host);
    for (std::size_t at = 0; at < count; ++at) {
        const auto item = std::span(bytes).subspan(wire::size_of(packet.kind, at));
        if (!is_welcome) {
            put(item, wire::bitmap, packet.arrived[at]);
            continue;
        }
        const AnnouncedRail& rail = packet.rails[at];
        std::ranges::copy(rail.address.bytes, item.begin());
        put(item, wire::rail_qp, rail.qp);
        put(item, wire::rail_mtu, rail.mtu);
        put(item, wire::rail_number, rail.number);
        wire::put_text(item.first(wire::rail_size).subspan(wire::device_at), rail.device);
    }
    return bytes;
}

// None for anything that is foreign or cut short, as is a request without its padding.
inline std::optional<MeshPacket> decode_mesh_packet(Bytes bytes) {
    namespace wire = mesh_wire;
    if (get(bytes, wire::magic) != wire::magic_and_version ||
        get(bytes, wire::kind) > static_cast<std::uint8_t>(MeshPacket::Kind::tally))
        return std::nullopt;
    MeshPacket packet{get_as<MeshPacket::Kind>(bytes, wire::kind),  get(bytes, wire::session),
                      get_as<std::uint8_t>(bytes, wire::flow),      get_as<std::uint8_t>(bytes, wire::sequence),
                      get_as<std::uint32_t>(bytes, wire::qp),       get_as<std::uint8_t>(bytes, wire::traffic_class),
                      get_as<std::uint8_t>(bytes, wire::hop_limit), get(bytes, wire::overrun) != 0};
    const bool is_welcome = packet.kind == MeshPacket::Kind::welcome;
    const std::size_t count = get(bytes, wire::items);
    std::size_t most = is_welcome ? max_mesh_rails : 0;
    if (packet.kind == MeshPacket::Kind::tally) most = max_mesh_flows;
    if (count > most || bytes.size() < wire::size_of(packet.kind, count) || packet.sequence >= 2 * max_small_probes)
        return std::nullopt;
    if (is_welcome) packet.host = wire::text_in(bytes.subspan(mesh_header_size, wire::host_size));
    for (std::size_t at = 0; at < count; ++at) {
        const Bytes item = bytes.subspan(wire::size_of(packet.kind, at));
        if (!is_welcome) {
            packet.arrived.push_back(get_as<std::uint32_t>(item, wire::bitmap));
            continue;
        }
        packet.rails.push_back({{},
                                get_as<std::uint32_t>(item, wire::rail_qp),
                                get_as<std::uint16_t>(item, wire::rail_mtu),
                                get_as<std::uint8_t>(item, wire::rail_number),
                                wire::text_in(item.first(wire::rail_size).subspan(wire::device_at))});
        copy_from(item, 0, packet.rails.back().address.bytes);
    }
    return packet;
}

}  // namespace diag
