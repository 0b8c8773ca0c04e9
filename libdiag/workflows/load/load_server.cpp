#include "workflows/load/load_server.hpp"

namespace diag {
namespace {

constexpr std::size_t most_callers = 768;  // within the usual limit on descriptors
constexpr std::size_t max_heard = 65536;

std::vector<IpAddress> rail_addresses(const std::vector<Rail>& rails) {
    std::vector<IpAddress> addresses;
    for (const Rail& rail : rails) {
        for (const GidEntry& entry : rail.gids) addresses.push_back(entry.gid);
    }
    return addresses;
}

// The time that it takes does not tell how much was right.
bool is_the_token(const std::string& given, const std::string& token) {
    unsigned difference = given.size() == token.size() ? 0 : 1;
    for (std::size_t at = 0; at < std::min(given.size(), token.size()); ++at)
        difference |= static_cast<unsigned char>(given[at] ^ token[at]);
    return difference == 0 && !token.empty();
}

LoadRequest request_from(ControlLink& link, Instant deadline) {
    LoadRequest request;
    unpack(link.receive(deadline), request);
    return request;
}

}  // namespace

LoadServer::LoadServer(LoadHost& host, LoadAccess access, std::uint16_t port)
    : host_(host),
      access_(std::move(access)),
      listener_(port, rail_addresses(host.rails)),
      acceptor_([this] { accept_callers(); }) {}

LoadServer::~LoadServer() {
    is_stopping_ = true;
    acceptor_.join();

    for (Caller& caller : callers_) caller.link.shut_down();
    for (Caller& caller : callers_) caller.thread.join();
}

bool LoadServer::has_heard_from(const std::string& host) const {
    const std::lock_guard lock(mutex_);
    return heard_from_.contains(host);
}

void LoadServer::accept_callers() {
    while (!is_stopping_) {
        auto accepted = listener_.accept_until(Clock::now() + milliseconds(100));
        std::erase_if(callers_, [](Caller& caller) {
            if (caller.is_done) caller.thread.join();
            return !caller.thread.joinable();
        });
        if (!accepted || callers_.size() >= most_callers) continue;

        Caller& caller = callers_.emplace_back(std::move(accepted->first), accepted->second);
        try {
            caller.thread = std::thread([this, &caller] { talk_to(caller); });
        } catch (const std::system_error&) {
            callers_.pop_back();  // it sees its connection close
        }
    }
}

void LoadServer::talk_to(Caller& caller) {
    bool is_admitted = false;
    const auto talked = capture([&] {
        LoadRequest request = request_from(caller.link, Clock::now() + seconds(5));
        if (!access_.addresses.contains(caller.address) && !is_the_token(request.token, access_.token))
            fail({Cause::no_access, "it takes no load from " + ip_address_of(caller.address) +
                                        (request.token.empty() ? "" : " with this token")});

        is_admitted = true;
        ++admitted_;
        for (; request.kind == LoadRequest::Kind::hello; request = request_from(caller.link, Instant::max())) {
            LoadReply reply{.best_gbps = host_.best_gbps()};
            for (std::size_t rail = 0; rail < host_.rails.size(); ++rail) reply.rails.push_back(host_.end(rail));
            caller.link.send(pack(reply));

            const std::lock_guard lock(mutex_);
            if (heard_from_.size() < max_heard) heard_from_.insert(request.host.substr(0, 255));
        }
        serve_pair(caller.link, request);
    });

    if (!talked) static_cast<void>(capture([&] { caller.link.send(pack(LoadReply{talked.error()})); }));
    caller.link.shut_down();
    admitted_ -= is_admitted ? 1 : 0;
    caller.is_done = true;
}

void LoadServer::serve_pair(ControlLink& link, const LoadRequest& request) {
    const milliseconds length(request.order.duration_ms);
    const std::size_t count = request.address.qps.size();
    if (request.kind != LoadRequest::Kind::connect || count == 0 || count > max_connections ||
        length > max_load_duration)
        fail({Cause::bad_input, "the request is beyond what it serves"});

    // The pair before may be just about to end.
    LoadPort& port = host_.port(request.rail);
    const std::unique_lock lock(port.in_use, seconds(1));
    if (!lock) fail({Cause::busy, port.rail.port.label() + " is busy with another pair"});

    LoadConnections connections(port, count, request.settings);
    connections.connect(request.address);
    link.send(pack(LoadReply{.address = connections.address()}));

    const LoadRequest next = request_from(link, Clock::now() + (2 * length) + seconds(60));
    host_.note_gbps(next.gbps);
    const LoadFigures figures = measure_load(connections, request.order);
    host_.note_gbps(figures.gbps);

    ++pairs_served_;
    link.send(pack(LoadReply{.figures = figures}));
}

}  // namespace diag
