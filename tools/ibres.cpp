#include <set>

#include "cli/tool.hpp"
#include "core/text.hpp"
#include "host/resource_filter.hpp"
#include "render/table.hpp"

namespace diag::cli {
namespace {

using Form = ResourceField::Form;

ToolSpec spec() {
    return {"ibres",
            "[DEVICE | qp|cm_id|cq|mr|pd|ctx|srq [FILTER VALUE]...]",
            "Shows the kernel's RDMA resources, and which process holds them. Name a kind to list it:\n"
            "queue pairs (qp), connections (cm_id), completion queues (cq), memory regions (mr),\n"
            "protection domains (pd), device contexts (ctx) or shared receive queues (srq).",
            new_tool,
            {{Option::ours, "tree", "", "list each process, with the resources that it holds below it"},
             {Option::ours, "by-process", "", "count the resources of each process, and show the largest holder first"},
             {Option::ours, "deadline", "TIME",
              "skip a device if reading one kind of its resources takes this long (default: 10s)"}}};
}

std::string text_of(const ResourceField& field) {
    std::vector<std::string> ranges;
    for (const auto& [low, high] : field.ranges)
        ranges.push_back(low == high ? std::to_string(low) : fmt::format("{}-{}", low, high));
    switch (field.form) {
        case Form::number: return std::to_string(field.number);
        case Form::key: return fmt::format("0x{:x}", field.number);
        case Form::flag: return field.number != 0 ? "on" : "off";
        case Form::address: return fmt::format("{}:{}", field.text, field.number);
        case Form::ranges: return join(ranges, ",");
        case Form::word: break;
    }
    return field.text;
}

Value value_of(const ResourceField& field) {
    if (field.form == Form::number) return field.number;
    if (field.form == Form::flag) return field.number != 0;
    if (field.form == Form::key) return fmt::format("{:x}", field.number);
    return field.form == Form::ranges ? Value::list_of(split(text_of(field), ',')) : Value(text_of(field));
}

std::string id_of(const Resource& resource) {
    return fmt::format("{}/{}/{}", resource.device->name, name_of(resource.type),
                       resource.id() ? std::to_string(*resource.id()) : "?");
}

// As iproute2 prints it.
std::string line_of(const Resource& resource) {
    std::string line = resource.belongs_to_a_port() ? fmt::format("link {}/{} ", resource.device->name,
                                                                  resource.port ? std::to_string(*resource.port) : "-")
                                                    : fmt::format("dev {} ", resource.device->name);
    std::string addresses;
    for (const ResourceField& field : resource.fields)
        (field.form == Form::address ? addresses : line)
            .append(field.name)
            .append(" ")
            .append(text_of(field))
            .append(" ");
    if (resource.thread) line += fmt::format("pid {} comm {} ", *resource.thread, resource.thread_name);
    if (!resource.module.empty()) line += fmt::format("comm [{}] ", resource.module);
    return printable(line + addresses) + "\n";
}

Value owner_of(const Resource& resource) {
    if (!resource.module.empty()) return Record{{"module", resource.module}};
    if (!resource.process) return {};
    const auto descriptor = [](const auto& entry) { return Record{{"fd", entry.first}, {"path", entry.second}}; };
    const Process& process = *resource.process;
    return Record{{"pid", process.pid},
                  {"name", unless_empty(process.name)},
                  {"uverbs", process.uverbs.empty() ? Value() : Value::list_of(process.uverbs, descriptor)}};
}

std::string owner_text(const Resource& resource) {
    if (!resource.module.empty()) return printable("[" + resource.module + "]");
    return resource.process ? printable(fmt::format("{} {}", resource.process->pid, resource.process->name))
                            : "(owner out of sight)";
}

Record record_of(const Resource& resource) {
    Record record;
    record.reserve(resource.fields.size() + 8);
    const auto add = [&](std::string_view name, Value value) {
        record.push_back({std::string(name), std::move(value)});
    };
    add("id", resource.id() ? Value(id_of(resource)) : Value());
    add("ifindex", resource.device->index);
    add("ifname", resource.device->name);
    add("port", resource.port);
    for (const ResourceField& field : resource.fields) add(field.name, value_of(field));
    add("pid", resource.thread);
    add("comm", unless_empty(resource.module + resource.thread_name));
    add("owner", owner_of(resource));
    return record;
}

struct Holdings {
    std::vector<std::size_t> members;
    std::uint64_t registered_bytes = 0;
};

// The largest first. The kernel's regions may span all of memory and pin none, so they count no bytes.
std::vector<Holdings> by_owner(const std::vector<Resource>& resources) {
    std::map<std::pair<std::string, std::uint32_t>, Holdings> grouped;
    for (std::size_t at = 0; at < resources.size(); ++at) {
        const Resource& resource = resources[at];
        Holdings& holdings = grouped[{resource.module, resource.process ? resource.process->pid : 0}];
        holdings.members.push_back(at);
        if (resource.module.empty()) holdings.registered_bytes += resource.number("mrlen").value_or(0);
    }
    std::vector<Holdings> owners;
    owners.reserve(grouped.size());
    for (auto& entry : grouped) owners.push_back(std::move(entry.second));
    std::ranges::stable_sort(owners, std::greater(), [](const Holdings& each) {
        return std::pair(each.registered_bytes, each.members.size());
    });
    return owners;
}

void show_totals(Tool& tool, const std::vector<Resource>& resources) {
    Table table({"OWNER", ">QP", ">CM_ID", ">CQ", ">MR", ">PD", ">CTX", ">SRQ", ">REGISTERED BYTES"});
    Value::List records;
    for (const Holdings& holdings : by_owner(resources)) {
        const Resource& first = resources[holdings.members.front()];
        std::vector<std::string> cells{owner_text(first)};
        Record record{{"owner", owner_of(first)},
                      {"registered_bytes", first.module.empty() ? Value(holdings.registered_bytes) : Value()}};
        for (const ResourceType type : all_resource_types) {
            const auto count =
                std::ranges::count(holdings.members, type, [&](std::size_t at) { return resources[at].type; });
            cells.push_back(std::to_string(count));
            record.push_back({std::string(name_of(type)), count});
        }
        cells.push_back(first.module.empty() ? std::to_string(holdings.registered_bytes) : "");
        table.add(std::move(cells));
        records.emplace_back(std::move(record));
    }

    tool.write(table.text());
    tool.add("owners", std::move(records));
}

// Prints what lives in `parent`, and returns the same as records.
Value::List show_branch(Tool& tool, const std::vector<Resource>& resources,
                        const std::multimap<std::size_t, std::size_t>& children, std::size_t parent,
                        std::size_t depth) {
    Value::List records;
    for (auto [next, end] = children.equal_range(parent); next != end; ++next) {
        const Resource& resource = resources[next->second];
        std::string line = std::string(2 * depth, ' ') + id_of(resource);
        for (const ResourceField& field : resource.fields) {
            const bool shown_by_nesting =
                &field == resource.fields.data() || field.name == "pdn" || field.name == "ctxn";
            if (!shown_by_nesting && field.form != Form::key) line += fmt::format(" {} {}", field.name, text_of(field));
        }

        tool.write(printable(line) + "\n");
        Value::List inside = show_branch(tool, resources, children, next->second, depth + 1);
        if (tool.json()) records.emplace_back(record_of(resource) + Record{{"children", std::move(inside)}});
    }
    return records;
}

void show_tree(Tool& tool, const std::vector<Resource>& resources) {
    const auto parents = parents_of(resources);
    const std::size_t top = resources.size();
    Value::List records;
    for (const Holdings& holdings : by_owner(resources)) {
        const Resource& first = resources[holdings.members.front()];
        std::multimap<std::size_t, std::size_t> children;
        for (const std::size_t at : holdings.members)
            children.emplace(
                parents[at] && std::ranges::binary_search(holdings.members, *parents[at]) ? *parents[at] : top, at);

        tool.write(owner_text(first));
        if (first.process) {
            for (const auto& [fd, path] : first.process->uverbs) tool.print(", fd {} {}", fd, printable(path));
        }
        tool.write("\n");
        records.emplace_back(
            Record{{"owner", owner_of(first)}, {"children", show_branch(tool, resources, children, top, 1)}});
    }
    tool.add("owners", std::move(records));
}

void show_summary(Tool& tool, const ResourceTables& tables) {
    Value::List records;
    for (const auto& device : tables.devices) {
        Record record{{"ifindex", device->index}, {"ifname", device->name}};
        tool.print("{}: {}: ", device->index, printable(device->name));
        for (const auto& [name, count] : device->counts) {
            tool.print("{} {} ", name, count);
            record.push_back({name, count});
        }
        tool.write("\n");
        records.emplace_back(std::move(record));
    }
    tool.add("devices", std::move(records));
}

void ibres(Tool& tool) {
    std::span<const std::string> words = tool.args.operands;
    if (!words.empty() && words[0] == "show") words = words.subspan(1);
    const auto* const named = std::ranges::find_if(all_resource_types, [&](ResourceType type) {
        return !words.empty() && equals_any_case(words[0], name_of(type));
    });
    const bool has_type = named != all_resource_types.end();
    const std::string view = tool.args.last_of({"tree", "by-process"});
    if (!has_type && words.size() > 1)
        fail({Cause::usage, quote(words[0]) + " is none of qp, cm_id, cq, mr, pd, ctx and srq"});
    const ResourceFilter filter =
        has_type ? ResourceFilter::parse(*named, words.subspan(1)).or_throw() : ResourceFilter();
    const std::string device = has_type || words.empty() ? filter.device() : words[0];

    std::span<const ResourceType> types;
    if (has_type || !view.empty()) types = has_type ? std::span<const ResourceType>(named, 1) : all_resource_types;
    const milliseconds time_limit = tool.args.duration("deadline").value_or(default_resource_time_limit);
    ResourceTables tables =
        read_resources(
            types,
            [&](const std::string& name) { return (device.empty() || name == device) && !tool.sysfs().excludes(name); },
            time_limit)
            .or_throw();
    if (tables.devices.empty())
        fail({Cause::not_found,
              device.empty() ? "no RDMA devices"
                             : quote(device) + " is no RDMA device, and none of qp, cm_id, cq, mr, pd, ctx and srq",
              "ibstat lists the devices"});
    std::erase_if(tables.resources, [&](const Resource& resource) { return !filter.matches(resource); });

    if (!view.empty()) {
        (view == "tree" ? show_tree : show_totals)(tool, tables.resources);
    } else if (!has_type) {
        show_summary(tool, tables);
    } else if (tool.json()) {
        tool.add("resources",
                 Value::list_of(tables.resources, [](const Resource& resource) { return record_of(resource); }));
    } else {
        for (const Resource& resource : tables.resources) tool.write(line_of(resource));
    }
    for (const Error& error : tables.errors) tool.report(error);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibres); }
