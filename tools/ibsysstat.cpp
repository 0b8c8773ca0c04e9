#include <fmt/format.h>

#include <cstdlib>

#include "cli/stop_signals.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "mad/sysstat.hpp"
#include "mad/umad_transport.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{{Option::stock, "oui,o", "OUI", "use this vendor's OUI"},
                      {Option::stock, "Server,S", "", "answer other hosts until interrupted"},
                      {Option::ours, "dgid", "GID", "the destination is this GID, as it must be on RoCE"}};
    return {"ibsysstat", "DESTINATION [ping|host|cpu]",
            "Asks a host on which 'ibsysstat -S' runs for a sign of life, for its name, or for its processors.",
            stock_program, own + target_options("LG") + sm_port_option() + port_options()};
}

void serve(Tool& tool, std::uint32_t oui) {
    sysstat::Answers answers{host_and_domain(), ""};
    if (const auto processors = read_processors()) {
        answers.cpu_info = sysstat::encode_processors(*processors);
    } else {
        tool.log.notice(processors.error().in("the list of processors stays empty").text());
    }
    UmadTransport transport(choose_port(tool.sysfs(), tool.port_selector(), Purpose::local).or_throw());
    transport.serve(sysstat::mad_class, oui).or_throw();
    if (tool.args.has("verbose")) tool.log.notice("answering as " + answers.host_info);
    for (StopSignals signals; !signals.stopped();)
        sysstat::answer(transport, answers, Clock::now() + milliseconds(200), tool.log).or_throw();
}

Attribute attribute_for(std::string_view operation) {
    if (operation == "ping") return sysstat::ping;
    if (operation == "host") return sysstat::host_info;
    if (operation == "cpu") return sysstat::cpu_info;
    fail({Cause::usage, quote(operation) + " is no operation", "Give ping, host or cpu"});
}

Value megahertz_in(const std::string& text) {
    const bool is_decimal = text.size() < 16 && text.find_first_not_of("0123456789.") == std::string::npos;
    return is_decimal ? unless_zero(std::strtod(text.c_str(), nullptr)) : Value();
}

void show_processors(Tool& tool, const std::string& text) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
    tool.print("{}\n", join(lines, "\n"));
    tool.add("cpus", Value::list_of(sysstat::decode_processors(text), [](const Processor& each) {
                 return Record{{"model", unless_empty(each.model)}, {"mhz", megahertz_in(each.mhz)}};
             }));
    tool.add("text", text);
}

void ibsysstat(Tool& tool) {
    const auto oui = static_cast<std::uint32_t>(tool.args.number("oui", 1, 0xFFFFFF).value_or(openib_oui));
    if (tool.args.has("Server")) return serve(tool, oui);

    const auto gid = tool.args.value("dgid");
    const std::size_t operation_at = gid || tool.args.has("node") ? 0 : 1;
    const std::string operation = tool.args.operands.size() > operation_at ? tool.args.operands[operation_at] : "ping";
    const Attribute attribute = attribute_for(operation);

    const Destination destination =
        gid ? parse_destination(*gid, Notation::gid).or_throw() : take_required_destination(tool);
    Session& session = tool.session(gid ? Purpose::local : Purpose::subnet);
    const Address address = address_of(tool, destination);
    const Result<std::string> text = session.run(sysstat::ask(session.engine(), address, attribute, oui));
    if (!text) {
        const bool has_no_server = text.error().cause == Cause::timeout || text.error().cause == Cause::unsupported;
        fail(has_no_server && text.error().hint.empty()
                 ? text.error().with_hint("Check that 'ibsysstat -S' runs there, with the same OUI")
                 : text.error());
    }

    tool.add("address", record_of(address));
    tool.add("operation", operation);
    if (operation == "cpu") return show_processors(tool, *text);
    if (operation == "ping") return tool.write("sysstat ping succeeded\n");
    tool.print("{}\n", printable(*text));
    tool.add("host", unless_empty(*text));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibsysstat); }
