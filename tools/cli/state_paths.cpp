#include "cli/state_paths.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/output_file.hpp"
#include "core/text.hpp"
#include "host/machine.hpp"
#include "store/history.hpp"

namespace diag::cli {
namespace {

std::string this_host() { return lower_case(host_name()); }
std::string own_path(std::string_view name) {
    std::string folder = this_host();
    std::ranges::replace(folder, '/', '_');
    return default_state_path("hosts/" + folder + "/" + std::string(name));
}
bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<std::string> owner() {
    const auto content = read_file(default_state_path("host"), mebibyte);
    return content ? std::optional(std::string(trim(*content))) : std::nullopt;
}

// A history from before the place had an owner tells whose it is by its local ports.
bool has_another_hosts_history(const std::string& alias) {
    const auto history = History::open(default_state_path(default_history_name), {});
    if (!history) return false;
    std::set<std::string> hosts;
    for (const PortAtTime& port : history->ports()) {
        if (port.id.is_local()) hosts.insert(port.id.host);
    }
    return !hosts.empty() && !hosts.contains(host_name()) && !hosts.contains(alias);
}

}  // namespace

std::string state_path_to_write(std::string_view name, const std::string& alias) {
    if (geteuid() == 0) return system_state_path(name);
    const std::string marker = default_state_path("host");
    if (!owner() && !exists(own_path(name)) && !has_another_hosts_history(alias) && make_parent_directories(marker)) {
        // If it cannot be written, neither can what is to be kept, which is reported.
        if (const auto file = open_file(marker, O_WRONLY | O_CREAT | O_EXCL, 0644))
            static_cast<void>(write_all(file->get(), this_host() + "\n", marker));
    }
    return owner() == this_host() && !exists(own_path(name)) ? default_state_path(name) : own_path(name);
}

std::string state_path_to_read(std::string_view name) {
    const bool is_plain = geteuid() == 0 || (!exists(own_path(name)) && owner().value_or(this_host()) == this_host());
    return is_plain ? default_state_path(name) : own_path(name);
}

std::string default_history_to_read() {
    const std::string own = state_path_to_read(default_history_name);
    const std::string system = system_state_path(default_history_name);
    return !exists(own) && exists(system) ? system : own;
}

void mention_network_history(const std::string& path, const Log& log) {
    if (!is_on_a_network(path) || (exists(path) && !exists(path + "-wal"))) return;

    log.notice(
        path +
        " is on a network file system. ibcollect keeps it there without a write-ahead log, which hosts cannot share; " +
        "it is slower, and depends on that system's locks. A local disk is safer");
}

}  // namespace diag::cli
