// Coroutines for exchanges of MADs, all on one thread.
#pragma once

#include <coroutine>
#include <deque>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace diag {

template <class T>
struct TaskOutcome {
    std::optional<T> value;
    void return_value(T result) { value.emplace(std::move(result)); }
    T take() { return std::move(*value); }
};

template <>
struct TaskOutcome<void> {
    void return_void() {}
    void take() {}
};

// A Task starts when it is called, so two calls before the first co_await run side by side. Awaiting a finished task
// does not suspend, so long loops do not grow the stack. Destroying an unfinished one cancels it.
//
// GCC 12 frees a temporary aggregate inside a co_await expression twice: name any argument that owns memory first.
template <class T = void>
class [[nodiscard]] Task {
public:
    struct promise_type : TaskOutcome<T> {
        std::coroutine_handle<> waiter = std::noop_coroutine();
        std::exception_ptr exception;

        struct WakeWaiter : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
                return self.promise().waiter;
            }
        };

        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_never initial_suspend() noexcept { return {}; }
        WakeWaiter final_suspend() noexcept { return {}; }
        void unhandled_exception() { exception = std::current_exception(); }
    };

    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Task& operator=(Task&& other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task() {
        if (handle_) handle_.destroy();
    }

    [[nodiscard]] bool done() const { return handle_.done(); }

    [[nodiscard]] bool await_ready() const { return done(); }
    void await_suspend(std::coroutine_handle<> waiter) { handle_.promise().waiter = waiter; }
    T await_resume() {
        if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
        return handle_.promise().take();
    }

private:
    explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

// Any number of running tasks, which may add more.
class TaskGroup {
public:
    void add(Task<> task) {
        tasks_.push_back(std::move(task));
        if (tasks_.size() < sweep_at_) return;
        // One slow task must not keep thousands of finished frames alive.
        std::erase_if(tasks_, [](Task<>& old) {
            if (old.done()) old.await_resume();  // throws what it threw
            return old.done();
        });
        sweep_at_ = 2 * tasks_.size() + 64;
    }

    Task<> join() {
        while (!tasks_.empty()) {
            Task<> oldest = std::move(tasks_.front());
            tasks_.pop_front();
            co_await oldest;
        }
    }

private:
    std::deque<Task<>> tasks_;
    std::size_t sweep_at_ = 64;
};

// Runs `body(index)` for each index below `count`, at most `lanes` at a time, which bounds the frames in memory.
template <class Body>
Task<> for_each_index(std::size_t count, std::size_t lanes, Body body) {
    std::size_t next = 0;
    const auto lane = [](std::size_t& cursor, std::size_t end, Body& work) -> Task<> {
        while (cursor < end) co_await work(cursor++);
    };
    TaskGroup group;
    for (std::size_t started = 0; started < lanes && next < count; ++started) group.add(lane(next, count, body));
    co_await group.join();
}

}  // namespace diag
