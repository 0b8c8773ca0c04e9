#include "cli/child_reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/files.hpp"
#include "core/text.hpp"

namespace diag::cli {
namespace {

constexpr std::size_t most_children = 64;
constexpr char end_mark = '.';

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

// Sends "KIND PATH \0 CONTENT \0" for each file that `rehearse` reads. An absent file has the path "".
[[noreturn]] void run_child(int pipe, const std::string& path, const std::function<void(const Directory&)>& rehearse) {
    close_all_but(pipe);
    std::string unsent;
    Instant last_sent = Clock::now();
    const auto send = [&] {
        if (!write_all(pipe, std::exchange(unsent, {}), "pipe")) _exit(1);
        last_sent = Clock::now();
    };
    const auto fetch = [&](Directory::Kind kind, const std::string& file) {
        auto content = Directory::fetch_directly(kind, file);
        unsent += static_cast<char>(kind) + (content ? file : "") + '\0' + content.value_or("") + '\0';
        if (Clock::now() - last_sent > milliseconds(20)) send();  // a sign of life from a slow device
        return content;
    };
    try {
        rehearse(Directory(fetch, path));
        unsent += end_mark;
        send();
    } catch (...) {
        _exit(1);
    }
    _exit(0);
}

Directory replay(std::string_view record, std::string path) {
    Directory::Recording files;
    const auto parts = split(record, '\0');
    for (std::size_t at = 0; at + 1 < parts.size(); at += 2)
        files.try_emplace({static_cast<Directory::Kind>(parts[at].front()), std::string(parts[at].substr(1))},
                          parts[at + 1]);
    return Directory::replay(std::move(files), std::move(path));
}

struct Child {
    std::size_t index;
    pid_t pid;
    FileDescriptor pipe;
    Instant last_heard;
    std::string record{};

    // False once the child has closed its end.
    bool read_more() {
        std::array<char, 16384> chunk{};
        const ssize_t length = ::read(pipe.get(), chunk.data(), chunk.size());
        if (length > 0) record.append(chunk.data(), static_cast<std::size_t>(length));
        last_heard = Clock::now();
        return length > 0 || (length < 0 && errno == EINTR);
    }
};

std::optional<Child> start_child(std::size_t index, const std::string& path,
                                 const std::function<void(const Directory&)>& rehearse) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
    FileDescriptor from_child(ends[0]);
    const FileDescriptor to_parent(ends[1]);
    const pid_t pid = fork();
    if (pid == 0) run_child(to_parent.get(), path, rehearse);
    if (pid < 0) return std::nullopt;
    return Child{index, pid, std::move(from_child), Clock::now()};
}

}  // namespace

bool ChildReader::still_stuck(const std::string& device) {
    std::erase_if(abandoned_, [](const auto& entry) { return waitpid(entry.second, nullptr, WNOHANG) != 0; });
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
            auto child = start_child(index, reads[index].path, reads[index].rehearse);
            if (child) {
                children.push_back(std::move(*child));
            } else {
                records[index] =
                    Directory(Directory::fetch_directly, reads[index].path);  // out of processes: take the risk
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
                waitpid(child.pid, nullptr, 0);
                records[child.index] =
                    Error{Cause::io, reads[child.index].device + ": the process that read it was killed"};
                if (child.record.ends_with(end_mark))
                    records[child.index] = replay(child.record, reads[child.index].path);
            } else {
                if (Clock::now() < give_up_time(child)) continue;
                kill(child.pid, SIGKILL);
                abandoned_.emplace(reads[child.index].device, child.pid);
            }
            children.erase(children.begin() + static_cast<std::ptrdiff_t>(at));
        }
    }
    return records;
}

}  // namespace diag::cli
