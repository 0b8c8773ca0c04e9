#include "cli/child_reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "core/files.hpp"
#include "core/text.hpp"

namespace diag::cli {

// What a child shares with its parent.
struct Tether {
    std::mutex mutex;
    bool let_go = false;
    std::atomic<bool> gone = false;
};

namespace {

constexpr std::size_t most_children = 64;
constexpr std::string_view end_mark{"\0\0\0", 3};  // a record has at most two in a row

// A stuck child must not keep the parent's output or devices open.
void close_all_but(int kept) {
    const auto keep = static_cast<unsigned>(kept);
#ifdef SYS_close_range
    if ((keep == 0 || syscall(SYS_close_range, 0U, keep - 1, 0U) == 0) &&
        syscall(SYS_close_range, keep + 1, ~0U, 0U) == 0) {
        return;
    }
#endif
    for (unsigned fd = 0; fd < 1024; ++fd) {
        if (fd != keep) syscall(SYS_close, fd);
    }
}

// Thrown in a child whose parent no longer waits. They share a heap, so the child must unwind before it exits.
struct LetGo {};

// Sends "KIND PATH \0 CONTENT \0" for each file that `rehearse` reads. An absent file has the path "".
bool send_files(int pipe, const DeviceRead& read, Tether& tether) {
    // `read` belongs to the parent, and may be used only while it is not let go.
    const auto hold = [&] {
        tether.mutex.lock();
        if (!tether.let_go) return;
        tether.mutex.unlock();
        throw LetGo();
    };
    hold();
    const Directory::Source source = read.source;
    std::string unsent;
    Instant last_sent = Clock::now();
    const auto fetch = [&](Directory::Kind kind, const std::string& file) {
        tether.mutex.unlock();
        auto content = source(kind, file);
        unsent += static_cast<char>(kind) + (content ? file : "") + '\0' + content.value_or("") + '\0';
        if (Clock::now() - last_sent > milliseconds(20)) {  // a sign of life from a slow device
            if (!write_all(pipe, std::exchange(unsent, {}), "pipe")) throw LetGo();
            last_sent = Clock::now();
        }
        hold();
        return content;
    };
    const bool whole = static_cast<bool>(capture([&] { read.rehearse(Directory(fetch, read.path)); }));
    tether.mutex.unlock();
    return whole && write_all(pipe, unsent.append(end_mark), "pipe");
}

[[noreturn]] void run_child(int pipe, const DeviceRead& read, Tether& tether) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_all_but(pipe);
    bool sent = false;
    try {
        sent = send_files(pipe, read, tether);
    } catch (const LetGo&) {
        sent = false;
    }
    _exit(sent ? 0 : 1);
}

// vfork copies no memory, which saves a short query a tenth of its time. It stops its caller, so that is a thread.
void stand_by(FileDescriptor pipe, const DeviceRead* read, std::shared_ptr<Tether> tether) {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions): only this thread waits
    if (pid == 0) run_child(pipe.get(), *read, *tether);
    pipe = FileDescriptor();
    if (pid > 0) waitpid(pid, nullptr, 0);
    tether->gone = true;
}

Directory replay(std::string_view record, std::string path) {
    Directory::Recording files;
    const auto parts = split(record, '\0');
    for (std::size_t at = 0; at + 1 < parts.size() && !parts[at].empty(); at += 2)
        files.try_emplace({static_cast<Directory::Kind>(parts[at].front()), std::string(parts[at].substr(1))},
                          parts[at + 1]);
    return Directory::replay(std::move(files), std::move(path));
}

struct Child {
    std::size_t index;
    std::shared_ptr<Tether> tether;
    FileDescriptor pipe;
    Instant last_heard;
    std::string record{};

    [[nodiscard]] bool is_done() const { return record.ends_with(end_mark); }

    // False once the child has finished or died.
    bool read_more() {
        std::array<char, 16384> chunk{};
        const ssize_t length = ::read(pipe.get(), chunk.data(), chunk.size());
        if (length > 0) record.append(chunk.data(), static_cast<std::size_t>(length));
        last_heard = Clock::now();
        return (length > 0 && !is_done()) || (length < 0 && errno == EINTR);
    }
};

std::optional<Child> start_child(std::size_t index, const DeviceRead& read) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
    Child child{index, std::make_shared<Tether>(), FileDescriptor(ends[0]), Clock::now()};
    try {
        std::thread(stand_by, FileDescriptor(ends[1]), &read, child.tether).detach();
    } catch (const std::system_error&) {
        return std::nullopt;
    }
    return child;
}

}  // namespace

bool ChildReader::still_stuck(const std::string& device) {
    std::erase_if(abandoned_, [](const auto& entry) { return entry.second->gone.load(); });
    return abandoned_.contains(device);
}

std::vector<Result<Directory>> ChildReader::operator()(const std::vector<DeviceRead>& reads, ReadLimits limits) {
    const auto give_up_time = [&](const Child& child) {
        return std::min(limits.deadline, child.last_heard + limits.silence);
    };

    std::vector<Result<Directory>> records;
    std::vector<Child> children;
    while (records.size() < reads.size() || !children.empty()) {
        while (records.size() < reads.size() && children.size() < most_children) {
            const std::size_t index = records.size();
            records.emplace_back(reads[index].stuck());
            if (still_stuck(reads[index].device)) continue;
            auto child = start_child(index, reads[index]);
            if (child) {
                children.push_back(std::move(*child));
            } else {
                records[index] = Directory(reads[index].source, reads[index].path);  // out of processes: take the risk
            }
        }
        if (children.empty()) break;

        std::vector<pollfd> watched;
        Instant until = Instant::max();
        for (const Child& child : children) {
            watched.push_back({child.pipe.get(), POLLIN, 0});
            until = std::min(until, give_up_time(child));
        }
        poll(watched.data(), watched.size(), poll_timeout(Clock::now(), until));
        for (std::size_t at = children.size(); at-- > 0;) {
            Child& child = children[at];
            if (watched[at].revents != 0) {
                if (child.read_more()) continue;

                records[child.index] =
                    child.is_done()
                        ? Result<Directory>(replay(child.record, reads[child.index].path))
                        : Error{Cause::io, reads[child.index].device + ": the process that read it was killed"};
            } else {
                if (Clock::now() < give_up_time(child)) continue;
                const std::lock_guard lock(child.tether->mutex);
                child.tether->let_go = true;
                abandoned_.emplace(reads[child.index].device, child.tether);
            }
            children.erase(children.begin() + static_cast<std::ptrdiff_t>(at));
        }
    }
    return records;
}

}  // namespace diag::cli
