#include "verbs/sidr.hpp"
#include "host/device_files.hpp"

#include <fcntl.h>
#include <rdma/rdma_cma.h>

#include <map>
#include <memory>

namespace diag {
namespace {

constexpr std::uint16_t unused_service = 9;
constexpr std::size_t max_open = 512;
constexpr milliseconds resolving_time{3500};  // ARP gives up after three seconds

class Asker {
public:
    Asker(const std::vector<ProbeWay>& ways, milliseconds wait, std::vector<SidrResult>& results)
        : ways_(ways), wait_(wait), results_(results) {
        rdma_event_channel* channel = rdma_create_event_channel();
        if (channel == nullptr) {
            const Error error = system_error("opening rdma_cm", errno);
            const Result<void> opened = try_rdma_cm_file(Sysfs());
            fail(opened ? error : opened.error().in("opening rdma_cm"));
        }
        channel_.reset(channel, rdma_destroy_event_channel);
        fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    }

    void run(unsigned count, Pacer& pacer) {
        const std::size_t total = ways_.size() * count;
        for (std::size_t begun = 0; begun < total || !open_.empty();) {
            const bool may_begin = begun < total && open_.size() < max_open && ready_.empty();
            if (may_begin) begin(begun++ % ways_.size());
            pollfd watched{channel_->fd, POLLIN, 0};
            const Instant idle = may_begin ? Clock::now() : Clock::now() + milliseconds(50);
            poll_until({&watched, 1}, ready_.empty() ? idle : pacer.next());

            // Take the events before checking deadlines, so that a pause of this process is not a timeout.
            const Instant looked = Clock::now();
            take_events();
            std::erase_if(open_, [&](const auto& each) { return each.second.deadline < looked; });

            if (ready_.empty() || Clock::now() < pacer.next()) continue;
            pacer.take();
            send(ready_.back());
            ready_.pop_back();
        }
    }

private:
    struct Request {
        std::shared_ptr<rdma_cm_id> id;
        std::size_t way;
        Instant deadline = Instant::max();  // the kernel ends the steps before the sending
        Instant sent{};
    };

    void give_up(rdma_cm_id* id, std::string_view step, int error_number) {
        results_[open_.at(id).way].error = system_error(step, error_number);
        open_.erase(id);
    }

    void begin(std::size_t index) {
        const ProbeWay& way = ways_[index];
        rdma_cm_id* id = nullptr;
        if (rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_UDP) != 0)
            fail(system_error("creating an rdma_cm identifier", errno));
        open_.emplace(id, Request{{id, rdma_destroy_id}, index});
        std::uint8_t tos = way.traffic_class;
        if (tos != 0 && rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) != 0)
            return give_up(id, "setting the traffic class", errno);
        sockaddr_storage from = socket_address(way.from, 0, way.netdev);
        sockaddr_storage to = socket_address(way.to, unused_service, way.netdev);
        if (rdma_resolve_addr(id, reinterpret_cast<sockaddr*>(&from), reinterpret_cast<sockaddr*>(&to),
                              static_cast<int>(resolving_time.count())) != 0)
            give_up(id, "resolving the address", errno);
    }

    void send(rdma_cm_id* id) {
        const auto entry = open_.find(id);
        if (entry == open_.end()) return;
        Request& request = entry->second;
        rdma_conn_param parameters{};
        request.sent = Clock::now();
        if (rdma_connect(id, &parameters) != 0) return give_up(id, "sending through rdma_cm", errno);
        request.deadline = Clock::now() + wait_;
        ++results_[request.way].sent;
    }

    void take_events() {
        for (rdma_cm_event* event = nullptr; rdma_get_cm_event(channel_.get(), &event) == 0;) {
            const rdma_cm_event copy = *event;
            rdma_ack_cm_event(event);
            if (open_.contains(copy.id)) advance(copy);
        }
    }

    void advance(const rdma_cm_event& event) {
        const Request& request = open_.at(event.id);
        SidrResult& result = results_[request.way];
        if (event.event == RDMA_CM_EVENT_ADDR_RESOLVED) {
            if (rdma_resolve_route(event.id, static_cast<int>(resolving_time.count())) != 0)
                give_up(event.id, "resolving the route", errno);
            return;
        }
        if (event.event == RDMA_CM_EVENT_ROUTE_RESOLVED) return ready_.push_back(event.id);

        // A positive status comes from the peer, and a negative one from the local kernel.
        if (event.event == RDMA_CM_EVENT_ESTABLISHED || (event.event == RDMA_CM_EVENT_UNREACHABLE && event.status > 0))
            result.round_trips.push_back(Clock::now() - request.sent);
        else if (event.event == RDMA_CM_EVENT_ADDR_ERROR && event.status == -ETIMEDOUT)
            ++result.unresolved;
        else if (event.event != RDMA_CM_EVENT_UNREACHABLE)
            return give_up(event.id, rdma_event_str(event.event), event.status < 0 ? -event.status : EIO);
        open_.erase(event.id);
    }

    const std::vector<ProbeWay>& ways_;
    milliseconds wait_;
    std::vector<SidrResult>& results_;
    std::shared_ptr<rdma_event_channel> channel_;
    std::map<rdma_cm_id*, Request> open_;
    std::vector<rdma_cm_id*> ready_;  // resolved, and waiting for their turn
};

}  // namespace

std::vector<SidrResult> ask_kernels(const std::vector<ProbeWay>& ways, unsigned count, milliseconds wait,
                                    Pacer& pacer) {
    std::vector<SidrResult> results(ways.size());
    if (ways.empty()) return results;
    const auto outcome = capture([&] { Asker(ways, wait, results).run(count, pacer); });
    if (!outcome) results.assign(ways.size(), {.error = outcome.error()});
    return results;
}

}  // namespace diag
