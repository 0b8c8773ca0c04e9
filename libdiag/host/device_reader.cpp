#include "host/device_reader.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>

#include "core/hash.hpp"

namespace diag {
namespace {

constexpr std::size_t most_threads = 64;
constexpr std::string_view stuck_thread_prefix = "diag-";

// A thread that was left behind is named after its device. So the kernel keeps the list of them, and not a global.
std::string stuck_thread_name(const std::string& path) {
    return fmt::format("{}{:010x}", stuck_thread_prefix, stable_hash(path) >> 24);
}

std::set<std::string> thread_names() {
    std::set<std::string> names;
    const Directory tasks(Directory::fetch_directly, "/proc/self/task");
    for (const std::string& task : tasks.names()) names.insert((tasks / task).text("comm").value_or(""));
    return names;
}

// The reads of one device, which one thread does in turn.
struct Job {
    std::vector<std::size_t> reads;
    Instant last_answer{};
    bool is_done = false;
    bool is_cancelled = false;  // the caller has gone, and nothing of the caller's may be touched
    std::exception_ptr exception{};
};

// A thread holds the mutex at all times but while it fetches a file. So it can be cancelled only there.
struct SharedState {
    std::mutex mutex;
    std::condition_variable job_done;
    std::map<std::string, Job> jobs;  // by path
};

struct Cancelled : std::exception {};

Directory record_files(const DeviceRead& read, Job& job, std::unique_lock<std::mutex>& lock) {
    Directory::Recording files;
    const auto fetch = [&, source = read.source](Directory::Kind kind, const std::string& path) {
        lock.unlock();
        auto content = source(kind, path);
        lock.lock();
        if (job.is_cancelled) throw Cancelled();

        job.last_answer = Clock::now();
        if (content) files.try_emplace({kind, path}, *content);
        return content;
    };

    read.list_needed_files(Directory(fetch, read.path));
    return Directory::replay(std::move(files), read.path);
}

void run_job(const std::shared_ptr<SharedState>& shared, Job* job, const DeviceRead* reads,
             Result<Directory>* answers) {
    // The program's signals must not go to a thread that may never wake.
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);

    std::unique_lock lock(shared->mutex);
    if (job->is_cancelled) return;
    try {
        for (const std::size_t at : job->reads) answers[at] = record_files(reads[at], *job, lock);
    } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        job->exception = std::current_exception();
    }

    job->is_done = true;
    lock.unlock();
    shared->job_done.notify_one();
}

class ThreadReader {
public:
    ThreadReader(const std::vector<DeviceRead>& reads, ReadLimits limits) : reads_(reads), limits_(limits) {
        const std::set<std::string> threads = thread_names();
        for (const DeviceRead& read : reads) {
            if (!threads.contains(stuck_thread_name(read.path)))
                shared_->jobs[read.path].reads.push_back(answers_.size());
            answers_.emplace_back(
                Error{Cause::timeout,
                      read.device + ": reading its sysfs files does not finish",
                      {"Look for firmware errors in dmesg, or leave the device out", Advice::exclude_device}});
        }

        for (auto& [path, job] : shared_->jobs) waiting_.push_back(&job);
    }
    ThreadReader(const ThreadReader&) = delete;
    ThreadReader& operator=(const ThreadReader&) = delete;

    // Threads are still running here only after an exception.
    ~ThreadReader() {
        for (auto& [job, thread] : running_) {
            job->is_cancelled = true;
            if (thread.joinable()) thread.detach();
        }
    }

    std::vector<Result<Directory>> read() {
        while (!waiting_.empty() || !running_.empty()) {
            start_threads();

            Instant next_limit = Instant::max();
            for (const auto& [job, thread] : running_) next_limit = std::min(next_limit, limit_of(*job));
            shared_->job_done.wait_until(lock_, next_limit);

            for (auto at = running_.begin(); at != running_.end();)
                at = release(*at->first, at->second) ? running_.erase(at) : std::next(at);
        }
        return std::move(answers_);
    }

private:
    [[nodiscard]] Instant limit_of(const Job& job) const {
        return std::min(limits_.deadline, job.last_answer + limits_.silence);
    }

    // Starts as many as the system allows, and at least one unless some are running.
    void start_threads() {
        constexpr int most_attempts = 25;

        for (int attempts = 0; !waiting_.empty() && running_.size() < most_threads;) {
            Job* job = waiting_.front();
            job->last_answer = Clock::now();
            try {
                std::thread& thread = running_[job];
                thread = std::thread(run_job, shared_, job, reads_.data(), answers_.data());
                waiting_.pop_front();
            } catch (const std::system_error& error) {
                running_.erase(job);
                if (!running_.empty()) return;
                if (++attempts == most_attempts)
                    throw Failure(Cause::io, "cannot start a thread to read the devices: " + error.code().message() +
                                                 ". Raise this user's limit on processes or on memory");

                // The kernel counts a thread for a moment after it has been joined.
                std::this_thread::sleep_for(milliseconds(10));
            }
        }
    }

    // Joins a thread that is done, or leaves one behind that has passed its limit. False for any other.
    bool release(Job& job, std::thread& thread) {
        if (job.is_done) {
            thread.join();
            if (job.exception) std::rethrow_exception(job.exception);
            return true;
        }
        if (Clock::now() < limit_of(job)) return false;

        job.is_cancelled = true;
        if (was_still_answering(job)) {
            blame_the_deadline(job);
        } else {
            pthread_setname_np(thread.native_handle(), stuck_thread_name(reads_[job.reads.front()].path).c_str());
        }
        thread.detach();
        return true;
    }

    // On a busy host, the time can run out on a healthy device.
    [[nodiscard]] bool was_still_answering(const Job& job) const {
        return Clock::now() - job.last_answer < std::min<Duration>(limits_.silence, (Clock::now() - start_) / 2);
    }

    void blame_the_deadline(const Job& job) {
        for (const std::size_t index : job.reads) {
            if (!answers_[index])
                answers_[index] =
                    Error{Cause::deadline, "the deadline passed while " + reads_[index].device + " was being read"};
        }
    }

    const std::vector<DeviceRead>& reads_;
    ReadLimits limits_;
    Instant start_ = Clock::now();
    std::vector<Result<Directory>> answers_;
    std::shared_ptr<SharedState> shared_ = std::make_shared<SharedState>();
    std::unique_lock<std::mutex> lock_{shared_->mutex};  // given up only while waiting for the threads
    std::deque<Job*> waiting_;
    std::map<Job*, std::thread> running_;
};

}  // namespace

std::vector<Result<Directory>> read_on_threads(const std::vector<DeviceRead>& reads, ReadLimits limits) {
    return ThreadReader(reads, limits).read();
}

bool has_stuck_reader() {
    return std::ranges::any_of(thread_names(),
                               [](const std::string& name) { return name.starts_with(stuck_thread_prefix); });
}

}  // namespace diag
