// The one path of every MAD: many in flight, on one thread. docs/architecture.md explains the rules.
#pragma once

#include <functional>
#include <memory>

#include "core/log.hpp"
#include "mad/task.hpp"
#include "mad/transport.hpp"

namespace diag {

struct EngineOptions {
    milliseconds timeout{1000};
    unsigned retries = 3;
    unsigned smp_window = 8;  // in flight, and not known to be lost. Probes may add as many again
    unsigned gmp_window = 128;

    unsigned mads_per_second = 0;  // 0: no limit
    Keys keys{};
    Log log{};
    std::function<std::optional<std::uint16_t>(std::uint16_t pkey)> find_pkey_index{};  // for redirects
};

// The M_Key of the port at an address, where it is not the one in the options.
using KeyFinder = std::function<std::optional<std::uint64_t>(const Address&)>;

struct EngineStatistics {
    std::uint64_t sent = 0;
    std::uint64_t asked_again = 0;  // second copies of overdue Gets
    std::uint64_t timeouts = 0;
    std::uint64_t strays = 0;
};

// How many of one agent's requests to keep under way: enough that an unanswered one does not hold up the next.
inline std::size_t lanes_for(MadClass mad_class) { return spec_of(mad_class).window + 1; }

class Scheduler;
struct AgentState;

// One request, from Engine::ask until its outcome. Destroying it withdraws the request.
class [[nodiscard]] Exchange {
public:
    Exchange(Scheduler& scheduler, const Request& request) : scheduler_(scheduler), request_(request) {}
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange();

    // Even an outcome that is known at once goes through the engine's loop, so the stack stays flat.
    [[nodiscard]] bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> waiter);
    Result<Reply> await_resume() { return std::move(outcome_.value()); }

private:
    friend class Scheduler;

    Scheduler& scheduler_;
    Request request_;
    std::coroutine_handle<> waiter_;
    std::optional<Result<Reply>> outcome_;
    AgentState* agent_ = nullptr;
    Instant started_{};
    Duration allowed_{};
    std::uint8_t copies_ = 0;  // sent in this round
    std::uint8_t redirects_ = 0;
    std::uint8_t implausible_ = 0;
    std::uint8_t busy_ = 0;
    bool queued_ = false;
    bool overdue_ = false;
};

class Engine {
public:
    Engine(Transport& transport, EngineOptions options);
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    ~Engine();

    // Awaiting it gives the reply, or an error that names the attribute, the address and the cause.
    Exchange ask(const Request& request) { return {*scheduler_, request}; }

    // Works until `task` is done.
    template <class T>
    T run(Task<T> task) {
        while (!task.done()) step();
        return task.await_resume();
    }

    // From then on every request fails with Cause::deadline. Instant::max() lifts it.
    void set_deadline(Instant deadline);
    // Called about ten times a second while the engine works.
    void set_heartbeat(std::function<void()> heartbeat);
    // Gives agents and routes that were given up another chance, as a new sample should.
    void forget_silent_agents();
    // Ends every open request of that class with `error`.
    void abandon(MadClass mad_class, const Error& error);
    void set_m_keys(KeyFinder find);

    [[nodiscard]] Instant now() const;
    [[nodiscard]] const EngineOptions& options() const;
    [[nodiscard]] const EngineStatistics& statistics() const;

private:
    void step();

    std::unique_ptr<Scheduler> scheduler_;
};

// One request as a task.
inline Task<Result<Reply>> ask(Engine& engine, Request request) { co_return co_await engine.ask(request); }

}  // namespace diag
