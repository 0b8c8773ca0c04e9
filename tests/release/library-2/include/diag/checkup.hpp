// libdiag's public interface to the health checks.
#pragma once

#include <variant>

#include "connection.hpp"

namespace diag {
inline namespace v1 {

struct CheckFinding {
    enum class Level : std::uint8_t { note, warning, critical };

    // A port, a node or a host.
    struct Spot {
        std::string name;
        std::optional<std::uint64_t> guid;  // a switch's node GUID, or an adapter's port GUID
        std::optional<unsigned> port;
        std::string device;  // if it is local
    };

    // A number in `unit`, or words such as "4X HDR".
    using Figure = std::variant<std::monostate, double, std::string>;

    std::string id;  // the same from run to run
    std::string check;
    Level severity = Level::note;
    std::vector<std::vector<Spot>> places;  // each has one end, or both of a cable; the first is where to look
    std::string evidence;
    std::string next_step;

    std::string counter;  // the one that counted most; empty if it is not about counters
    std::optional<std::uint64_t> amount;
    std::optional<double> interval_seconds;
    std::optional<std::uint64_t> limit;
    Figure expected, actual;
    std::string unit;
};

// No finding means health only for the checks that ran, and only if there is no gap.
struct CheckReport {
    std::vector<CheckFinding> findings;  // worst first
    std::vector<std::string> checked;
    std::vector<std::pair<std::string, std::string>> not_checked;  // each with the reason
    std::vector<Failure> gaps;
};

// All that the checks look at. It never changes; copies are cheap, and any thread may read one.
class Checkup {
public:
    enum class Scope : std::uint8_t {
        host,    // this host, its links, and the ports at their far ends
        subnet,  // this host and the connection's subnet, if it has one
        routes,  // and also the forwarding tables
    };

    // It reads the counters twice, `window` apart.
    static Checkup take(Connection& connection, Scope scope = Scope::subnet,
                        std::chrono::milliseconds window = std::chrono::seconds(1));
    static Checkup of(const Fabric& fabric);
    static Checkup load(const std::string& path);
    // A failure leaves the old file as it was.
    void save(const std::string& path) const;

    [[nodiscard]] CheckReport run_checks() const;

private:
    struct State;
    explicit Checkup(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

}  // namespace v1
}  // namespace diag
