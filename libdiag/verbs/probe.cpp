#include "verbs/probe.hpp"

#include <fmt/format.h>

#include <thread>

#include "diag/verbs.hpp"
#include "host/machine.hpp"
#include "host/network.hpp"

namespace diag {
namespace {

using Outcome = OperationResult::Outcome;

struct Operation {
    std::string_view name;
    ibv_wr_opcode opcode;

    [[nodiscard]] bool has_immediate() const {
        return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    }
    [[nodiscard]] bool is_atomic() const {
        return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
    }
    [[nodiscard]] bool needs_receive() const { return opcode == IBV_WR_SEND || has_immediate(); }
};

constexpr std::array<Operation, 7> operations{{{"send", IBV_WR_SEND},
                                               {"rdma_write", IBV_WR_RDMA_WRITE},
                                               {"rdma_read", IBV_WR_RDMA_READ},
                                               {"fetch_and_add", IBV_WR_ATOMIC_FETCH_AND_ADD},
                                               {"compare_and_swap", IBV_WR_ATOMIC_CMP_AND_SWP},
                                               {"send_with_imm", IBV_WR_SEND_WITH_IMM},
                                               {"rdma_write_with_imm", IBV_WR_RDMA_WRITE_WITH_IMM}}};

template <class Poll>
ibv_wc await_completion(const Poll& poll, std::uint64_t wr_id, std::string_view side) {
    const Instant give_up = Clock::now() + seconds(2);
    ibv_wc completion{};
    int count = 0;
    // A software provider needs the processor too.
    while ((count = poll(&completion)) == 0 && Clock::now() < give_up) std::this_thread::yield();
    const std::string hint = "The port may not loop packets back: check its link, its GID and the firewall";
    if (count <= 0) fail({Cause::timeout, fmt::format("the {} got no completion", side), hint});
    if (completion.status != IBV_WC_SUCCESS) {
        fail({Cause::refused, fmt::format("the {}'s completion says: {}", side, ibv_wc_status_str(completion.status)),
              completion.status == IBV_WC_RETRY_EXC_ERR ? hint : ""});
    }
    if (completion.wr_id != wr_id) fail({Cause::bad_reply, fmt::format("the {}'s completion has another wr_id", side)});
    return completion;
}

// Runs the operation once, and checks the data. Returns its latency.
Duration run_once(const Loopback& pair, const Operation& operation, std::uint32_t round, SendTracker* tracker,
                  Trial& trial) {
    Loopback::Buffers& memory = pair.buffers();
    for (std::size_t at = 0; at < memory.local.size(); ++at) {
        memory.local.at(at) = 0x0123456789ABCDEF * (round + 1) + at;
        memory.remote.at(at) = ~memory.local.at(at);
    }
    Loopback::Buffers expected = memory;
    const auto address = [](const auto& buffer) { return reinterpret_cast<std::uintptr_t>(buffer.data()); };
    const std::uint64_t wr_id = 0x1D00 + round;

    if (operation.needs_receive()) {
        ibv_sge target{address(memory.remote), sizeof memory.remote, pair.region().lkey};
        ibv_recv_wr receive{wr_id, nullptr, &target, 1};
        ibv_recv_wr* refused = nullptr;
        if (const int status = ibv_post_recv(pair.receiver(), &receive, &refused))
            fail(system_error("posting a receive", std::abs(status)));
    }

    ibv_sge source{address(memory.local), operation.is_atomic() ? 8U : 64U, pair.region().lkey};
    ibv_send_wr request{};
    request.wr_id = wr_id;
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = operation.opcode;
    request.send_flags = IBV_SEND_SIGNALED;
    request.imm_data = 0xC0FFEE00 + round;
    if (operation.is_atomic()) {
        const bool adds = operation.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
        request.wr.atomic = {address(memory.remote), adds ? 5 : memory.remote[0], 77, pair.region().rkey};
        expected.local[0] = std::exchange(expected.remote[0], adds ? memory.remote[0] + 5 : 77);
    } else {
        request.wr.rdma = {address(memory.remote), pair.region().rkey};
        if (operation.opcode == IBV_WR_RDMA_READ) {
            expected.local = memory.remote;
        } else {
            expected.remote = memory.local;
        }
    }

    const Instant start = Clock::now();
    ibv_send_wr* refused = nullptr;
    const int status = std::abs(tracker != nullptr ? tracker->post_send(pair.sender(), &request, &refused)
                                                   : ibv_post_send(pair.sender(), &request, &refused));
    // Only the opcode differs from requests that work, so it is what was rejected.
    if (status == EOPNOTSUPP || (status == EINVAL && (operation.has_immediate() || operation.is_atomic())))
        fail({Cause::unsupported, "the provider rejects this opcode"});
    if (status != 0) fail(system_error("posting the request", status));

    const auto poll_sender = [&](ibv_wc* out) {
        return tracker != nullptr ? tracker->poll(1, out) : ibv_poll_cq(pair.sender()->send_cq, 1, out);
    };
    const ibv_wc sent = await_completion(poll_sender, wr_id, "sender");
    const Duration latency = Clock::now() - start;

    const auto seen = [&](const ibv_wc& completion) {
        return ImmediateSeen{(completion.wc_flags & IBV_WC_WITH_IMM) != 0, completion.imm_data == request.imm_data};
    };
    (tracker != nullptr ? trial.wrapper : trial.sender) = seen(sent);
    if (operation.needs_receive())
        trial.receiver = seen(await_completion(
            [&](ibv_wc* out) { return ibv_poll_cq(pair.receiver()->recv_cq, 1, out); }, wr_id, "receiver"));

    // On iWARP a write completes when it has been sent, which is before it lands.
    const auto arrived = [&] { return memory.local == expected.local && memory.remote == expected.remote; };
    for (const Instant give_up = Clock::now() + seconds(1); !arrived() && Clock::now() < give_up;)
        std::this_thread::yield();
    if (!arrived()) fail({Cause::bad_reply, "it completed, but the data is wrong"});
    return latency;
}

void run_operation(const ProbeTarget& target, const Operation& operation, Trial& trial) {
    const Loopback pair(target);
    trial.connected = true;
    if (operation.is_atomic() && !pair.has_atomics()) fail({Cause::unsupported, "the device has no atomics"});
    run_once(pair, operation, 0, nullptr, trial);  // the first pays for what is set up lazily
    // A mean over some time is right even where the clock ticks in milliseconds.
    Duration total{};
    std::uint32_t rounds = 0;
    while (total < milliseconds(40) && rounds < 100'000) total += run_once(pair, operation, ++rounds, nullptr, trial);
    trial.latency_us = std::chrono::duration<double, std::micro>(total).count() / rounds;
    if (!operation.has_immediate()) return;
    SendTracker tracker(pair.sender()->send_cq);
    tracker.add(pair.sender(), Loopback::depth);
    run_once(pair, operation, rounds + 1, &tracker, trial);
}

Trial try_operation(const ProbeTarget& target, const Operation& operation) {
    Trial trial{};
    if (const auto outcome = capture([&] { run_operation(target, operation, trial); }); !outcome) {
        trial.failed = true;
        trial.cause = outcome.error().cause;
        outcome.error().message.copy(trial.message.data(), trial.message.size() - 1);
        outcome.error().hint.text.copy(trial.hint.data(), trial.hint.size() - 1);
    }
    return trial;
}

}  // namespace

std::string_view name_of(Outcome outcome) {
    return std::array<std::string_view, 3>{"working", "unsupported", "broken"}.at(static_cast<std::size_t>(outcome));
}

// Two limited members cannot talk, and here both ends are this port.
static Result<std::uint16_t> choose_pkey_index(Sysfs& sysfs, const LocalPort& port, std::optional<std::uint16_t> pkey) {
    const auto index = pkey ? find_pkey_index(sysfs, port, *pkey) : find_full_pkey_index(sysfs, port);
    if (pkey && !index)
        return Error{Cause::not_found, fmt::format("{} is not in partition 0x{:04x}", port.label(), *pkey),
                     "Check the subnet manager's partitions"};
    const auto entry = sysfs.read_device(port.device, [&](const Directory& files) {
        return files.number(fmt::format("ports/{}/pkeys/{}", port.number, index.value_or(0)));
    });
    if (index && !(pkey && entry && entry->value_or(0x8000) < 0x8000)) return *index;
    return Error{Cause::no_access,
                 fmt::format("{} is only a limited member of {}, so it cannot talk to itself", port.label(),
                             pkey ? "that partition" : "its partitions"),
                 "That is no fault of the port. The probe needs full membership of some partition"};
}

Result<ProbeTarget> choose_probe_target(Sysfs& sysfs, const LocalPort& port, std::optional<std::uint16_t> gid_index,
                                        std::optional<std::uint16_t> pkey) {
    if (port.state < PortState::active)
        return Error{Cause::port_down, port.label() + " is not active",
                     port.has_subnet() && port.is_up() ? "Check that a subnet manager is running"
                                                       : "Check its cable and its network device"};

    const auto pkey_index = choose_pkey_index(sysfs, port, pkey);
    if (!pkey_index) return pkey_index.error();

    std::vector<GidEntry> table;
    if (port.technology == Technology::iwarp) {
        const std::vector<std::string> netdevs = find_netdevs(sysfs, {port}).front();
        for (const Interface& each : read_interfaces()) {
            if (std::ranges::count(netdevs, each.name) == 0) continue;
            for (const IpAddress& address : each.addresses) table.push_back({.gid = address, .netdev = each.name});
        }
    } else {
        auto gids = read_gid_table(sysfs, port);
        if (!gids) return gids.error();
        table = std::move(*gids);
        std::erase_if(table, [&](const GidEntry& entry) {
            return entry.index > UINT8_MAX || entry.index != gid_index.value_or(entry.index);
        });
    }

    if (table.empty() && (gid_index || !port.has_subnet()))
        return Error{Cause::not_found, port.label() + " has no usable GID" + (gid_index ? " at that index" : ""),
                     Hint{"Give its network device an IP address", Advice::list_gids}};

    if (table.empty()) return ProbeTarget{port, {}, *pkey_index};
    return ProbeTarget{port,
                       std::ranges::max(table, {},
                                        [](const GidEntry& entry) {
                                            return std::tuple(entry.roce_version, entry.gid.is_ipv4(),
                                                              !entry.gid.is_link_local());
                                        }),
                       *pkey_index};
}

Result<std::vector<OperationResult>> probe_verbs(const ProbeTarget& target, const TrialRunner& run) {
    std::vector<OperationResult> results;
    for (const Operation& operation : operations) {
        const Result<Trial> found = run([&] { return try_operation(target, operation); });
        if (!found && results.empty()) return found.error().in(target.port.label());

        OperationResult& result = results.emplace_back(OperationResult{operation.name});
        if (!found || found->failed) {
            result.error = found ? Error{found->cause, found->message.data(), found->hint.data()} : found.error();
            if (result.error->cause == Cause::unsupported) result.outcome = Outcome::unsupported;
            if (result.outcome == Outcome::broken && results.size() == 1 && !found->connected)
                return result.error->in(target.port.label());
            continue;
        }

        result.outcome = Outcome::working;
        result.latency_us = found->latency_us;

        if (!operation.has_immediate()) continue;
        result.sender = found->sender;
        result.receiver = found->receiver;
        result.wrapper = found->wrapper;
        if (found->receiver.flag && found->receiver.value) continue;
        result.outcome = Outcome::broken;
        result.error = Error{Cause::bad_reply, "the receiver does not get the immediate data"};
    }
    return results;
}

}  // namespace diag
