#include "model/ber_limits.hpp"

namespace diag {

// The error levels of NVIDIA's table, version V05, which has no XDR. There, only the symbol rate is limited, by the
// most lenient figure of that table.
BerLimits default_ber_limits() {
    using enum Speed;
    // clang-format off
return {
    {7, ndr, 12, true, {1e-6, 1e-11, 1e-14}}, {7, ndr, 12, false, {1e-5, 1e-11, 1e-14}},
    {7, ndr, 14, true, {1e-6, 1e-11, 1e-14}}, {7, ndr, 14, false, {1e-5, 1e-11, 1e-14}},
    {7, ndr, 7, true, {1e-7, 1e-13, 1e-13}}, {7, ndr, 7, false, {1e-5, 1e-13, 1e-13}},
    {7, hdr, 12, {}, {1e-7, 1e-13, 1e-14}}, {7, hdr, 13, {}, {1e-7, 1e-13, 1e-14}},
    {7, hdr, 3, {}, {1e-7, 1e-13, 1e-13}}, {7, hdr, 7, {}, {1e-7, 1e-13, 1e-13}},
    {16, hdr, 3, {}, {1e-5, 1e-13, 1e-13}}, {16, hdr, 7, {}, {1e-5, 1e-13, 1e-13}},
    {16, hdr, 12, {}, {1e-5, 1e-13, 1e-13}}, {16, hdr, 13, {}, {1e-5, 1e-13, 1e-13}},
    {7, edr, 2, {}, {1e-12, 1e-13, 1e-13}}, {16, edr, 2, {}, {1e-9, 1e-13, 1e-13}},
    {0, edr, 3, {}, {1e-12, 1e-13, 1e-13}}, {0, edr, 0, {}, {1e-13, 1e-13, 1e-13}},
    {0, xdr, {}, {}, {{}, {}, 1e-13}},
};
    // clang-format on
}

BitErrorRates limits_for(const BerLimits& limits, Speed speed, const CableEnd& end, const Asic* asic) {
    const unsigned process = asic == nullptr ? 0 : asic->process_nm.value_or(0);
    const Module::Kind kind = end.module ? end.module->kind : Module::Kind::unknown;
    BitErrorRates most;
    for (const BerLimit& row : limits) {
        // An active cable may be of copper or of fibre.
        const bool is_other_medium = row.copper && kind == (*row.copper ? Module::Kind::optical : Module::Kind::copper);
        if (row.speed != speed || (row.fec && row.fec != end.fec) || is_other_medium ||
            (process != 0 && row.process_nm != 0 && row.process_nm != process))
            continue;
        most = {std::max(most.raw, row.most.raw), std::max(most.effective, row.most.effective),
                std::max(most.symbol, row.most.symbol)};
    }
    return most;
}

}  // namespace diag
