// Where hosts are cabled, and all the cabling as a plan.
#include "cli/host_options.hpp"
#include "core/host_list.hpp"
#include "core/near_miss.hpp"
#include "ibtopo/commands.hpp"
#include "render/csv.hpp"
#include "render/finding_records.hpp"
#include "render/table.hpp"
#include "render/work_list.hpp"

namespace diag::cli::ibtopo {

void where(Tool& tool, const Topology& topology, const Hosts& hosts) {
    Table table({"HOST", "ADAPTER", ">PORT", "PORT GUID", "SWITCH", ">PORT", "RATE"});
    Value::List records;
    std::vector<std::string> missing;
    for (const std::string& name : host_names(tool.args.operands)) {
        const Host* host = hosts.find(name);
        if (host == nullptr) {
            missing.push_back(name);
            continue;
        }

        for (const PortRef at : host->ports) {
            const Place ends = cable_at(topology, at, tool.names());
            const LinkRate rate = topology.port(at).rate;
            table.add({host->name, ends[0].name, std::to_string(at.port), to_string(ends[0].guid), ends[1].name,
                       port_text(ends[1].panel, *ends[1].port), rate.known() ? to_string(rate) : ""});
            records.emplace_back(
                Record{{"host", host->name}, {"adapter", record_of(ends[0])}, {"switch", record_of(ends[1])}} +
                diag::record_of(rate));
        }
    }

    if (!table.empty()) tool.write(table.text());
    tool.add("ports", std::move(records));
    list_unidentified(tool, topology, hosts.unidentified);
    if (!missing.empty())
        tool.report({Cause::not_found,
                     "not on the fabric: " + to_host_list(missing) + did_you_mean(missing[0], hosts.names())});
}

void plan(Tool& tool, const Topology& topology, const Hosts& hosts) {
    const std::vector<Record> rows = plan_rows(topology, tool.names(), hosts);
    tool.write(to_csv(rows, plan_columns()));
    tool.add("cables", Value::list_of(rows, [](const Record& row) {
                 return Record{{"from_device", row[0].value},
                               {"from_port", row[1].value},
                               {"to_device", row[2].value},
                               {"to_port", row[3].value},
                               {"rate", row[4].value}};
             }));
}

}  // namespace diag::cli::ibtopo
