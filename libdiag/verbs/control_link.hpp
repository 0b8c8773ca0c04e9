// The TCP connection over which two hosts agree on a test: a line of JSON for each message. It throws ThrownError.
#pragma once

#include "core/files.hpp"
#include "core/value.hpp"
#include "verbs/probe_way.hpp"

namespace diag {

class ControlLink {
public:
    explicit ControlLink(FileDescriptor socket) : socket_(std::move(socket)) {}
    static ControlLink connect_to(const IpAddress& address, std::uint16_t port, Instant deadline);

    void send(const Value& message);
    // It fails with Cause::timeout at the deadline, and with Cause::io if the peer has closed.
    Value receive(Instant deadline);

    // Ends a `receive` on another thread.
    void shut_down() const;

private:
    FileDescriptor socket_;
    std::string pending_;
};

class ControlListener {
public:
    // It listens on every address. `own` are preferred to another listener's on this machine.
    ControlListener(std::uint16_t port, const std::vector<IpAddress>& own);

    std::optional<std::pair<ControlLink, IpAddress>> accept_until(Instant end);

private:
    std::vector<FileDescriptor> sockets_;
};

}  // namespace diag
