#include "analysis/port_names.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "model/partitions.hpp"
#include "saquery/sa_records.hpp"

namespace diag::cli {
namespace {

// Each option, and what is shown with it.
constexpr std::array<std::pair<const char*, const char*>, 22> selectors{{
    {"slid", "paths from this LID"},
    {"dlid", "paths to this LID"},
    {"mlid", "multicast members with this multicast LID"},
    {"sgid", "paths from this GID"},
    {"dgid", "paths to this GID"},
    {"gid", "multicast members with this port GID"},
    {"mgid", "multicast members of the group with this GID"},
    {"reversible,r", "paths that also work backwards, if this is 1"},
    {"numb_path,n", "this many paths for each pair of ports"},
    {"pkey", "paths, multicast members or P_Key tables in the partition with this P_Key"},
    {"qos_class,Q", "paths of this QoS class"},
    {"sl", "paths or multicast members with this service level"},
    {"mtu,M", "paths or multicast members that match this MTU code"},
    {"rate,R", "paths or multicast members that match this rate code"},
    {"pkt_lifetime", "paths or multicast members that match this packet lifetime code"},
    {"qkey,q", "multicast members with this Q_Key"},
    {"tclass,T", "paths or multicast members with this traffic class"},
    {"flow_label,F", "paths or multicast members with this flow label"},
    {"hop_limit,H", "paths or multicast members with this hop limit"},
    {"scope", "multicast members with this scope"},
    {"join_state,J", "multicast members with this join state"},
    {"proxy_join,X", "multicast members that another port has joined, if this is 1"},
}};

ToolSpec spec() {
    std::string summary =
        "Asks the subnet administrator for records. Each TYPE has a short name, and may take an operand:";
    for (const SaRecordType& type : sa_record_types())
        summary += fmt::format("\n  {} ({}) {}", type.name, type.alias, type.operands);

    Options own{
        {Option::stock, "N,N", "", "show the nodes (the default)"},
        {Option::stock, "p,p", "", "show the paths between ports"},
        {Option::stock, "x,x", "", "show the links"},
        {Option::stock, "c,c", "", "show what the subnet administrator supports (its ClassPortInfo)"},
        {Option::stock, "S,S", "", "show the registered services"},
        {Option::stock, "I,I", "", "show the subscriptions to events (InformInfo)"},
        {Option::stock, "s,s", "", "show the ports that run a subnet manager, and those on which one is disabled"},
        {Option::stock, "g,g", "", "show the multicast groups"},
        {Option::stock, "m,m", "", "show the members of all multicast groups, or of the one whose MLID is the operand"},
        {Option::stock, "list,D", "", "list the adapters' LIDs and names"},
        {Option::stock, "L,L", "", "show the LIDs of the node whose name is the operand"},
        {Option::stock, "l,l", "", "show only the first LID of the node whose name is the operand"},
        {Option::stock, "G,G", "", "show the port GUIDs of the node whose name is the operand"},
        {Option::stock, "O,O", "", "show the name of the node whose LID is the operand"},
        {Option::stock, "U,U", "", "show the name of the node whose port GUID is the operand"},
        {Option::stock, "src-to-dst", "A:B", "show the paths from A to B, each of which is a LID or a name"},
        {Option::stock, "sgid-to-dgid", "A-B", "show the paths from GID A to GID B"},
        {Option::stock, "smkey", "KEY", "send this SM_Key, which some records need; give x to type it at a prompt"},
        {Option::stock, "service_id", "VALUE", "show only paths for this service ID"}};

    for (const auto& [names, shown] : selectors)
        own.push_back({Option::stock, names, "VALUE", std::string("show only ") + shown});
    return {"saquery", "[TYPE] [NAME|LID|GUID]", summary, stock_program,
            own + show_keys_option() + name_map_option() + node_option() + port_options()};
}

class Query {
public:
    explicit Query(Tool& tool) : tool_(tool), args_(tool.args), keys_{args_.has("show_keys")} {}
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query() { tool_.add("records", std::move(records_)); }

