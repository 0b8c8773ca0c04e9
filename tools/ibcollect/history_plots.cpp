#include "ibcollect/history_plots.hpp"

#include <sys/resource.h>

#include "core/text.hpp"
#include "render/page/page_data.hpp"
#include "render/page/part_rows.hpp"
#include "workflows/history_import.hpp"

namespace diag::cli {
namespace {

// Whoever can reach the page can ask, so all that a question costs is bounded.
constexpr std::size_t most_ports = 160;
constexpr std::int64_t most_rows = 200'000;  // ports times samples: many ports get a shorter time
constexpr std::size_t most_waiting = 8;
constexpr std::size_t most_answers = 64;

std::string error_member(const std::string& text) { return R"("error":)" + page_json(text); }

std::string course_member(const HistoryPlots::Source& source, std::string_view ports) try {
    const auto words = split(ports, ',');
    const std::set<std::string_view> keys(words.begin(), words.end());
    const milliseconds longest = source.interval * (most_rows / std::ssize(keys));
    History history = History::open(source.path, {std::max(source.since, wall_now() - longest)}).or_throw();

    std::vector<PortId> wanted;
    for (const PortAtTime& port : history.ports()) {
        if (keys.contains(page_key(port.id))) wanted.push_back(port.id);
    }
    return R"("course":)" + page_json(page_value(course_of(read_timelines(history, wanted, most_ports).or_throw())));
} catch (const std::exception&) {
    // Its words may name a path, and the collector reports what is wrong with the file anyway.
    return error_member("The history cannot be read.");
}

}  // namespace

HistoryPlots::~HistoryPlots() {
    {
        const std::scoped_lock lock(mutex_);
        is_ending_ = true;
    }
    wake_.notify_all();
    if (thread_.joinable()) thread_.join();
}

void HistoryPlots::set_source(Source source) {
    const std::scoped_lock lock(mutex_);
    source_ = std::move(source);
    ++sample_;
}

std::string HistoryPlots::answer(std::string_view ports) try {
    const std::scoped_lock lock(mutex_);
    if (source_.path.empty()) return "{" + error_member("The collector keeps no history that the page can read.") + "}";
    if (ports.empty() || split(ports, ',').size() > most_ports)
        return "{" + error_member(fmt::format("Ask for 1 to {} ports.", most_ports)) + "}";

    const auto known = answers_.find(ports);
    const bool is_pending = known == answers_.end() || known->second.sample != sample_;
    if (is_pending && waiting_.size() < most_waiting && std::ranges::count(waiting_, ports) == 0) {
        if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
        waiting_.emplace_back(ports);
        wake_.notify_all();
    }
    return fmt::format(R"({{"is_pending":{}{}}})", is_pending,
                       known == answers_.end() ? "" : "," + known->second.members);
} catch (const std::system_error&) {
    return "{" + error_member("The collector cannot start a thread to read the history.") + "}";
}

void HistoryPlots::work() {
    setpriority(PRIO_PROCESS, 0, 19);  // on Linux, of this thread alone

    std::unique_lock lock(mutex_);
    while (true) {
        wake_.wait(lock, [&] { return is_ending_ || !waiting_.empty(); });
        if (is_ending_) return;

        const std::string ports = waiting_.front();
        const Source source = source_;
        Answer answer{"", sample_};
        const Instant start = Clock::now();
        lock.unlock();
        answer.members = course_member(source, ports);
        lock.lock();

        if (answers_.size() >= most_answers && !answers_.contains(ports))
            answers_.erase(
                std::ranges::min_element(answers_, {}, [](const auto& entry) { return entry.second.sample; }));
        answers_[ports] = std::move(answer);
        waiting_.pop_front();

        // It takes at most half of a core, and leaves the writer time to empty its log.
        wake_.wait_for(lock, Clock::now() - start, [&] { return is_ending_; });
    }
}

}  // namespace diag::cli
