#include "store/gauges.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/text.hpp"
#include "store/history_file.hpp"

namespace diag {
namespace {

enum GaugeField : std::uint8_t {
    run_field,
    port_field,
    time_field,
    serial_field,
    celsius_field,
    receive_field,
    transmit_field = 7,
    ber_field = 9
};  // each of the last three has its limit next

std::string lanes_text(const Module& module, std::optional<double> Lane::* light) {
    std::vector<std::string> words;
    for (const Lane& lane : module.lanes) {
        if (lane.*light) words.push_back(fmt::format("{:.2f}", dbm_of(*(lane.*light))));
    }
    return join(words, " ");
}

std::vector<double> lanes_in(const std::string& text) {
    std::vector<double> lanes;
    for (const std::string_view word : words_in(text))
        std::from_chars(word.data(), word.data() + word.size(), lanes.emplace_back());
    return lanes;
}

// A straight line through values in decibels, of which the lower is the worse.
class Fit {
public:
    void add(double day, double db) {
        if (count_ == 0) first_day_ = day;
        last_day_ = day;
        const double x = day - mean_day_;
        const double y = db - mean_db_;
        mean_day_ += x / ++count_;
        mean_db_ += y / count_;
        xx_ += x * (day - mean_day_);
        xy_ += x * (db - mean_db_);
        yy_ += y * (db - mean_db_);
    }

    [[nodiscard]] bool can_tell() const { return count_ >= 8 && xx_ > 0; }
    [[nodiscard]] double slope() const { return xy_ / xx_; }
    [[nodiscard]] double first() const { return at(first_day_); }
    [[nodiscard]] double last() const { return at(last_day_); }
    [[nodiscard]] double day_at(double db) const { return mean_day_ + ((db - mean_db_) / slope()); }
    // By `least` at least, and by more than noise or a daily swing explains.
    [[nodiscard]] bool falls_by(double least) const {
        const double noise = std::sqrt(std::max(yy_ - (slope() * xy_), 0.0) / (count_ - 2));
        return can_tell() && first() - last() >= std::max(least, 3 * noise) && -slope() * std::sqrt(xx_) > 8 * noise;
    }

    std::optional<double> limit;

private:
    [[nodiscard]] double at(double day) const { return mean_db_ + (slope() * (day - mean_day_)); }

