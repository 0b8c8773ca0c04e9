"""ibres, ibprobe and libdiag's helpers for verbs programs, on Soft-RoCE."""
import json
from contextlib import contextmanager

import pytest

from lab import Guest

# iproute2 lets an object without a migration state or an address pass those filters, so they come with another.
FILTERS = {
    "qp": "link rxe0/1, link rxe0/-, lqpn 1,17-19, rqpn 0-99999, sq-psn 0-999, rq-psn 0, type rc,ud, state RTS, "
    "type rc path-mig-state migrated, pdn 0-999",
    "cm_id": "link rxe1/1, link rxe0/-, cm-idn 0-999, lqpn 2-99999, qp-type RC, state listen, ps TCP, src-port 7175, "
    "src-addr 192.0.2.2, state connect dst-addr 192.0.2.2, dst-port 7174, dst-port 0,7000-7200, "
    "dev-type roce, transport-type ib",
    "cq": "dev rxe1, cqn 0, users 2, poll-ctx WORKQUEUE, ctxn 0-999",
    "mr": "dev rxe0, mrn 0-9999, mrlen 16,4096, pdn 0-999, rkey 0-999999, lkey 1-999999",
    "pd": "dev rxe1, pdn 0, users 1-3, ctxn 0-999",
    "ctx": "dev rxe0, ctxn 0-999",
    "srq": "dev rxe0, srqn 0-99, type basic, pdn 0-999, lqpn 1-99999",
}


@contextmanager
def running(guest, command):
    """A verbs_user that has made its objects: its PID, and what it has printed."""
    started = guest.run(
        f""": >made; {command} >made 2>&1 & echo $!
            until grep -q ready made; do kill -0 $! || exit 1; sleep 0.1; done; cat made"""
    )
    pid, *lines = started.ok().out.splitlines()
    yield int(pid), lines[:-1]
    guest.run(f"kill {pid}").ok()


@pytest.fixture(scope="class")
def busy(guest):
    """A stopped rping pair, another listener, and a process with an SRQ."""
    pids = guest.run(
        """listening() { until rdma resource show cm_id | grep -q "LISTEN.*:$1 "; do sleep 0.1; done; }
           rping -s -a 192.0.2.2 -p 7174 >&2 & echo $!; listening 7174
           rping -s -a :: -p 7175 >&2 & echo $!; listening 7175
           rping -c -I 192.0.2.1 -a 192.0.2.2 -p 7174 >&2 & echo $!
           until [ "$(rdma resource show qp | grep -c 'RC state RTS')" = 2 ]; do sleep 0.1; done
           sleep 0.5; kill -STOP $!; sleep 0.5"""
    ).out.split()
    with running(guest, "verbs_user hold 5") as (holder, _):
        yield {"client": int(pids[2]), "holder": holder}
    guest.run("kill -KILL " + " ".join(pids)).ok()


def as_iproute2(records):
    # iproute2 6.1 prints an SRQ's QP numbers in place of its owner's name.
    return [
        {name: value for name, value in each.items() if name not in ("id", "owner", "comm" * ("srqn" in each))}
        for each in sorted(records, key=lambda each: (each["ifname"], each.get("cm-idn", -1), str(each.get("lqpn"))))
    ]


