#include "model/driver_counters.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "model/ethernet_counters.hpp"

namespace diag {
namespace {

using enum DriverCounter::Kind;
using enum DriverCounter::Sign;
using enum Counter;
using enum Unit;

struct Row {
    DriverCounter meaning;
    std::string_view names;
};

// The names are those of Linux 6.1 to 6.12 and of the vendors' own drivers.
// clang-format off
constexpr auto mlx5 = std::to_array<Row>({
    {{error, corruption, 64, packets}, "rx_icrc_encapsulated"},
    {{error, gave_up, 32, events}, "req_transport_retries_exceeded req_rnr_retries_exceeded"},
    {{error, gave_up, 32, events, {}, "req_cqe_flush_error"}, "req_cqe_error"},
    {{error, program, 32, events, {}, "resp_cqe_flush_error"}, "resp_cqe_error"},
    {{error, program, 32, events}, "resp_local_length_error req_remote_invalid_request req_remote_access_errors "
                                   "resp_remote_access_errors"},
    {{error, receiver, 32, packets}, "out_of_buffer rnr_nak_retry_err"},
    {{loss, resent, 32, packets}, "packet_seq_err out_of_sequence implied_nak_seq_err duplicate_request"},
    {{loss, timeout, 32, events}, "local_ack_timeout_err roce_adp_retrans roce_adp_retrans_to"},
    {{congestion, none, 64, packets}, "np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled rp_cnp_ignored"},
    {{traffic, none, 32, events}, "rx_write_requests rx_read_requests rx_atomic_requests rx_dct_connect"},
    {{routine, none, 32, events}, "req_cqe_flush_error resp_cqe_flush_error roce_slow_restart roce_slow_restart_cnps "
                                  "roce_slow_restart_trans"},
});

constexpr auto bnxt_re = std::to_array<Row>({
    {{error, corruption, 64, packets}, "rx_icrc_encapsulated rx_roce_errors"},
    {{error, adapter, 64, events}, "unrecoverable_err tx_roce_errors res_tx_pci_err res_rx_pci_err res_mem_err "
                                   "res_cq_load_err res_srq_load_err"},
    {{error, gave_up, 64, events}, "max_retry_exceeded bad_resp_err"},
    {{error, gave_up, 64, events, {}, "req_cqe_flush_error"}, "req_cqe_error"},
    {{error, program, 64, events, {}, "resp_cqe_flush_error"}, "resp_cqe_error"},
    {{error, program, 64, events}, "local_qp_op_err local_protection_err mem_mgmt_op_err remote_invalid_req_err "
        "remote_access_err remote_op_err req_remote_invalid_request req_remote_access_errors resp_remote_access_errors "
        "resp_local_length_error res_exceed_max res_length_mismatch res_exceeds_wqe res_opcode_err res_rx_invalid_rkey "
        "res_rx_domain_err res_rx_no_perm res_rx_range_err res_tx_invalid_rkey res_tx_domain_err res_tx_no_perm "
        "res_tx_range_err res_irrq_oflow res_unsup_opcode res_unaligned_atomic res_rem_inv_err res_srq_err res_cmp_err "
        "res_invalid_dup_rkey res_wqe_format_err"},
    {{error, receiver, 64, packets}, "rx_out_of_buffer rnr_naks_rcvd out_of_buffer rnr_nak_retry_err"},
    {{loss, resent, 64, packets}, "seq_err_naks_rcvd oos_drop_count missing_resp dup_req packet_seq_err "
                                  "out_of_sequence implied_nak_seq_err duplicate_request"},
    {{loss, timeout, 64, events}, "to_retransmits local_ack_timeout_err roce_adp_retrans roce_adp_retrans_to"},
    {{loss, dropped, 64, packets}, "rx_roce_discards tx_roce_discards rx_roce_drops recoverable_errors"},
    {{congestion, none, 64, packets}, "rx_cnp_pkts tx_cnp_pkts rx_ecn_marked_pkts np_ecn_marked_roce_packets "
                                      "np_cnp_sent rp_cnp_handled rp_cnp_ignored"},
    {{traffic, none, 64, data, xmit_data}, "tx_bytes"},
    {{traffic, none, 64, data, rcv_data}, "rx_bytes"},
    {{traffic, none, 64, packets, xmit_packets}, "tx_pkts"},
    {{traffic, none, 64, packets, rcv_packets}, "rx_pkts"},
    {{traffic, none, 64, data}, "rx_good_bytes"},
    {{traffic, none, 64, events}, "rx_good_pkts tx_atomic_req tx_read_req tx_read_resp tx_write_req tx_send_req "
        "rx_atomic_req rx_read_req rx_read_resp rx_write_req rx_send_req rx_atomic_requests rx_read_requests "
        "rx_write_requests"},
    {{routine, none, 64, events}, "req_cqe_flush_error resp_cqe_flush_error roce_slow_restart roce_slow_restart_cnps "
        "roce_slow_restart_trans resize_cq_cnt pacing_reschedule pacing_complete pacing_alerts"},
    {{gauge, none, 64, events}, "active_pds active_ahs active_qps active_rc_qps active_ud_qps active_srqs active_cqs "
        "active_mrs active_mws watermark_pds watermark_ahs watermark_qps watermark_rc_qps watermark_ud_qps "
        "watermark_srqs watermark_cqs watermark_mrs watermark_mws db_fifo_register"},
});

constexpr auto irdma = std::to_array<Row>({
    {{error, corruption, 64, packets}, "ip4InTruncatedPkts ip6InTruncatedPkts tcpInOptErrors tcpInProtoErrors "
                                       "InOptErrors InProtoErrors"},
    {{loss, dropped, 64, packets}, "ip4InDiscards ip6InDiscards ip4OutNoRoutes ip6OutNoRoutes rxVlanErrors"},
    {{loss, resent, 64, packets}, "tcpRetransSegs RetransSegs"},
    {{congestion, none, 64, packets}, "cnpSent cnpHandled cnpIgnored RxECNMrkd"},
    {{traffic, none, 64, data, xmit_data}, "ip4OutOctets ip6OutOctets"},
    {{traffic, none, 64, data, rcv_data}, "ip4InOctets ip6InOctets"},
    {{traffic, none, 64, packets, xmit_packets}, "ip4OutPkts ip6OutPkts"},
    {{traffic, none, 64, packets, rcv_packets}, "ip4InPkts ip6InPkts"},
});

constexpr auto ionic = std::to_array<Row>({
    {{error, corruption, 64, packets}, "req_rx_inval_pkts"},
    {{error, gave_up, 64, events}, "req_tx_retry_excd_err"},
    {{error, program, 64, events, {}, "req_rx_cqe_flush"}, "req_rx_cqe_err"},
    {{error, program, 64, events, {}, "resp_rx_cqe_flush"}, "resp_rx_cqe_err"},
    {{error, program, 64, events}, "req_rx_rmt_acc_err req_rx_rmt_req_err req_rx_oper_err req_tx_loc_acc_err "
        "req_tx_loc_oper_err req_tx_mem_mgmt_err req_tx_loc_sgl_inv_err resp_rx_loc_len_err resp_rx_inval_request "
        "resp_rx_loc_oper_err resp_rx_outof_atomic resp_tx_rmt_inval_req_err resp_tx_rmt_acc_err resp_tx_rmt_oper_err "
        "resp_tx_loc_sgl_inv_err resp_rx_s0_table_err"},
    {{error, receiver, 64, packets}, "resp_rx_outof_buf req_rx_rnr_retry_err resp_tx_rnr_retry_err"},
    {{loss, resent, 64, packets}, "req_rx_pkt_seq_err req_rx_impl_nak_seq_err req_rx_dup_response resp_rx_dup_request "
        "resp_rx_outouf_seq resp_tx_pkt_seq_err resp_rx_ccl_cts_outouf_seq tx_rdma_retx_pkts tx_rdma_ccl_cts_retx_pkts"},
    {{loss, timeout, 64, events}, "tx_rdma_ack_timeout tx_rdma_ccl_cts_ack_timeout"},
    {{loss, dropped, 64, packets}, "rx_rdma_mtu_discard_pkts"},
    {{congestion, none, 64, packets}, "rx_rdma_cnp_pkts tx_rdma_cnp_pkts rx_rdma_ecn_pkts"},
    {{traffic, none, 64, data, xmit_data}, "tx_rdma_ucast_bytes tx_rdma_mcast_bytes"},
    {{traffic, none, 64, data, rcv_data}, "rx_rdma_ucast_bytes rx_rdma_mcast_bytes"},
    {{traffic, none, 64, packets, xmit_packets}, "tx_rdma_ucast_pkts tx_rdma_mcast_pkts"},
    {{traffic, none, 64, packets, rcv_packets}, "rx_rdma_ucast_pkts rx_rdma_mcast_pkts"},
    {{traffic, none, 64, data}, "tx_rdma_retx_bytes tx_rdma_ccl_cts_retx_bytes"},
    {{routine, none, 64, events}, "req_rx_cqe_flush resp_rx_cqe_flush"},
});

constexpr auto erdma = std::to_array<Row>({
    {{loss, dropped, 64, packets}, "tx_disable_drop_cnt tx_bps_limit_drop_cnt tx_pps_limit_drop_cnt "
        "rx_disable_drop_cnt rx_bps_limit_drop_cnt rx_pps_limit_drop_cnt hw_disable_drop_cnt hw_bps_limit_drop_cnt "
        "hw_pps_limit_drop_cnt hw_rx_disable_drop_cnt hw_rx_bps_limit_drop_cnt hw_rx_pps_limit_drop_cnt"},
    {{traffic, none, 64, data, xmit_data}, "tx_bytes_cnt hw_tx_bytes_cnt"},
    {{traffic, none, 64, data, rcv_data}, "rx_bytes_cnt hw_rx_bytes_cnt"},
    {{traffic, none, 64, packets, xmit_packets}, "tx_packets_cnt hw_tx_packets_cnt"},
    {{traffic, none, 64, packets, rcv_packets}, "rx_packets_cnt hw_rx_packets_cnt"},
    {{traffic, none, 64, events}, "tx_reqs_cnt hw_tx_reqs_cnt"},
});

constexpr auto efa = std::to_array<Row>({
    {{error, gave_up, 64, events}, "rdma_read_wr_err rdma_write_wr_err unresponsive_remote_events "
                                   "impaired_remote_conn_events"},
    {{loss, dropped, 64, packets}, "rx_drops"},
    {{loss, by_design, 64, packets}, "retrans_pkts retrans_timeout_events"},
    {{traffic, none, 64, data, xmit_data}, "tx_bytes"},
    {{traffic, none, 64, data, rcv_data}, "rx_bytes"},
    {{traffic, none, 64, packets, xmit_packets}, "tx_pkts"},
    {{traffic, none, 64, packets, rcv_packets}, "rx_pkts"},
    {{traffic, none, 64, data}, "retrans_bytes send_bytes recv_bytes rdma_read_bytes rdma_read_resp_bytes "
                                "rdma_write_bytes rdma_write_recv_bytes"},
    {{traffic, none, 64, events}, "send_wrs recv_wrs rdma_read_wrs rdma_write_wrs"},
});

constexpr auto rxe = std::to_array<Row>({
    {{error, adapter, 64, packets}, "send_err"},
    {{error, adapter, 64, events, link_downed}, "link_downed"},
    {{error, gave_up, 64, events}, "retry_exceeded_err retry_rnr_exceeded_err"},
    {{error, receiver, 64, packets}, "rcvd_rnr_err send_rnr_err"},
    {{loss, resent, 64, packets}, "out_of_seq_request rcvd_seq_err duplicate_request"},
    {{loss, timeout, 64, events}, "completer_retry_err"},
    {{traffic, none, 64, data, xmit_data}, "sent_bytes"},
    {{traffic, none, 64, data, rcv_data}, "rcvd_bytes"},
    {{traffic, none, 64, packets, xmit_packets}, "sent_pkts"},
    {{traffic, none, 64, packets, rcv_packets}, "rcvd_pkts"},
    {{traffic, none, 64, events}, "rdma_sends rdma_recvs"},
    {{routine, none, 64, events}, "ack_deferred"},
});

// HIP09 has these. HIP08 and virtual functions have only the Ethernet counters.
constexpr auto hns = std::to_array<Row>({
    {{error, corruption, 64, packets}, "rx_err_pkt"},
    {{error, adapter, 64, packets}, "tx_err_pkt"},
    {{error, program, 64, packets}, "trp_get_mpt_err_pkt trp_get_irrl_err_pkt"},
    {{congestion, none, 64, packets}, "rx_cnp_pkt tx_cnp_pkt"},
    {{traffic, none, 64, packets, xmit_packets}, "tx_pkt"},
    {{traffic, none, 64, packets, rcv_packets}, "rx_pkt"},
});

// Every driver's Ethernet counters have these names here, and those by priority end in _prioN besides.
constexpr auto ethernet = std::to_array<Row>({
    {{error, corruption, 64, packets}, "eth_crc_errors eth_symbol_errors eth_fec_uncorrected"},
    {{flow_control, none, 64, ticks}, "eth_rx_paused_usec eth_tx_paused_usec"},
    {{flow_control, none, 64, events}, "eth_pause_storms eth_rx_discards"},
    {{DriverCounter::Kind::flap, none, 64, events}, "eth_link_downs"},
    {{routine, none, 64, events}, "eth_rx_pauses eth_tx_pauses eth_fec_corrected eth_too_long"},
});
// clang-format on

struct Table {
    Driver driver;
    std::string_view name;
    std::string_view modules;  // that own the PCI function
    std::span<const Row> rows;
};

constexpr auto tables = std::to_array<Table>({
    {Driver::mlx5, "mlx5", "mlx5_core mlx5_core.sf", mlx5},
    {Driver::bnxt_re, "bnxt_re", "bnxt_en bnxt_re", bnxt_re},
    {Driver::irdma, "irdma", "ice i40e idpf irdma", irdma},
    {Driver::ionic, "ionic", "ionic", ionic},
    {Driver::erdma, "erdma", "erdma", erdma},
    {Driver::efa, "efa", "efa", efa},
    {Driver::rxe, "rxe", "", rxe},
    {Driver::hns, "hns", "hns3", hns},
    {Driver::unknown, "", "", ethernet},
});

using Index = std::map<std::pair<std::string_view, Driver>, const DriverCounter*>;

const Index& by_name() {
    static const Index index = [] {
        Index all;
        for (const Table& table : tables) {
            for (const Row& row : table.rows) {
                for (const std::string_view name : words_in(row.names)) all[{name, table.driver}] = &row.meaning;
            }
        }
        return all;
    }();
    return index;
}

bool is_of_kind(std::string_view name, DriverCounter::Kind kind) {
    const DriverCounter* known = find_driver_counter(name);
    return known != nullptr && known->kind == kind;
}

}  // namespace

std::string_view name_of(Driver driver) {
    const auto* table = std::ranges::find(tables, driver, &Table::driver);
    return table == tables.end() ? "" : table->name;
}

Driver driver_of(std::string_view module, const std::vector<NamedCounter>& counters) {
    Driver best = Driver::unknown;
    std::ptrdiff_t most = 0;
    for (const Table& table : tables) {
        if (std::ranges::count(words_in(table.modules), module) != 0) return table.driver;
        const auto known = std::ranges::count_if(
            counters, [&](const NamedCounter& counter) { return by_name().contains({counter.name, table.driver}); });
        if (known <= most) continue;
        best = table.driver;
        most = known;
    }
    return best;
}

const DriverCounter* find_driver_counter(std::string_view name, Driver driver) {
    name = split_priority(name).first;
    auto found = by_name().find({name, driver});
    if (found == by_name().end()) found = by_name().lower_bound({name, Driver::unknown});
    return found != by_name().end() && found->first.first == name ? found->second : nullptr;
}

std::optional<Counter> counter_for_driver_name(std::string_view name) {
    const DriverCounter* known = find_driver_counter(name);
    return known == nullptr ? std::nullopt : known->standard;
}

bool counts_trouble(std::string_view name) {
    return is_of_kind(name, error) || is_of_kind(name, DriverCounter::Kind::flap) ||
           (is_of_kind(name, loss) && find_driver_counter(name)->sign != by_design);
}

bool counts_retransmissions(std::string_view name) {
    return is_of_kind(name, loss) && find_driver_counter(name)->sign != dropped;
}

bool counts_congestion(std::string_view name) { return is_of_kind(name, congestion); }
bool counts_flow_control(std::string_view name) { return is_of_kind(name, flow_control); }
bool is_gauge(std::string_view name) { return is_of_kind(name, gauge); }

std::vector<NamedCounter> troubles_among(const std::vector<NamedCounter>& counters) {
    std::vector<NamedCounter> troubles;
    for (const NamedCounter& counter : counters) {
        if (!counts_trouble(counter.name) || counter_for_driver_name(counter.name)) continue;
        const auto part = std::ranges::find(counters, find_driver_counter(counter.name)->includes, &NamedCounter::name);
        if (counter.value > (part == counters.end() ? 0 : part->value)) troubles.push_back(counter);
    }
    return troubles;
}

}  // namespace diag
