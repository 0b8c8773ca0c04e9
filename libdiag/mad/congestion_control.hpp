// The attributes of the congestion control class, and typed requests for them.
#pragma once

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag::cc {

// Entries of one size that follow each other in an attribute.
template <class Entry>
struct EntryList {
    std::size_t first_byte;
    std::size_t count;

    [[nodiscard]] Entry at(Bytes attribute, std::size_t index) const { return decode<Entry>(attribute, start(index)); }
    void put(std::span<std::uint8_t> attribute, std::size_t index, const Entry& entry) const {
        copy_from(entry.bytes, 0, attribute.subspan(start(index)));
    }
    [[nodiscard]] std::size_t start(std::size_t index) const { return first_byte + (index * sizeof(Entry::bytes)); }
};

struct ClassPortInfo : WireBytes<72> {
    static constexpr Attribute attribute{0x01, "ClassPortInfo"};
    static constexpr Field base_version{0, 8}, class_version{8, 8}, capability_mask{16, 16}, capability_mask2{32, 27},
        resp_time_value{59, 5}, redirect_gid{64, 128}, redirect_tc{192, 8}, redirect_sl{200, 4}, redirect_fl{204, 20},
        redirect_lid{224, 16}, redirect_pkey{240, 16}, redirect_qp{264, 24}, redirect_qkey{288, 32}, trap_gid{320, 128},
        trap_tc{448, 8}, trap_sl{456, 4}, trap_fl{460, 20}, trap_lid{480, 16}, trap_pkey{496, 16}, trap_hl{512, 8},
        trap_qp{520, 24}, trap_qkey{544, 32};
};

struct CongestionInfo : WireBytes<4> {
    static constexpr Attribute attribute{0x11, "CongestionInfo"};
    static constexpr Field congestion_info{0, 16}, control_table_cap{16, 8};
};

struct CongestionKeyInfo : WireBytes<16> {
    static constexpr Attribute attribute{0x12, "CongestionKeyInfo"};
    static constexpr Field key{0, 64}, protect_bit{64, 1}, lease_period{80, 16}, violations{96, 16};
};

struct SwitchLogEvent : WireBytes<12> {
    static constexpr Field slid{0, 16}, dlid{16, 16}, sl{32, 4}, timestamp{64, 32};
};

struct CALogEvent : WireBytes<16> {
    static constexpr Field local_qp{0, 24}, sl{24, 4}, service_type{28, 4}, remote_qp{32, 24}, local_lid{64, 16},
        remote_lid{80, 16}, timestamp{96, 32};
};

// It starts right after the MAD's key, 32 bytes before the other attributes do.
struct CongestionLog : WireBytes<224> {
    enum class Type : std::uint8_t { of_switch = 1, of_ca = 2 };

    static constexpr Attribute attribute{0x13, "CongestionLog"};
    static constexpr Field log_type{0, 8}, congestion_flags{8, 8};
    static constexpr Field switch_events_counter{16, 16}, switch_timestamp{32, 32}, port_map{64, 256};
    static constexpr Field ca_events_counter{16, 16}, ca_event_map{32, 16}, ca_timestamp{64, 32};
    static constexpr EntryList<SwitchLogEvent> switch_events{40, 15};
    static constexpr EntryList<CALogEvent> ca_events{12, 13};

    [[nodiscard]] Type type() const { return read<Type>(log_type); }
};

struct SwitchCongestionSetting : WireBytes<76> {
    static constexpr Attribute attribute{0x14, "SwitchCongestionSetting"};
    static constexpr Field control_map{0, 32}, victim_mask{32, 256}, credit_mask{288, 256}, threshold{544, 4},
        packet_size{552, 8}, cs_threshold{560, 4}, cs_return_delay{576, 16}, marking_rate{592, 16};
};

struct SwitchPortElement : WireBytes<4> {
    static constexpr Field valid{0, 1}, control_type{1, 1}, reserved{2, 2}, threshold{4, 4}, packet_size{8, 8},
        marking_rate{16, 16};
};

// A block of ports. The modifier is the block's number.
struct SwitchPortCongestionSetting : WireBytes<192> {
    static constexpr Attribute attribute{0x15, "SwitchPortCongestionSetting"};
    static constexpr EntryList<SwitchPortElement> elements{0, 48};
};

// OpenSM's and NVIDIA's headers give a block 32 ports, and infiniband-diags 48, which is all that fit.
enum class PortsPerBlock : std::uint8_t { narrow = 32, full = 48 };

struct ElementPlace {
    std::uint32_t block;
    std::size_t index;
};
constexpr ElementPlace place_of(PortNumber port, PortsPerBlock size) {
    return {port / static_cast<unsigned>(size), port % static_cast<unsigned>(size)};
}

struct CACongestionEntry : WireBytes<8> {
    static constexpr Field ccti_timer{0, 16}, ccti_increase{16, 8}, trigger_threshold{24, 8}, ccti_min{32, 8};
};

struct CACongestionSetting : WireBytes<132> {
    static constexpr Attribute attribute{0x16, "CACongestionSetting"};
    static constexpr Field port_control{0, 16}, control_map{16, 16};
    static constexpr EntryList<CACongestionEntry> entries{4, 16};  // by SL
};

struct TableEntry : WireBytes<2> {
    static constexpr Field shift{0, 2}, multiplier{2, 14};
};

// A block of the table. The modifier is the block's number.
struct CongestionControlTable : WireBytes<132> {
    static constexpr Attribute attribute{0x17, "CongestionControlTable"};
    static constexpr Field ccti_limit{0, 16};  // the last index in use
    static constexpr EntryList<TableEntry> entries{4, 64};
};

struct Timestamp : WireBytes<4> {
    static constexpr Attribute attribute{0x18, "Timestamp"};
    static constexpr Field timestamp{0, 32};
};

// The engine adds the CC_Key of its options.
inline Request request_for(const Address& to, Attribute attribute, std::uint32_t modifier = 0) {
    return {.to = to,
            .mad_class = MadClass::congestion_control,
            .attribute = attribute,
            .modifier = modifier,
            .single = true};
}

template <class Wire>
Task<Result<Wire>> read(Engine& engine, Address to, std::uint32_t modifier = 0) {
    static_assert(!std::is_same_v<Wire, CongestionLog>, "read_log knows where the log lies");
    const Result<Reply> reply = co_await engine.ask(request_for(to, Wire::attribute, modifier));
    if (!reply) co_return reply.error();
    co_return decode<Wire>(reply->payload());
}

// Sent once. The answer is the attribute as it now is.
template <class Wire>
Task<Result<Wire>> set(Engine& engine, Address to, std::uint32_t modifier, Wire value) {
    Request request = request_for(to, Wire::attribute, modifier);
    request.method = Method::set;
    copy_from(value.bytes, 0, request.payload);
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    co_return decode<Wire>(reply->payload());
}

// It fails for a log of neither type.
Task<Result<CongestionLog>> read_log(Engine& engine, Address to);

// One element for each port from `first` to `last`.
Task<Result<std::vector<SwitchPortElement>>> read_ports(Engine& engine, Address to, PortNumber first, PortNumber last,
                                                        PortsPerBlock size);

struct WholeTable {
    std::uint16_t limit = 0;
    std::vector<TableEntry> entries{};  // none if the limit is 0
};
Task<Result<WholeTable>> read_table(Engine& engine, Address to);

}  // namespace diag::cc
