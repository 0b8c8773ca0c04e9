#include "mad/engine.hpp"

#include "mad/scheduler.hpp"

namespace diag {

Exchange::~Exchange() {
    if (waiter_) scheduler_.withdraw(*this);
}

void Exchange::await_suspend(std::coroutine_handle<> waiter) {
    waiter_ = waiter;
    scheduler_.submit(*this);
}

Engine::Engine(Transport& transport, EngineOptions options)
    : scheduler_(std::make_unique<Scheduler>(transport, std::move(options))) {}

Engine::~Engine() = default;

void Engine::step() { scheduler_->step(); }
void Engine::set_deadline(Instant deadline) { scheduler_->deadline = deadline; }
void Engine::set_heartbeat(std::function<void()> heartbeat) { scheduler_->heartbeat = std::move(heartbeat); }
void Engine::forget_silent_agents() { scheduler_->forget_silent_agents(); }
void Engine::abandon(MadClass mad_class, const Error& error) { scheduler_->abandon(mad_class, error); }
void Engine::set_m_keys(KeyFinder find) { scheduler_->find_m_key = std::move(find); }
Instant Engine::now() const { return scheduler_->now(); }
const EngineOptions& Engine::options() const { return scheduler_->options; }
const EngineStatistics& Engine::statistics() const { return scheduler_->statistics; }

}  // namespace diag
