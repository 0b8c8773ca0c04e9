#include "mad/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace diag {
namespace {

constexpr unsigned most_redirects = 3;

constexpr milliseconds soonest_overdue{4};
constexpr milliseconds heartbeat_period{100};
constexpr unsigned timeouts_for_a_table = 30;

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::size_t shortest_answer(MadClass mad_class) {
    const MadClassSpec& spec = spec_of(mad_class);
    return spec.payload_offset + (spec.rmpp ? 0 : spec.payload_size);
}

Error agent_is_silent() { return {Cause::timeout, "the agent has stopped answering"}; }

}  // namespace

std::size_t AgentKey::Hash::operator()(const AgentKey& key) const {
    std::size_t hash = key.address.lid.value * 256U + static_cast<unsigned>(key.mad_class);
    if (key.address.gid) hash ^= key.address.gid->guid().value;
    if (key.address.route) {
        for (const PortNumber port : key.address.route->hops()) hash = hash * 1000003 + port;
    }
    return hash;
}

Scheduler::Scheduler(Transport& transport, EngineOptions engine_options)
    : options(std::move(engine_options)),
      transport_(transport),
      kinds_{Kind{.window = std::max(options.smp_window, 1U)}, Kind{.window = std::max(options.gmp_window, 1U)}} {}

void Scheduler::submit(Exchange& exchange) {
    const Request& request = exchange.request_;
    const Address& to = request.to;
    const Address place{.route = to.route, .lid = to.lid, .gid = to.lid.value == 0 ? to.gid : std::nullopt};
    auto& [key, agent] = *agents_.try_emplace(AgentKey{request.mad_class, place}).first;
    if (agent.key == nullptr) agent.way = way_to(to);
    agent.key = &key;
    ++agent.exchanges;
    exchange.agent_ = &agent;
    if (agent.given_up && !request.insist) {
        finish(exchange, agent_is_silent());
    } else if (request.delay > Duration{}) {
        backing_off_.emplace(now() + request.delay, &exchange);
    } else {
        enqueue(exchange);
    }
}

void Scheduler::withdraw(Exchange& exchange) {
    if (exchange.agent_ != nullptr) detach(exchange);
    std::erase(finished_, &exchange);
}

void Scheduler::forget_silent_agents() {
    for (auto next = agents_.begin(); next != agents_.end();) {
        AgentState& agent = (next++)->second;
        agent.given_up = false;
        review(agent);
    }
    revive(here_);
}

void Scheduler::abandon(MadClass mad_class, const Error& error) {
    for (auto next = agents_.begin(); next != agents_.end();) {
        AgentState& agent = (next++)->second;
        if (agent.key->mad_class == mad_class) fail_exchanges_of(agent, error);
    }
}

void Scheduler::step() {
    if (now() >= deadline) fail_everything({Cause::deadline, "the deadline passed before an answer came"});
    if (finished_.empty()) send_what_fits();
    if (finished_.empty()) poll_transport();
    if (heartbeat && now() >= next_heartbeat_) {
        next_heartbeat_ = now() + heartbeat_period;
        heartbeat();
    }
    while (!finished_.empty()) {
        Exchange* exchange = finished_.front();
        finished_.pop_front();
        std::exchange(exchange->waiter_, {}).resume();
    }
}

// An agent answers in order, so whatever was sent before its latest answer no longer sits in its queue. Second copies
// may fill that queue to twice the window.
bool Scheduler::has_room(const AgentState& agent) const {
    if (agent.waiting.empty()) return false;
    const auto load = std::ranges::count_if(
        agent.open, [&](std::uint32_t transaction) { return attempts_.at(transaction).order > agent.last_answered; });
    const unsigned window = spec_of(agent.key->mad_class).window;
    return std::cmp_less(load, agent.waiting.front()->copies_ > 0 ? 2 * window : window);
}

Duration Scheduler::time_allowed(const Request& request) const {
    if (request.method != Method::get_table)
        return std::min<Duration>(request.time_limit, options.timeout * (options.retries + 1));
    // A busy subnet administrator must leave time for whatever is to be done without its answer.
    return std::min<Duration>(options.timeout * timeouts_for_a_table, (deadline - now()) / 2);
}

