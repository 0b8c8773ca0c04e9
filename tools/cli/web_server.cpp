#include "cli/web_server.hpp"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>

#include <new>

#include "cli/command_line.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

using Outcome = decltype(MHD_queue_response(nullptr, 0, nullptr));  // its type differs by version

constexpr unsigned most_connections = 128;
constexpr unsigned idle_seconds = 10;
constexpr std::size_t most_request_bytes = 32768;

FileDescriptor listen_at(const std::string& where) {
    const std::size_t colon = where.rfind(':');
    const std::uint64_t port = number_in(where.substr(colon + 1), 1, UINT16_MAX, "the port of --listen");
    std::string host = colon == std::string::npos || colon == 0 ? "127.0.0.1" : where.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    addrinfo wanted{};
    wanted.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); error != 0)
        fail({Cause::bad_input, "--listen: " + quote(host) + ": " + gai_strerror(error)});
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    FileDescriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int on = 1;
    if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0)
        fail(system_error("listening at " + printable(where), errno));
    return listener;
}

// Slow clients must not keep a scrape out, so a new one takes the place of the oldest.
void note_client(void* all, MHD_Connection* connection, void** /*state*/,
                 MHD_ConnectionNotificationCode event) noexcept {
    WebServer::Clients& clients = *static_cast<WebServer::Clients*>(all);
    const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) return static_cast<void>(std::erase(clients, socket));

    if (clients.size() == most_connections) {
        shutdown(clients.front(), SHUT_RDWR);
        clients.pop_front();
    }
    clients.push_back(socket);
}

ssize_t read_more(void* reader, std::uint64_t /*position*/, char* buffer, std::size_t size) {
    // An exception must not pass through the server's C code.
    try {
        const std::size_t filled = static_cast<SpoolReader*>(reader)->read({buffer, size});
        return filled == 0 ? MHD_CONTENT_READER_END_WITH_ERROR : static_cast<ssize_t>(filled);
    } catch (const std::bad_alloc&) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
}

Outcome respond(MHD_Connection* connection, unsigned status, const WebServer::Document& document) {
    const auto forget = +[](void* reader) { delete static_cast<SpoolReader*>(reader); };
    MHD_Response* response = MHD_create_response_from_callback(document.content->size, 65536, read_more,
                                                               new SpoolReader(document.content), forget);
    for (const auto& [name, value] : {std::pair{"Content-Type", document.type},
                                      {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Allow", "GET, HEAD"}})
        MHD_add_response_header(response, name, value);
    const Outcome outcome = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return outcome;
}

Outcome answer(void* server, MHD_Connection* connection, const char* path, const char* method, const char* /*version*/,
               const char* /*body*/, std::size_t* /*body_size*/, void** /*state*/) noexcept try {
    const auto refuse = [&](unsigned status, const char* why) {
        return respond(connection, status, {"text/plain", spool_of(why)});
    };
    if (std::string_view(method) != "GET" && std::string_view(method) != "HEAD")
        return refuse(405, "This service is read-only.\n");

    WebServer::Document document = static_cast<const WebServer*>(server)->find(path);
    if (document.type == nullptr) return refuse(404, "There are /, /metrics and /findings.json.\n");
    if (document.make) {
        const char* ports = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "ports");
        document.content = spool_of(document.make(ports == nullptr ? "" : ports));
    }
    return document.content ? respond(connection, 200, document) : refuse(503, "The first sample is being taken.\n");
} catch (const std::bad_alloc&) {
    return MHD_NO;
}

}  // namespace

WebServer::WebServer(const std::string& where, std::map<std::string, Document> by_path)
    : documents_(std::move(by_path)) {
    const FileDescriptor listener = listen_at(where);
    MHD_Daemon* daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, nullptr, nullptr, answer, this, MHD_OPTION_LISTEN_SOCKET,
                         fcntl(listener.get(), F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT, 2 * most_connections,
                         MHD_OPTION_NOTIFY_CONNECTION, note_client, &clients_, MHD_OPTION_CONNECTION_TIMEOUT,
                         idle_seconds, MHD_OPTION_CONNECTION_MEMORY_LIMIT, most_request_bytes, MHD_OPTION_END);
    if (daemon == nullptr) fail(system_error("starting the web server", errno));
    daemon_.reset(daemon, MHD_stop_daemon);
}

void WebServer::publish(const std::string& path, std::shared_ptr<const Spool> content) {
    const std::scoped_lock lock(mutex_);
    documents_.at(path).content.swap(content);
}

WebServer::Document WebServer::find(const std::string& path) const {
    const std::scoped_lock lock(mutex_);
    const auto found = documents_.find(path);
    return found == documents_.end() ? Document{nullptr} : found->second;
}

}  // namespace diag::cli
