#include <fmt/format.h>

#include "cli/target.hpp"
#include "core/text.hpp"
#include "vendstat/arguments.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{{Option::stock, "N,N", "", "show the hardware's and the firmware's versions"},
                      {Option::stock, "w,w", "", "show an InfiniScale III switch's PortXmitWait counters"},
                      {Option::stock, "i,i", "", "show what the port's counter groups can count"},
                      {Option::stock, "c,c", "N,N", "choose what the port's counter groups 0 and 1 count"},
                      {Option::stock, "Read,R", "ADDR[,MASK]", "read a word of the configuration space"},
                      {Option::stock, "Write,W", "ADDR,VAL[,MASK]", "write a word of the configuration space"},
                      {Option::ours, "dry-run", "", "show what -c or -W would set, and set nothing"}};
    return {"vendstat", "[DESTINATION [PORT]]",
            "Reads and changes what NVIDIA (Mellanox) devices offer in their vendor class.", stock_program,
            own + target_options("LG") + sm_port_option() + port_options()};
}

struct Device {
    Tool& tool;
    Engine& engine;
    Address address;
    PortNumber port;
};

void show_general_info(Tool& tool, const nvidia::GeneralInfo& info) {
    using Info = nvidia::GeneralInfo;
    const auto dotted = [](nvidia::Version version) {
        return fmt::format("{:02}.{:02}.{:02}", version.major_number, version.minor_number, version.sub_minor_number);
    };
    const std::string date = fmt::format("{:02x}/{:02x}/{:04x}", info.read(Info::fw_month), info.read(Info::fw_day),
                                         info.read(Info::fw_year));

    Record record;
    const auto line = [&](const char* label, const std::string& text, Value value) {
        tool.print("{:<13}{}\n", std::string(label) + ":", text);
        record.push_back({label, std::move(value)});
    };
    const auto hex_line = [&](const char* label, Field field, int digits) {
        line(label, fmt::format("0x{:0{}x}", info.read(field), digits), info.read(field));
    };

    hex_line("hw_dev_rev", Info::hw_revision, 4);
    hex_line("hw_dev_id", Info::device_id, 4);
    hex_line("hw_uptime", Info::uptime, 8);
    line("fw_version", dotted(info.firmware()), dotted(info.firmware()));
    hex_line("fw_build_id", Info::fw_build_id, 4);
    line("fw_date", date, date);
    line("fw_psid", "'" + printable(info.psid()) + "'", unless_empty(info.psid()));
    line("fw_ini_ver", std::to_string(info.read(Info::ini_file_version)), info.read(Info::ini_file_version));
    line("sw_version", dotted(info.software()), dotted(info.software()));
    tool.add("general_info", std::move(record));
}

void show_xmit_wait(const Device& device, const nvidia::GeneralInfo& info) {
    const auto counters = device.engine.run(nvidia::read_xmit_wait(device.engine, device.address, info)).or_throw();
    for (const nvidia::XmitWait& each : counters) {
        if (each.ticks != 0) device.tool.print("Port {}: PortXmitWait 0x{:x}\n", each.port, each.ticks);
    }
    device.tool.add("xmit_wait", Value::list_of(counters, [](const nvidia::XmitWait& each) {
                        return Record{{"port", each.port}, {"address", each.address}, {"ticks", each.ticks}};
                    }));
}

void show_counter_groups(const Device& device) {
    const auto masks =
        device.engine.run(nvidia::read_counter_group_masks(device.engine, device.address, device.port)).or_throw();
    device.tool.print("counter_group_info:\n{} counter groups\n", masks.size());
    for (std::size_t group = 0; group < masks.size(); ++group)
        device.tool.print("group{} mask {}{:x}\n", group, masks[group] == 0 ? "" : "0x", masks[group]);
    device.tool.add("port", device.port);
    device.tool.add("group_masks", Value::list_of(masks));
}

