#include "formats/logs/line_parser.hpp"

#include <re2/re2.h>

#include "core/text.hpp"
#include "formats/logs/prefixes.hpp"
#include "model/name_map.hpp"

namespace diag::logs {
namespace {

bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }
bool is_in_a_word(char c) { return is_digit(c) || is_letter(c) || c == '_'; }
bool is_in_an_address(char c) { return is_hex_digit(c) || c == ':' || c == '.'; }

std::string_view skip(std::string_view text, std::string_view characters) {
    return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// "12", "0x81", or words with the number in brackets, as in "IBV_WC_RETRY_EXC_ERR(12)".
std::optional<unsigned> number_at(std::string_view text, bool is_hex = false) {
    if (const std::size_t bracket = text.find('('); !text.empty() && is_letter(text[0]) && bracket < 48)
        text.remove_prefix(bracket + 1);

    const auto number = is_hex || text.starts_with("0x") ? parse_hex(leading(text, is_in_a_word))
                                                         : parse_decimal(leading(text, is_digit));
    return number && *number <= UINT32_MAX ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

std::optional<Lid> lid_at(std::string_view text) {
    const unsigned number = number_at(text).value_or(0);
    const Lid lid{static_cast<std::uint16_t>(number)};
    return lid.value == number && lid.is_unicast() ? std::optional(lid) : std::nullopt;
}

// perftest prints 16 bytes in decimal, unless the GID is link-local.
std::optional<Gid> gid_of_bytes(const std::vector<std::string_view>& parts) {
    const bool is_hex =
        std::ranges::any_of(parts, [](std::string_view part) { return !std::ranges::all_of(part, is_digit); });

    Gid gid;
    for (std::size_t at = 0; at < gid.bytes.size(); ++at) {
        const auto byte = is_hex ? parse_hex(parts[at]) : parse_decimal(parts[at]);
        if (!byte || *byte > UINT8_MAX) return std::nullopt;
        gid.bytes.at(at) = static_cast<std::uint8_t>(*byte);
    }
    return gid;
}

std::optional<Gid> gid_at(std::string_view text) {
    const std::string_view address = leading(skip(text, "s ["), is_in_an_address);  // NCCL has "remoteGids::ffff:..."
    if (std::ranges::count(address, ':') == 15) return gid_of_bytes(split(address, ':'));
    return address.empty() ? std::nullopt : parse_gid(address);
}

// Reads the labelled values of one line.
class Values {
public:
    Values(std::string_view original, std::string_view lowered, ParsedLine& line)
        : original_(original), lowered_(lowered), line_(line) {}

    void read(const Label& label) {
        std::size_t at = lowered_.find(label.words);
        while (at != std::string_view::npos && !take(label.datum, lowered_.substr(at + label.words.size())))
            at = lowered_.find(label.words, at + 1);
    }

    void set_host(std::string_view name) {
        line_.event.own.host = host_in_name(name);
        line_.spelling = as_written(name.substr(0, line_.event.own.host.size()));
    }

    std::optional<unsigned> vendor_error;

private:
    [[nodiscard]] std::string_view as_written(std::string_view part) const {
        return part.empty() ? part
                            : original_.substr(static_cast<std::size_t>(part.data() - lowered_.data()), part.size());
    }

    template <class T>
    static bool store(std::optional<T>& into, std::optional<T> value) {
        if (value) into = value;
        return value.has_value();
    }

    bool take_host(std::string_view text) {
        const std::string_view name = leading(skip(text, " \t"), is_in_a_name);
        if (!name.empty()) set_host(name);
        return !name.empty();
    }

    bool take_device(std::string_view text) {
        text = skip(text, " \t:");
        const std::string_view name = leading(text, is_in_a_word);
        if (name.empty() || !is_letter(name[0]) || std::ranges::none_of(name, is_digit)) return false;

        line_.event.own.device = as_written(name);
        const std::string_view rest = text.substr(name.size());
        if (rest.starts_with(':'))
            line_.event.own.port = static_cast<PortNumber>(std::min(number_at(rest.substr(1)).value_or(0), 254U));
        line_.event.is_roce |= rest.starts_with(':') && skip(rest, ":0123456789").starts_with("/roce");
        return true;
    }

    bool take_peer(std::string_view text) {
        text = skip(text, " \t[");
        if (store(line_.event.peer.setup_address, parse_gid(leading(text, is_in_an_address)))) return true;

        line_.event.peer.host = host_in_name(leading(text, is_in_a_name));
        return !line_.event.peer.host.empty();
    }

    // "ib0:192.0.2.7<0>"
    bool take_setup_address(std::string_view text) {
        const std::size_t colon = text.find(':');
        return colon != std::string_view::npos && store(line_.event.own.setup_address, gid_at(text.substr(colon + 1)));
    }

    bool take(Datum datum, std::string_view text) {
        LogEvent& event = line_.event;
        switch (datum) {
            case Datum::host: return take_host(text);
            case Datum::device: return take_device(text);
            case Datum::pci: event.own.pci = leading(text, is_in_an_address).substr(0, 12); return true;
            case Datum::setup_address: return take_setup_address(text);
            case Datum::gid: return store(event.own.gid, gid_at(text));
            case Datum::lid: return store(event.own.lid, lid_at(text));
            case Datum::peer: return take_peer(text);
            case Datum::peer_gid: return store(event.peer.gid, gid_at(text));
            case Datum::peer_lid: return store(event.peer.lid, lid_at(text));
            case Datum::status: return store(event.status, number_at(text));
            case Datum::syndrome: return store(event.status, status_of_syndrome(number_at(text).value_or(0)));
            case Datum::vendor_error: return store(vendor_error, number_at(text));
            case Datum::vendor_error_in_hex: return store(vendor_error, number_at(text, true));
            case Datum::waited_ms: event.waited = milliseconds(number_at(text).value_or(0)); return true;
            case Datum::ack_timeout: return store(line_.ack_timeout, number_at(text));
        }
        return false;
    }

    std::string_view original_, lowered_;
    ParsedLine& line_;
};

Symptom symptom_in(std::string_view lowered, const Shape& shape) {
    for (const Clue& clue : shape.clues) {
        if (lowered.find(clue.words) != std::string_view::npos) return clue.symptom;
    }
    return shape.symptom;
}

// What only the whole of a line tells.
void complete(LogEvent& event, const Writer& writer) {
    constexpr std::chrono::minutes booting{3};

    event.from_kernel = writer.is_kernel || !event.own.pci.empty();
    event.is_roce |= (event.own.gid || event.peer.gid) && !event.peer.lid && !event.own.lid;

    // At the boot, each port tells that it has no link or no module yet.
    const bool is_a_state = event.symptom == Symptom::port_down || event.symptom == Symptom::module_unplugged;
    if (is_a_state && writer.uptime && *writer.uptime < booting) event.symptom = Symptom::none;

    // On InfiniBand a connection needs no GID, so the same error has another cause.
    if (event.symptom == Symptom::gid_index && event.peer.lid) event.symptom = Symptom::aborted;
}

std::string pattern_of_anchors() {
    std::vector<std::string> anchors;
    for (const Shape& shape : all_shapes()) {
        std::vector<std::string> words;
        for (const std::string_view word : split(shape.anchor, ' ')) words.push_back(RE2::QuoteMeta(std::string(word)));
        anchors.push_back(join(words, R"((?: |\xC2\xA0))"));  // mail and chat programs put in no-break spaces
    }
    return join(anchors, "|");
}

void assign_lowered(std::string& into, std::string_view text) {
    into.assign(text);
    for (char& c : into) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

LineParser::LineParser(WallTime now) : now_(now) {
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(false);
    options.set_max_mem(32 << 20);  // with less, RE2 may leave its automaton for a far slower search
    anchors_ = std::make_shared<const RE2>(pattern_of_anchors(), options);

    for (const Shape& shape : all_shapes()) shapes_[shape.anchor] = &shape;
}

std::string_view LineParser::find_anchor(std::string_view text) const {
    re2::StringPiece found;
    if (!anchors_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &found, 1)) return {};
    return {found.data(), found.size()};
}

std::optional<ParsedLine> LineParser::parse(std::string_view line, std::string_view anchor) {
    if (std::ranges::any_of(line, [](char c) { return c == '\x1B' || (c & 0x80) != 0; })) {
        line = cleaned_ = normalize_pasted_text(valid_utf8(line));
        anchor = find_anchor(line);
        if (anchor.empty()) return std::nullopt;
    }

    assign_lowered(lowered_, line);
    const std::string_view lowered = lowered_;
    const auto start = static_cast<std::size_t>(anchor.data() - line.data());
    const auto shape = shapes_.find(lowered.substr(start, anchor.size()));
    if (shape == shapes_.end()) return std::nullopt;

    const Writer writer = writer_in(lowered.substr(0, start));
    ParsedLine parsed{.shape = shape->second, .text = line, .process = writer.process, .rank = writer.rank};
    for (const std::string_view key : {writer.host, writer.rank, writer.process}) {
        if (!key.empty()) parsed.stream = key;
    }

    Values values(line, lowered, parsed);
    values.set_host(writer.host);
    for (const Label& label : parsed.shape->labels) values.read(label);

    LogEvent& event = parsed.event;
    event.symptom =
        event.status ? symptom_of_status(*event.status, values.vendor_error) : symptom_in(lowered, *parsed.shape);
    event.time = time_in(lowered, now_);
    complete(event, writer);
    return parsed;
}

}  // namespace diag::logs
