// A transport that plays a script on virtual time, and a fabric to script it with.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "mad/session.hpp"
#include "model/topology.hpp"

namespace diag::test {

using std::chrono::microseconds;

struct Sent {
    Address to;
    std::vector<std::uint8_t> mad;
    Instant at;
    unsigned retries;

    [[nodiscard]] std::uint64_t read(Field field) const { return get(mad, field); }
    [[nodiscard]] MadClass mad_class() const { return get_as<MadClass>(mad, mad_field::mad_class); }
    [[nodiscard]] std::uint64_t attribute() const { return read(mad_field::attribute); }
    [[nodiscard]] bool is_set() const { return read(mad_field::method) == 2; }
    [[nodiscard]] Bytes payload() const { return Bytes(mad).subspan(payload_offset(mad_class())); }
};

using Answer = std::optional<std::vector<std::uint8_t>>;  // none: it is lost

// A response to `request`. With no payload it echoes the request's.
std::vector<std::uint8_t> answer(const Sent& request, Bytes payload = {}, std::uint16_t status = 0);
std::vector<std::uint8_t> table_answer(const Sent& request, const std::vector<Bytes>& records);

// Like the kernel, it repeats an unanswered request and then reports a timeout. Each agent serves one MAD at a time.
class ScriptedTransport final : public Transport {
public:
    std::function<Answer(const Sent&)> script = [](const Sent& request) { return answer(request); };
    std::function<Duration(const Sent&)> service_time = [](const Sent&) { return microseconds(200); };
    bool has_smi = true;
    bool reports_timeouts = true;

    std::vector<Sent> sent;
    std::set<MadClass> enabled;
    std::size_t deepest_queue = 0;
    std::size_t most_in_flight = 0;

    [[nodiscard]] Instant now() const override { return now_; }
    [[nodiscard]] Duration elapsed() const { return now_ - start; }
    Result<void> enable(MadClass mad_class) override;
    Result<void> send(const Address& to, Bytes mad, milliseconds timeout, unsigned retries) override;
    Result<std::optional<Arrival>> receive(Instant until) override;
    void inject(std::vector<std::uint8_t> mad) { due_.emplace(now_, std::pair(std::move(mad), false)); }

private:
    static constexpr Instant start{seconds(1000)};
    Instant now_ = start;
    std::multimap<Instant, std::pair<std::vector<std::uint8_t>, bool>> due_;
    std::map<std::string, std::vector<Instant>> queues_;
    std::vector<std::uint8_t> current_;
};

LocalPort infiniband_port();

// A session on a scripted transport.
struct Bench {
    explicit Bench(LocalPort port = infiniband_port(), EngineOptions options = {});

    ScriptedTransport& wire;
    Session session;
    Engine& engine = session.engine();
};

// Answers SMPs as a fabric would. Node 0 is the local one, and a node's LID is its index plus 1.
struct FakeFabric {
    Topology truth;
    std::set<NodeIndex> silent;
    std::set<NodeIndex> stopped;  // they do not forward either
    std::uint64_t guid_base = 0;  // sets two fabrics apart

    NodeIndex add(NodeType type, PortNumber ports, const std::string& description);
    void link(PortRef one, PortRef other);  // active, at 4X HDR
    void unlink(PortRef one);
    PortInfo& port_info(PortRef at) { return *truth.port(at).info; }
    [[nodiscard]] std::optional<PortRef> arrival_of(const Address& to) const;
    Answer operator()(const Sent& request) const;
};

}  // namespace diag::test
