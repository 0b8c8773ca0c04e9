#include "analysis/mesh/suspect.hpp"

namespace diag {

std::string_view name_of(Suspect::Kind kind) {
    return std::to_array<std::string_view>({"rail", "switch", "host", "group", "adapter", "route", "path", "cable"})
        .at(static_cast<std::size_t>(kind));
}

std::string_view meaning_of(MeshPair::State state) {
    return std::to_array<std::string_view>({"it could not be tested", "it answers", "the answers come late",
                                            "it carries too little", "probes are lost",
                                            "the peer answers IP but not RDMA", "nothing answers, over RDMA or IP",
                                            "the peer is not found on its link", "the peer takes no part in the test",
                                            "the gateway does not answer", "there is no route from this port",
                                            "this port has no RoCE v2 address of that kind", "the port has no link",
                                            "the peer's port has no link or no address"})
        .at(static_cast<std::size_t>(state));
}

std::string_view next_step_for(const Suspect& suspect) {
    const std::string& symptom = suspect.symptom;
    if (symptom == "wrong_leaf") return "Move its cable to the right switch port";
    if (symptom == "no_responder") return "Check that the host is up and runs the test, and that TCP reaches it";
    if (symptom == "errors") return "Clean and reseat this cable at both ends, and run the burn-in again";
    if (symptom == "mtu") return "Compare the MTU of the ports before and after it with that of the hosts";

    switch (suspect.kind) {
        case Suspect::Kind::rail:
            return "Check what the rail shares: its switches, their uplinks, and its settings on the hosts";
        case Suspect::Kind::group: return "If they share a switch, check that first";
        case Suspect::Kind::route: return "Check that port's address, its routes and its gateway";
        case Suspect::Kind::cable: return "Check the rate and the errors at both ends; reseat the cable, or replace it";
        case Suspect::Kind::router:
            return symptom == "late"
                       ? "Check this switch's queues, and the links before and after it"
                       : "Check this switch, and the rate and the errors of the links before and after it";
        case Suspect::Kind::path: return "Test from both ends and from more hosts, with responders running";
        default: break;
    }

    if (symptom == "ip_only") return "Check its RDMA device, its driver and the firewall";
    if (symptom == "late") return "Check the host's load, and the queues and pauses at its switch port";
    if (symptom == "slow") return "Check the rate of its link and of its PCIe slot, and the errors at its switch port";
    return suspect.kind == Suspect::Kind::host ? "Check that the host is up, and its driver"
                                               : "Check the adapter, its cable and its switch port";
}

}  // namespace diag
