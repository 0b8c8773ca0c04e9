// The bit error rates above which a link is at fault.
#pragma once

#include "model/cable.hpp"

namespace diag {

struct BerLimit {
    unsigned process_nm;  // 0 for any
    Speed speed;
    std::optional<unsigned> fec;  // none for any
    std::optional<bool> copper;   // none for any medium
    BitErrorRates most;
};

constexpr void describe(auto& field, Type<BerLimit> /*type*/) {
    field("process_nm", &BerLimit::process_nm);
    field("speed", &BerLimit::speed);
    field("fec_code", &BerLimit::fec);
    field("copper", &BerLimit::copper);
    field("most", &BerLimit::most);
}
using BerLimits = std::vector<BerLimit>;

BerLimits default_ber_limits();
// The most lenient of the rows that may apply. Nothing is limited if none does.
BitErrorRates limits_for(const BerLimits& limits, Speed speed, const CableEnd& end, const Asic* asic);

}  // namespace diag
