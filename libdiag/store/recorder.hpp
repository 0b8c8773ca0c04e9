// Writes samples into a history. A sample is stored whole or not at all.
#pragma once

#include "store/books.hpp"
#include "store/gauges.hpp"
#include "store/history.hpp"
#include "store/ledger.hpp"
#include "store/schema.hpp"

namespace diag {

struct Retention {
    milliseconds thin_after = std::chrono::days(1);  // then one sample in ten minutes; at seven times that, one an hour
    milliseconds retain = std::chrono::days(90);
};

class Recorder {
public:
    enum class Keep : std::uint8_t {
        history,
        window,         // the events, and one sample an hour: what a service without a history needs to look back
        accounts_only,  // just enough to keep totals continuous
        nothing,        // for a single sample that is only printed
    };

    // Refuses a file that `open` would refuse, and leaves no trace.
    static Result<void> check(const std::string& path) { return check_header(path, history_schema); }

    // The empty path keeps the accounts for as long as the recorder lives.
    static Result<Recorder> open(const std::string& path, Keep keep);

    struct UnstoredGrowth {
        std::size_t port;  // in the sample
        NamedCounter counter;
    };

    struct Booked {
        std::vector<Totals> totals;  // one for each port of the sample; they hold even if it could not be stored
        Result<void> stored;
        std::vector<Vanished> vanished{};
        std::vector<std::string> fabric_names{};  // one for each subnet of the sample
        bool has_news = false;                    // of errors, links or cables
        Books books{};
        std::vector<UnstoredGrowth> growth{};  // of errors since the last sample that was stored before this one
    };

    struct Options {
        const Books* ahead = nullptr;  // to go on from, unless the file is further
        milliseconds remember{};       // for this long, a port that is gone counts as vanished
        bool wants_books = false;      // even if the sample is stored
    };
    Result<Booked> record(const Sample& sample, const Options& options);
    Result<Booked> record(const Sample& sample) { return record(sample, Options()); }

    // What it has stored. Nothing may be recorded while the result lives.
    [[nodiscard]] Result<History> history(const HistoryFilter& filter) const { return History::of(database_, filter); }
    [[nodiscard]] Keep keeps() const { return keep_; }

    [[nodiscard]] bool has_moved() const { return database_.has_moved(); }
    // Empties the log into the file, wherever that now is.
    Result<void> settle();

    // Counters of the last sample that were cleared after it.
    Result<void> record(const std::vector<Clearing>& clearings);

    // What the cables told after the last sample.
    Result<void> record(const std::vector<CableGauges>& cables);

    // Thins and ends the history as of the last sample. What is left at `deadline` waits for the next call.
    Result<void> tidy(Retention retention, Instant deadline = Instant::max());

private:
    Recorder(Database database, Keep keep) : database_(std::move(database)), keep_(keep) {}

    Database database_;
    Keep keep_;
};

}  // namespace diag
