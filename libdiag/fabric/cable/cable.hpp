// What the two ends of a cable tell about it. Whatever they do not tell is absent.
#pragma once

#include <cmath>

#include "core/archive.hpp"

namespace diag {

struct Bounds {  // a module's own alarm limits
    std::optional<double> low{}, high{};
};

struct Lane {
    std::optional<double> receive_mw{}, transmit_mw{}, bias_ma{};
};

struct Module {
    enum class Kind : std::uint8_t { unknown, active_cable, optical, copper, unplugged };  // as PDDR numbers them
    Kind kind = Kind::unknown;
    std::string vendor{}, part{}, serial{};
    std::optional<double> length_m{}, celsius{}, volts{};
    std::vector<Lane> lanes{};  // those that its port uses
    Bounds celsius_bounds{}, volts_bounds{}, receive_bounds{}, transmit_bounds{}, bias_bounds{};
    bool in_whole_dbm = false;  // so a power may be a decibel off
};
std::string_view name_of(Module::Kind kind);
constexpr Module::Kind last_of(Module::Kind /*any*/) { return Module::Kind::unplugged; }

struct BitErrorRates {  // 0 is no error at all
    std::optional<double> raw{}, effective{}, symbol{};
};

struct CableEnd {
    Guid node_guid{};
    std::string device{};  // in place of the GUID, for a local Ethernet port
    PortNumber port = 0;
    std::optional<Module> module{};
    std::optional<unsigned> fec{};  // as PDDR numbers them
    BitErrorRates ber{};
    std::optional<std::uint64_t> corrected_blocks{}, uncorrectable_blocks{};  // from a node without those registers
    std::string down_reason{};
    std::optional<Error> unread{};  // with the cause `unsupported`, that is no fault
};

struct Asic {
    Guid node_guid{};
    std::string firmware{}, psid{};
    std::optional<unsigned> process_nm{};
    std::optional<double> celsius{}, most_celsius{};
};

struct CableSurvey {
    WallTime time{};
    std::vector<CableEnd> ends{};  // in the order of their GUIDs, devices and ports
    std::vector<Asic> asics{};     // likewise

    [[nodiscard]] const CableEnd* find(Guid node_guid, const std::string& device, PortNumber port) const;
    [[nodiscard]] const Asic* asic_of(Guid node_guid) const;
    void sort();
};

inline double dbm_of(double mw) { return 10 * std::log10(std::max(mw, 1e-4)); }
std::string fec_text(unsigned fec);
// Leaves the lanes of a port that is `width` wide: dark ones are unused, and a module may serve several ports, of which
// this is number `position` from 0.
void keep_own_lanes(Module& module, unsigned width, unsigned position);
std::string padded_text(Bytes bytes);
double cmis_length(std::uint64_t code);

void describe(auto& field, Is<Bounds> auto& bounds) {
    field("low", bounds.low);
    field("high", bounds.high);
}

void describe(auto& field, Is<Lane> auto& lane) {
    field("receive_mw", lane.receive_mw);
    field("transmit_mw", lane.transmit_mw);
    field("bias_ma", lane.bias_ma);
}

void describe(auto& field, Is<Module> auto& module) {
    field("type", module.kind);
    field("vendor", module.vendor);
    field("part", module.part);
    field("serial", module.serial);
    field("length_m", module.length_m);
    field("celsius", module.celsius);
    field("volts", module.volts);
    field("lanes", module.lanes);
    field("limits_celsius", module.celsius_bounds);
    field("limits_volts", module.volts_bounds);
    field("limits_receive_mw", module.receive_bounds);
    field("limits_transmit_mw", module.transmit_bounds);
    field("limits_bias_ma", module.bias_bounds);
    field("in_whole_dbm", module.in_whole_dbm);
}

void describe(auto& field, Is<BitErrorRates> auto& ber) {
    field("raw", ber.raw);
    field("effective", ber.effective);
    field("symbol", ber.symbol);
}

void describe(auto& field, Is<CableEnd> auto& end) {
    field("node_guid", end.node_guid);
    field("device", end.device);
    field("port", end.port);
    field("module", end.module);
    field("fec_code", end.fec);
    field("ber", end.ber);
    field("corrected_blocks", end.corrected_blocks);
    field("uncorrectable_blocks", end.uncorrectable_blocks);
    field("down_reason", end.down_reason);
    field("unread", end.unread);
}

void describe(auto& field, Is<Asic> auto& asic) {
    field("node_guid", asic.node_guid);
    field("firmware", asic.firmware);
    field("psid", asic.psid);
    field("process_nm", asic.process_nm);
    field("celsius", asic.celsius);
    field("limit_celsius", asic.most_celsius);
}

void describe(auto& field, Is<CableSurvey> auto& survey) {
    field("time", survey.time);
    field("ends", survey.ends);
    field("asics", survey.asics);
}

}  // namespace diag
