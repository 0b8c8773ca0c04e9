#include "query/cable/chassis.hpp"

#include <fmt/format.h>

namespace diag {
namespace {

using layout::Register;

std::string text_in(Bytes bytes, Field field) {
    const Bytes text = part_of(bytes, field);
    return padded_text({text.begin(), std::ranges::find(text, 0)});
}

Task<> read_fans(RegisterAccess& registers, Asic& asic) {
    using namespace layout;
    const auto control = co_await registers.read(Register::mfcr);
    if (!control) co_return;

    const std::uint64_t fitted =
        control->read(mfcr::tacho_active) | (control->read(mfcr::tacho_active_msb) << mfcr::tacho_active.width);
    std::vector<Fan> fans;
    for (unsigned number = 0; number < 16; ++number) {
        if ((fitted >> number & 1) == 0) continue;

        RegisterBlock index;
        index.write(mfsm::tacho, number);
        const auto speed = co_await registers.read(Register::mfsm, index);
        if (!speed) co_return;  // the others would pass for all

        const auto limits = co_await registers.read(Register::mfsl, index);
        fans.push_back({number, speed->read(mfsm::rpm)});
        if (limits && limits->read(mfsl::tach_min) != 0) fans.back().least_rpm = limits->read(mfsl::tach_min);
    }
    asic.fans = std::move(fans);
}

}  // namespace

std::optional<Asic> identity_in(const std::optional<nvidia::GeneralInfo>& general, Guid node_guid) {
    if (!general || general->firmware().major_number == 0) return std::nullopt;

    const nvidia::Version version = general->firmware();
    return Asic{node_guid,
                fmt::format("{}.{}.{:04}", version.major_number, version.minor_number, version.sub_minor_number),
                general->psid()};
}

Task<Asic> read_identity(RegisterAccess& registers, Guid node_guid) {
    using namespace layout;

    // The other ways to read a register are Sets, which a read never sends. So GeneralInfo is all that there is
    // besides.
    Asic asic = identity_in(registers.general_info(), node_guid).value_or(Asic{node_guid});
    if (const auto info = co_await registers.read(Register::mgir)) {
        const Bytes firmware = part_of(info->bytes, mgir::fw_info);
        if (get(firmware, mgir_fw_info::extended_major) != 0) {
            asic.firmware = fmt::format("{}.{}.{:04}", get(firmware, mgir_fw_info::extended_major),
                                        get(firmware, mgir_fw_info::extended_minor),
                                        get(firmware, mgir_fw_info::extended_sub_minor));
            asic.psid = padded_text(part_of(firmware, mgir_fw_info::psid));
        }
        if (const auto process = info->read(mgir_hardware_info::technology); process == 3 || process == 4)
            asic.process_nm = process == 3 ? 16 : 7;
    }

    if (const auto system = co_await registers.read(Register::msgi)) {
        asic.product = text_in(system->bytes, msgi::product_name);
        asic.part = text_in(system->bytes, msgi::part_number);
        asic.serial = text_in(system->bytes, msgi::serial_number);
    }
    co_return asic;
}

Task<> read_health(RegisterAccess& registers, const Node& node, Asic& asic) {
    using namespace layout;
    if (const auto sensor = co_await registers.read(Register::mtmp); sensor && sensor->read(mtmp::temperature) != 0) {
        asic.celsius = sensor->read<std::int16_t>(mtmp::temperature) / 8.0;
        if (const auto most = sensor->read<std::int16_t>(mtmp::temperature_threshold_hi); most > 0)
            asic.most_celsius = most / 8.0;
    }

    // A managed switch's operating system runs these, and not its firmware.
    if (node.description.value_or("").starts_with("MF0;")) co_return;

    co_await read_fans(registers, asic);
    if (const auto supplies = co_await registers.read(Register::msps)) asic.supplies = decode_supplies(supplies->bytes);
}

std::vector<PowerSupply> decode_supplies(Bytes supplies) {
    constexpr std::uint64_t fitted = 5;
    constexpr std::uint64_t good_output = 1;
    constexpr std::uint64_t failed_fan = 1;  // 2 is a good one, and 3 or 0 tells nothing

    std::vector<PowerSupply> all;
    bool has_a_working_one = false;
    for (const Field place : {layout::msps::psu0, layout::msps::psu1}) {
        const Bytes supply = part_of(supplies, place);
        const bool present = get(supply, layout::psu_presence) == fitted;
        const bool works = present && get(supply, layout::psu_dc_state) == good_output;

        all.push_back({static_cast<unsigned>(all.size()), present,
                       present && (!works || get(supply, layout::psu_fan_state) == failed_fan)});
        has_a_working_one = has_a_working_one || works;
    }
    return has_a_working_one ? all : std::vector<PowerSupply>();
}

}  // namespace diag
