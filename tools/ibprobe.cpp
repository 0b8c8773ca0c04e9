#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/tool.hpp"
#include "render/records.hpp"
#include "render/table.hpp"
#include "verbs/probe.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibprobe",
            "",
            "Tests a local port: it sends RDMA traffic from the port to itself, and checks the data that arrives.",
            new_tool,
            {{Option::ours, "Ca,C", "DEVICE", "test this local device, such as mlx5_0"},
             {Option::ours, "Port,P", "N", "test this port of the device"},
             {Option::stock, "config,z", "FILE",
              fmt::format("read the default device and port from FILE instead of {}", default_config_path)},
             {Option::ours, "gid-index", "N", "use the address at this index of the port's GID table"},
             {Option::ours, "pkey", "KEY", "use the partition with this P_Key"},
             {Option::ours, "deadline", "TIME", "count an operation as failed if it takes this long (default: 10s)"}}};
}

Result<Trial> run_in_child(const std::function<Trial()>& trial, milliseconds time_limit) {
    using Shared = std::optional<Trial>;
    void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return system_error("mmap", errno);
    const std::shared_ptr<Shared> outcome(new (memory) Shared, [](Shared* shared) { munmap(shared, sizeof *shared); });

    const pid_t child = fork();
    if (child < 0) return system_error("fork", errno);
    if (child == 0) {
        close(STDOUT_FILENO);  // a stuck child must not keep a pipe open
        close(STDERR_FILENO);
        *outcome = trial();
        _exit(0);
    }

    for (const Instant give_up = Clock::now() + time_limit; waitpid(child, nullptr, WNOHANG) == 0;) {
        if (Clock::now() >= give_up) {
            kill(child, SIGKILL);
            return Error{Cause::timeout, "the provider did not finish in time",
                         "Look at dmesg for the driver's messages"};
        }
        std::this_thread::sleep_for(milliseconds(2));
    }
    if (!*outcome) return Error{Cause::io, "the provider crashed"};
    return **outcome;
}

std::string text_of(ImmediateSeen seen) {
    return fmt::format("{}, {}", seen.flag ? "flag" : "no flag", seen.value ? "right value" : "wrong value");
}

Value value_of(std::optional<ImmediateSeen> seen) {
    if (!seen) return {};
    return Record{{"flag", seen->flag}, {"value_right", seen->value}};
}

void ibprobe(Tool& tool) {
    if (!tool.args.operands.empty()) fail({Cause::usage, "it takes no operand; choose a port with -C and -P"});
    std::optional<std::uint16_t> gid_index;
    if (const auto index = tool.args.number("gid-index", 0, UINT8_MAX)) gid_index = static_cast<std::uint16_t>(*index);
    const milliseconds time_limit = tool.args.duration("deadline").value_or(seconds(10));

    const LocalPort port = choose_port(tool.sysfs(), tool.port_selector(), Purpose::local).or_throw();
    tool.add("local_port", local_port_value(port));
    std::optional<std::uint16_t> pkey;
    if (const auto key = tool.args.number("pkey", 1, UINT16_MAX)) pkey = static_cast<std::uint16_t>(*key);

    const ProbeTarget target = choose_probe_target(tool.sysfs(), port, gid_index, pkey).or_throw();
    const std::vector<OperationResult> results = probe_verbs(target, [&](const std::function<Trial()>& trial) {
                                                     return run_in_child(trial, time_limit);
                                                 }).or_throw();

    Table operations({"OPERATION", "RESULT", ">LATENCY", "WHY"});
    Table immediates({"IMMEDIATE DATA", "AT THE RECEIVER", "AT THE SENDER", "AT THE SENDER, WITH LIBDIAG"});
    Value::List records;
    for (const OperationResult& result : results) {
        const std::string name(result.name);
        operations.add({name, std::string(name_of(result.outcome)),
                        result.error ? "" : fmt::format("{:.1f} us", result.latency_us),
                        result.error ? result.error->text() : ""});
        if (result.sender)
            immediates.add({name, text_of(*result.receiver), text_of(*result.sender), text_of(*result.wrapper)});
        records.emplace_back(Record{{"operation", name},
                                    {"result", name_of(result.outcome)},
                                    {"latency_us", unless_zero(result.latency_us)},
                                    {"why", result.error ? Value(record_of(*result.error)) : Value()},
                                    {"receiver", value_of(result.receiver)},
                                    {"sender", value_of(result.sender)},
                                    {"wrapper", value_of(result.wrapper)}});
        if (result.outcome == OperationResult::Outcome::broken) tool.status = 1;
    }

    tool.print("{}, {}{}\n\n{}", port.label(), title_of(port.technology),
               target.gid ? ", " + ip_address_of(target.gid->gid) : "", operations.text());
    if (!immediates.empty()) tool.write("\n" + immediates.text());
    tool.add("gid", target.gid ? Value(target.gid->gid) : Value());
    tool.add("pkey_index", target.pkey_index);
    tool.add("operations", std::move(records));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibprobe); }
