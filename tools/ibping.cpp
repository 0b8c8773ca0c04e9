#include "cli/stop_signals.hpp"
#include "cli/target.hpp"
#include "core/text.hpp"
#include "host/system_status.hpp"
#include "mad/ping.hpp"
#include "mad/umad_transport.hpp"

namespace diag::cli {
namespace {

ToolSpec spec() {
    const Options own{{Option::stock, "count,c", "N", "stop after N packets"},
                      {Option::stock, "flood,f", "", "do not pause between packets"},
                      {Option::stock, "oui,o", "OUI", "use this vendor's OUI"},
                      {Option::stock, "Server,S", "", "answer pings"},
                      {Option::ours, "dgid", "GID", "the destination is this GID, as it must be on RoCE"}};
    return {"ibping", "DESTINATION", "Pings a port on which 'ibping -S' runs.", stock_sweep,
            own + target_options("LG") + sm_port_option() + port_options()};
}

void serve(Tool& tool, std::uint32_t oui) {
    UmadTransport transport(choose_port(tool.sysfs(), tool.port_selector(), Purpose::local).or_throw());
    transport.serve(ping_class, oui).or_throw();
    const std::string name = host_and_domain();
    if (tool.args.has("verbose")) tool.log.notice("answering as " + name);
    for (StopSignals signals; !signals.stopped();) {
        const auto outcome = answer_ping(transport, name, Clock::now() + milliseconds(200));
        if (!outcome && outcome.error().cause != Cause::timeout) fail(outcome.error());
    }
}

void ibping(Tool& tool) {
    const auto oui = static_cast<std::uint32_t>(tool.args.number("oui", 1, 0xFFFFFF).value_or(openib_oui));
    if (tool.args.has("Server")) return serve(tool, oui);

    const std::uint64_t count = tool.args.number("count", 0, UINT64_MAX).value_or(UINT64_MAX);
    const auto gid = tool.args.value("dgid");
    const Destination destination =
        gid ? parse_destination(*gid, Notation::gid).or_throw() : take_required_destination(tool);
    Engine& engine = tool.session(gid ? Purpose::local : Purpose::subnet).engine();
    const Address address = address_of(tool, destination);
    tool.session(Purpose::local)
        .transport()
        .enable(MadClass::administration)
        .or_throw();  // a port without MADs is no packet loss

    StopSignals signals;
    engine.set_heartbeat([&] {
        if (signals.stopped()) engine.set_deadline(Instant::min());
    });

    const auto in_ms = [](Duration span) { return std::chrono::duration<double, std::milli>(span).count(); };
    const Instant start = Clock::now();
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    double least = 0;
    double most = 0;
    double sum = 0;
    std::string host;
    std::optional<Error> last_loss;

    while (sent < count &&
           signals.wait_until(sent == 0 || tool.args.has("flood") ? start : Clock::now() + seconds(1))) {
        const Instant before = Clock::now();
        const Result<std::string> answer = engine.run(ping(engine, address, oui));
        const double time = in_ms(Clock::now() - before);
        if (!answer && answer.error().cause == Cause::deadline) break;
        ++sent;
        if (!answer) {
            last_loss = answer.error();
            continue;
        }

        host = *answer;
        least = received++ == 0 ? time : std::min(least, time);
        most = std::max(most, time);
        sum += time;
        if (!tool.args.has("flood"))
            tool.print("Pong from {} ({}): time {:.3f} ms\n", printable(host), stock_text(address), time);
        std::fflush(stdout);
    }

    const double mean = received == 0 ? 0 : sum / static_cast<double>(received);
    tool.print(
        "\n--- {} ({}) ibping statistics ---\n{} packets transmitted, {} received, {}% packet loss, time {:.0f} "
        "ms\nrtt min/avg/max = {:.3f}/{:.3f}/{:.3f} ms\n",
        printable(host), stock_text(address), sent, received, sent == 0 ? 0 : (sent - received) * 100 / sent,
        in_ms(Clock::now() - start), least, mean, most);

    tool.add("address", record_of(address));
    tool.add("host", unless_empty(host));
    tool.add("sent", sent);
    tool.add("received", received);
    if (received > 0) tool.add("round_trip_ms", Record{{"min", least}, {"mean", mean}, {"max", most}});

    const bool unmatched = gid && !tool.session(Purpose::local).port().has_subnet() && !address.gid->is_link_local();
    if (last_loss)
        tool.report(last_loss->with_hint(unmatched ? "On RoCE the kernel matches answers only for link-local GIDs"
                                                   : "Check that 'ibping -S' runs there"));
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) { return diag::cli::run_tool(argc, argv, diag::cli::spec(), diag::cli::ibping); }