Duration Scheduler::time_until_overdue(const Exchange& exchange) {
    const std::optional<Duration> usual = kind_of(*exchange.agent_).round_trip;
    if (!usual) return Duration(options.timeout) / 4;
    const Duration first = std::max({Duration(soonest_overdue), 6 * *usual, 2 * exchange.agent_->slowest_answer});
    return std::min<Duration>(first * (1 << (2 * exchange.copies_)), options.timeout);
}

void Scheduler::enqueue(Exchange& exchange) {
    exchange.queued_ = true;
    if (exchange.request_.probe) return kind_of(*exchange.agent_).probes.push_front(&exchange);
    std::list<Exchange*>& waiting = exchange.agent_->waiting;
    waiting.insert(exchange.copies_ > 0 ? waiting.begin() : waiting.end(), &exchange);
    review(*exchange.agent_);
}

// Puts an agent into the rotation if it can send, and forgets it if nothing refers to it.
void Scheduler::review(AgentState& agent) {
    if (agent.in_rotation) return;
    if (has_room(agent)) {
        agent.in_rotation = true;
        std::deque<AgentState*>& rotation = kind_of(agent).rotation;
        rotation.insert(agent.waiting.front()->copies_ > 0 ? rotation.begin() : rotation.end(), &agent);
    } else if (agent.exchanges == 0 && agent.open.empty() && !agent.given_up) {
        agents_.erase(agents_.find(*agent.key));
    }
}

// New kernels hold back all SMPs beyond 128, and their time would run out unsent. Probes get the last places.
bool Scheduler::has_room_for_request(const Kind& kind) const {
    return kind.in_window < kind.window && (&kind != kinds_.data() || kind.open < 112);
}

bool Scheduler::has_room_for_probe(const Kind& kind) const {
    return kind.in_window < 2 * kind.window && (&kind != kinds_.data() || kind.open < 127);
}

bool Scheduler::may_send() const { return options.mads_per_second == 0 || now() >= next_send_; }

void Scheduler::send_what_fits() {
    for (Kind& kind : kinds_) {
        explain_overdue(kind);
        while (has_room_for_request(kind) && !kind.rotation.empty() && kind.probes.empty() && may_send()) {
            AgentState& agent = *kind.rotation.front();
            kind.rotation.pop_front();
            send_next_of(agent);
        }

        // Probe only if the window is full: otherwise the second copies go out, and reveal as much.
        const bool is_stalled =
            kind.in_window >= kind.window && kind.unexplained.size() >= kind.window && !kind.rotation.empty();
        if (is_stalled && kind.answered_get && !kind.probing &&
            attempts_.at(kind.unexplained.back()).order > kind.last_answered)
            probes_.add(probe(kind));

        while (has_room_for_probe(kind) && !kind.probes.empty() && may_send()) {
            Exchange& exchange = *kind.probes.front();
            kind.probes.pop_front();
            exchange.queued_ = false;
            send(exchange);
        }
    }
}

void Scheduler::send_next_of(AgentState& agent) {
    Way* stop = nullptr;
    for (Way* way = agent.way; way != nullptr; way = way->parent) {
        if (way->state != Way::State::open) stop = way;
    }

    if (stop != nullptr && stop->state == Way::State::blocked) return stop->parked.push_back(&agent);
    if (stop != nullptr) {
        fail_exchanges_of(agent, {Cause::timeout, "the node at route " + to_string(stop->route) +
                                                      ", on the way there, has stopped answering"});
    } else if (has_room(agent)) {
        Exchange& exchange = *agent.waiting.front();
        agent.waiting.pop_front();
        exchange.queued_ = false;
        send(exchange);
    }

    agent.in_rotation = false;
    review(agent);
}

