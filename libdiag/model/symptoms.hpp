// What a line of a log can tell about a failure.
#pragma once

#include <cstdint>
#include <string_view>

namespace diag {

enum class JobVerdict : std::uint8_t { link, switch_node, host, configuration, application, unknown };
std::string_view name_of(JobVerdict verdict);

// `spec_of` has a row for each. Saved snapshots store their names.
enum class Symptom : std::uint8_t {
    none,

    no_answer,
    no_route,

    port_down,
    module_unplugged,
    module_hot,
    module_error,
    overheating,
    adapter_fault,
    node_failure,
    slot_power,

    gpu_fault,
    gid_index,
    partition,
    acs,
    locked_memory,
    registration,
    no_rdma_address,
    bad_request,
    refused_request,
    no_listener,
    out_of_memory,
    crash,
    program_error,
    time_limit,

    flush,
    closed_socket,
    watchdog,
    aborted,
};
constexpr Symptom last_of(Symptom /*any*/) { return Symptom::aborted; }

enum class SymptomRole : std::uint8_t {
    none,
    transfer,     // two ends could not talk, and the line does not say why
    witness,      // an adapter tells of its own link or health
    condition,    // it has been so since the boot, and explains no single failure
    cause,        // something other than the network has ended a process
    consequence,  // it follows from any of the above
};

struct SymptomSpec {
    Symptom symptom;
    std::string_view name;
    SymptomRole role;
    JobVerdict verdict;
    std::string_view text;
};

const SymptomSpec& spec_of(Symptom symptom);
inline std::string_view name_of(Symptom symptom) { return spec_of(symptom).name; }

}  // namespace diag
