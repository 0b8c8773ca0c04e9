// What the command line and the options file ask of ibcollect.
#pragma once

#include "cli/tool.hpp"
#include "ibcollect/storage.hpp"
#include "render/metrics.hpp"
#include "workflows/subnet_watch.hpp"

namespace diag::cli {

ToolSpec collector_spec();

// Adds the file's options to the tool's. Throws ThrownError if they do not go together.
void complete_options(Tool& tool);

// The options that take effect only when the collector starts.
inline constexpr std::array lasting_options{"db", "textfile", "listen", "sysfs-root", "exclude", "m-key-file"};

Storage::Files files_of(const Tool& tool);

// The others. Making them throws ThrownError for a bad value.
struct CollectorOptions {
    explicit CollectorOptions(Tool& tool);

    Scope scope;
    PortSelector local_ports;
    std::vector<WatchOptions> subnets;
    milliseconds time_limit, remember;
    Retention retention;
    std::optional<milliseconds> interval;
    NameMap names;
};

}  // namespace diag::cli