void Scheduler::send(Exchange& exchange) {
    const Request& request = exchange.request_;
    const bool first = exchange.copies_ == 0;
    // The kernel repeats a Get. A Set goes out once: nobody knows whether an unanswered one took effect. So does a
    // request for a table, which the subnet administrator would build again for each repeat.
    const unsigned retries = first && request.method == Method::get ? options.retries : 0;
    if (first) exchange.allowed_ = time_allowed(request);
    const Duration allowed = first ? exchange.allowed_ : Duration(options.timeout);
    const auto timeout =
        std::clamp(std::chrono::ceil<milliseconds>(allowed / (retries + 1)), milliseconds(1), milliseconds(INT32_MAX));

    const auto transaction = static_cast<std::uint32_t>(++sends_);
    if (options.log.shows(Log::Level::debug)) {
        options.log.write(Log::Level::debug,
                          fmt::format("send {}: {}, modifier {}", transaction, to_string(request), request.modifier));
    }

    Keys keys = options.keys;
    if (find_m_key && is_smp(request.mad_class)) keys.m_key = find_m_key(request.to).value_or(keys.m_key);
    const auto sent = transport_.send(request.to, encode(request, transaction, keys), timeout, retries);
    if (!sent) return finish(exchange, sent.error());

    ++statistics.sent;
    statistics.asked_again += first ? 0 : 1;
    const Instant start = now();
    if (exchange.started_ == Instant{}) exchange.started_ = start;
    // A wait is never shorter than a millisecond, so that much may be caught up.
    if (options.mads_per_second != 0)
        next_send_ = std::max(next_send_, start - milliseconds(2)) + Duration(seconds(1)) / options.mads_per_second;
    // The kernel reports timeouts, but not failed sends.
    const Duration backstop =
        allowed + (request.time_limit == Duration::max() ? Duration(options.timeout) : Duration{});

    const Attempt fresh{&exchange, exchange.agent_, sends_, start, start + backstop, {}, first};
    Attempt& attempt = attempts_.emplace(transaction, fresh).first->second;
    attempt.agent->open.push_back(transaction);
    ++kind_of(*attempt.agent).in_window;
    ++kind_of(*attempt.agent).open;
    // The subnet administrator is slow when it is busy, so it never gets an early second copy.
    const bool is_patient = request.mad_class == MadClass::administration;
    set_timer(transaction, attempt, is_patient ? attempt.give_up : start + time_until_overdue(exchange));
    ++exchange.copies_;
}

void Scheduler::set_timer(std::uint32_t transaction, Attempt& attempt, Instant when) {
    timers_.erase({attempt.timer, transaction});
    attempt.timer = std::min(when, attempt.give_up);
    timers_.emplace(attempt.timer, transaction);
}

Scheduler::Attempt Scheduler::close(std::uint32_t transaction) {
    const Attempt attempt = attempts_.extract(transaction).mapped();
    timers_.erase({attempt.timer, transaction});
    std::erase(attempt.agent->open, transaction);
    Kind& kind = kind_of(*attempt.agent);
    --kind.open;
    if (attempt.in_window) --kind.in_window;
    if (attempt.overdue) std::erase(kind.unexplained, transaction);
    return attempt;
}

void Scheduler::poll_transport() {
    Instant until = heartbeat ? std::min(deadline, next_heartbeat_) : deadline;
    if (!timers_.empty()) until = std::min(until, timers_.begin()->first);
    if (!backing_off_.empty()) until = std::min(until, backing_off_.begin()->first);
    for (const Kind& kind : kinds_) {
        const bool has_turn =
            kind.probes.empty() ? !kind.rotation.empty() && has_room_for_request(kind) : has_room_for_probe(kind);
        if (has_turn) until = std::min(until, next_send_);
    }

    // Nothing is late while its answer may be waiting to be read. The bound keeps a flood of strays from stalling us.
    for (std::size_t left = attempts_.size() + 1; left > 0; --left) {
        const auto arrival = transport_.receive(until);
        if (!arrival) return fail_everything(arrival.error());
        if (!*arrival) break;
        on_arrival(**arrival);
        if (now() < until) return;
    }
    const Instant moment = now();
    while (!timers_.empty() && timers_.begin()->first <= moment) on_timer(timers_.begin()->second);
    while (!backing_off_.empty() && backing_off_.begin()->first <= moment) {
        enqueue(*backing_off_.extract(backing_off_.begin()).mapped());
    }
}

