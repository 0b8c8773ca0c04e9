// NVIDIA's vendor class: general information, counter groups and the configuration space.
#pragma once

#include "mad/engine.hpp"
#include "model/attributes.hpp"

namespace diag {

// Each of its payloads starts with 8 bytes for a key.
inline constexpr auto nvidia_class = static_cast<MadClass>(0x0A);

namespace nvidia {

struct Version {
    std::uint32_t major_number, minor_number, sub_minor_number;
};

struct GeneralInfo : WireBytes<108> {
    static constexpr Attribute attribute{0x17, "vendor GeneralInfo"};
    static constexpr Field hw_revision{64, 16}, device_id{80, 16}, uptime{288, 32}, fw_build_id{352, 32},
        ini_file_version{576, 32};
    static constexpr Field fw_month{384, 8}, fw_day{392, 8}, fw_year{400, 16};  // in binary-coded decimal

    [[nodiscard]] std::string psid() const;
    [[nodiscard]] Version firmware() const;
    [[nodiscard]] Version software() const;
};
Task<Result<GeneralInfo>> read_general_info(Engine& engine, Address to);

// For each counter group of a port, a mask of what it can count.
Task<Result<std::vector<std::uint32_t>>> read_counter_group_masks(Engine& engine, Address to, PortNumber port);

// What groups 0 and 1 count.
using GroupSelects = std::array<std::uint8_t, 2>;
// Sent once. The result is what a Get then shows.
Task<Result<GroupSelects>> configure_counter_groups(Engine& engine, Address to, PortNumber port, GroupSelects selects);

struct ConfigRecord {
    std::uint32_t address = 0;
    std::uint32_t data = 0;
    std::uint32_t mask = 0;

    bool operator==(const ConfigRecord&) const = default;
};
using ConfigRecords = std::vector<ConfigRecord>;
inline constexpr std::size_t most_config_records = 18;  // in one MAD

// A Get, or a Set that is sent once. The result has the agent's record for each of `records`.
Task<Result<ConfigRecords>> access_config_space(Engine& engine, Address to, Method method, ConfigRecords records);

struct XmitWait {
    PortNumber port;
    std::uint32_t address;  // in the configuration space
    std::uint32_t ticks;
};
// Only an InfiniScale III switch has these counters there. Any other device is refused unasked.
Task<Result<std::vector<XmitWait>>> read_xmit_wait(Engine& engine, Address to, GeneralInfo info);

}  // namespace nvidia
}  // namespace diag
