// Typed requests to the subnet administrator. They need no SMI.
#pragma once

#include <vector>

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag {

// A field of a record, and its bit in the component mask.
struct Component {
    unsigned bit;
    Field field;
};

struct NodeRecord : WireBytes<108> {
    static constexpr Attribute attribute{0x11, "NodeRecord"};
    static constexpr Component by_lid{0, {0, 16}}, by_node_guid{7, {128, 64}}, by_port_guid{8, {192, 64}};

    [[nodiscard]] Lid lid() const { return {read<std::uint16_t>(by_lid.field)}; }
    [[nodiscard]] NodeInfo info() const { return decode<NodeInfo>(bytes, 4); }
    [[nodiscard]] std::string description() const { return decode<NodeDescription>(bytes, 44).text(); }
    [[nodiscard]] bool is_plausible() const {
        return lid().value < 0xC000 && info().is_plausible();
    }  // 0 during a sweep
};

struct PortInfoRecord : WireBytes<68> {
    static constexpr Attribute attribute{0x12, "PortInfoRecord"};
    static constexpr Component by_lid{0, {0, 16}}, by_port{1, {16, 8}};

    [[nodiscard]] Lid lid() const { return {read<std::uint16_t>(by_lid.field)}; }
    [[nodiscard]] PortNumber port() const { return read<PortNumber>(by_port.field); }
    [[nodiscard]] PortInfo info() const { return decode<PortInfo>(bytes, 4); }
    [[nodiscard]] bool is_plausible() const { return info().is_plausible(); }
};

struct SwitchInfoRecord : WireBytes<24> {
    static constexpr Attribute attribute{0x14, "SwitchInfoRecord"};
    static constexpr Component by_lid{0, {0, 16}};

    [[nodiscard]] Lid lid() const { return {read<std::uint16_t>(by_lid.field)}; }
    [[nodiscard]] SwitchInfo info() const { return decode<SwitchInfo>(bytes, 4); }
    [[nodiscard]] bool is_plausible() const { return lid().is_unicast() && info().is_plausible(); }
};

struct LinearForwardingTableRecord : WireBytes<72> {
    static constexpr Attribute attribute{0x15, "LinearForwardingTableRecord"};
    static constexpr Component by_lid{0, {0, 16}}, by_block{1, {16, 16}};

    [[nodiscard]] unsigned block() const { return read<unsigned>(by_block.field); }
    [[nodiscard]] Bytes ports() const { return Bytes(bytes).subspan(8); }
    [[nodiscard]] bool is_plausible() const { return block() < 0xC000 / 64; }
};

struct SMInfoRecord : WireBytes<25> {
    static constexpr Attribute attribute{0x18, "SMInfoRecord"};
    static constexpr Component by_lid{0, {0, 16}};

    [[nodiscard]] SMInfo info() const { return decode<SMInfo>(bytes, 4); }
    [[nodiscard]] bool is_plausible() const { return info().is_plausible(); }
};

struct LinkRecord : WireBytes<6> {
    static constexpr Attribute attribute{0x20, "LinkRecord"};
    static constexpr Component by_from_lid{0, {0, 16}}, by_from_port{1, {16, 8}}, by_to_port{2, {24, 8}},
        by_to_lid{3, {32, 16}};

    [[nodiscard]] Lid from_lid() const { return {read<std::uint16_t>(by_from_lid.field)}; }
    [[nodiscard]] PortNumber from_port() const { return read<PortNumber>(by_from_port.field); }
    [[nodiscard]] PortNumber to_port() const { return read<PortNumber>(by_to_port.field); }
    [[nodiscard]] Lid to_lid() const { return {read<std::uint16_t>(by_to_lid.field)}; }
    [[nodiscard]] bool is_plausible() const { return from_lid().value < 0xC000 && to_lid().value < 0xC000; }
};

struct PathRecord : WireBytes<64> {
    static constexpr Attribute attribute{0x35, "PathRecord"};
    static constexpr Component by_dgid{2, {64, 128}}, by_sgid{3, {192, 128}}, by_dlid{4, {320, 16}},
        by_slid{5, {336, 16}}, by_reversible{11, {392, 1}}, by_path_count{12, {393, 7}};

    [[nodiscard]] Gid dgid() const { return decode<Gid>(bytes, by_dgid.field.offset / 8); }
    [[nodiscard]] Lid dlid() const { return {read<std::uint16_t>(by_dlid.field)}; }
    [[nodiscard]] std::uint8_t sl() const { return read<std::uint8_t>({428, 4}); }
    [[nodiscard]] bool is_plausible() const { return dlid().is_unicast() && read({353, 3}) == 0; }
};

// Which records to ask for. With no condition, all of them.
class Selection {
public:
    Selection& where(Component component, std::uint64_t value) {
        mask_ |= 1ULL << component.bit;
        put(pattern_, component.field, value);
        return *this;
    }
    Selection& where(Component component, const Gid& gid) {
        mask_ |= 1ULL << component.bit;
        copy_from(gid.bytes, 0, std::span(pattern_).subspan(component.field.offset / 8));
        return *this;
    }

    [[nodiscard]] Request request(const Address& sa, Method method, Attribute attribute) const {
        return {sa, MadClass::administration, method, attribute, 0, mask_, pattern_};
    }

private:
    std::uint64_t mask_ = 0;
    decltype(Request::payload) pattern_{};
};

// The records in a table's payload, `stride` bytes apart. None if the stride is less than `record_size`, or the
// table ends inside a record.
std::optional<std::vector<Bytes>> split_table(const Reply& reply, std::size_t record_size);

// The records that answer a request, each of at least `record_size` bytes, for a caller that decodes them itself.
using SaRow = std::vector<std::uint8_t>;
Task<Result<std::vector<SaRow>>> sa_rows(Engine& engine, Request request, std::size_t record_size);

// Adds the next step to a failed SA request.
Error explain_sa_failure(const Error& error);

// Whether the subnet administrator is there, and had no time for a request.
inline bool is_busy(const Error& error) { return error.cause == Cause::timeout || error.cause == Cause::busy; }

// It is asked for once. A record that makes no sense is left out.
template <class Record>
Task<Result<std::vector<Record>>> sa_table(Engine& engine, Address sa, Selection selection = {}) {
    const Request request = selection.request(sa, Method::get_table, Record::attribute);
    const Result<Reply> reply = co_await engine.ask(request);
    std::vector<Record> records;
    if (!reply && reply.error().cause == Cause::not_found) co_return records;
    if (!reply) co_return explain_sa_failure(reply.error());
    const auto rows = split_table(*reply, sizeof(Record));
    if (!rows) co_return Error{Cause::bad_reply, "the table is cut short or garbled"}.in(to_string(request));
    records.reserve(rows->size());
    for (const Bytes row : *rows) {
        if (const auto record = decode<Record>(row); record.is_plausible()) records.push_back(record);
    }
    co_return records;
}

// The one record that matches.
template <class Record>
Task<Result<Record>> sa_get(Engine& engine, Address sa, Selection selection) {
    Request request = selection.request(sa, Method::get, Record::attribute);
    request.is_plausible = [](const Request&, Bytes payload) {
        return payload.size() >= sizeof(Record) && decode<Record>(payload).is_plausible();
    };
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return explain_sa_failure(reply.error());
    co_return decode<Record>(reply->payload());
}

}  // namespace diag
