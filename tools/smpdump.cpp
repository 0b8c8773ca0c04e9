#include "cli/target.hpp"
#include "core/text.hpp"
#include "mad/smp.hpp"
#include "render/page.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    return {"smpdump", "DESTINATION ATTRIBUTE [MODIFIER]",
            "Reads any subnet management attribute by its number, and prints its bytes.", stock_program,
            Options{{Option::stock, "string,s", "", "print the answer as text instead of hex"}} + target_options("DL") +
                port_options()};
}

void smpdump(Tool& tool) {
    const Destination destination = take_required_destination(tool);
    const std::vector<std::string>& operands = tool.args.operands;
    if (operands.empty()) fail({Cause::usage, "the attribute's number is missing"});
    const Attribute attribute{static_cast<std::uint16_t>(number_in(operands[0], 0, UINT16_MAX, "the attribute")),
                              "the attribute"};
    const auto modifier =
        static_cast<std::uint32_t>(operands.size() > 1 ? number_in(operands[1], 0, UINT32_MAX, "the modifier") : 0);
    Session& session = smi_session(tool, "saquery");
    Request request = smp_request(smp_address_of(tool, destination), attribute, modifier);
    request.any_status = true;
    const Reply reply = session.run(ask(session.engine(), request)).or_throw();

    const std::vector<std::uint64_t> words = numbers_in(reply.payload(), 16, 32);
    const std::string text = decode<NodeDescription>(reply.payload()).text();
    const std::uint64_t status = get(reply.mad, mad_field::status);
    if (tool.args.has("string")) tool.write(printable(text) + "\n");
    for (std::size_t at = 0; at < words.size() && !tool.args.has("string"); at += 8)
        tool.write(format_each(std::span(words).subspan(at, 8), " {:04x}").substr(1) + "\n");
    if (status != 0) tool.print("SMP status: 0x{:x}\n", status);
    tool.add("address", record_of(request.to));
    tool.add("status", status_of(reply.mad));
    tool.add("data", format_each(words, "{:04x}"));
    if (tool.args.has("string")) tool.add("text", text);
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::smpdump); }
