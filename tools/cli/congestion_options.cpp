#include "cli/congestion_options.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace diag::cli {

Options congestion_options() {
    const Options own{{Option::stock, "cckey,c", "KEY", "send this CC_Key; 'x' asks for it"},
                      {Option::ours, "ports-per-block", "32|48", "how many ports the switch has in a block of SP"}};
    return own + target_options("LG") + sm_port_option() + port_options();
}

void check_cc_key(std::string_view text, std::string_view name) {
    if (text.find_first_of("0123456789") == 0 && !parse_number(text))
        fail({Cause::bad_input, fmt::format("the {} must be a number of at most 64 bits", name)});
}

std::optional<cc::PortsPerBlock> ports_per_block(const CommandLine& args) {
    const auto text = args.value("ports-per-block");
    if (!text) return std::nullopt;
    if (*text != "32" && *text != "48")
        fail({Cause::bad_input, "--ports-per-block must be 32 or 48, not " + quote(*text)});
    return *text == "32" ? cc::PortsPerBlock::narrow : cc::PortsPerBlock::full;
}

PortNumber switch_port_count(Tool& tool, const Address& address, PortNumber port) {
    Session& session = tool.session(Purpose::subnet);
    const NodeInfo node = session.run(identify(session, address)).or_throw().node;
    if (!node.is_switch()) {
        fail({Cause::bad_input, fmt::format("the node at {} is not a switch", to_string(address)),
              "An adapter has its settings in CACongestionSetting"});
    }
    if (port > node.port_count()) {
        fail({Cause::bad_input, fmt::format("the switch at {} has no port {}: its last is {}", to_string(address), port,
                                            node.port_count())});
    }
    return node.port_count();
}

}  // namespace diag::cli
