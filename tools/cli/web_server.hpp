// Serves documents over HTTP, on a thread of its own. A request can reach nothing else.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "cli/spool.hpp"

struct MHD_Daemon;

namespace diag::cli {

class WebServer {
public:
    struct Document {
        const char* type;
        std::shared_ptr<const Spool> content{};  // none before the first sample

        // In place of `content`, from the request's parameter "ports". It runs on the server's thread, and must not
        // wait.
        std::function<std::string(std::string_view ports)> make{};
    };

    // `where` is PORT, ADDRESS:PORT or [ADDRESS]:PORT. Throws ThrownError.
    WebServer(const std::string& where, std::map<std::string, Document> by_path);

    void publish(const std::string& path, std::shared_ptr<const Spool> content);
    [[nodiscard]] Document find(const std::string& path) const;  // without a type if there is none

    using Clients = std::deque<int>;  // their sockets, the oldest first

private:
    Clients clients_;  // only the server's thread uses it
    mutable std::mutex mutex_;
    std::map<std::string, Document> documents_;
    std::shared_ptr<MHD_Daemon> daemon_;  // last, so that its thread ends first
};

}  // namespace diag::cli
