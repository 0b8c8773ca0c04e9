#include "ibwhy/next_steps.hpp"

#include <fmt/format.h>

#include "core/host_list.hpp"

namespace diag::cli {
namespace {

using why::Suspect;

// A name from a log goes into a command only if a shell would take it for one plain word.
std::string word_or(const std::string& name, const char* otherwise) { return is_safe_name(name) ? name : otherwise; }
std::string on_host(const std::string& host) { return host.empty() ? "On that host" : "On " + host; }

std::string mesh_step(const why::NamedPair& pair) {
    const bool has_address = pair.line.event->peer.gid && !pair.line.event->peer.gid->is_link_local() &&
                             !pair.line.event->peer.gid->is_zero();
    const std::string device = is_safe_name(pair.from.device) ? " -C " + pair.from.device : "";
    return fmt::format("{}, test the path with: ibmesh{} {}", on_host(pair.from.host), device,
                       has_address ? pair.to.address : word_or(pair.to.host, "PEER"));
}

std::string step_for_symptom(Symptom symptom, const std::string& host) {
    using enum Symptom;
    const std::string there = on_host(host);

    switch (symptom) {
        case module_unplugged: return "Plug the module in again, and find out who pulled it";
        case module_hot:
        case overheating: return there + ", check the fans and the airflow over the adapter";
        case module_error: return "Reseat the module; if the error comes back, replace it";
        case adapter_fault:
            return there + ", run ibdoctor --local; restart it, and if that happens again, replace the adapter";
        case node_failure: return "Look at that host's console and power";
        case slot_power: return "Move the adapter to a slot that gives 75 W, or update the BIOS";
        case gpu_fault: return there + ", look at nvidia-smi and at the kernel's Xid lines, and drain it";
        case gid_index:
            return there +
                   " and on its peer, run ibaddr --gids, and set NCCL_IB_GID_INDEX or UCX_IB_GID_INDEX to a RoCE v2 "
                   "entry "
                   "with the rail's address";
        case partition:
            return "Compare both ports' keys with smpquery pkeys; add the hosts to the job's partition, one at least "
                   "as a full "
                   "member, and check NCCL_IB_PKEY or UCX_IB_PKEY";
        case acs:
            return there +
                   ", run ibdoctor --local as root, which names the bridges with ACS; NCCL_NET_GDR_LEVEL=0 works "
                   "around it";
        case locked_memory:
            return there +
                   ", check that ulimit -l is unlimited inside the job; a container needs IPC_LOCK or its own limit";
        case registration: return there + ", check that nvidia-peermem or DMA-BUF is there if the buffer is on a GPU";
        case no_rdma_address: return there + ", compare ip route get for that address with ibdev2netdev";
        case bad_request:
        case refused_request:
            return "Look at the program at both ends: its buffers, sizes and keys, and whether the peer had already "
                   "failed. If the buffers are on GPUs, also check the peer's ACS with ibdoctor --local";
        case no_listener: return "Check that the server runs, on that address and port";
        case out_of_memory: return "Give the job more memory, or make it use less";
        case time_limit: return "Give the job more time, or let it restart from a checkpoint";
        case watchdog: return "Find the rank that is missing from the timeouts, and look at its stack and its GPU";
        default: return "Read the program's own lines around that one";
    }
}

}  // namespace

std::string next_step_for(const Suspect& suspect) {
    const bool is_told = suspect.symptom != Symptom::none && suspect.symptom != Symptom::port_down;
    if (is_told) return step_for_symptom(suspect.symptom, suspect.host);

    switch (suspect.kind) {
        case Suspect::Kind::switch_node: return "Check that switch's power, fans and log";
        case Suspect::Kind::link:
            if (suspect.ends.empty())
                return on_host(suspect.host) + ", run ibdoctor --local, and check that port's cable";
            return std::string("Clean and reseat this cable at both ends; if it happens again, replace it") +
                   (suspect.host.empty() || suspect.symptom == Symptom::none
                        ? ""
                        : ". A restart of the host looks the same, so check its uptime");
        default: break;
    }

    if (suspect.host.empty())
        return "Find out whose that is with " +
               (suspect.address.starts_with("LID ") ? "ibaddr " + suspect.address.substr(4)
                                                    : "ibreach " + suspect.address) +
               ", and look at that host and its cable";
    return fmt::format(
        "Look at the console and the logs of {} for a crash, a restart or a killed process; then run ibdoctor --local "
        "there",
        suspect.host);
}

std::string next_step_for(const why::Explanation& explanation) {
    if (!explanation.suspects.empty()) return next_step_for(explanation.suspects[0]);
    if (!explanation.first)
        return "Run the job with NCCL_DEBUG=WARN or UCX_LOG_LEVEL=warn, and give the logs of all its hosts";

    const bool has_pairs = !explanation.pairs.empty();
    if (explanation.cause_line) return step_for_symptom(explanation.cause, explanation.cause_line->event->own.host);
    if (explanation.cause != Symptom::none && explanation.cause != Symptom::no_route)
        return step_for_symptom(explanation.cause, has_pairs ? explanation.pairs[0].from.host : "");
    if (!has_pairs)
        return "Give the logs of all the job's hosts, written with NCCL_DEBUG=WARN or INFO: the first failure is in "
               "one of them";

    const why::NamedPair& pair = explanation.pairs[0];
    const char* if_new =
        ". If this job has never worked, check its GID index and whether these rails can reach each other";
    if (pair.line.event->is_roce) return mesh_step(pair) + if_new;
    if (pair.from.host.empty() || pair.to.host.empty())
        return "Run ibdoctor, and check that the peer is up. On RoCE, test the path with ibmesh PEER";

    return fmt::format("Check that {} is up, and run: ibdoctor --hosts {},{}", pair.to.host,
                       word_or(pair.from.host, "HOST"), word_or(pair.to.host, "PEER"));
}

}  // namespace diag::cli