    void run() {
        const std::string flag =
            args_.last_of({"N", "p", "x", "c", "S", "I", "s", "g", "m", "src-to-dst", "sgid-to-dgid"});
        const std::map<std::string, const char*> types{{"p", "PR"}, {"src-to-dst", "PR"}, {"sgid-to-dgid", "PR"},
                                                       {"x", "LR"}, {"c", "CPI"},         {"S", "SR"},
                                                       {"I", "IIR"}};
        const SaRecordType* type = types.contains(flag) ? find_sa_record_type(types.at(flag)) : nullptr;
        if (type == nullptr && !args_.operands.empty()) {
            type = find_sa_record_type(args_.operands[0]);
            if (type != nullptr) args_.operands.erase(args_.operands.begin());
        }

        const bool has_own_view = flag == "s" || flag == "g" || flag == "m";
        mention_idle_selectors(has_own_view ? nullptr : type);

        if (const auto name = args_.value("node")) {
            const std::string lid = std::to_string(std::get<Lid>(destination_named(tool_, *name)).value);
            const bool has_rest = !args_.operands.empty() && args_.operands[0].starts_with('/');
            args_.operands.assign(1, has_rest ? lid + args_.operands[0] : lid);
            args_.add_default("dlid", lid);
        }

        if (flag == "s") return show_managers();
        if (flag == "g") return show(sa_view(SaView::group), {});
        if (flag == "m") return show_members();
        if (type == nullptr) return show_nodes();
        show(*type, selection_for(*type));
    }

private:
    // The stock tool takes them too, and then shows all records.
    void mention_idle_selectors(const SaRecordType* type) const {
        for (const auto& [names, shown] : selectors) {
            const std::string name = Option{Option::stock, names, "", ""}.long_name();
            const bool selects =
                type != nullptr && (type->find_selector(name) != nullptr || (name == "pkey" && type->alias == "PKTR"));
            if (args_.has(name) && !selects)
                tool_.log.notice(fmt::format("--{} does not select among these records, so all are shown", name));
        }
    }

    // The subnet administrator cannot select a table by its content.
    void keep_tables_with_key(std::vector<SaRow>& rows) const {
        const auto wanted = args_.number("pkey", 0, UINT16_MAX);
        std::erase_if(rows, [&](const SaRow& row) {
            for (std::uint16_t entry = 0; wanted && entry < 32; ++entry) {
                const auto key = get_as<std::uint16_t>(row, {static_cast<std::uint16_t>(64 + (16 * entry)), 16});
                if (partition_of(key) == partition_of(static_cast<std::uint16_t>(*wanted))) return false;
            }
            return wanted.has_value();
        });
    }

    std::vector<SaRow> fetch(const SaRecordType& type, const Selection& selection, std::uint32_t modifier = 0) {
        Session& session = tool_.session(Purpose::subnet);
        Request request = selection.request(session.sa_address().or_throw(),
                                            type.alias == "CPI" ? Method::get : Method::get_table, type.attribute);
        request.modifier = modifier;
        const Task<> watch = session.watch_manager();
        auto rows = session.run(sa_rows(session.engine(), request, type.size));
        if (!rows) tool_.failure_status = 5;  // as the stock tool
        const bool lacks_trust = !rows && type.alias == "PKTR" && rows.error().cause == Cause::refused;
        if (lacks_trust) fail(rows.error().with_hint("These records need the SM_Key: give it with --smkey"));
        tool_.add("record_type", type.name);
        return std::move(rows).or_throw();
    }

    void emit(Page page) {
        tool_.write(page.text);
        if (tool_.json()) records_.emplace_back(std::move(page.record));
    }

    void show(const SaRecordType& type, const Selection& selection, std::uint32_t modifier = 0) {
        std::vector<SaRow> rows = fetch(type, selection, modifier);
        if (type.alias == "PKTR") keep_tables_with_key(rows);

        for (const SaRow& row : rows)
            emit(type.alias == "NR" ? page_of(decode<NodeRecord>(row)) : type.page(row, keys_, parts_));
    }

    // The text has the mapped name in the description's place.
    Page page_of(const NodeRecord& node) {
        Page page = node_type_.page(node.bytes, keys_, parts_);
        if (tool_.json()) page.record.push_back({"name", name_of(node)});
        const auto mapped = tool_.names().find(node.info().guid());
        const std::size_t shown = mapped ? printable(node.description()).size() : 0;
        if (mapped) page.text.replace(page.text.size() - 1 - shown, shown, printable(*mapped));
        return page;
    }

    std::vector<NodeRecord> nodes() {
        std::vector<NodeRecord> records;
        for (const SaRow& row : fetch(node_type_, {})) records.push_back(decode<NodeRecord>(row));
        return records;
    }

    std::string name_of(const NodeRecord& node) {
        return tool_.names().find(node.info().guid()).value_or(node.description());
    }

    std::string lid_of(std::string_view word) {
        if (word.empty() || parse_number(word)) return std::string(word);
        for (const NodeRecord& node : nodes()) {
            if (node.description() == word || name_of(node) == word) return std::to_string(node.lid().value);
        }
        tool_.failure_status = 64;  // as the stock tool
        fail({Cause::not_found, "no node is called " + quote(word)});
    }

    // Slashes part an operand, so a label has dashes in their place: leaf07/1-17-2.
    std::string with_port_numbers(const std::string& operand) {
        const std::vector<std::string_view> parts = split(operand, '/');
        const auto lid = parse_number(parts[0]);

        std::vector<std::string> numbers(parts.begin(), parts.end());
        for (std::string& part : numbers) {
            if (lid > 0U && lid < 0xC000U && is_port_label(part))
                part = std::to_string(PortOperand(part).at(tool_, {.lid = {static_cast<std::uint16_t>(*lid)}}));
        }
        return join(numbers, "/");
    }

