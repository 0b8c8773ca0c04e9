#include "cli/tool.hpp"
#include "render/records.hpp"
#include "render/table.hpp"
#include "verbs/probe.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"ibprobe",
            "",
            "Tries RDMA operations over a loopback pair of queue pairs, and checks the data.",
            new_tool,
            {{Option::ours, "Ca,C", "DEVICE", "use this local device"},
             {Option::ours, "Port,P", "N", "use this local port"},
             {Option::ours, "gid-index", "N", "use this GID"},
             {Option::ours, "deadline", "TIME", "give up an operation after this long (10s)"}}};
}

std::string text_of(ImmediateSeen seen) {
    return fmt::format("{}, {}", seen.flag ? "flag" : "no flag", seen.value ? "right value" : "wrong value");
}

Value value_of(std::optional<ImmediateSeen> seen) {
    return seen ? Value(Record{{"flag", seen->flag}, {"value_right", seen->value}}) : Value();
}

void ibprobe(Tool& tool) {
    if (!tool.args.operands.empty()) fail({Cause::usage, "it takes no operand; choose a port with -C and -P"});
    std::optional<std::uint16_t> gid_index;
    if (const auto index = tool.args.number("gid-index", 0, UINT8_MAX)) gid_index = static_cast<std::uint16_t>(*index);
    const milliseconds time_limit = tool.args.duration("deadline").value_or(seconds(10));
    const LocalPort port = choose_port(tool.sysfs(), tool.port_selector(), Purpose::local).or_throw();
    tool.add("local_port", local_port_value(port));
    const ProbeTarget target = choose_probe_target(tool.sysfs(), port, gid_index).or_throw();
    const std::vector<OperationResult> results = probe_verbs(target, time_limit).or_throw();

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
    tool.add("operations", std::move(records));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibprobe); }
