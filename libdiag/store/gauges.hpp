// The readings of cables in a history.
#pragma once

#include "model/cable.hpp"
#include "model/sample.hpp"
#include "store/database.hpp"

namespace diag {

struct CableGauges {
    PortId port;
    const CableEnd* told;
    std::optional<double> most_raw_ber{};
    std::size_t subnet = 0;
};

// For the last run, within a transaction.
class GaugeWriter {
public:
    explicit GaugeWriter(Database& database);
    void write(std::int64_t port, const CableGauges& cable);

private:
    Statement gauge_, replaced_, serial_;
};

}  // namespace diag
