#include "formats/eeprom.hpp"

namespace diag {
namespace {

constexpr double per_celsius = 256, per_volt = 10'000, per_mw = 10'000, per_ma = 500;

// One half, addressed as the standards do: an upper half starts at 128.
class Half {
public:
    explicit Half(std::vector<std::uint8_t> bytes) : bytes_(std::move(bytes)) {}

    explicit operator bool() const { return bytes_.size() == 128; }
    [[nodiscard]] unsigned byte(unsigned at) const { return *this ? bytes_[at % 128] : 0; }
    [[nodiscard]] std::string text(unsigned at) const { return padded_text(Bytes(bytes_).subspan(at % 128, 16)); }
    [[nodiscard]] double word(unsigned at) const { return byte(at) << 8U | byte(at + 1); }
    [[nodiscard]] double signed_word(unsigned at) const {
        return static_cast<std::int16_t>(byte(at) << 8U | byte(at + 1));
    }
    [[nodiscard]] Bounds bounds(unsigned at, double steps, bool is_signed = false) const {
        if (word(at) == 0) return {};
        return {(is_signed ? signed_word(at + 2) : word(at + 2)) / steps, word(at) / steps};
    }

private:
    std::vector<std::uint8_t> bytes_;
};

// A module without monitors has zeros there, and no working one has a supply of 0.
void add_monitors(Module& module, const Half& lower, unsigned celsius, unsigned volts) {
    if (lower.word(volts) == 0) return;
    module.celsius = lower.signed_word(celsius) / per_celsius;
    module.volts = lower.word(volts) / per_volt;
}

Module decode_sff8636(const Half& lower, const Half& identity, const ReadHalf& read) {
    const unsigned technology = identity.byte(147) >> 4;
    const bool is_a_cable = identity.byte(130) == 0x23 || technology >= 0x0A;  // it has no connector of its own
    Module module{is_a_cable ? Module::Kind::active_cable : Module::Kind::optical, identity.text(148),
                  identity.text(168), identity.text(196)};
    if (is_a_cable && identity.byte(146) != 0) module.length_m = identity.byte(146);
    if (technology == 0x0A || technology == 0x0B) module.kind = Module::Kind::copper;
    if (technology >= 0x0A) return module;

    add_monitors(module, lower, 22, 26);
    const bool measures_transmit = (identity.byte(220) & 4) != 0;
    for (unsigned at = 0; at < 8; at += 2) {
        const double transmit = lower.word(50 + at) / per_mw;
        module.lanes.push_back({lower.word(34 + at) / per_mw,
                                measures_transmit || transmit > 0 ? std::optional(transmit) : std::nullopt,
                                lower.word(42 + at) / per_ma});
    }

    if ((lower.byte(2) & 4) != 0) return module;
    const Half limits(read(3));
    module.celsius_bounds = limits.bounds(128, per_celsius, true);
    module.volts_bounds = limits.bounds(144, per_volt);
    module.receive_bounds = limits.bounds(176, per_mw);
    module.bias_bounds = limits.bounds(184, per_ma);
    module.transmit_bounds = limits.bounds(192, per_mw);
    return module;
}

Module decode_cmis(const Half& lower, const Half& identity, const ReadHalf& read) {
    Module module{identity.byte(203) == 0x23 ? Module::Kind::active_cable : Module::Kind::optical, identity.text(129),
                  identity.text(148), identity.text(166)};
    if (cmis_length(identity.byte(202)) != 0) module.length_m = cmis_length(identity.byte(202));
    const unsigned technology = identity.byte(212);
    if (technology == 0x0A || technology == 0x0B) module.kind = Module::Kind::copper;
    if ((lower.byte(2) & 0x80) != 0 || module.kind == Module::Kind::copper) return module;

    add_monitors(module, lower, 14, 16);
    const double bias_steps = per_ma / (1U << (Half(read(1)).byte(160) >> 3 & 3));
    const Half limits(read(2));
    module.celsius_bounds = limits.bounds(128, per_celsius, true);
    module.volts_bounds = limits.bounds(136, per_volt);
    module.transmit_bounds = limits.bounds(176, per_mw);
    module.bias_bounds = limits.bounds(184, bias_steps);
    module.receive_bounds = limits.bounds(192, per_mw);

    const Half lanes(read(0x11));
    for (unsigned at = 0; lanes && at < 16; at += 2)
        module.lanes.push_back(
            {lanes.word(186 + at) / per_mw, lanes.word(154 + at) / per_mw, lanes.word(170 + at) / bias_steps});
    return module;
}

}  // namespace

std::optional<Module> decode_eeprom(const ReadHalf& read) {
    const Half lower(read(std::nullopt));
    const unsigned form = lower.byte(0);
    const bool is_cmis = form == 0x18 || form == 0x19 || form == 0x1E;
    if (!is_cmis && form != 0x0C && form != 0x0D && form != 0x11) return std::nullopt;
    const Half identity(read(0));
    if (!identity) return std::nullopt;
    return is_cmis ? decode_cmis(lower, identity, read) : decode_sff8636(lower, identity, read);
}

}  // namespace diag
