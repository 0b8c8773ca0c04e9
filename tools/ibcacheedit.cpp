#include "analysis/guid_edit.hpp"
#include "cli/tool.hpp"
#include "core/text.hpp"
#include "formats/saved_topology.hpp"
#include "formats/stock/topology_cache.hpp"

namespace diag::cli {
namespace {

struct EditOption {
    const char* name;
    GuidEdit::Kind kind;
    const char* form;
    const char* help;
};

// In the order in which the edits are made, wherever they stand on the command line.
constexpr std::array<EditOption, 4> edit_options{{
    {"switchguid", GuidEdit::Kind::switch_node, "OLD:NEW", "change the GUID of a switch and of its ports"},
    {"caguid", GuidEdit::Kind::adapter, "OLD:NEW", "change the node GUID of an adapter"},
    {"sysimgguid", GuidEdit::Kind::system_image, "OLD:NEW", "change a system image GUID, on every node that has it"},
    {"portguid", GuidEdit::Kind::port, "NODE:OLD:NEW", "change the GUID of a port of the node whose GUID is NODE"},
}};

ToolSpec spec() {
    Options own;
    for (const EditOption& each : edit_options) own.push_back({Option::stock, each.name, each.form, each.help});
    return {"ibcacheedit",
            "OLD-CACHE NEW-CACHE",
            "Copies a cache from 'ibnetdiscover --cache', and changes GUIDs in the copy.\n"
            "Use it after replacing hardware, so that --diff no longer reports the replacement.",
            stock_program,
            own + pkey_index_option(),
            {"pkey-idx", "sysfs-root", "exclude"}};
}

GuidEdit parse_edit(const EditOption& option, const std::string& text) {
    const std::vector<std::string_view> parts = split(text, ':');
    if (parts.size() != split(option.form, ':').size())
        fail({Cause::usage, fmt::format("--{} takes {}, not {}", option.name, option.form, quote(text))});
    std::vector<Guid> guids;
    for (const std::string_view part : parts) {
        const auto guid = parse_guid(trim(part));
        if (!guid) fail({Cause::usage, fmt::format("--{}: {} is not a GUID", option.name, quote(part))});
        guids.push_back(*guid);
    }
    return {option.kind, guids[guids.size() - 2], guids.back(), guids.size() > 2 ? guids.front() : Guid{}};
}

void ibcacheedit(Tool& tool) {
    std::vector<std::pair<const char*, GuidEdit>> edits;
    for (const EditOption& option : edit_options) {
        for (const std::string& text : tool.args.values(option.name))
            edits.emplace_back(option.name, parse_edit(option, text));
    }
    const std::vector<std::string>& files = tool.args.operands;
    if (files.size() != 2)
        fail({Cause::bad_input, "two files are needed: the cache to read, and the one to write",
              "See 'ibcacheedit --help'"});

    const std::string content = read_file(files[0], max_topology_size).or_throw();
    if (!is_topology_cache(content))
        fail({Cause::bad_input, files[0] + " is not a cache",
              "Make one of any saved fabric with 'ibnetdiscover --load-cache FILE --cache CACHE'"});
    Topology topology = parse_topology_cache(content, files[0]).or_throw();

    Value::List records;
    for (const auto& [name, edit] : edits) {
        const auto changed = edit_guid(topology, edit);
        if (!changed) fail(changed.error().in(files[0]));
        records.emplace_back(Record{{"option", name},
                                    {"node_guid", unless_zero(edit.node)},
                                    {"before", edit.before},
                                    {"after", edit.after},
                                    {"nodes_changed", *changed}});
    }

    replace_file(files[1], to_topology_cache(topology)).or_throw();
    tool.add("file", files[1]);
    tool.add("edits", std::move(records));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibcacheedit); }
