#include "cli/target.hpp"
#include "core/lines.hpp"
#include "core/text.hpp"
#include "ibportstate/consequence.hpp"
#include "ibportstate/operations.hpp"
#include "mad/smp.hpp"
#include "query/route/trace.hpp"
#include "render/page.hpp"

namespace diag::cli {
namespace {

using Action = PortChange::Action;

constexpr const char* summary = R"(Shows or changes a port. DESTINATION is the port's node. The operations are:
  query           show the port and the far end of its cable (the default)
  enable          enable the port, which then trains its link afresh
  reset           the same as enable
  on              enable the port only if it is disabled
  disable         switch the port off until it is enabled again
  off             the same as disable
  down            set the link's state to Down
  arm             set the link's state to Armed
  active          set the link's state to Active
  speed MASK      allow these speeds: the sum of 1 (SDR), 2 (DDR) and 4 (QDR)
  espeed MASK     allow these faster speeds: the sum of 1 (FDR), 2 (EDR), 4 (HDR) and 8 (NDR)
  fdr10 0|1       forbid or allow FDR10
  width MASK      allow these widths: the sum of 1 (1X), 2 (4X), 4 (8X), 8 (12X) and 16 (2X)
  vls CODE        use this many virtual lanes: 1 to 5 stand for 1, 2, 4, 8 and 15
  mtu CODE        set the largest packet: 1 to 5 stand for 256, 512, 1024, 2048 and 4096 bytes
  lid LID         set the port's LID
  smlid LID       set the LID at which the port looks for the subnet manager
  lmc N           give the port 2 to the power of N LIDs
  mkey KEY        set the port's management key (M_Key)
  mkeylease N     let the key's protection lapse N seconds after a request with a wrong key
  mkeyprot LEVEL  set how much the key protects, from 0 to 3)";

ToolSpec spec() {
    const Options own{{Option::ours, "dry-run", "", "show what would be changed, without changing anything"},
                      {Option::ours, "force", "",
                       "disable the link even if that cuts off hosts, or this command itself travels over it"}};
    return {"ibportstate", "DESTINATION PORT [OPERATION]...", summary, stock_program,
            own + show_keys_option() + target_options() + sm_port_option() + port_options()};
}

// One end of a link.
class PortView {
public:
    PortView(Tool& tool, Address where, std::string place, std::optional<PortNumber> port)
        : address(where),
          node(read<NodeInfo>(tool, 0)),
          number(port.value_or(node.local_port())),
          tool_(tool),
          place_(std::move(place)) {
        if (number > node.port_count()) fail({Cause::bad_input, fmt::format("this node has no port {}", number)});
        info = read<PortInfo>(tool, number);
        capabilities = (is_end_port() ? info : read<PortInfo>(tool, 0)).capabilities();
        if (!MlnxExtPortInfo::is_known_to(node)) return;
        Engine& engine = tool.session(Purpose::subnet).engine();
        if (const auto answer = engine.run(smp_get<MlnxExtPortInfo>(engine, address, number, engine.options().timeout)))
            vendor = *answer;
    }

    [[nodiscard]] bool is_end_port() const { return !node.is_switch() || number == 0; }

    [[nodiscard]] Page page(const std::optional<PortInfo>& standard, const std::optional<MlnxExtPortInfo>& own) const {
        Page all{"", {{"node_guid", node.guid()}, {"port", number}}};
        if (standard) {
            Page link =
                link_page(standard->bytes, {capabilities.has_extended_speeds(), capabilities.has_extended_speeds2(),
                                            is_end_port(), ShowKeys{tool_.args.has("show_keys")}});
            all += {fmt::format("# Port info: {} port {}\n{}", place_, number, link.text), std::move(link.record)};
        }

        if (own) {
            Page more = page_of(Layout::mlnx_ext_port_info, own->bytes);
            all += {fmt::format("# MLNX ext Port info: {} port {}\n{}", place_, number, more.text),
                    {{"mlnx_ext", std::move(more.record)}}};
        }
        return all;
    }

    void show(std::string_view title, const char* json_key, const std::optional<PortInfo>& standard,
              const std::optional<MlnxExtPortInfo>& own) const {
        Page all = page(standard, own);
        tool_.print("{}{}", title, all.text);
        tool_.add(json_key, std::move(all.record));
    }

    Address address;
    NodeInfo node;
    PortNumber number;
    PortInfo info;
    Capabilities capabilities;
    std::optional<MlnxExtPortInfo> vendor;

private:
    template <class Wire>
    Wire read(Tool& tool, std::uint32_t modifier) const {
        Engine& engine = tool.session(Purpose::subnet).engine();
        return engine.run(smp_get<Wire>(engine, address, modifier)).or_throw();
    }

