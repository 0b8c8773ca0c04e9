#include "formats/logs/shapes.hpp"

#include <infiniband/verbs.h>

#include <array>

namespace diag::logs {
namespace {

using enum Symptom;
using Use = Shape::Use;

// clang-format off
constexpr auto nccl_completion = std::to_array<Label>({
    {"from peer ", Datum::peer}, {"status=", Datum::status}, {"with error ", Datum::status},
    {"vendor err ", Datum::vendor_error}, {"vendor_err=", Datum::vendor_error},
    {"localgid ", Datum::gid}, {"remotegid", Datum::peer_gid}, {" hca ", Datum::device}});
constexpr auto nccl_connection = std::to_array<Label>({
    {"dev ", Datum::device}, {"local gid ", Datum::gid}, {"remote gid ", Datum::peer_gid}});
constexpr auto nccl_event = std::to_array<Label>({{"net/ib : ", Datum::device}, {"net/ib: ", Datum::device}});
constexpr auto nccl_start = std::to_array<Label>({{"; oob ", Datum::setup_address}});
constexpr auto nccl_bootstrap = std::to_array<Label>({{": using ", Datum::setup_address}});
constexpr auto nccl_timeout = std::to_array<Label>({{"environment to ", Datum::ack_timeout}});
constexpr auto closed_by = std::to_array<Label>({{"remote peer ", Datum::peer}, {"closed by peer ", Datum::peer}});
constexpr auto torch_watchdog = std::to_array<Label>({{"timeout(ms)=", Datum::waited_ms}});

constexpr auto ucx = std::to_array<Label>({
    {" on ", Datum::device}, {"(synd ", Datum::syndrome}, {" vend ", Datum::vendor_error_in_hex},
    {"vendor_err ", Datum::vendor_error_in_hex}, {"dlid=", Datum::peer_lid}, {"rlid ", Datum::peer_lid},
    {"dgid=", Datum::peer_gid}, {"dgid ", Datum::peer_gid}});
constexpr auto openib = std::to_array<Label>({
    {"from ", Datum::host}, {" to: ", Datum::peer}, {"status number ", Datum::status},
    {"vendor error ", Datum::vendor_error}});
constexpr auto help_block = std::to_array<Label>({
    {"local host:", Datum::host}, {"hostname:", Datum::host}, {"local device:", Datum::device},
    {"peer host:", Datum::peer}});

constexpr auto perftest_failure = std::to_array<Label>({
    {"failed status ", Datum::status}, {"syndrom ", Datum::vendor_error_in_hex}});
constexpr auto perftest_device = std::to_array<Label>({{" device", Datum::device}});
constexpr auto own_address = std::to_array<Label>({{"lid ", Datum::lid}, {"gid ", Datum::gid}});
constexpr auto peer_address = std::to_array<Label>({{"lid ", Datum::peer_lid}, {"gid ", Datum::peer_gid}});
constexpr auto gid_alone = std::to_array<Label>({{" gid: ", Datum::gid}});

constexpr auto mlx5 = std::to_array<Label>({{"mlx5_core ", Datum::pci}});
constexpr auto slurm_node = std::to_array<Label>({{"node failure on ", Datum::host}});

// The words of ibv_wc_status_str, and those of mlx5 and Open MPI for the same.
constexpr auto status_words = std::to_array<Clue>({
    {"rnr", refused_request}, {"retry count", no_answer}, {"retry exceeded", no_answer}, {"flush", flush},
    {"remote ", refused_request}, {"local ", bad_request}});
// Those of ibv_event_type_str, and the constants' names.
constexpr auto async_events = std::to_array<Clue>({
    {"port error", port_down}, {"port_err", port_down}, {"work queue catastrophic", aborted},
    {"local catastrophic", adapter_fault}, {"device_fatal", adapter_fault}, {"access violation", refused_request},
    {"invalid request", refused_request}});
constexpr auto connection_errors = std::to_array<Clue>({
    {"next state init", partition}, {"timed out", no_route}, {"unreachable", no_route}, {"no route", no_route},
    {"invalid argument", gid_index}, {"no data available", gid_index}, {"no such device", gid_index},
    {"cannot assign", gid_index}, {"cannot allocate", locked_memory}});
constexpr auto resource_errors = std::to_array<Clue>({
    {"cannot allocate", locked_memory}, {"bad address", registration}, {"invalid argument", aborted},
    {"not supported", aborted}, {"input/output", aborted}, {"no space", aborted}});
constexpr auto cm_events = std::to_array<Clue>({
    {"addr_error, error -19", no_rdma_address}, {"addr_error, error -110", no_answer}, {"addr_error, error", no_route},
    {"route_error", no_route}, {"unreachable", no_answer}, {"rejected", no_listener},
    {"connect_error, error -110", no_answer}, {"connect_error", aborted}, {"device_removal", adapter_fault}});
constexpr auto kernel_events = std::to_array<Clue>({
    {"cable unplugged", module_unplugged}, {"cable error, high temperature", module_hot}, {"cable error", module_error},
    {"insufficient power", slot_power}, {"high temperature", overheating}, {"health compromised", adapter_fault},
    {"fatal error", adapter_fault}, {"severity(4)", none}, {"severity(5)", none}, {"severity(6)", none},
    {"health issue observed", adapter_fault}, {"will cause a leak", adapter_fault}, {": link down", port_down}});

constexpr auto shapes = std::to_array<Shape>({
    // NCCL and its plugins
    {"got completion ", Use::event, aborted, nccl_completion},
    {"got async event", Use::event, none, nccl_event, async_events},
    {"got async error event", Use::event, none, nccl_event, async_events},
    {"got non-fatal async event", Use::event, none, nccl_event, async_events},
    {"async fatal event", Use::event, aborted, nccl_event, async_events},
    {"ibv_modify_qp failed", Use::event, no_route, nccl_connection, connection_errors},
    {"call to ibv_reg_", Use::event, locked_memory, {}, resource_errors},
    {"call to ibv_create_", Use::event, locked_memory, {}, resource_errors},
    {"connection closed by remote peer", Use::event, closed_socket, closed_by},
    {"connection closed by peer", Use::event, closed_socket, closed_by},
    {"; oob ", Use::identity, none, nccl_start},
    {"bootstrap : using ", Use::identity, none, nccl_bootstrap},
    {"bootstrap: using ", Use::identity, none, nccl_bootstrap},
    {"nccl_ib_timeout set by", Use::identity, none, nccl_timeout},
    {"duplicate gpu detected", Use::event, program_error},
    {"message truncated", Use::event, program_error},

    // UCX
    {"(synd 0x", Use::opening, aborted, ucx, status_words},
    {"error on qp 0x", Use::opening, aborted, ucx, status_words},
    {"send completion with error", Use::opening, aborted, ucx, status_words},
    {"[rqpn ", Use::detail, none, ucx},
    {"ib async event on ", Use::event, none, ucx, async_events},
    {"ibv_create_ah(", Use::event, no_route, ucx, connection_errors},
    {"ibv_reg_mr(address", Use::event, locked_memory, {}, resource_errors},
    {"ibv_create_cq(cqe", Use::event, locked_memory, {}, resource_errors},
    {"please set max locked memory", Use::event, locked_memory},
    {"find specified pkey", Use::event, partition},
    {"no valid pkey to use", Use::event, partition},
    {"unhandled timeout error", Use::event, no_answer},

    // Open MPI
    {" error polling", Use::opening, aborted, openib, status_words},
    {"cq with status ", Use::detail, none, {}, status_words},
    {"infiniband retry count between", Use::opening, no_answer},
    {"reported a network error event", Use::opening, aborted},
    {"allocate some locked memory", Use::opening, locked_memory},
    {"failed to create a completion queue", Use::opening, locked_memory},
    {"local host:", Use::detail, none, help_block},
    {"hostname:", Use::detail, none, help_block},
    {"local device:", Use::detail, none, help_block},
    {"peer host:", Use::detail, none, help_block},
    {"(ibv_event_", Use::detail, none, {}, async_events},
    {"ucx send failed", Use::event, aborted},
    {"ucp_ep_create(proc", Use::event, aborted},

    // perftest, and the examples of libibverbs and librdmacm
    {"dual-port ", Use::setting, none, perftest_device},
    {"local address:", Use::setting, none, own_address},
    {"remote address:", Use::setting, none, peer_address},
    {" gid: ", Use::last_gid, none, gid_alone},
    {"failed status ", Use::event, none, perftest_failure, status_words},
    {"failed to modify qp ", Use::event, no_route},
    {"incompatibility issue with gid types", Use::event, gid_index},
    {"couldn't allocate mr", Use::event, locked_memory},
    {"couldn't create cq", Use::event, locked_memory},
    {"couldn't connect to ", Use::event, no_listener},
    {"1 state is down", Use::event, port_down},
    {"times addr_error", Use::event, no_route},
    {"cma event rdma_cm_event_", Use::event, none, {}, cm_events},
    {"event: rdma_cm_event_", Use::event, none, {}, cm_events},
    {"rdma_resolve_addr: no such device", Use::event, no_rdma_address},

    // The kernel
    {"mlx5_core ", Use::event, none, mlx5, kernel_events},
    {"fallen off the bus", Use::event, gpu_fault},
    {"out of memory: killed process", Use::event, out_of_memory},

    // Frameworks, CUDA and schedulers
    {"watchdog caught collective", Use::event, watchdog, torch_watchdog},
    {"ncclremoteerror", Use::event, aborted},
    {"ncclsystemerror", Use::event, aborted},
    {"runtimeerror: nccl ", Use::event, aborted},
    {"distbackenderror", Use::event, aborted},
    {"uncorrectable ecc error", Use::event, gpu_fault},
    {"uncorrectable nvlink error", Use::event, gpu_fault},
    {"cuda out of memory", Use::event, out_of_memory},
    {"cuda error: out of memory", Use::event, out_of_memory},
    {"'out of memory'", Use::event, out_of_memory},
    {"oom-kill event", Use::event, out_of_memory},
    {"oom_kill event", Use::event, out_of_memory},
    {"illegal memory access", Use::event, crash},
    {"device-side assert triggered", Use::event, crash},
    {"segmentation fault", Use::event, crash},
    {"assertionerror", Use::event, program_error},
    {"valueerror: ", Use::event, program_error},
    {"typeerror: ", Use::event, program_error},
    {"keyerror: ", Use::event, program_error},
    {"indexerror: ", Use::event, program_error},
    {"attributeerror: ", Use::event, program_error},
    {"filenotfounderror: ", Use::event, program_error},
    {"zerodivisionerror: ", Use::event, program_error},
    {"due to time limit", Use::event, time_limit},
    {"due to preemption", Use::event, time_limit},
    {"node failure on ", Use::event, node_failure, slurm_node},
});
// clang-format on

}  // namespace

std::span<const Shape> all_shapes() { return shapes; }

Symptom symptom_of_status(unsigned status, std::optional<unsigned> vendor_error) {
    constexpr unsigned failed_dma = 0x51;

    switch (status) {
        case IBV_WC_RETRY_EXC_ERR:
        case IBV_WC_RESP_TIMEOUT_ERR: return no_answer;
        case IBV_WC_WR_FLUSH_ERR: return flush;
        case IBV_WC_LOC_PROT_ERR: return vendor_error == failed_dma ? acs : bad_request;
        case IBV_WC_LOC_LEN_ERR:
        case IBV_WC_LOC_QP_OP_ERR:
        case IBV_WC_MW_BIND_ERR:
        case IBV_WC_LOC_ACCESS_ERR: return bad_request;
        case IBV_WC_REM_INV_REQ_ERR:
        case IBV_WC_REM_ACCESS_ERR:
        case IBV_WC_REM_OP_ERR:
        case IBV_WC_RNR_RETRY_EXC_ERR: return refused_request;
        case IBV_WC_FATAL_ERR: return adapter_fault;
        default: return aborted;
    }
}

std::optional<unsigned> status_of_syndrome(unsigned syndrome) {
    switch (syndrome) {
        case 0x01: return IBV_WC_LOC_LEN_ERR;
        case 0x02: return IBV_WC_LOC_QP_OP_ERR;
        case 0x04: return IBV_WC_LOC_PROT_ERR;
        case 0x05: return IBV_WC_WR_FLUSH_ERR;
        case 0x11: return IBV_WC_LOC_ACCESS_ERR;
        case 0x12: return IBV_WC_REM_INV_REQ_ERR;
        case 0x13: return IBV_WC_REM_ACCESS_ERR;
        case 0x14: return IBV_WC_REM_OP_ERR;
        case 0x15: return IBV_WC_RETRY_EXC_ERR;
        case 0x16: return IBV_WC_RNR_RETRY_EXC_ERR;
        default: return std::nullopt;
    }
}

}  // namespace diag::logs