    double count_ = 0, first_day_ = 0, last_day_ = 0, mean_day_ = 0, mean_db_ = 0, xx_ = 0, xy_ = 0, yy_ = 0;
};

struct Course {
    std::string serial;
    std::int64_t last_run = 0;
    std::map<std::pair<int, unsigned>, Fit> fits;  // by column and lane
};

constexpr double ms_per_day = 86'400'000;

void add_row(Course& course, double day, const Statement& row) {
    if (std::exchange(course.serial, row.text(serial_field)) != row.text(serial_field)) course.fits.clear();
    for (const int column : {receive_field, transmit_field}) {
        unsigned lane = 0;
        for (const double dbm : lanes_in(row.text(column))) {
            Fit& fit = course.fits[{column, ++lane}];
            if (dbm > -27) fit.add(day, dbm);  // otherwise the far end was off
            if (!row.is_null(column + 1)) fit.limit = row.real(column + 1);
        }
    }
    if (row.real(ber_field) <= 0) return;
    Fit& fit = course.fits[{ber_field, 0}];
    fit.add(day, -10 * std::log10(row.real(ber_field)));
    if (row.real(ber_field + 1) > 0) fit.limit = -10 * std::log10(row.real(ber_field + 1));
}

CableTrend trend_of(const Fit& fit, int column, unsigned lane, PortAtTime port) {
    const auto plain = [&](double db) { return column == ber_field ? std::pow(10, -db / 10) : db; };
    CableTrend trend{std::move(port),
                     "",
                     column == receive_field ? "receive_dbm" : "transmit_dbm",
                     lane,
                     plain(fit.first()),
                     plain(fit.last()),
                     -fit.slope()};
    if (column == ber_field) std::tie(trend.figure, trend.lane) = std::pair("raw_ber", std::nullopt);
    if (!fit.limit) return trend;
    trend.limit = plain(*fit.limit);
    trend.crossing = WallTime(
        milliseconds(static_cast<std::int64_t>(std::clamp(fit.day_at(*fit.limit), 0.0, 100'000.0) * ms_per_day)));
    return trend;
}

}  // namespace

bool is_sooner(const CableTrend& one, const CableTrend& other) {
    return std::pair(one.crossing.value_or(WallTime::max()), other.db_per_day) <
           std::pair(other.crossing.value_or(WallTime::max()), one.db_per_day);
}

GaugeWriter::GaugeWriter(Database& database)
    : gauge_(database.prepare(
          "INSERT OR REPLACE INTO gauge SELECT last_run, ?, time_ms, ?, ?, ?, ?, ?, ?, ?, ? FROM progress")),
      replaced_(
          database.prepare("INSERT OR REPLACE INTO event SELECT last_run, port, -1, 'replaced', time_ms, NULL, NULL"
                           " FROM progress, module WHERE port = ? AND serial != ?")),
      serial_(database.prepare("INSERT OR REPLACE INTO module VALUES (?, ?)")) {}

void GaugeWriter::write(std::int64_t port, const CableGauges& cable) {
    const Module module = cable.told->module.value_or(Module{});
    if (!module.serial.empty()) {
        replaced_.with(port, module.serial).run();
        serial_.with(port, module.serial).run();
    }
    if (module.lanes.empty() && !module.celsius && !cable.told->ber.raw) return;
    const auto least = [](const Bounds& bounds) {
        return bounds.low ? std::optional(dbm_of(*bounds.low)) : std::nullopt;
    };
    gauge_
        .with(port, module.serial, module.celsius, lanes_text(module, &Lane::receive_mw), least(module.receive_bounds),
              lanes_text(module, &Lane::transmit_mw), least(module.transmit_bounds), cable.told->ber.raw,
              cable.most_raw_ber)
        .run();
}

void HistoryFile::each_gauge(const std::function<void(std::int64_t, std::int64_t, WallTime, const Statement&)>& visit) {
    if (database_.version() < 2 || runs_.empty()) return;
    Statement rows = database_.prepare("SELECT * FROM gauge WHERE run BETWEEN ? AND ? ORDER BY run, port");
    for (rows.with(runs_.front().id, runs_.back().id); rows.next();) {
        const std::int64_t run = rows.integer(run_field);
        const auto port = ports_.find(rows.integer(port_field));
        if (port != ports_.end() && port->second.matters_at(run))
            visit(port->first, run, time_of(run, WallTime(milliseconds(rows.integer(time_field)))), rows);
    }
}

Result<CableTrends> HistoryFile::cable_trends() {
    return reading([&] {
        std::map<std::int64_t, Course> courses;
        each_gauge([&](std::int64_t port, std::int64_t run, WallTime time, const Statement& row) {
            courses[port].last_run = run;
            add_row(courses[port], static_cast<double>(time.time_since_epoch().count()) / ms_per_day, row);
        });

        CableTrends trends;
        for (const auto& [row, course] : courses) {
            const StoredPort& port = ports_.at(row);
            std::vector<CableTrend> found;
            for (const auto& [key, fit] : course.fits) {
                if (fit.falls_by(key.first == ber_field ? 10 : 1))
                    found.push_back(
                        trend_of(fit, key.first, key.second, {port.id, port.link_at(course.last_run).facts}));
            }

            if (std::ranges::any_of(course.fits, [](const auto& entry) { return entry.second.can_tell(); }))
                ++trends.judged;
            if (found.empty()) continue;
            trends.worsening.push_back(std::ranges::min(found, is_sooner));
            trends.worsening.back().serial = course.serial;
        }

        return trends;
    });
}

Result<LightSeries> HistoryFile::weakest_light(const std::set<PortId>& wanted) {
    return reading([&] {
        LightSeries all;
        each_gauge([&](std::int64_t port, std::int64_t /*run*/, WallTime time, const Statement& row) {
            const PortId& id = ports_.at(port).id;
            if (const auto lanes = wanted.contains(id) ? lanes_in(row.text(receive_field)) : std::vector<double>();
                !lanes.empty())
                all[id].emplace_back(time, std::ranges::min(lanes));
        });
        return all;
    });
}

}  // namespace diag
