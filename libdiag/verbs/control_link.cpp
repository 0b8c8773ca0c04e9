#include "verbs/control_link.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "core/json.hpp"

namespace diag {
namespace {

constexpr std::size_t max_control_message = std::size_t{256} << 10;

void set_option(int fd, int level, int name, int value = 1) { setsockopt(fd, level, name, &value, sizeof value); }

FileDescriptor stream_socket(const IpAddress& family) {
    return FileDescriptor(socket(family.is_ipv4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// A host that has lost its power closes nothing, and is given up after half a minute.
void tune(int fd) {
    set_option(fd, IPPROTO_TCP, TCP_NODELAY);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 4);
}

void await_socket(int fd, short events, Instant deadline) {
    pollfd watched{fd, events, 0};
    while (!poll_until({&watched, 1}, std::min(deadline, Clock::now() + seconds(60)))) {
        if (Clock::now() >= deadline) fail({Cause::timeout, "it does not answer over TCP"});
    }
}

}  // namespace

ControlLink ControlLink::connect_to(const IpAddress& address, std::uint16_t port, Instant deadline) {
    const std::string subject = "TCP port " + std::to_string(port);
    FileDescriptor fd = stream_socket(address);
    const sockaddr_storage to = socket_address(address, port, "");
    if (!fd || (connect(fd.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0 && errno != EINPROGRESS))
        fail(system_error(subject, errno));
    await_socket(fd.get(), POLLOUT, deadline);

    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) fail(system_error(subject, error));

    tune(fd.get());
    return ControlLink(std::move(fd));
}

void ControlLink::send(const Value& message) {
    const std::string text = to_json(message, JsonLayout::one_line);
    const Instant deadline = Clock::now() + seconds(10);

    for (std::string_view rest = text; !rest.empty();) {
        await_socket(socket_.get(), POLLOUT, deadline);
        const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN) fail({Cause::io, "it has closed the connection"});
        rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
}

Value ControlLink::receive(Instant deadline) {
    std::array<char, 4096> piece{};
    while (pending_.find('\n') == std::string::npos) {
        if (pending_.size() > max_control_message) fail({Cause::bad_reply, "its message is too long"});

        await_socket(socket_.get(), POLLIN, deadline);
        const ssize_t size = recv(socket_.get(), piece.data(), piece.size(), 0);
        if (size == 0 || (size < 0 && errno != EAGAIN)) fail({Cause::io, "it has closed the connection"});
        pending_.append(piece.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    }

    const std::size_t length = pending_.find('\n') + 1;
    auto message = parse_json(std::string_view(pending_).substr(0, length));
    pending_.erase(0, length);
    if (!message) fail({Cause::bad_reply, "its message is not understood"});
    return std::move(*message);
}

void ControlLink::shut_down() const { shutdown(socket_.get(), SHUT_RDWR); }

ControlListener::ControlListener(std::uint16_t port, const std::vector<IpAddress>& own) {
    std::vector<IpAddress> addresses = own;
    addresses.insert(addresses.end(), {Gid{}, parse_gid("0.0.0.0").value_or(Gid{})});

    for (const IpAddress& address : addresses) {
        FileDescriptor fd = stream_socket(address);
        set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR);
        set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT);
        if (!address.is_ipv4()) set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY);

        const sockaddr_storage local = socket_address(address, port, "");
        if (bind(fd.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0 &&
            listen(fd.get(), SOMAXCONN) == 0) {
            sockets_.push_back(std::move(fd));
        } else if (&address == &addresses.back()) {
            fail(system_error("listening on TCP port " + std::to_string(port), errno));
        }
    }
}

std::optional<std::pair<ControlLink, IpAddress>> ControlListener::accept_until(Instant end) {
    std::vector<pollfd> watched;
    for (const FileDescriptor& each : sockets_) watched.push_back({each.get(), POLLIN, 0});
    if (!poll_until(watched, end)) return std::nullopt;

    for (const pollfd& each : watched) {
        sockaddr_storage from{};
        socklen_t size = sizeof from;
        FileDescriptor fd(each.revents == 0 ? -1
                                            : accept4(each.fd, reinterpret_cast<sockaddr*>(&from), &size,
                                                      SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (!fd) continue;

        tune(fd.get());
        return std::pair(ControlLink(std::move(fd)),
                         address_in(reinterpret_cast<const sockaddr*>(&from)).value_or(IpAddress{}));
    }

    // Without a free descriptor the socket stays readable.
    std::this_thread::sleep_for(milliseconds(10));
    return std::nullopt;
}

}  // namespace diag
