#include "model/mesh.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "core/host_list.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace diag {
namespace {

// One writer's lines.
struct Stream {
    std::string text;
    std::size_t first_line = 0;
    std::size_t depth = 0;
    bool in_string = false, escaped = false;

    // Takes from `line` up to the end of the object, and says whether that came.
    bool take(std::string_view& line) {
        const char* const begin = line.data();
        const char* const end = begin + line.size();
        const char* at = begin;
        do {
            const char c = *at++;
            if (in_string) {
                in_string = escaped || c != '"';
                escaped = !escaped && c == '\\';
            } else if (c == '"') {
                in_string = true;
            } else if (c == '{' || c == '}') {
                depth = c == '{' ? depth + 1 : depth - 1;
            }
        } while (at != end && depth > 0);
        text.append(begin, at);
        line = {at, end};
        return depth == 0;
    }
};

std::string_view without_indent(std::string_view line) {
    while (!line.empty() && (line[0] == ' ' || line[0] == '\t')) line.remove_prefix(1);
    return line;
}

std::string_view take_label(std::string_view& line) {
    const std::string_view rest = without_indent(line);
    const std::size_t colon = rest.substr(0, max_host_name).find(':');
    if (rest.starts_with('"') || colon == std::string_view::npos || !is_host_name(rest.substr(0, colon))) return {};
    line = rest.substr(colon + 1);
    return rest.substr(0, colon);
}

void check_counts(const MeshPair& pair) {
    constexpr std::uint32_t most = 1'000'000;
    const auto check = [](const std::optional<Losses>& losses) {
        if (losses && (losses->lost > losses->sent || losses->sent > most))
            fail({Cause::bad_input, "a pair's counts are impossible"});
    };
    for (const auto& losses : {pair.small, pair.full, pair.flows, pair.echoes, pair.ip}) check(losses);
    for (const MeshPath& path : pair.paths) {
        for (const Losses losses : {path.flows, path.small, path.full}) check(losses);
        check(Losses{path.flows.sent, path.slow.value_or(0)});
        if (path.hops.size() > max_mesh_hops) fail({Cause::bad_input, "a path has too many hops"});
    }
    if (pair.from == MeshEnd{}) fail({Cause::bad_input, "a pair has no source"});
    if (pair.gbps && !(*pair.gbps >= 0 && *pair.gbps < 1e6))
        fail({Cause::bad_input, "a pair's bandwidth is impossible"});
    if (pair.has_answered() && !pair.gbps && pair.small.value_or(Losses{}).sent == 0)
        fail({Cause::bad_input, "a pair is called ok, but nothing was sent"});
}

void add_result(Mesh& mesh, std::string_view text, std::string_view label) {
    const Value result = parse_json(text).or_throw();
    std::uint64_t schema = 0;
    std::string host(label);
    std::vector<MeshPair> pairs;

    unpack_field(result, "schema", schema);
    if (schema != 1) fail({Cause::bad_input, "it is not a result of schema 1"});
    unpack_field(result, "host", host);
    unpack_field(result, "pairs", pairs);
    std::ranges::for_each(pairs, check_counts);

    std::vector<LoadedLink> links;
    std::vector<std::string> notes;
    unpack_field(result, "links", links);
    unpack_field(result, "notes", notes);

    std::vector<Error> errors;
    if (const Value* list = result.find("errors")) {
        for (const Value& item : expect<Value::List>(*list, "a list of errors")) {
            Error error;
            unpack_field(item, "message", error.message);
            errors.push_back(Error{Cause::io, printable(error.message)}.in(host.empty() ? "a host" : printable(host)));
        }
    }
    if (result.find("pairs") == nullptr && errors.empty()) fail({Cause::bad_input, "it has no pairs"});

    mesh.add({std::move(pairs), std::move(errors), std::move(links), std::move(notes)});
}

std::string key_of(const MeshPair& pair) { return pair.from.label() + (pair.is_load ? '\t' : '\n') + pair.to.key(); }

}  // namespace