void Scheduler::on_arrival(const Arrival& arrival) {
    const Bytes mad = arrival.mad;
    const auto transaction = get_as<std::uint32_t>(mad, mad_field::transaction);
    const auto found = attempts_.find(transaction);
    if (mad.size() < mad_header_size || found == attempts_.end() ||
        get_as<MadClass>(mad, mad_field::mad_class) != found->second.agent->key->mad_class ||
        (!arrival.timed_out && get(mad, mad_field::is_response) == 0)) {
        ++statistics.strays;
        return;
    }
    if (arrival.timed_out) return on_timeout(transaction);
    if (options.log.shows(Log::Level::debug)) {
        options.log.write(Log::Level::debug, fmt::format("answer {}: status 0x{:04x}", transaction, status_of(mad)));
    }

    const Attempt attempt = close(transaction);
    AgentState& agent = *attempt.agent;
    agent.last_answered = std::max(agent.last_answered, attempt.order);
    agent.given_up = false;
    note_answer(attempt);
    // An answer that took a whole timeout came to the kernel's repeat, and is no measure of the round trip.
    if (const Duration took = now() - attempt.sent; took < options.timeout) {
        agent.slowest_answer = std::max(agent.slowest_answer, took);
        std::optional<Duration>& usual = kind_of(agent).round_trip;
        if (agent.key->mad_class != MadClass::administration) usual = (usual.value_or(took) * 15 + took) / 16;
    }
    if (attempt.exchange != nullptr) {
        on_answer(*attempt.exchange, mad);
    } else {
        review(agent);
    }
}

void Scheduler::on_answer(Exchange& exchange, Bytes mad) {
    const Request& request = exchange.request_;
    const std::uint16_t status = status_of(mad);
    end_round(exchange);
    if ((status & status_busy) != 0) return on_busy(exchange);

    Reply reply{{mad.begin(), mad.end()}};
    const bool whole = mad.size() >= shortest_answer(request.mad_class);
    if ((status & status_redirect) != 0 && whole && !is_smp(request.mad_class)) {
        return on_redirect(exchange, reply.payload());
    }

    if (status != 0 && !request.any_status) return finish(exchange, status_error(request.mad_class, status));
    if (whole && get(mad, mad_field::attribute) == request.attribute.id &&
        (request.is_plausible == nullptr || request.is_plausible(request, reply.payload()))) {
        return finish(exchange, std::move(reply));
    }

    if (request.method != Method::set && exchange.implausible_++ < options.retries) return enqueue(exchange);
    finish(exchange, Error{Cause::bad_reply, "the answer is cut short or garbled"});
}

// A busy agent has done nothing, so even a Set may be repeated.
void Scheduler::on_busy(Exchange& exchange) {
    const Instant again = now() + std::min<Duration>(milliseconds(2 << exchange.busy_), options.timeout);
    if (exchange.busy_ < 16) ++exchange.busy_;
    if (again - exchange.started_ > exchange.allowed_) {
        return finish(exchange, Error{Cause::busy, "the agent stays busy", "Try again later"});
    }
    backing_off_.emplace(again, &exchange);
    review(*exchange.agent_);
}

void Scheduler::on_redirect(Exchange& exchange, Bytes class_port_info) {
    Address& to = exchange.request_.to;
    const Lid lid{get_as<std::uint16_t>(class_port_info, {224, 16})};
    Gid gid;
    copy_from(class_port_info, 8, gid.bytes);
    if (exchange.redirects_++ >= most_redirects || (lid.value != 0 && !lid.is_unicast())) {
        return finish(exchange, Error{Cause::bad_reply, "its redirects lead nowhere"});
    }

    if (lid.value != 0 && to.lid.value != 0 && lid != to.lid) {
        to.lid = lid;
        to.gid.reset();
    }
    if (!gid.is_zero()) to.gid = gid;
    to.sl = get_as<std::uint8_t>(class_port_info, {200, 4});
    to.qp = get_as<std::uint32_t>(class_port_info, {264, 24});
    to.qkey = get_as<std::uint32_t>(class_port_info, {288, 32});
    if (options.find_pkey_index)
        to.pkey_index = options.find_pkey_index(get_as<std::uint16_t>(class_port_info, {240, 16}));
    enqueue(exchange);
}