class TestResources:
    @pytest.mark.parametrize("kind", FILTERS)
    def test_as_iproute2(self, guest, busy, kind):
        filters = ["", f"pid {busy['holder']},{busy['client']}", *FILTERS[kind].split(", ")]
        script = "; echo @; ".join(f"ibres --json {kind} {it}; echo %; rdma -j res show {kind} {it}" for it in filters)
        for words, answers in zip(filters, guest.run(script).ok().out.split("@\n")):
            ours, theirs = map(json.loads, answers.split("%\n"))
            assert as_iproute2(ours["resources"]) == as_iproute2(theirs) != [], words

    @pytest.mark.parametrize("words", ["", "rxe1", "qp", "cm_id", "cq", "mr", "pd", "ctx"])
    def test_the_same_text(self, guest, busy, words):
        ours, theirs = (guest.run(tool + words).ok().out.splitlines() for tool in ("ibres ", "rdma resource show "))
        assert sorted(ours) == sorted(theirs)

    def test_a_key_filter_narrows(self, guest, busy):
        assert {each["rkey"] for each in guest.run("ibres mr rkey 0 --json").ok().json["resources"]} == {"0"}

    def test_owners(self, guest, busy):
        owners = {each["id"]: each["owner"] for each in guest.run("ibres qp --json").ok().json["resources"]}
        assert owners["rxe0/qp/1"] == owners["rxe1/qp/1"] == {"module": "ib_core"}
        client = next(owner for owner in owners.values() if owner.get("pid") == busy["client"])
        assert [descriptor["path"] for descriptor in client["uverbs"]] == ["/dev/infiniband/uverbs0"]
        largest = guest.run(Guest.AS_USER + "ibres --by-process --json").ok().json["owners"][0]
        assert (largest["owner"]["pid"], largest["registered_bytes"], largest["qp"]) == (busy["holder"], 4096, 5)

    def test_the_tree_joins_the_threads_of_a_process(self, guest, busy):
        def paths(node):
            kind = node["id"].split("/")[1]
            return {kind} | {f"{kind} {path}" for child in node["children"] for path in paths(child)}

        owners = guest.run("ibres --tree --json").ok().json["owners"]
        (context,) = next(each["children"] for each in owners if each["owner"].get("pid") == busy["client"])
        assert paths(context) == {"ctx", "ctx cq", "ctx pd", "ctx pd mr", "ctx pd qp", "ctx pd qp cm_id"}

    @pytest.mark.parametrize("user", ["", Guest.AS_USER], ids=["root", "user"])
    def test_a_program_finds_its_own_objects(self, guest, busy, user):
        with running(guest, user + "verbs_user identify") as (pid, lines):
            pds, mrs, (cq,) = (
                json.loads(guest.run(f"rdma -j res show {it} pid {pid}").out) for it in ("pd", "mr", "cq")
            )
            (qp,) = json.loads(guest.run(f"rdma -j res show qp pdn {pds[1]['pdn']}").out)
        assert lines == [
            f"qp found {qp['lqpn']}",
            f"cq found {cq['cqn']}",
            f"mr ambiguous {mrs[0]['mrn']} {mrs[1]['mrn']}" if user else f"mr found {mrs[0]['mrn']}",
            f"mr_with_qp found {mrs[0]['mrn']}",
            f"pd ambiguous {pds[0]['pdn']} {pds[1]['pdn']}",
            f"pd_with_qp found {pds[1]['pdn']}",
        ]


def test_an_unknown_filter_lists_the_valid_ones(guest):
    run = guest.run("ibres cm_id dport 7174")
    assert run.status == 2 and "dst-port" in run.err


def test_ibprobe_on_rxe(guest):
    operations = guest.run("ibprobe --json").ok().json["operations"]
    assert [each["result"] for each in operations] == ["working"] * 7 and all(
        each["latency_us"] > 0 for each in operations
    )
    for each in operations[-2:]:
        assert each["sender"] == {"flag": True, "value_right": False}
        assert each["receiver"] == each["wrapper"] == {"flag": True, "value_right": True}


def test_ibprobe_names_the_cause(guest):
    for script, cause in {
        "ulimit -l 0; " + Guest.AS_USER + "ibprobe": "locked-memory limit",
        "ibprobe --gid-index 9": "no usable GID",
        "ibprobe --deadline 1ms": "did not finish in time",
        "ip link add du0 type dummy; rdma link add rxe9 type rxe netdev du0; ibprobe -C rxe9; status=$?;"
        "rdma link delete rxe9; ip link delete du0; exit $status": "not active",
    }.items():
        run = guest.run(script)
        assert run.status == 2 and cause in run.err


def test_the_tracker_with_unsignalled_chained_and_failing_requests(guest):
    assert guest.run("verbs_user track").ok().out.splitlines() == ["11 101 ok", "12 102 error", "13 103 error"]
