// Takes load from the peers that are allowed to send it, on threads of its own.
#pragma once

#include <list>
#include <thread>

#include "verbs/control_link.hpp"
#include "workflows/load/load_host.hpp"

namespace diag {

// A caller needs one of the addresses, or the token.
struct LoadAccess {
    std::set<IpAddress> addresses{};
    std::string token{};
};

class LoadServer {
public:
    // Throws ThrownError if it cannot listen.
    LoadServer(LoadHost& host, LoadAccess access, std::uint16_t port);
    LoadServer(const LoadServer&) = delete;
    LoadServer& operator=(const LoadServer&) = delete;
    ~LoadServer();

    [[nodiscard]] bool has_callers() const { return admitted_ > 0; }
    [[nodiscard]] bool has_heard_from(const std::string& host) const;
    [[nodiscard]] std::uint64_t pairs_served() const { return pairs_served_; }

private:
    struct Caller {
        ControlLink link;
        IpAddress address;
        std::atomic<bool> is_done = false;
        std::thread thread{};
    };

    void accept_callers();
    void talk_to(Caller& caller);
    void serve_pair(ControlLink& link, const LoadRequest& request);

    LoadHost& host_;
    LoadAccess access_;
    ControlListener listener_;
    std::list<Caller> callers_;  // only the accepting thread uses it, and then the destructor
    mutable std::mutex mutex_;
    std::set<std::string> heard_from_;
    std::atomic<int> admitted_ = 0;
    std::atomic<std::uint64_t> pairs_served_ = 0;
    std::atomic<bool> is_stopping_ = false;
    std::thread acceptor_;
};

}  // namespace diag