void Scheduler::on_timeout(std::uint32_t transaction) {
    const Attempt attempt = close(transaction);
    AgentState& agent = *attempt.agent;
    if (attempt.exchange == nullptr || !attempt.decides) return review(agent);

    ++statistics.timeouts;
    const Request& request = attempt.exchange->request_;
    Error error{Cause::timeout, fmt::format("no answer in {:g} s", in_seconds(attempt.exchange->allowed_))};
    if (request.method == Method::set) error.hint = "It may or may not have taken effect: read it back";
    // Only a Get that was repeated in vain says that the agent is gone, and not if a later one was answered.
    const bool gone = request.method == Method::get && request.time_limit == Duration::max() &&
                      request.mad_class != MadClass::administration && agent.last_answered < attempt.order;
    agent.given_up = gone;
    finish(*attempt.exchange, std::move(error));
    if (gone) fail_exchanges_of(agent, agent_is_silent());
}

void Scheduler::on_timer(std::uint32_t transaction) {
    Attempt& attempt = attempts_.at(transaction);
    if (attempt.timer >= attempt.give_up) return on_timeout(transaction);
    set_timer(transaction, attempt, attempt.give_up);
    attempt.overdue = true;
    kind_of(*attempt.agent).unexplained.push_back(transaction);
    // Where no probe could tell more, the second copy is the probe.
    if (attempt.agent->way == nullptr) ask_again(attempt);
}

// Lets go of the copies that are still out. They stay known, so that their answers are no strays.
void Scheduler::end_round(Exchange& exchange) {
    AgentState& agent = *exchange.agent_;
    for (const std::uint32_t transaction : agent.open) {
        Attempt& attempt = attempts_.at(transaction);
        if (attempt.exchange == &exchange) attempt.exchange = nullptr;
    }
    if (std::exchange(exchange.queued_, false)) {
        agent.waiting.remove(&exchange);
        std::erase(kind_of(agent).probes, &exchange);
    }
    if (std::exchange(exchange.overdue_, false)) --kind_of(agent).overdue;
    exchange.copies_ = 0;
}

void Scheduler::detach(Exchange& exchange) {
    end_round(exchange);
    if (exchange.busy_ > 0 || exchange.request_.delay > Duration{})
        std::erase_if(backing_off_, [&](const auto& entry) { return entry.second == &exchange; });
    AgentState& agent = *std::exchange(exchange.agent_, nullptr);
    --agent.exchanges;
    review(agent);
}

void Scheduler::finish(Exchange& exchange, Result<Reply> outcome) {
    if (!outcome) {
        outcome = outcome.error().in(to_string(exchange.request_));
        options.log.write(Log::Level::errors, outcome.error().message);
    }
    exchange.outcome_ = std::move(outcome);
    detach(exchange);
    finished_.push_back(&exchange);
}

void Scheduler::fail_exchanges_of(AgentState& agent, const Error& error) {
    ++agent.exchanges;  // keeps it alive meanwhile
    for (const std::uint32_t transaction : agent.open) {
        if (Exchange* exchange = attempts_.at(transaction).exchange) finish(*exchange, error);
    }
    while (!agent.waiting.empty()) finish(*agent.waiting.front(), error);
    for (Exchange* probe : std::deque(kind_of(agent).probes)) {
        if (probe->agent_ == &agent) finish(*probe, error);
    }
    --agent.exchanges;
    review(agent);
}

void Scheduler::fail_everything(const Error& error) {
    while (!backing_off_.empty()) finish(*backing_off_.begin()->second, error);

    for (auto next = agents_.begin(); next != agents_.end();) fail_exchanges_of((next++)->second, error);
}

}  // namespace diag
