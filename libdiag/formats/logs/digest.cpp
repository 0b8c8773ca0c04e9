#include "formats/logs/digest.hpp"

#include "core/text.hpp"
#include "model/name_map.hpp"

namespace diag::logs {
namespace {

constexpr std::size_t max_text = 400;
constexpr std::size_t max_streams = 8192;

std::string_view excerpt(std::string_view line) {
    line = trim(line);
    return line.substr(line.size() - std::min(line.size(), max_text));
}

void fill(LoggedEnd& end, const LoggedEnd& more) {
    if (end.host.empty()) end.host = more.host;
    if (end.device.empty()) std::tie(end.device, end.port) = std::tie(more.device, more.port);
    if (!end.gid) end.gid = more.gid;
    if (!end.lid) end.lid = more.lid;
    if (!end.setup_address) end.setup_address = more.setup_address;
}

void fill(LogEvent& event, const LogEvent& more) {
    fill(event.own, more.own);
    fill(event.peer, more.peer);
    event.is_roce = (event.is_roce || more.is_roce) && !event.peer.lid;
}

void append_key(std::string& key, const LoggedEnd& end, bool with_adapter) {
    const auto append_gid = [&](const std::optional<Gid>& gid) {
        if (gid) key.append(reinterpret_cast<const char*>(gid->bytes.data()), gid->bytes.size());
        key += '\n';
    };

    key.append(end.host) += '\n';
    append_gid(end.setup_address);
    if (!with_adapter) return;

    key.append(end.device).append(end.pci).append(std::to_string(end.lid.value_or(Lid{}).value)) += '\n';
    append_gid(end.gid);
}

}  // namespace

Digest::Digest(DigestOptions options)
    : options_(std::move(options)),
      zone_(options_.zone.value_or(local_zone_at(options_.since.value_or(options_.until.value_or(options_.now))))) {
    for (const auto& [address, host] : options_.hosts.addresses) log_.addresses[address] = {lower_case(host)};
}

void Digest::begin_file(LogFile file) { log_.files.push_back(std::move(file)); }

void Digest::end_file(std::uint64_t lines) {
    close_streams();
    host_of_rank_.clear();  // the next file may be of another job step
    log_.files.back().lines = lines;
}

JobLog Digest::finish() && { return std::move(log_); }

void Digest::close_streams() {
    std::vector<LogEvent> open;
    for (auto& [key, stream] : streams_) {
        if (stream.open) open.push_back(std::move(*stream.open));
    }
    streams_.clear();

    std::ranges::sort(open, {}, &LogEvent::order);
    for (LogEvent& event : open) keep(std::move(event), "");
}

void Digest::name_hosts(ParsedLine& line) {
    std::string& host = line.event.own.host;
    const bool is_named = !host.empty();

    for (std::string* name : {&host, &line.event.peer.host}) {
        const auto mapped = options_.hosts.names.find(*name);
        if (mapped == options_.hosts.names.end()) continue;

        *name = lower_case(mapped->second);
        if (name == &host) line.spelling = mapped->second;
    }

    if (is_named) {
        if (log_.hosts.size() < max_names) log_.hosts.try_emplace(host, line.spelling);
        if (!line.rank.empty() && !line.process.empty() && host_of_rank_.size() < max_names)
            host_of_rank_[std::string(line.rank)] = host;
    } else if (const auto known = host_of_rank_.find(std::string(line.rank)); known != host_of_rank_.end()) {
        host = known->second;
    }
}

void Digest::learn_address(const std::optional<Gid>& address, LoggedEnd end) {
    if (address && !address->is_zero() && !end.host.empty() && log_.addresses.size() < max_names)
        log_.addresses.try_emplace(*address, std::move(end));
}

void Digest::add(ParsedLine line, std::uint64_t number) {
    LogEvent& event = line.event;
    event.file = log_.files.size() - 1;
    event.line = number;
    event.order = lines_read_++;
    if (event.time) log_.files.back().last_time = event.time;
    if (line.shape->use == Shape::Use::event && event.symptom == Symptom::none) return;

    name_hosts(line);
    if (line.shape->use == Shape::Use::identity) {
        if (event.own.host.empty()) event.own.host = lower_case(options_.writer);
        learn_address(event.own.setup_address, {event.own.host});
        log_.ack_timeout = std::max(log_.ack_timeout, line.ack_timeout);
        return;
    }

    if (line.shape->use == Shape::Use::event && streams_.empty()) return keep(std::move(event), line.text);

    continue_stream(line, std::string(line.stream));
}

void Digest::continue_stream(ParsedLine& line, const std::string& key) {
    using enum Shape::Use;
    LogEvent& said = line.event;

    if (line.shape->use == event || line.shape->use == detail) {
        const auto stream = streams_.find(key);
        if (line.shape->use == event) {
            if (stream != streams_.end()) fill(said, stream->second.settings);
            return keep(std::move(said), line.text);
        }

        if (stream == streams_.end() || !stream->second.open) return;
        fill(*stream->second.open, said);
        if (stream->second.open->symptom == Symptom::aborted && said.symptom != Symptom::none)
            stream->second.open->symptom = said.symptom;
        return;
    }

    if (streams_.size() >= max_streams && !streams_.contains(key)) close_streams();
    Stream& stream = streams_[key];
    if (line.shape->use == opening) {
        said.text = excerpt(line.text);
        if (auto before = std::exchange(stream.open, std::move(said))) keep(std::move(*before), "");
    } else if (line.shape->use == last_gid) {
        (stream.has_named_peer ? stream.settings.peer : stream.settings.own).gid = said.own.gid;
        stream.settings.is_roce = !stream.settings.own.lid;
    } else {
        stream.has_named_peer = line.shape->labels[0].datum == Datum::peer_lid;
        fill(said, stream.settings);
        stream.settings = std::move(said);
    }
}

bool Digest::is_in_time(const LogEvent& event) const {
    if (!event.time) return true;

    const WallTime time = event.time->in(zone_);
    return time + seconds(1) > options_.since.value_or(time) && time <= options_.until.value_or(time);
}

// `text` is its line, unless it has that already.
void Digest::keep(LogEvent event, std::string_view text) {
    if (!is_in_time(event)) return;
    if (event.own.host.empty()) event.own.host = lower_case(options_.writer);
    if (!event.from_kernel && !event.own.host.empty() && log_.failed_hosts.size() < max_names)
        log_.failed_hosts.insert(event.own.host);

    // What a host does to itself may happen again days later, and be the cause only then.
    const SymptomRole role = event.role();
    const bool is_consequence = role == SymptomRole::consequence;
    const WallTime time = event.time ? event.time->in(zone_) : WallTime::max();
    key_.assign(1, static_cast<char>(event.symptom));
    append_key(key_, event.own, !is_consequence);
    append_key(key_, event.peer, !is_consequence);
    if (role == SymptomRole::witness || role == SymptomRole::cause)
        key_ += std::to_string(std::chrono::floor<std::chrono::minutes>(time).time_since_epoch().count());

    const auto known = known_.find(key_);
    if (known != known_.end()) {
        LogEvent& first = log_.events[known->second];
        const bool is_earlier = first.time ? time < first.time->in(zone_) : event.time || event.order < first.order;
        event.count = ++first.count;
        if (!is_earlier) return;
    } else {
        // Past the limit there is some room left for what came before all the rest.
        std::size_t& count = counts_.at(is_consequence ? 1 : 0);
        if (count >= (time < earliest_ && !is_consequence ? max_events + (max_events / 10) : max_events)) {
            ++log_.lines_left_out;
            return;
        }
        ++count;
    }

    if (!is_consequence) earliest_ = std::min(earliest_, time);
    if (event.text.empty()) event.text = excerpt(text);
    learn_address(event.own.gid, {event.own.host, event.own.device, event.own.port});

    if (known != known_.end()) {
        log_.events[known->second] = std::move(event);
    } else {
        known_.emplace(key_, log_.events.size());
        log_.events.push_back(std::move(event));
    }
}

}  // namespace diag::logs
