#include "analysis/port_names.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "perfquery/options.hpp"
#include "query/counters/counter_query.hpp"
#include "render/counter_text.hpp"
#include "render/records.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    Options groups{{Option::stock, "extended,x", "", "show the 64-bit counters"}};
    for (const GroupOption& group : group_options()) groups.push_back(group.option());
    const Options own{
        {Option::stock, "all_ports,a", "", "add up the counters of all the node's ports, or of those in PORTS"},
        {Option::stock, "loop_ports,l", "", "show each of the node's ports, or of those in PORTS, separately"},
        {Option::stock, "reset_after_read,r", "", "clear the counters after showing them"},
        {Option::stock, "Reset_only,R", "", "clear the counters without showing them"},

        {Option::ours, "dgid", "GID", "ask the port with this GID, which takes the place of the LID or GUID operand"},
        {Option::ours, "source", "mad|sysfs",
         "read the counters only with management packets (mad), or only from the kernel's files (sysfs)"},
        {Option::ours, "hw", "", "show the local port's driver-specific counters (hw_counters)"},
    };
    return {"perfquery", "[LID|GUID [PORTS [RESET-MASK]]]",
            "Shows or clears a port's counters, on any kind of RDMA port.\n"
            "With no operands, it reads the local port. PORTS is a number or a list such as 1,3-5.\n"
            "RESET-MASK has a bit for each counter that -r or -R clears.",
            stock_program, groups + own + target_options("LG") + sm_port_option() + port_options()};
}

CounterQuery::Source source_of(const CommandLine& args) {
    const auto word = args.value("source");
    if (!word) return CounterQuery::Source::automatic;
    if (equals_any_case(*word, "sysfs")) return CounterQuery::Source::sysfs;
    if (!equals_any_case(*word, "mad")) fail({Cause::usage, "--source is mad or sysfs, not " + quote(*word)});
    if (args.has("hw")) fail({Cause::usage, "--hw reads sysfs, so it does not go with --source mad"});
    return CounterQuery::Source::mad;
}

// 1-10 is a range.
bool is_label_in_a_list(std::string_view item) {
    return is_port_label(item) && item.find('-') == std::string_view::npos;
}

std::string with_numbers(Tool& tool, std::string_view list, const Address& address) {
    std::vector<std::string> items;
    for (const std::string_view item : split(list, ','))
        items.push_back(is_label_in_a_list(item) ? std::to_string(PortOperand(item).at(tool, address))
                                                 : std::string(item));
    return join(items, ",");
}

CounterQuery query_of(Tool& tool) {
    const CommandLine& args = tool.args;
    CounterQuery query{.group = &main_group(args.has("extended") ? Width::wide : Width::narrow),
                       .sum = args.has("all_ports"),
                       .each = args.has("loop_ports"),
                       .read = !args.has("Reset_only"),
                       .clear = args.has("Reset_only") || args.has("reset_after_read"),
                       .source = source_of(args),
                       .driver_counters = args.has("hw")};
    const auto chosen = std::ranges::find_if(
        group_options(), [&](const GroupOption& group) { return args.has(group.option().long_name()); });
    if (chosen != group_options().end()) query.group = &optional_group(chosen->attribute);

    std::vector<std::string> operands = args.operands;
    Notation notation = notation_of(args);
    if (const auto name = args.value("node")) {
        query.destination = destination_named(tool, *name);
        operands.insert(operands.begin(), *name);
    }
    if (const auto gid = args.value("dgid")) {
        operands.insert(operands.begin(), *gid);
        notation = Notation::gid;
    }

    const bool has_labels = operands.size() > 1 && std::ranges::any_of(split(operands[1], ','), is_label_in_a_list);
    if (operands.size() > 1 && !has_labels) query.ports = parse_port_list(operands[1]).or_throw();
    if (operands.size() > 2) query.clear_mask = number_in(operands[2], 0, UINT64_MAX, "the reset mask");

    // Off InfiniBand, 0 is the LID that ibstat shows for the port itself.
    const bool names_lid_0 = !operands.empty() && notation == Notation::lid && parse_number(operands[0]) == 0;
    if (!operands.empty() && !args.has("node") && !(names_lid_0 && !tool.session(Purpose::local).port().has_subnet())) {
        query.destination = parse_destination(operands[0], notation).or_throw();
    }

    if (has_labels)
        query.ports = parse_port_list(with_numbers(tool, operands[1], address_of(tool, query.destination))).or_throw();
    return query;
}

