#include "mad/session.hpp"

#include "mad/perf.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {
constexpr Guid well_known_sa_guid{0x0200000000000002};
}

Session::Session(LocalPort port, std::unique_ptr<Transport> transport, EngineOptions options, std::optional<Lid> sm_lid)
    : port_(std::move(port)),
      transport_(std::move(transport)),
      engine_(*transport_, std::move(options)),
      sm_lid_(sm_lid ? sm_lid : port_.sm_lid) {}

Task<Result<void>> Session::check_smi() {
    if (before_smps) {
        const auto prepare = std::exchange(before_smps, {});
        co_await prepare(*this);
    }

    if (!smi_) {
        Result<void> outcome = port_.smi ? transport_->enable(MadClass::subnet_directed) : why_no_smi(port_);
        if (outcome) {
            const Address self{.route = DirectedRoute{}};
            const auto node = co_await smp_get<NodeInfo>(engine_, self, 0, engine_.options().timeout);
            if (!node && node.error().cause == Cause::deadline) co_return node.error();
            if (!node) {
                outcome =
                    Error{Cause::unsupported,
                          port_.label() + " does not pass subnet management packets (" + node.error().message + ")",
                          Hint{"Use the physical function, or give the M_Key", Advice::give_m_key}};
            }
        }
        smi_ = outcome;
    }
    co_return *smi_;
}

Result<void> Session::check_routable() const {
    if (!port_.has_subnet()) return why_no_smi(port_);
    if (!port_.gsi) return why_no_gsi(port_);
    if (!port_.is_up()) {
        return Error{Cause::port_down, port_.label() + " is down",
                     Hint{"Check its cable, or choose another port", Advice::choose_port}};
    }
    if (!port_.usable_lid()) {
        return Error{Cause::port_down, port_.label() + " has no LID", "Check that a subnet manager is running"};
    }
    return {};
}

Result<Address> Session::sa_address() const {
    if (const auto routable = check_routable(); !routable) return routable.error();
    if (!sm_lid_ || !sm_lid_->is_unicast()) {
        return Error{Cause::port_down, port_.label() + " knows no subnet manager", "Check that one is running"};
    }
    return Address{.lid = *sm_lid_, .gid = Gid::from(port_.subnet_prefix(), well_known_sa_guid), .sl = port_.sm_sl};
}

Task<> Session::watch_manager() {
    if (!port_.smi || !sm_lid_ || (smi_ && !*smi_)) co_return;
    Request request = smp_request({.route = DirectedRoute{}}, NodeInfo::attribute);
    request.delay = 2 * engine_.options().timeout;
    // Silence at the manager's LID means something only if SMPs work here.
    const Result<Reply> own = co_await engine_.ask(request);
    if (!own || !port_.usable_lid()) co_return;
    const auto info = co_await smp_get<PortInfo>(engine_, {.lid = *sm_lid_});
    if (info && info->capabilities().is_subnet_manager()) co_return;
    if (!info) {
        // A port with an M_Key still answers for its counters.
        const auto agent = co_await read_perf_capabilities(engine_, {.lid = *sm_lid_}, engine_.options().timeout);
        if (agent || agent.error().cause != Cause::timeout) co_return;
    }
    engine_.abandon(MadClass::administration,
                    {Cause::port_down, "no subnet manager runs there", "Start OpenSM, or a switch's manager"});
}

}  // namespace diag
