// What the two ends of a cable tell about it. Whatever they do not tell is absent.
#pragma once

#include <cmath>
#include <vector>

#include "core/bits.hpp"
#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/link.hpp"
#include "core/time_text.hpp"

namespace diag {

struct Bounds {  // a module's own alarm limits
    std::optional<double> low{}, high{};
};

constexpr void describe(auto& field, Type<Bounds> /*type*/) {
    field("low", &Bounds::low);
    field("high", &Bounds::high);
}

struct Lane {
    std::optional<double> receive_mw{}, transmit_mw{}, bias_ma{};
};

constexpr void describe(auto& field, Type<Lane> /*type*/) {
    field("receive_mw", &Lane::receive_mw);
    field("transmit_mw", &Lane::transmit_mw);
    field("bias_ma", &Lane::bias_ma);
}

struct Module {
    enum class Kind : std::uint8_t { unknown, active_cable, optical, copper, unplugged };  // as PDDR numbers them
    Kind kind = Kind::unknown;
    std::string vendor{}, part{}, serial{};
    std::optional<double> length_m{}, celsius{}, volts{};
    std::vector<Lane> lanes{};  // those that its port uses
    Bounds celsius_bounds{}, volts_bounds{}, receive_bounds{}, transmit_bounds{}, bias_bounds{};
    bool in_whole_dbm = false;  // so a power may be a decibel off
};

constexpr void describe(auto& field, Type<Module> /*type*/) {
    field("type", &Module::kind);
    field("vendor", &Module::vendor, Text::vendor);
    field("part", &Module::part, Text::part);
    field("serial", &Module::serial, Text::serial);
    field("length_m", &Module::length_m);
    field("celsius", &Module::celsius);
    field("volts", &Module::volts);
    field("lanes", &Module::lanes);
    field("limits_celsius", &Module::celsius_bounds);
    field("limits_volts", &Module::volts_bounds);
    field("limits_receive_mw", &Module::receive_bounds);
    field("limits_transmit_mw", &Module::transmit_bounds);
    field("limits_bias_ma", &Module::bias_bounds);
    field("in_whole_dbm", &Module::in_whole_dbm);
}
std::string_view name_of(Module::Kind kind);
constexpr Module::Kind last_of(Module::Kind /*any*/) { return Module::Kind::unplugged; }

struct BitErrorRates {  // 0 is no error at all
    std::optional<double> raw{}, effective{}, symbol{};
};

constexpr void describe(auto& field, Type<BitErrorRates> /*type*/) {
    field("raw", &BitErrorRates::raw);
    field("effective", &BitErrorRates::effective);
    field("symbol", &BitErrorRates::symbol);
}

struct CableEnd {
    Guid node_guid{};
    std::string device{};  // in place of the GUID, for a local Ethernet port
    PortNumber port = 0;
    std::optional<Module> module{};
    std::optional<unsigned> fec{};  // as PDDR numbers them
    BitErrorRates ber{};
    std::optional<std::uint64_t> corrected_blocks{}, uncorrectable_blocks{};  // from a node without those registers
    std::string down_reason{};
    std::optional<Error> unread{};        // with the cause `unsupported`, that is no fault
    std::optional<unsigned> last_down{};  // why its link last went down, for `link_down_reason`
};

constexpr void describe(auto& field, Type<CableEnd> /*type*/) {
    field("node_guid", &CableEnd::node_guid);
    field("device", &CableEnd::device, Text::device);
    field("port", &CableEnd::port);
    field("module", &CableEnd::module);
    field("fec_code", &CableEnd::fec);
    field("ber", &CableEnd::ber);
    field("corrected_blocks", &CableEnd::corrected_blocks);
    field("uncorrectable_blocks", &CableEnd::uncorrectable_blocks);
    field("down_reason", &CableEnd::down_reason, Text::free);
    field("unread", &CableEnd::unread);
    field("last_down_code", &CableEnd::last_down);
}

struct PowerSupply {
    unsigned number = 0;
    bool present = false;
    bool failed = false;
};

constexpr void describe(auto& field, Type<PowerSupply> /*type*/) {
    field("number", &PowerSupply::number);
    field("present", &PowerSupply::present);
    field("failed", &PowerSupply::failed);
}

struct Fan {
    unsigned number = 0;
    std::uint64_t rpm = 0;
    std::optional<std::uint64_t> least_rpm{};
};

constexpr void describe(auto& field, Type<Fan> /*type*/) {
    field("number", &Fan::number);
    field("rpm", &Fan::rpm);
    field("least_rpm", &Fan::least_rpm);
}

struct Asic {
    Guid node_guid{};
    std::string firmware{}, psid{};
    std::optional<unsigned> process_nm{};
    std::optional<double> celsius{}, most_celsius{};
    std::vector<PowerSupply> supplies{};
    std::vector<Fan> fans{};
    std::string product{}, part{}, serial{};  // of the switch or the card
};

constexpr void describe(auto& field, Type<Asic> /*type*/) {
    field("node_guid", &Asic::node_guid);
    field("firmware", &Asic::firmware, Text::firmware);
    field("psid", &Asic::psid, Text::board_id);
    field("process_nm", &Asic::process_nm);
    field("celsius", &Asic::celsius);
    field("limit_celsius", &Asic::most_celsius);
    field("power_supplies", &Asic::supplies);
    field("fans", &Asic::fans);
    field("product", &Asic::product, Text::free);
    field("part", &Asic::part, Text::part);
    field("serial", &Asic::serial, Text::serial);
}

struct CableSurvey {
    WallTime time{};
    std::vector<CableEnd> ends{};            // in the order of their GUIDs, devices and ports
    std::vector<Asic> asics{};               // likewise
    std::optional<WallTime> modules_time{};  // if the modules were read by another run than the rest

    [[nodiscard]] const CableEnd* find(Guid node_guid, const std::string& device, PortNumber port) const;
    [[nodiscard]] const Asic* asic_of(Guid node_guid) const;
    void sort();
};

constexpr void describe(auto& field, Type<CableSurvey> /*type*/) {
    field("time", &CableSurvey::time);
    field("ends", &CableSurvey::ends);
    field("asics", &CableSurvey::asics);
    field("modules_time", &CableSurvey::modules_time);
}

inline double dbm_of(double mw) { return 10 * std::log10(std::max(mw, 1e-4)); }
std::string fec_text(unsigned fec);
// Leaves only these lanes, counted from 0, of those that the module has.
void keep_lanes(Module& module, std::span<const unsigned> own);
void drop_unused_lanes(Module& module);
std::string padded_text(Bytes bytes);
double cmis_length(std::uint64_t code);

}  // namespace diag