std::string MeshEnd::label() const {
    std::string name = host.value_or("") + (host && device ? " " : "") + device.value_or("");
    if (!address) return name;
    return name.empty() ? *address : fmt::format("{} ({})", name, *address);
}

void Mesh::add(Mesh other) {
    constexpr std::size_t most_notes = 16;

    std::ranges::move(other.pairs, std::back_inserter(pairs));
    std::ranges::move(other.errors, std::back_inserter(errors));
    std::ranges::move(other.links, std::back_inserter(links));
    for (std::string& note : other.notes) {
        if (notes.size() < most_notes && std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
    }
}

bool loses_on_all_paths(const MeshPair& pair) {
    if (pair.state != MeshPair::State::lossy || !pair.flows || pair.flows->sent < 8) return false;

    Losses all = pair.small.value_or(Losses{});
    all += pair.full.value_or(Losses{});
    const double share = static_cast<double>(all.lost) / std::max(all.sent, 1U);
    const double flows_hit =
        pair.flows->sent * (1 - std::pow(1 - share, static_cast<double>(all.sent) / pair.flows->sent));
    return share >= 0.04 && pair.flows->lost >= 0.8 * flows_hit;
}

Result<Mesh> parse_mesh(std::string_view content) {
    // A large job's output is tens of megabytes, and seldom needs a converted copy.
    const bool plain =
        std::ranges::none_of(content, [](char c) { return c == '\r' || static_cast<unsigned char>(c) >= 0x80; });
    const std::string converted = plain ? std::string() : normalize_text(content);
    const std::string_view text = plain ? content : converted;

    Mesh mesh;
    std::map<std::string_view, Stream> streams;
    std::size_t number = 0, results = 0;
    const auto reject = [&](const Stream& stream, const Error& error) {
        mesh.errors.push_back(error.in(fmt::format("the result from line {}", stream.first_line)));
    };
    const Error cut_short{Cause::bad_input, "it is cut short", "Have each line labelled with its host or task"};

    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find('\n', at), text.size());
        std::string_view line = text.substr(at, end - at);
        at = end + 1;
        ++number;
        const std::string_view label = take_label(line);
        Stream& stream = streams[label];

        // Within a result, an opening brace is indented.
        if (stream.depth > 0 && line.starts_with(label.empty() ? "{" : " {")) {
            reject(stream, cut_short);
            stream = {};
        }

        // Skip whatever the launcher or the shell printed between results.
        while (!(line = without_indent(line)).empty() && (stream.depth > 0 || line.starts_with('{'))) {
            if (stream.depth == 0) stream.first_line = number;
            if (!stream.take(line)) break;
            const auto added = capture([&] { add_result(mesh, stream.text, label); });
            if (added)
                ++results;
            else
                reject(stream, added.error());
            stream = {};
        }
    }

    for (const auto& [label, stream] : streams) {
        if (stream.depth > 0) reject(stream, cut_short);
    }

    if (results > 0) return mesh;
    return mesh.errors.empty() ? Error{Cause::bad_input, "it holds no result in JSON"} : mesh.errors[0];
}

void drop_repeats(std::vector<MeshPair>& pairs) {
    std::unordered_set<std::string> seen;
    std::vector<MeshPair> kept;
    kept.reserve(pairs.size());
    for (auto pair = pairs.rbegin(); pair != pairs.rend(); ++pair) {
        if (seen.insert(key_of(*pair)).second) kept.push_back(std::move(*pair));
    }
    pairs.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

void keep_unrefuted_faults(std::vector<MeshPair>& pairs, const std::vector<MeshPair>& before) {
    std::map<std::string, std::size_t> places;
    for (std::size_t at = 0; at < pairs.size(); ++at) places[key_of(pairs[at])] = at;

    for (const MeshPair& old : before) {
        if (!old.flows || old.state == MeshPair::State::ok) continue;

        const auto place = places.find(key_of(old));
        if (place == places.end()) {
            pairs.push_back(old);
        } else if (MeshPair& now = pairs[place->second]; !now.flows && now.state <= MeshPair::State::ok) {
            now = old;
        }
    }
}

}  // namespace diag