    Selection selection_for(const SaRecordType& type) {
        for (const auto& [option, separator, first, second] :
             {std::tuple{"src-to-dst", ':', "slid", "dlid"}, {"sgid-to-dgid", '-', "sgid", "dgid"}}) {
            const auto pair = args_.value(option);
            if (!pair) continue;
            const auto cut = pair->find(separator);
            if (cut == std::string::npos)
                fail({Cause::usage, fmt::format("--{} takes two addresses with '{}' between them", option, separator)});
            args_.add_default(first, pair->substr(0, cut));
            args_.add_default(second, pair->substr(cut + 1));
        }

        Selection selection;
        for (auto [name, value] : args_.in_order()) {
            if (type.find_selector(name) == nullptr || value.empty()) continue;
            if (name.ends_with("key")) value = std::to_string(key_from(value, name.c_str()));
            type.select(selection, name, name == "slid" || name == "dlid" ? lid_of(value) : value).or_throw();
        }

        std::vector<std::string> operands = args_.operands;
        for (std::string& operand : operands) {
            const std::size_t end = std::min(operand.find('/'), operand.size());
            if (type.operands.starts_with("lid")) operand.replace(0, end, lid_of(operand.substr(0, end)));
            if (type.operands.find("port") != std::string_view::npos) operand = with_port_numbers(operand);
        }
        type.select_by_operands(selection, operands).or_throw();
        return selection;
    }

    void show_managers() {
        constexpr std::uint32_t match_bits = 1U << 31;
        for (const auto& [heading, capability] :
             {std::pair{"IsSM ports\n", "0x2"}, {"\nIsSMdisabled ports\n", "0x400"}}) {
            Selection selection;
            sa_view(SaView::manager_port).select(selection, "capabilities", capability).or_throw();
            tool_.write(heading);
            show(sa_view(SaView::manager_port), selection, match_bits);
        }
    }

    void show_members() {
        const std::uint64_t only = args_.operands.empty() ? 0 : number_in(args_.operands[0], 0, UINT16_MAX, "the MLID");
        std::map<Guid, std::string> names;
        for (const NodeRecord& node : nodes()) names[node.info().port_guid()] = name_of(node);
        for (const SaRow& row : fetch(sa_view(SaView::member), {})) {
            if (only != 0 && get(row, {288, 16}) != only) continue;
            const auto gid = decode<Gid>(row, 16);
            const bool known = names.contains(gid.guid());
            const std::string name = known ? printable(names[gid.guid()]) : "<unknown>";
            Page page = sa_view(SaView::member).page(row, keys_);
            page += {sa_line("NodeDescription", name, 24), {{"name", known ? Value(names[gid.guid()]) : Value()}}};
            if (only != 0) page.text = sa_line("PortGid", to_string(gid) + " (" + name + ")", 24);

            emit(std::move(page));
        }
    }

    void show_nodes() {
        const std::string form = args_.last_of({"list", "L", "l", "G", "O", "U"});
        const std::string wanted = args_.operands.empty() || form == "list" ? "" : args_.operands[0];
        if (wanted.empty() && !form.empty() && form != "list")
            fail({Cause::usage, fmt::format("-{} needs an operand", form)});

        const auto number = parse_number(wanted);
        const auto fits = [&](const NodeRecord& node) {
            if (form == "list") return node.info().type() == NodeType::adapter;
            if (form == "U") return node.info().port_guid() == parse_guid(wanted);
            if (form == "O" || (number && (form.empty() || args_.has("node")))) return node.lid().value == number;
            return wanted.empty() || node.description() == wanted || name_of(node) == wanted;
        };

        const std::vector<NodeRecord> all = nodes();
        if (form == "list") tool_.write("   LID \"name\"\n================\n");
        for (const NodeRecord& node : all) {
            if (!fits(node)) continue;
            Page page = page_of(node);
            if (form == "list")
                page.text = fmt::format("{:6}  \"{}\"\n", node.lid().value, printable(node.description()));
            if (form == "L" || form == "l") page.text = fmt::format("{}\n", node.lid().value);
            if (form == "G") page.text = to_string(node.info().port_guid()) + "\n";
            if (form == "O" || form == "U") page.text = printable(name_of(node)) + "\n";
            emit(std::move(page));
            if (form == "l") return;
        }
    }

    Tool& tool_;
    CommandLine& args_;
    ShowKeys keys_;
    Parts parts_{tool_.json()};
    const SaRecordType& node_type_ = *find_sa_record_type("NR");
    Value::List records_;
};

void saquery(Tool& tool) { Query(tool).run(); }

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::saquery); }
