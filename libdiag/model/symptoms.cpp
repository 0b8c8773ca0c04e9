#include "model/symptoms.hpp"

#include <algorithm>
#include <array>

namespace diag {
namespace {

constexpr auto symptom_specs = [] {
    using enum JobVerdict;
    using enum SymptomRole;
    return std::to_array<SymptomSpec>({
        {Symptom::none, "none", none, unknown, ""},
        {Symptom::no_answer, "no_answer", transfer, unknown, "the peer did not answer"},
        {Symptom::no_route, "no_route", transfer, configuration, "no way to the peer's address was found"},

        {Symptom::port_down, "port_down", witness, link, "the port lost its link"},
        {Symptom::module_unplugged, "module_unplugged", witness, link, "the module was unplugged"},
        {Symptom::module_hot, "module_hot", witness, link, "the module is too hot"},
        {Symptom::module_error, "module_error", witness, link, "the adapter reports a faulty cable or module"},
        {Symptom::overheating, "overheating", witness, host, "the adapter or its module is too hot"},
        {Symptom::adapter_fault, "adapter_fault", witness, host, "the adapter's firmware has failed or hangs"},
        {Symptom::node_failure, "node_failure", witness, host, "the scheduler has lost the host"},
        {Symptom::slot_power, "slot_power", condition, host, "the PCIe slot gives the adapter too little power"},

        {Symptom::gpu_fault, "gpu_fault", cause, host, "a GPU has failed"},
        {Symptom::gid_index, "gid_index", cause, configuration, "the GID index is probably wrong"},
        {Symptom::partition, "partition", cause, configuration, "a partition (P_Key) is missing"},
        {Symptom::acs, "acs", cause, configuration,
         "the adapter could not reach the memory, usually because of PCIe ACS or the IOMMU"},
        {Symptom::locked_memory, "locked_memory", cause, configuration,
         "memory could not be locked for RDMA, usually because of the limit on locked memory"},
        {Symptom::registration, "registration", cause, configuration, "a buffer could not be registered for RDMA"},
        {Symptom::no_rdma_address, "no_rdma_address", cause, configuration,
         "the route to that address does not leave by an RDMA device"},
        {Symptom::bad_request, "bad_request", cause, application,
         "the program gave the adapter a bad request or buffer"},
        {Symptom::refused_request, "refused_request", cause, application,
         "the peer answered, but refused the request or had no buffer for it"},
        {Symptom::no_listener, "no_listener", cause, application, "the peer refused the connection"},
        {Symptom::out_of_memory, "out_of_memory", cause, application, "a process ran out of memory"},
        {Symptom::crash, "crash", cause, application, "a process crashed"},
        {Symptom::program_error, "program_error", cause, application, "the program reported an error of its own"},
        {Symptom::time_limit, "time_limit", cause, application, "the scheduler ended the job"},

        {Symptom::flush, "flush", consequence, unknown, "a request was flushed after an earlier error"},
        {Symptom::closed_socket, "closed_socket", consequence, unknown, "the peer closed its socket"},
        {Symptom::watchdog, "watchdog", consequence, unknown, "a collective operation timed out"},
        {Symptom::aborted, "aborted", consequence, unknown, "a library gave up after an earlier error"},
    });
}();
static_assert(symptom_specs.size() == static_cast<std::size_t>(last_of(Symptom{})) + 1 &&
              std::ranges::is_sorted(symptom_specs, {}, &SymptomSpec::symptom));

}  // namespace

const SymptomSpec& spec_of(Symptom symptom) { return symptom_specs.at(static_cast<std::size_t>(symptom)); }

std::string_view name_of(JobVerdict verdict) {
    return std::array<std::string_view, 6>{"link", "switch", "host", "configuration", "application", "unknown"}.at(
        static_cast<std::size_t>(verdict));
}

}  // namespace diag
