#include "diag/connection.hpp"

#include <fmt/format.h>

#include <map>

#include "api/state.hpp"
#include "core/config.hpp"
#include "query/counters/counter_query.hpp"
#include "query/counters/sweep.hpp"
#include "query/discover/discovery.hpp"

namespace diag {
inline namespace v1 {
namespace {

Result<Destination> destination_of(const Target& target) {
    switch (target.kind) {
        case Target::Kind::local: break;
        case Target::Kind::lid: return parse_destination(std::to_string(target.number), Notation::lid);
        case Target::Kind::gid: return parse_destination(target.text, Notation::gid);
        case Target::Kind::route: return parse_destination(target.text, Notation::route);
        case Target::Kind::guid: return parse_destination(to_string(Guid{target.number}), Notation::guid);
    }
    return Destination(ThisPort{});
}

bool is_there(const Result<void>& outcome) {
    if (!outcome && outcome.error().cause != Cause::unsupported) fail(outcome.error());
    return static_cast<bool>(outcome);
}

class Batch {
public:
    Batch(Session& session, Sysfs& sysfs) : session_(session), sysfs_(sysfs) {}

    Task<> send(const RawGet& get, RawAnswer& answer) {
        const Result<Request> request = co_await request_for(get);
        Result<Reply> reply = request ? Result<Reply>(Reply{}) : request.error();
        if (request) reply = co_await session_.engine().ask(*request);
        if (!reply) {
            answer.failure = api::failure_of(reply.error());
            co_return;
        }
        answer.status = status_of(reply->mad);
        const Bytes payload = reply->payload();
        const std::size_t size = std::min(payload.size(), spec_of(reply->mad_class()).payload_size);
        answer.payload.assign(payload.begin(), payload.begin() + static_cast<std::ptrdiff_t>(size));
    }

private:
    Task<Result<Request>> request_for(const RawGet& get) {
        Request request{.mad_class = static_cast<MadClass>(get.mad_class),
                        .attribute = {get.attribute, "the attribute"},
                        .modifier = get.modifier,
                        .component_mask = get.component_mask,
                        .oui = get.oui,
                        .any_status = true};

        const std::size_t room = spec_of(request.mad_class).payload_size;
        if (get.payload.size() > room)
            co_return Error{Cause::bad_input,
                            fmt::format("class 0x{:02x} has room for {} bytes of payload", get.mad_class, room)};
        copy_from(get.payload, 0, request.payload);

        const auto address = co_await address_for(get.to, request.mad_class);
        if (!address) co_return address.error();
        request.to = *address;
        if (is_smp(request.mad_class))
            request.mad_class = address->route ? MadClass::subnet_directed : MadClass::subnet;
        co_return request;
    }

    Task<Result<Address>> address_for(const Target& target, MadClass mad_class) {
        if (target.kind == Target::Kind::local && mad_class == MadClass::administration)
            co_return session_.sa_address();
        if (target.kind == Target::Kind::local && is_smp(mad_class)) co_return Address{.route = DirectedRoute()};
        if (target.kind == Target::Kind::route && !is_smp(mad_class))
            co_return Error{Cause::bad_input, "only subnet management goes by directed route"};
        // A GUID costs a path record, so it is looked up once.
        const std::tuple key(target.kind, target.number, target.text);
        if (known_.contains(key)) co_return known_.at(key);
        const auto destination = destination_of(target);
        if (!destination) co_return destination.error();
        const auto address = co_await diag::resolve(session_, sysfs_, *destination);
        co_return known_.emplace(key, address).first->second;
    }

    Session& session_;
    Sysfs& sysfs_;
    std::map<std::tuple<Target::Kind, std::uint64_t, std::string>, Result<Address>> known_;
};

}  // namespace

Connection::State::State(const std::string& sysfs_root, PortSelector selector)
    : sysfs({.root = sysfs_root}),
      access{sysfs, std::move(selector)},
      port(choose_port(sysfs, access.selector, Purpose::local).or_throw()) {}

Session& Connection::State::begin_call() {
    if (!session) session = access.open(port);
    session->engine().forget_silent_agents();
    return *session;
}

Connection::Connection(const std::string& device, unsigned port, const std::string& sysfs_root)
    : state_(std::make_unique<State>(
          sysfs_root, PortSelector{device, port == 0 ? std::nullopt : std::optional(api::port_number(port))})) {}

Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

void Connection::set_timeout(std::chrono::milliseconds timeout) {
    if (timeout.count() < 1 || std::cmp_greater(timeout.count(), max_timeout_ms))
        fail({Cause::bad_input, fmt::format("a timeout must be from 1 to {} ms", max_timeout_ms)});
    state_->access.engine.timeout = timeout;
    state_->session.reset();
}

void Connection::set_m_key(std::uint64_t key) {
    state_->access.engine.keys.m_key = key;
    state_->session.reset();
}

void Connection::set_sa_key(std::uint64_t key) {
    state_->access.engine.keys.sa_key = key;
    state_->session.reset();
}

RdmaPort Connection::port() const { return api::port_of(state_->port); }

bool Connection::has_smi() {
    Session& session = state_->begin_call();
    return is_there(session.run(session.check_smi()));
}

bool Connection::has_gsi() { return is_there(state_->begin_call().transport().enable(MadClass::performance)); }

PortAddress Connection::resolve(const Target& target) {
    Session& session = state_->begin_call();
    const Destination destination = destination_of(target).or_throw();
    const PortAddresses found = session.run(find_addresses(session, state_->sysfs, destination)).or_throw();
    PortAddress address{{}, {}, found.lmc, found.port};
    if (found.gid) address.gid = to_string(*found.gid);
    const auto lid = is_local(destination, state_->port) ? state_->port.usable_lid() : found.lid;
    if (lid && lid->is_unicast()) address.lid = lid->value;
    return address;
}

std::vector<PortCounter> Connection::read_counters(const Target& target, std::optional<unsigned> port) {
    Session& session = state_->begin_call();
    const auto number = port ? std::optional(api::port_number(*port)) : std::nullopt;
    const LocalCounters read =
        session.run(read_port_counters(session, state_->sysfs, destination_of(target).or_throw(), number)).or_throw();
    return api::counters_of(read.standard, read.driver);
}

std::vector<PortReading> Connection::read_all_counters(const Fabric& fabric) {
    Session& session = state_->begin_call();
    session.check_routable().or_throw();
    const Topology& topology = fabric.state_->topology;

    std::vector<PortReading> readings;
    const CounterSink deliver = [&](PortRef at, const Result<CounterSet>& counters) {
        PortReading& reading = readings.emplace_back(PortReading{at.node, at.port, {}, {}});
        if (counters) {
            reading.counters = api::counters_of(*counters);
        } else {
            reading.failure = api::failure_of(counters.error());
        }
    };

    auto agents = group_by_agent(topology, session.port(), [&](PortRef at) { return is_swept(topology, at); });
    state_->paths.renew(session.port(), wall_now());
    session.run(find_paths(session, topology, agents, &state_->paths));
    session.run(sweep_counters(session.engine(), agents, deliver));

    std::ranges::sort(readings, {}, [](const PortReading& each) { return std::pair(each.node, each.port); });
    return readings;
}

Fabric Connection::discover() {
    Session& session = state_->begin_call();
    return Fabric(std::make_shared<Fabric::State>(session.run(diag::discover(session)).or_throw()));
}

std::vector<RawAnswer> Connection::get(const std::vector<RawGet>& requests) {
    Session& session = state_->begin_call();
    Batch batch(session, state_->sysfs);
    std::vector<RawAnswer> answers(requests.size());
    session.run(for_each_index(requests.size(), agents_at_once,
                               [&](std::size_t at) { return batch.send(requests[at], answers[at]); }));
    return answers;
}

}  // namespace v1
}  // namespace diag
