"""Writes the logs that a failing job would: in the shape of each library, and under each launcher's prefix."""
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Rank:
    host: str
    device: str = "mlx5_0"
    lid: int = 0

    @property
    def number(self):
        return int(self.host[3:]) * 8 + int(self.device[5:])

    @property
    def address(self):
        number = int(self.host[3:]) + 1
        return f"192.0.2.{number}" if number < 255 else f"2001:db8::{number}"


def clock(when, pattern="%Y-%m-%d %H:%M:%S", zone_hours=0):
    return time.strftime(pattern, time.gmtime(when + 3600 * zone_hours))


NCCL = {
    "2.3": "NET/IB : Got completion with error {status}, opcode 32552, len 0, vendor err {vendor}",
    "2.10": "NET/IB : Got completion from peer {peer} with error {status}, opcode 0, len 0, vendor err {vendor}",
    "2.18": "NET/IB : Got completion from peer {peer} with error {status}, opcode 1, len 4, vendor err {vendor} (Recv)",
    "2.20": "NET/IB : Got completion from peer {peer} with status={status} opcode=0 len=5 vendor err {vendor} (Send)",
    "2.22": "NET/IB: Got completion from peer {peer} with status={status} opcode=0 len=0 vendor err {vendor} (Recv) "
    "hca {device}",
    "2.28": "NET/IB: Got completion from peer {peer} with status={name}({status}) opcode=IBV_WC_SEND(0) reqSize=8 "
    "vendor_err={vendor} req_type=Send hca {device}",
    "2.29": "NET/IB: Got completion from peer {peer} with status={name}({status}) opcode=IBV_WC_RDMA_WRITE(1) "
    "vendor_err={vendor}  hca {device}",
}
NCCL["2.26"] = NCCL["2.22"]
NCCL["gin"] = NCCL["2.22"].replace("NET/IB:", "NET/IB/GIN:")
NCCL["plugin"] = NCCL["2.20"].replace("NET/IB :", "NET/IBP:")
TIMED_NCCL = {"2.26", "2.28", "2.29", "gin"}
STATUSES = {12: ("IBV_WC_RETRY_EXC_ERR", 129), 5: ("IBV_WC_WR_FLUSH_ERR", 249), 4: ("IBV_WC_LOC_PROT_ERR", 81)}

RETRY = "Transport retry count exceeded on {device}:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)"
OTHERS = {
    "ucx-dc": [RETRY, "DCI QP 0x1f3a wqe[44]: SEND s-e [rqpn 0x32ca rlid {lid}] [inl len 20]"],
    "ucx-rc": [RETRY, "RC QP 0x94 wqe[7]: SEND --e [inl len 10] [rqpn 0x9c dlid={lid} sl=0 port=1 src_path_bits=0]"],
    "ucx-verbs": [
        "send completion with error: transport retry counter exceeded [qpn 0x11 wrid 0x2vendor_err 0x81]",
        "[rqpn 0x12 dlid={lid} sl=0 port=1 src_path_bits=0]",
    ],
    "openib": [
        "[[12,1],{rank}][btl_openib_component.c:3685:handle_wc] from {host} to: {peer} error polling LP CQ with status "
        "RETRY EXCEEDED ERROR status number 12 for wr_id 1a2b opcode 0  vendor error 129 qp_idx 0",
    ],
    "perftest": [
        " local address: LID {own_lid:#04x} QPN 0x00a7 PSN 0x5d1b3c",
        " remote address: LID {lid:#04x} QPN 0x00b1 PSN 0x9a77e1",
        " Completion with error at client",
        " Failed status 12: wr_id 0 syndrom 0x81",
    ],
}
SHAPES = [*NCCL, *OTHERS]
LAUNCHERS = {
    "none": "",
    "srun": "{rank:4}: ",
    "torchrun": "[rank{rank}]:",
    "mpirun": "[1,{rank}]<stderr>:",
    "kubectl": "[pod/{host}/trainer] {iso}.123456789Z ",
    "journalctl": "{syslog} {host} python3[4242]: ",
    "pdsh": "{host}: ",
}


class Log:
    def __init__(self, shape="2.29", launcher="none", zone_hours=0):
        self.shape, self.launcher, self.zone_hours, self.lines = shape, launcher, zone_hours, []

    def write(self, rank, when, text):
        iso, syslog = clock(when, "%Y-%m-%dT%H:%M:%S"), clock(when, "%b %d %H:%M:%S", self.zone_hours)
        prefix = LAUNCHERS[self.launcher].format(rank=rank.number, host=rank.host, iso=iso, syslog=syslog)
        self.lines.append((when, len(self.lines), prefix + text))

    def warn(self, rank, when, text):
        stamp = f"[{clock(when, zone_hours=self.zone_hours)}] " if self.shape in TIMED_NCCL else ""
        self.write(rank, when, f"{stamp}{rank.host}:{4000 + rank.number}:51 [0] net_ib.cc:2244 NCCL WARN {text}")

    def start(self, rank, when):
        if self.shape in NCCL:
            devices = "[0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]"
            text = f"NCCL INFO NET/IB : Using {devices}; OOB eth0:{rank.address}<0>"
            self.write(rank, when, f"{rank.host}:{4000 + rank.number}:50 [0] {text}")
        self.write(rank, when + 1, "step 100 | loss 2.31 | 12:00:00 elapsed")

    def fail(self, rank, peer, when, status=12):
        if self.shape in NCCL:
            name, vendor = STATUSES[status]
            fields = {"peer": f"{peer.address}<41234>", "device": rank.device, "name": name, "vendor": vendor}
            return self.warn(rank, when, NCCL[self.shape].format(status=status, **fields))

        fields = {"device": rank.device, "lid": peer.lid, "own_lid": rank.lid, "host": rank.host, "peer": peer.host}
        for step, line in enumerate(OTHERS[self.shape] if status == 12 else []):
            process = f"[{rank.host}:{4000 + rank.number} :0] ib_mlx5_log.c:177  UCX  ERROR "
            prefix = f"[{when:.6f}] {process}" if self.shape.startswith("ucx") else ""
            self.write(rank, when + step / 100, prefix + line.format(rank=rank.number, **fields))

    def time_out(self, rank, when):
        stamp = clock(when, "E%m%d %H:%M:%S.123456789", self.zone_hours)
        work = "WorkNCCL(SeqNum=9, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) ran for 600012"
        text = f"Watchdog caught collective operation timeout: {work} milliseconds before timing out."
        self.write(rank, when, f"[{stamp} ProcessGroupNCCL.cpp:616] [Rank {rank.number}] {text}")

    @property
    def text(self):
        return "".join(line + "\n" for *_, line in sorted(self.lines))
