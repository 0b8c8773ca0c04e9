#include "host/thread_reader.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <future>
#include <mutex>
#include <set>
#include <thread>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

constexpr std::size_t most_at_once = 32;

// A thread that was left behind is named after its device. So the kernel keeps the list of them, and not a global.
std::string thread_name_for(const DeviceRead& read) {
    return fmt::format("diag-{:010x}", stable_hash(read.path) >> 24);
}

std::set<std::string> thread_names() {
    std::set<std::string> names;
    const Directory tasks(Directory::fetch_directly, "/proc/self/task");
    for (const std::string& task : tasks.names()) names.insert((tasks / task).text("comm").value_or(""));
    return names;
}

// Fetches one file at a time on its own thread, which shares nothing with the caller but the mailbox.
class Fetcher {
public:
    explicit Fetcher(Directory::Source source) : thread_(serve, mailbox_, source) {}
    Fetcher(const Fetcher&) = delete;
    Fetcher& operator=(const Fetcher&) = delete;
    ~Fetcher() {
        {
            const std::lock_guard lock(mailbox_->mutex);
            mailbox_->closed = true;
        }
        mailbox_->changed.notify_all();
        if (thread_.joinable()) thread_.join();
    }

    // False if `give_up` comes first.
    bool fetch(Directory::Kind kind, const std::string& path, Instant give_up, std::optional<std::string>& content) {
        std::unique_lock lock(mailbox_->mutex);
        mailbox_->wanted.emplace(kind, path);
        mailbox_->changed.notify_all();
        if (!mailbox_->changed.wait_until(lock, give_up, [&] { return !mailbox_->wanted; })) return false;
        content = std::move(mailbox_->content);
        return true;
    }

    void leave_behind(const std::string& name) {
        pthread_setname_np(thread_.native_handle(), name.c_str());
        thread_.detach();
    }

private:
    struct Mailbox {
        std::mutex mutex;
        std::condition_variable changed;
        std::optional<std::pair<Directory::Kind, std::string>> wanted;
        std::optional<std::string> content;
        bool closed = false;
    };

    static void serve(const std::shared_ptr<Mailbox>& mailbox, Directory::Source source) {
        // The program's signals must not go to a thread that may never wake.
        sigset_t all{};
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        std::unique_lock lock(mailbox->mutex);
        for (;;) {
            mailbox->changed.wait(lock, [&] { return mailbox->wanted || mailbox->closed; });
            if (mailbox->closed) return;
            const auto [kind, path] = *mailbox->wanted;
            lock.unlock();
            auto content = source(kind, path);
            lock.lock();
            mailbox->content = std::move(content);
            mailbox->wanted.reset();
            mailbox->changed.notify_all();
        }
    }

    std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
    std::thread thread_;
};

Result<Directory> read_one(const DeviceRead& read, ReadLimits limits) {
    Fetcher fetcher(read.source);
    Directory::Recording recording;
    bool stuck = false;
    const auto fetch = [&](Directory::Kind kind, const std::string& path) {
        std::optional<std::string> content;
        stuck = stuck || !fetcher.fetch(kind, path, std::min(limits.deadline, Clock::now() + limits.silence), content);
        if (content) recording[{kind, path}] = *content;
        return content;
    };
    read.rehearse(Directory(fetch, read.path));
    if (!stuck) return Directory::replay(std::move(recording), read.path);
    fetcher.leave_behind(thread_name_for(read));
    return read.stuck();
}

}  // namespace

std::vector<Result<Directory>> read_on_threads(const std::vector<DeviceRead>& reads, ReadLimits limits) {
    const std::set<std::string> running = thread_names();
    std::vector<Result<Directory>> records;
    std::map<std::string, std::vector<std::size_t>> by_device;  // a device's reads go one after the other
    for (const DeviceRead& read : reads) {
        if (!running.contains(thread_name_for(read))) by_device[read.path].push_back(records.size());
        records.emplace_back(read.stuck());
    }
    const std::vector<std::pair<std::string, std::vector<std::size_t>>> devices(by_device.begin(), by_device.end());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t device = next++; device < devices.size(); device = next++) {
            for (const std::size_t at : devices[device].second) {
                records[at] = read_one(reads[at], limits);
                if (!records[at]) break;
            }
        }
    };
    try {
        std::vector<std::future<void>> others;
        while (others.size() + 1 < std::min(devices.size(), most_at_once))
            others.push_back(std::async(std::launch::async, work));
        work();
        for (std::future<void>& other : others) other.get();
    } catch (const std::system_error& error) {
        records.assign(reads.size(), system_error("starting a thread to read sysfs", error.code().value()));
    }
    return records;
}

}  // namespace diag