std::string heading(const CounterReport& report, const CounterQuery& query, const LocalPort& local, PortNumber port) {
    const auto width = report.group->width();
    std::string title =
        std::string(report.group->attribute.name) + (report.group->is_samples_control() ? "" : " counters");
    if (report.group == &reed_solomon_group()) title = "PortExtendedSpeedsCounters with RS-FEC Active counters";
    if (width) title = width == Width::wide ? "Port extended counters" : "Port counters";

    if (!report.agent) {
        const std::string device = printable(local.device);
        const auto lid = local.usable_lid();
        return fmt::format(
            "# {}: {} port {} (source: sysfs {} of {})\n", query.driver_counters ? "Driver counters" : title,
            lid ? fmt::format("Lid {}", lid->value) : device, port, name_of(report.sysfs_source), device);
    }

    const Address& agent = *report.agent;
    const std::string place =
        agent.lid.value != 0 ? fmt::format("Lid {}", agent.lid.value) : "Gid " + to_string(*agent.gid);
    const std::string mask2 = width == Width::wide ? fmt::format(" CapMask2: 0x{:07X}", report.capabilities.mask2) : "";
    const std::string masks = width ? fmt::format(" (CapMask: 0x{:02X}{})", report.capabilities.mask, mask2) : "";
    return fmt::format("# {}: {} port {}{}\n", title, place, port, masks);
}

Record record_of(const CounterPage& page) {
    Record counters;
    Record settings;
    Value::List saturated;
    for (const CounterLine& line : page.lines) {
        const std::string name = line.standard ? std::string(spec_of(*line.standard).name) : line.name;
        if (line.role == CounterLine::Role::setting && !name.ends_with("Select") &&
            page.lines.front().name != "PortSelect") {
            settings.push_back({name, value_text(line)});
        }
        if (line.role != CounterLine::Role::counter) continue;
        counters.push_back({name, line.reading.value()});
        if (line.reading.saturated()) saturated.emplace_back(name);
    }

    return {{"port", page.port == all_ports ? Value() : Value(page.port)},
            {"sum", page.port == all_ports},
            {"counters", std::move(counters)},
            {"saturated", std::move(saturated)},
            {"settings", settings.empty() ? Value() : Value(settings)}};
}

void add_records(Tool& tool, const CounterReport& report, const CounterQuery& query, const LocalPort& local) {
    tool.add("local_port", local_port_value(local));
    tool.add("source", report.agent ? "mad" : "sysfs/" + std::string(name_of(report.sysfs_source)));
    tool.add("group", query.driver_counters ? "hw_counters" : report.group->attribute.name);
    if (report.agent) {
        tool.add("lid", unless_zero(report.agent->lid));
        tool.add("gid", report.agent->gid);
        tool.add("capability_mask", fmt::format("0x{:04x}", report.capabilities.mask));
        tool.add("capability_mask2", fmt::format("0x{:07x}", report.capabilities.mask2));
    }
    tool.add("ports", Value::list_of(report.pages, [](const CounterPage& page) { return record_of(page); }));
    tool.add("cleared_ports", Value::list_of(report.cleared, [](PortNumber port) { return port; }));
}

void perfquery(Tool& tool) {
    const CounterQuery query = query_of(tool);
    const bool by_subnet =
        !std::holds_alternative<ThisPort>(query.destination) && !std::holds_alternative<Gid>(query.destination);
    Session& session = tool.session(by_subnet ? Purpose::subnet : Purpose::local);
    const CounterReport report = session.run(run_query(session, tool.sysfs(), query)).or_throw();

    for (const CounterPage& page : report.pages) {
        tool.write(heading(report, query, session.port(), page.port));
        for (const CounterLine& line : page.lines) tool.write(dotted_line(line.name, value_text(line)));
    }
    if (tool.json()) add_records(tool, report, query, session.port());
    for (const Error& error : report.errors) tool.report(error);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::perfquery); }