void configure_counter_groups(const Device& device, nvidia::GroupSelects wanted) {
    Tool& tool = device.tool;
    tool.add("port", device.port);
    if (tool.args.has("dry-run")) {
        tool.print("Would set:\nCounter groups of {} port {}: group0 {} group1 {}\n", stock_text(device.address),
                   device.port, wanted[0], wanted[1]);
        return tool.add("would_set", Record{{"group_selects", Value::list_of(wanted)}});
    }
    tool.print("counter_groups_config: configuring group0 {} group1 {}\n", wanted[0], wanted[1]);
    const nvidia::GroupSelects after =
        device.engine.run(nvidia::configure_counter_groups(device.engine, device.address, device.port, wanted))
            .or_throw();
    tool.add("after", Record{{"group_selects", Value::list_of(after)}});
    if (after != wanted) tool.log.notice(fmt::format("the port now reports group0 {} group1 {}", after[0], after[1]));
}

Value list_of_records(const nvidia::ConfigRecords& records) {
    return Value::list_of(records, [](const nvidia::ConfigRecord& each) {
        return Record{{"address", each.address}, {"data", each.data & each.mask}, {"mask", each.mask}};
    });
}

Value access_records(const Device& device, Method method, const nvidia::ConfigRecords& wanted) {
    const nvidia::ConfigRecords records =
        device.engine.run(nvidia::access_config_space(device.engine, device.address, method, wanted)).or_throw();
    for (const nvidia::ConfigRecord& each : records)
        device.tool.print("Config space record at 0x{:x}: 0x{:x}\n", each.address, each.data & each.mask);
    return list_of_records(records);
}

void write_records(const Device& device, const nvidia::ConfigRecords& records) {
    Tool& tool = device.tool;
    if (!tool.args.has("dry-run"))
        return tool.add("after", Record{{"records", access_records(device, Method::set, records)}});
    tool.write("Would set:\n");
    for (const nvidia::ConfigRecord& each : records) {
        tool.print("Config space record at 0x{:x} of {}: 0x{:x} under mask 0x{:x}\n", each.address,
                   stock_text(device.address), each.data & each.mask, each.mask);
    }
    tool.add("would_set", Record{{"records", list_of_records(records)}});
}

enum class Job : std::uint8_t { group_info, group_config, config_space, general };

// As in the stock tool, a run does only the first of the jobs that its options ask for.
Job job_of(const Tool& tool) {
    const CommandLine& args = tool.args;
    const std::array<std::pair<bool, const char*>, 4> jobs{{{args.has("i"), "-i"},
                                                            {args.has("c"), "-c"},
                                                            {args.has("Read") || args.has("Write"), "-R and -W"},
                                                            {args.has("N") || args.has("w"), "-N and -w"}}};
    std::optional<std::size_t> first;
    for (std::size_t at = 0; at < jobs.size(); ++at) {
        if (!jobs[at].first) continue;
        if (first) tool.log.notice(fmt::format("ignoring {} because of {}", jobs[at].second, jobs[*first].second));
        first = first.value_or(at);
    }
    if (!first) fail({Cause::bad_input, "no option says what to do", "Give -N, -w, -i, -c, -R or -W"});
    return static_cast<Job>(*first);
}

void vendstat(Tool& tool) {
    const CommandLine& args = tool.args;
    const auto selects = parse_group_selects(args.value("c").value_or("0,0"));
    const auto reads = parse_config_records(args.values("Read"), Method::get);
    const auto writes = parse_config_records(args.values("Write"), Method::set);
    const std::size_t port_at = args.has("node") ? 0 : 1;
    const PortOperand port(args.operands.size() > port_at ? args.operands[port_at] : "0");
    const Job job = job_of(tool);

    const auto destination = take_destination(tool);
    Session& session = tool.session(Purpose::subnet);
    const Address address = address_of(tool, destination.value_or(ThisPort{}));
    const Device device{tool, session.engine(), address, destination ? port.at(tool, address) : session.port().number};
    tool.add("address", record_of(device.address));

    switch (job) {
        case Job::group_info: return show_counter_groups(device);
        case Job::group_config: return configure_counter_groups(device, selects);
        case Job::config_space:
            if (!reads.empty()) tool.add("records", access_records(device, Method::get, reads));
            if (!writes.empty()) write_records(device, writes);
            return;
        case Job::general: break;
    }

    const auto info = session.run(nvidia::read_general_info(device.engine, device.address)).or_throw();
    if (args.has("N")) show_general_info(tool, info);
    if (args.has("w")) show_xmit_wait(device, info);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::vendstat); }
