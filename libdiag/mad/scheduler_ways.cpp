// Silence is no proof of loss: the path may be holding a request. These find the evidence that frees its slot.
#include <utility>

#include "mad/scheduler.hpp"
#include "mad/smp.hpp"

namespace diag {
namespace {

constexpr unsigned most_copies = 3;
// How many exchanges may wait outside the window. Those that go by LID could all be queued in one switch.
constexpr unsigned most_overdue = 128;
constexpr unsigned most_overdue_windows_by_lid = 6;

}  // namespace

Way* Scheduler::way_to(const Address& address) {
    if (!address.route || address.route->hops().empty()) return nullptr;
    const auto hops = address.route->hops();
    Way* way = &here_;
    for (const PortNumber port : hops.first(hops.size() - 1)) way = &way->then(port);
    return way;
}

void Scheduler::note_answer(const Attempt& attempt) {
    const AgentState& agent = *attempt.agent;
    const std::optional<DirectedRoute>& route = agent.key->address.route;
    if (!route) {
        Kind& kind = kind_of(agent);
        kind.last_answered = std::max(kind.last_answered, attempt.order);
        const Request* request = attempt.exchange == nullptr ? nullptr : &attempt.exchange->request_;
        if (request != nullptr && request->method == Method::get && !request->single &&
            request->mad_class != MadClass::administration)
            kind.answered_get = *request;
        return;
    }

    Way* way = agent.way == nullptr ? &here_ : agent.way;
    if (agent.way != nullptr && way->onward.contains(route->hops().back())) way = &way->then(route->hops().back());
    for (; way != nullptr; way = way->parent) {
        way->last_answered = std::max(way->last_answered, attempt.order);
        if (way->state != Way::State::open) set_state(*way, Way::State::open);
    }
}

void Scheduler::set_state(Way& way, Way::State state) {
    way.state = state;
    for (AgentState* agent : std::exchange(way.parked, {})) kind_of(*agent).rotation.push_front(agent);
}

void Scheduler::revive(Way& way) {
    if (way.state == Way::State::dead) way.state = Way::State::open;
    for (const auto& [port, next] : way.onward) revive(*next);
}

void Scheduler::explain_overdue(Kind& kind) {
    std::erase_if(kind.unexplained,
                  [&](std::uint32_t transaction) { return explain(attempts_.at(transaction), kind); });
}

// Whether it is settled that the path does not hold this request.
bool Scheduler::explain(Attempt& attempt, Kind& kind) {
    if (attempt.agent->way != nullptr) return explain_directed(attempt, kind);
    const bool is_local = attempt.agent->key->address.route.has_value();
    return (is_local ? here_.last_answered : kind.last_answered) > attempt.order &&
           leave_window(attempt, kind, std::min(most_overdue, most_overdue_windows_by_lid * kind.window));
}

bool Scheduler::explain_directed(Attempt& attempt, Kind& kind) {
    Way* suspect = nullptr;  // the first node on the way from which nothing later has come back
    for (Way* way = attempt.agent->way; way != nullptr && way->last_answered < attempt.order; way = way->parent)
        suspect = way;
    if (suspect == nullptr) {
        if (!leave_window(attempt, kind, most_overdue)) return false;
        ask_again(attempt);
        return true;
    }
    if (suspect->state == Way::State::open) {
        suspect->state = Way::State::blocked;
        if (!suspect->probing) probes_.add(probe(*suspect));
    }
    // Nothing more goes that way for now, so the slot can serve the other ways.
    if (suspect != &here_) leave_window(attempt, kind, most_overdue);
    return false;
}

bool Scheduler::leave_window(Attempt& attempt, Kind& kind, unsigned most) {
    if (!attempt.in_window) return true;
    if (attempt.exchange != nullptr && !attempt.exchange->overdue_) {
        if (kind.overdue >= most) return false;
        attempt.exchange->overdue_ = true;
        ++kind.overdue;
    }
    attempt.in_window = false;
    --kind.in_window;
    return true;
}

void Scheduler::ask_again(const Attempt& attempt) {
    Exchange* exchange = attempt.exchange;
    if (exchange != nullptr && exchange->request_.method == Method::get && !exchange->queued_ &&
        !exchange->request_.single && exchange->copies_ < most_copies)
        enqueue(*exchange);
}

// Any answer by that way opens it again.
Task<> Scheduler::probe(Way& way) {
    const std::uint64_t moment = sends_;
    Request request = smp_request({.route = way.route}, NodeInfo::attribute);
    request.probe = request.any_status = true;
    way.probing = true;
    const Result<Reply> reply = co_await Exchange(*this, request);
    way.probing = false;
    if (way.state != Way::State::blocked) co_return;
    const bool is_dead = !reply && reply.error().cause == Cause::timeout && way.last_answered <= moment;
    set_state(way, is_dead ? Way::State::dead : Way::State::open);
}

// Asks again what has been answered before, so that silent agents alone cannot stall a sweep.
Task<> Scheduler::probe(Kind& kind) {
    Request request = *kind.answered_get;
    request.probe = true;
    request.delay = {};
    kind.probing = true;
    const Result<Reply> reply = co_await Exchange(*this, request);
    kind.probing = false;
    if (!reply) kind.answered_get.reset();
}

}  // namespace diag
