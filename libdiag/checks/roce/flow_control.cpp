#include "checks/roce/flow_control.hpp"

namespace diag::checks {

void judge_flow_control(const Evidence& evidence, Report& report,
                        const std::function<bool(std::string_view)>& is_counter,
                        const std::function<std::optional<Finding>(const Activity&)>& judge,
                        const std::function<std::optional<Missing>(const PortSample&)>& why_not) {
    for (const WatchedPort& port : evidence.watched_ports) {
        auto why = missing_driver_growth(port, is_counter);
        if (why && !is_roce(port.port())) continue;
        if (!why && why_not) why = why_not(port.port());
        if (!report.judged_unless(port, why)) continue;

        for (const Activity* each : port.seen) {
            auto finding = judge(*each);
            if (!finding) continue;

            finding->places = {port.place()};
            report.add(std::move(*finding));
            break;
        }
    }
}

}  // namespace diag::checks
