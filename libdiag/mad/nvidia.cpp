#include "mad/nvidia.hpp"

#include <fmt/format.h>

namespace diag::nvidia {
namespace {

constexpr Attribute vendor_class_port_info{0x01, "vendor ClassPortInfo"};
constexpr Attribute config_space_access{0x50, "vendor ConfigSpaceAccess"};
constexpr Attribute counter_group_info{0x90, "vendor CounterGroupInfo"};
constexpr Attribute config_counter_group{0x91, "vendor ConfigCounterGroup"};

constexpr std::uint16_t infiniscale3 = 0xB924;

// Word `index` of a payload, counted from after its key.
constexpr Field word(std::size_t index) { return {static_cast<std::uint16_t>(64 + (32 * index)), 32}; }
constexpr Field last_byte_of(Field field) { return {static_cast<std::uint16_t>(field.offset + field.width - 8), 8}; }

Request vendor_request(const Address& to, Attribute attribute, std::uint32_t modifier = 0) {
    return {.to = to, .mad_class = nvidia_class, .attribute = attribute, .modifier = modifier, .single = true};
}

// These devices have a firmware version of three whole words, which moves the software version back.
bool has_wide_version(const GeneralInfo& info) {
    struct Devices {
        std::uint16_t first, last;
    };
    // clang-format off
    constexpr std::array<Devices, 21> families{{
        {0x01B3, 0x01B3}, {0x0245, 0x0245}, {0xC738, 0xC73B},  // InfiniScale IV and SwitchX
        {0xCB20, 0xCB20}, {0xCF08, 0xCF08}, {0xD2F0, 0xD2F0},  // Switch-IB, Switch-IB 2 and Quantum
        {0x1003, 0x101B}, {0xA2D2, 0xA2D2},                    // ConnectX and BlueField
        // The same chips in Bull's products.
        {0x1B02, 0x1B02}, {0x1B33, 0x1B33}, {0x1B40, 0x1B41}, {0x1B50, 0x1B50}, {0x1B60, 0x1B61}, {0x1B73, 0x1B73},
        {0x1B83, 0x1B83}, {0x1B93, 0x1B94}, {0x1BA0, 0x1BA0}, {0x1BB4, 0x1BB5}, {0x1BC4, 0x1BC6}, {0x1BD0, 0x1BD5},
        {0x1BF0, 0x1BF0},
    }};
    // clang-format on

    // All later ones have it too, and leave the narrow version 0.
    if ((info.read(word(8)) & 0xFF'FFFF) == 0 && info.read(word(17)) != 0) return true;

    const std::uint64_t id = info.read(GeneralInfo::device_id);
    return std::ranges::any_of(families, [&](Devices family) { return family.first <= id && id <= family.last; });
}

Version narrow_version(std::uint32_t value) { return {value >> 16 & 0xFF, value >> 8 & 0xFF, value & 0xFF}; }

// The numbers that the stock tool gives the 24 counters: 4 comes twice, and 20 never.
PortNumber port_of_counter(std::uint32_t index) {
    if (index < 16) return static_cast<PortNumber>(index + 4);
    return static_cast<PortNumber>(index < 20 ? index + 5 : index - 19);
}

}  // namespace

std::string GeneralInfo::psid() const {
    const Bytes text = Bytes(bytes).subspan(56, 16);
    return {text.begin(), std::ranges::find(text, 0)};
}

Version GeneralInfo::firmware() const {
    if (!has_wide_version(*this)) return narrow_version(read<std::uint32_t>(word(8)));
    return {read<std::uint32_t>(word(17)), read<std::uint32_t>(word(18)), read<std::uint32_t>(word(19))};
}

Version GeneralInfo::software() const {
    return narrow_version(read<std::uint32_t>(word(has_wide_version(*this) ? 24 : 17)));
}

Task<Result<GeneralInfo>> read_general_info(Engine& engine, Address to) {
    // Every agent of the class has this attribute, so its failure tells that the class is missing.
    const Result<Reply> has_class = co_await engine.ask(vendor_request(to, vendor_class_port_info));
    if (!has_class) co_return has_class.error();
    const Result<Reply> reply = co_await engine.ask(vendor_request(to, GeneralInfo::attribute));
    if (!reply) co_return reply.error();
    co_return decode<GeneralInfo>(reply->payload());
}

Task<Result<std::vector<std::uint32_t>>> read_counter_group_masks(Engine& engine, Address to, PortNumber port) {
    const Request request = vendor_request(to, counter_group_info, port);
    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    const std::size_t count = get_as<std::uint8_t>(reply->payload(), last_byte_of(word(0)));
    if (word(1 + count).offset / 8U > reply->payload().size()) {
        co_return Error{Cause::bad_reply, fmt::format("{}: the answer claims {} groups, more than it can hold",
                                                      to_string(request), count)};
    }
    std::vector<std::uint32_t> masks(count);
    for (std::size_t group = 0; group < count; ++group)
        masks[group] = get_as<std::uint32_t>(reply->payload(), word(1 + group));
    co_return masks;
}

Task<Result<GroupSelects>> configure_counter_groups(Engine& engine, Address to, PortNumber port, GroupSelects selects) {
    Request request = vendor_request(to, config_counter_group, port);
    request.method = Method::set;
    for (std::size_t group = 0; group < selects.size(); ++group)
        put(request.payload, last_byte_of(word(1 + group)), selects[group]);
    const Result<Reply> set = co_await engine.ask(request);
    if (!set) co_return set.error();
    const Result<Reply> reply = co_await engine.ask(vendor_request(to, config_counter_group, port));
    if (!reply) co_return reply.error().in("the groups were set, but cannot be read back");
    for (std::size_t group = 0; group < selects.size(); ++group)
        selects[group] = get_as<std::uint8_t>(reply->payload(), last_byte_of(word(1 + group)));
    co_return selects;
}

Task<Result<ConfigRecords>> access_config_space(Engine& engine, Address to, Method method, ConfigRecords records) {
    if (records.size() > most_config_records)
        co_return Error{Cause::bad_input, fmt::format("one request holds at most {} records", most_config_records)};

    constexpr std::uint32_t with_masks = 2U << 22;  // the mode in which each record has an address, data and a mask
    Request request =
        vendor_request(to, config_space_access, with_masks | static_cast<std::uint32_t>(records.size() << 16));
    request.method = method;
    for (std::size_t at = 0; at < records.size(); ++at) {
        put(request.payload, word(3 * at), records[at].address);
        put(request.payload, word((3 * at) + 1), records[at].data);
        put(request.payload, word((3 * at) + 2), records[at].mask);
    }

    const Result<Reply> reply = co_await engine.ask(request);
    if (!reply) co_return reply.error();
    const auto word_at = [&](std::size_t index) { return get_as<std::uint32_t>(reply->payload(), word(index)); };
    for (std::size_t at = 0; at < records.size(); ++at)
        records[at] = {word_at(3 * at), word_at((3 * at) + 1), word_at((3 * at) + 2)};
    co_return records;
}

Task<Result<std::vector<XmitWait>>> read_xmit_wait(Engine& engine, Address to, GeneralInfo info) {
    if (const std::uint64_t id = info.read(GeneralInfo::device_id); id != infiniscale3) {
        co_return Error{Cause::unsupported,
                        fmt::format("the device at {} has ID 0x{:x}, and only an InfiniScale III (0x{:x}) has "
                                    "PortXmitWait in its configuration space",
                                    to_string(to), id, infiniscale3),
                        "Read the port's standard counters instead"};
    }

    constexpr std::uint32_t ports = 24, at_once = 16, first_address = 0x10113C, stride = 0x1000;
    std::vector<XmitWait> counters;
    for (std::uint32_t first = 0; first < ports; first += at_once) {
        ConfigRecords wanted;
        for (std::uint32_t index = first; index < std::min(first + at_once, ports); ++index)
            wanted.push_back({.address = first_address + (index * stride)});
        const auto records = co_await access_config_space(engine, to, Method::get, wanted);
        if (!records) co_return records.error();
        for (std::uint32_t at = 0; at < wanted.size(); ++at)
            counters.push_back({port_of_counter(first + at), wanted[at].address, (*records)[at].data});
    }
    co_return counters;
}

}  // namespace diag::nvidia
