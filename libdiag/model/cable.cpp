#include "model/cable.hpp"

#include "core/text.hpp"

namespace diag {
namespace {

auto key_of(const CableEnd& end) { return std::tie(end.node_guid, end.device, end.port); }

}  // namespace

std::string_view name_of(Module::Kind kind) {
    return std::array<std::string_view, 5>{"", "active_cable", "optical", "copper", "unplugged"}.at(
        static_cast<std::size_t>(kind));
}

const CableEnd* CableSurvey::find(Guid node_guid, const std::string& device, PortNumber port) const {
    const auto wanted = std::tie(node_guid, device, port);
    const auto found = std::ranges::partition_point(ends, [&](const CableEnd& end) { return key_of(end) < wanted; });
    return found != ends.end() && key_of(*found) == wanted ? &*found : nullptr;
}

const Asic* CableSurvey::asic_of(Guid node_guid) const {
    const auto found = std::ranges::lower_bound(asics, node_guid, {}, &Asic::node_guid);
    return found != asics.end() && found->node_guid == node_guid ? &*found : nullptr;
}

void CableSurvey::sort() {
    std::ranges::sort(ends, {}, key_of);
    std::ranges::sort(asics, {}, &Asic::node_guid);
}

std::string fec_text(unsigned fec) {
    constexpr std::array<std::string_view, 15> names{"none",
                                                     "Firecode",
                                                     "RS(528,514)",
                                                     "RS(271,257)",
                                                     "",
                                                     "",
                                                     "",
                                                     "RS(544,514)",
                                                     "",
                                                     "RS(272,258)",
                                                     "",
                                                     "",
                                                     "RS(544,514)+PLR",
                                                     "RS(271,257)+PLR",
                                                     "RS(272,258)+PLR"};
    return fec < names.size() && !names.at(fec).empty() ? std::string(names.at(fec)) : "mode " + std::to_string(fec);
}

void keep_lanes(Module& module, std::span<const unsigned> own) {
    std::vector<Lane> kept;
    for (const unsigned lane : own) {
        if (lane < module.lanes.size()) kept.push_back(module.lanes[lane]);
    }
    module.lanes = std::move(kept);
}

void drop_unused_lanes(Module& module) {
    constexpr double dark_mw = 0.002;
    std::erase_if(module.lanes, [&](const Lane& lane) {
        const bool is_lit = lane.transmit_mw > dark_mw || lane.receive_mw > dark_mw;
        // In whole dBm, a lane that nobody has filled in reads as 1 mW.
        const bool is_blank = module.in_whole_dbm && lane.bias_ma.value_or(0) == 0 &&
                              lane.transmit_mw.value_or(1) == 1 && lane.receive_mw.value_or(1) == 1;
        return is_blank || (!is_lit && lane.bias_ma.value_or(0) == 0);
    });
}

std::string padded_text(Bytes bytes) {
    std::string text(bytes.begin(), bytes.end());
    std::ranges::replace(text, '\0', ' ');
    return std::string(trim(text));
}

double cmis_length(std::uint64_t code) {
    return static_cast<double>(code & 0x3F) * std::array{1, 10, 100, 1000}.at(code >> 6 & 3) / 10;
}

}  // namespace diag
