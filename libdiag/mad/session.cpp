#include "mad/session.hpp"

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
                     Hint{"Check its cable, or choose another port", Advice::choose_port_that_is_up}};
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

}  // namespace diag