    Tool& tool_;
    std::string place_;
};

void show_peer(Tool& tool, Session& session, const PortView& port) {
    const DirectedRoute step = DirectedRoute().then(port.number);
    const Address address{.route = session.run(route_onward(session.engine(), port.address, step)).or_throw()};
    const PortView peer(tool, address,
                        port.address.route ? stock_text(address) : stock_text(port.address.lid, step, session.port()),
                        std::nullopt);
    peer.show("Peer PortInfo:\n", "peer", peer.info, peer.vendor);
    const Headroom headroom{port.info.active_rate(port.capabilities),
                            port.info.enabled(port.capabilities).best_with(peer.info.enabled(peer.capabilities))};
    if (headroom.could_carry_more())
        tool.log.notice(fmt::format("the link runs at {}, but both ends have {} enabled", to_string(headroom.active),
                                    to_string(headroom.best)));
}

// The text has only the lines that differ from a Set that changes nothing.
void show_dry_run(Tool& tool, const PortView& port, const PortInfo& wanted,
                  const std::optional<MlnxExtPortInfo>& vendor) {
    const PortInfo idle = PortChange().applied_to(port.info, port.capabilities, port.is_end_port()).or_throw();
    const std::string unchanged = port.page(idle, port.vendor).text;
    Page page = port.page(wanted, vendor);

    std::string changed;
    for (const std::string_view line : Lines(page.text)) {
        if (unchanged.find(std::string(line) + '\n') == std::string::npos) changed.append(line) += '\n';
    }
    if (!changed.empty()) tool.print("Would set:\n{}", changed);

    tool.add("port", port.page(port.info, port.vendor).record);
    tool.add("would_set", std::move(page.record));
}

void refuse_to_cut_own_way(Session& session, const PortView& port) {
    const auto used =
        session.run(travels_over(session.engine(), port.address, session.port().lid.value_or(Lid{}), port.node.guid(),
                                 port.number == 0 && !port.node.is_switch() ? port.node.local_port() : port.number));
    if (used && !*used) return;
    const Error error =
        used ? Error{Cause::refused, "this command travels over that link, and could not enable it again"}
             : used.error().in("cannot tell whether this command travels over that link");
    fail(error.with_hint("Name the port at the cable's near end, or use --force"));
}

void ibportstate(Tool& tool) {
    const Destination destination = take_required_destination(tool);
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty()) fail({Cause::usage, "the port is missing"});
    const PortOperand named_port(operands[0]);
    const PortChange change = parse_operations(std::span(operands).subspan(1));

    Session& session = smi_session(tool, "iblinkinfo to see a port; only a port with SMI can change one");
    const Address address = smp_address_of(tool, destination);
    const PortNumber number = named_port.at(tool, address);
    const PortView port(tool, address, stock_text(address), number);
    const PortInfo wanted = change.applied_to(port.info, port.capabilities, port.is_end_port()).or_throw();
    std::optional<MlnxExtPortInfo> vendor;
    if (change.values.contains(PortChange::Setting::fdr10)) {
        if (!port.vendor) fail({Cause::unsupported, "this port has no FDR10 setting"});
        vendor = port.vendor;
        vendor->write(MlnxExtPortInfo::change_enabled_field, 1);
        vendor->write(MlnxExtPortInfo::fdr10_enabled_field, change.values.at(PortChange::Setting::fdr10));
    }

    const bool is_guarded = change.action == Action::disable && !tool.args.has("force");
    const bool changes_nothing = change.empty() || (change.action == Action::enable_if_disabled &&
                                                    port.info.physical_state() != PhysicalState::disabled);
    const bool is_dry_run = tool.args.has("dry-run") && !changes_nothing;
    if (is_guarded || is_dry_run) {
        const Consequence consequence = consequence_of(tool, {address, port.node, number, port.info}, change);
        if (is_dry_run) {
            tool.print("{}\n", printable(consequence.sentence));
            tool.add("consequence", consequence.sentence);
        }
        if (is_guarded && consequence.refusal) fail(*consequence.refusal);
        if (is_guarded) refuse_to_cut_own_way(session, port);
    }
    if (is_dry_run) return show_dry_run(tool, port, wanted, vendor);

    port.show(
        fmt::format("{}{} PortInfo:\n", change.empty() ? "" : "Initial ", port.node.is_switch() ? "Switch" : "CA/RT"),
        "port", port.info, port.vendor);

    if (change.empty()) {
        if (!port.is_end_port() && port.info.physical_state() == PhysicalState::link_up) show_peer(tool, session, port);
        return;
    }
    if (changes_nothing) {
        tool.write("Port is already in enable state\n");
        return;
    }

    if (change.action == Action::disable) tool.write("Disable may be irreversible\n");
    if (vendor)
        port.show("\nAfter MLNXExtendedPortInfo set:\n", "after_mlnx_ext", {},
                  session.run(smp_set(session.engine(), address, number, *vendor)).or_throw());
    const std::uint32_t modifier =
        number | (port.capabilities.has_extended_speeds() ? PortInfo::knows_extended_speeds : 0);
    port.show("\nAfter PortInfo set:\n", "after",
              session.run(smp_set(session.engine(), address, modifier, wanted)).or_throw(), {});
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibportstate); }
