#include "cli/target.hpp"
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
                      {Option::ours, "force", "", "allow disabling the link that this command itself travels over"}};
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

    void show(std::string_view title, const char* json_key, const std::optional<PortInfo>& standard,
              const std::optional<MlnxExtPortInfo>& own) const {
        Record record{{"node_guid", node.guid()}, {"port", number}};
        tool_.write(title);
        if (standard) {
            Page page =
                link_page(standard->bytes, {capabilities.has_extended_speeds(), capabilities.has_extended_speeds2(),
                                            is_end_port(), ShowKeys{tool_.args.has("show_keys")}});
            tool_.print("# Port info: {} port {}\n{}", place_, number, page.text);
            record = std::move(record) + std::move(page.record);
        }

        if (own) {
            Page page = page_of(Layout::mlnx_ext_port_info, own->bytes);
            tool_.print("# MLNX ext Port info: {} port {}\n{}", place_, number, page.text);
            record.push_back({"mlnx_ext", std::move(page.record)});
        }
        tool_.add(json_key, std::move(record));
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
    const auto number = static_cast<PortNumber>(number_in(operands[0], 0, max_port_number, "the port"));
    const PortChange change = parse_operations(std::span(operands).subspan(1));

    Session& session = smi_session(tool, "iblinkinfo to see a port; only a port with SMI can change one");
    const Address address = smp_address_of(tool, destination);
    const PortView port(tool, address, stock_text(address), number);
    const PortInfo wanted = change.applied_to(port.info, port.capabilities, port.is_end_port()).or_throw();
    std::optional<MlnxExtPortInfo> vendor;
    if (change.values.contains(PortChange::Setting::fdr10)) {
        if (!port.vendor) fail({Cause::unsupported, "this port has no FDR10 setting"});
        vendor = port.vendor;
        vendor->write(MlnxExtPortInfo::change_enabled_field, 1);
        vendor->write(MlnxExtPortInfo::fdr10_enabled_field, change.values.at(PortChange::Setting::fdr10));
    }
    if (change.action == Action::disable && !tool.args.has("force")) refuse_to_cut_own_way(session, port);

    port.show(
        fmt::format("{}{} PortInfo:\n", change.empty() ? "" : "Initial ", port.node.is_switch() ? "Switch" : "CA/RT"),
        "port", port.info, port.vendor);

    if (change.empty()) {
        if (!port.is_end_port() && port.info.physical_state() == PhysicalState::link_up) show_peer(tool, session, port);
        return;
    }
    if (change.action == Action::enable_if_disabled && port.info.physical_state() != PhysicalState::disabled) {
        tool.write("Port is already in enable state\n");
        return;
    }

    if (tool.args.has("dry-run"))
        return port.show("\nWould set, where 0 leaves a state, width or speed as it is:\n", "would_set", wanted,
                         vendor);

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
