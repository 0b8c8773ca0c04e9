#include <unistd.h>

#include <csignal>

#include "cli/stop_signals.hpp"
#include "ibcollect/collector.hpp"
#include "ibcollect/sample_output.hpp"

namespace diag::cli {
namespace {

void ibcollect(Tool& tool) {
    const CommandLine command_line = tool.args;
    complete_options(tool);
    const CommandLine& args = tool.args;
    const std::uint64_t count = args.number("count", 1, UINT64_MAX).value_or(args.has("interval") ? UINT64_MAX : 1);

    std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then a full disk like any other

    // Before the server's thread, which must not take them. One that prints to a terminal still ends with it.
    std::optional<StopSignals> signals;
    if (args.has("interval")) signals.emplace(args.has("listen") || isatty(STDERR_FILENO) == 0);

    Collector collector(tool);
    if (args.has("csv")) tool.write(sample_csv_heading());

    const Instant start = Clock::now();
    for (std::uint64_t taken = 1;; ++taken) {
        collector.take_sample();
        if (!signals) return;

        // The next beat of the original rhythm: a slow sample skips beats, and shifts none.
        const milliseconds interval = collector.interval();
        const Instant next = start + ((Clock::now() - start) / interval + 1) * interval;
        if (!Tool::flush() || taken == count || !signals->wait_until(next)) return;

        if (signals->take_hangup()) collector.reload(command_line);
    }
}

}  // namespace
}  // namespace diag::cli

int main(int argc, char** argv) {
    return diag::cli::run_tool(argc, argv, diag::cli::collector_spec(), diag::cli::ibcollect);
}
