// Gathers what is known of the fabric at the time of a job's failure, and explains that failure. It sends no Set.
#pragma once

#include "analysis/why/explanation.hpp"
#include "mad/port_access.hpp"
#include "model/snapshot.hpp"

namespace diag {

struct InquiryOptions {
    why::Timing timing{};
    std::vector<std::string> histories{};
    std::vector<std::string> address_books{};
    const Snapshot* saved = nullptr;   // in place of the live fabric
    bool is_a_capture = false;         // so that it knows its time
    const PortAccess* live = nullptr;  // the fabric is asked only if it could explain the failure
    NameMap names{};
    std::string host_pattern{};
};

// It fails for a history that cannot be read. A fabric that cannot be asked is among the explanation's gaps.
Result<why::Explanation> inquire_into(const JobLog& log, const InquiryOptions& options);

}  // namespace diag
