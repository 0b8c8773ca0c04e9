// An open local port: the engine on it, and what the port can reach.
#pragma once

#include <map>
#include <memory>

#include "host/inventory.hpp"
#include "mad/engine.hpp"

namespace diag {

struct Topology;

class Session {
public:
    // `sm_lid` overrides where SA requests go.
    Session(LocalPort port, std::unique_ptr<Transport> transport, EngineOptions options,
            std::optional<Lid> sm_lid = {});

    [[nodiscard]] const LocalPort& port() const { return port_; }
    [[nodiscard]] const Log& log() const { return engine_.options().log; }
    Engine& engine() { return engine_; }
    Transport& transport() { return *transport_; }

    template <class T>
    T run(Task<T> task) {
        return engine_.run(std::move(task));
    }

    // Whether SMPs really work here, and if not, why. A virtual function may register for them and then drop them,
    // so the first call asks the local node.
    Task<Result<void>> check_smi();

    // Whether this port can send to LIDs, and if not, why.
    [[nodiscard]] Result<void> check_routable() const;

    [[nodiscard]] Result<Address> sa_address() const;
    // A table is awaited for long. While this task lives, that wait ends early if SMPs show that the manager has gone.
    Task<> watch_manager();

    // Runs once, before the first check_smi.
    std::function<Task<>(Session&)> before_smps;

    // For the ports to which the subnet administrator gives no path: the levels that are last known, or else the
    // user's word that level 0 is safe.
    std::function<std::map<Lid, std::uint8_t>(const Topology&)> recall_levels;
    bool may_assume_level_0 = false;

private:
    LocalPort port_;
    std::unique_ptr<Transport> transport_;
    Engine engine_;
    std::optional<Lid> sm_lid_;
    std::optional<Result<void>> smi_;
};

}  // namespace diag
