#include "store/books.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/output_file.hpp"
#include "store/schema.hpp"
#include "store/varint.hpp"

namespace diag {
namespace {

// Then come a line with the hash of the rest, whether they were stored, the names, and the ports.
constexpr std::string_view books_file_mark = "fabric-diags totals 2\n";
constexpr std::size_t max_books_file_size = 512 * mebibyte;

constexpr std::array counter_events{"found", "grew", "level", "reset", "saturated", "unstuck"};

void append_bytes(std::vector<std::uint8_t>& bytes, const auto& more) {
    append_varint(bytes, more.size());
    bytes.insert(bytes.end(), more.begin(), more.end());
}

// Past the end, every number is 0.
class Reader {
public:
    explicit Reader(Bytes bytes) : bytes_(bytes) {}

    [[nodiscard]] Bytes rest() const { return bytes_; }

    std::uint64_t number() {
        const auto value = take_varint(bytes_);
        if (!value) bytes_ = {};
        return value.value_or(0);
    }

    Bytes bytes() {
        const std::uint64_t length = number();
        const Bytes part = bytes_.first(std::min<std::uint64_t>(length, bytes_.size()));
        bytes_ = bytes_.subspan(part.size());
        return part;
    }

    std::string text() {
        const Bytes letters = bytes();
        return {letters.begin(), letters.end()};
    }

private:
    Bytes bytes_;
};

std::string_view as_text(const std::vector<std::uint8_t>& bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string hash_line(std::string_view head, std::string_view ports) {
    return fmt::format("{:016x}\n", stable_hash(head) ^ stable_hash(ports));
}

}  // namespace

void Books::add(const PortId& port, Bytes account, const std::vector<Entry>& entries) {
    append_bytes(ports_, port.device);
    append_varint(ports_, port.guid.value);
    append_varint(ports_, port.number);
    append_bytes(ports_, account);

    // Each entry starts with its kind, from 1.
    for (const Entry& entry : entries) {
        const auto* kind = std::ranges::find(counter_events, std::string_view(entry.kind));
        if (kind == counter_events.end()) continue;

        append_varint(ports_, static_cast<std::uint64_t>(kind - counter_events.begin()) + 1);
        append_varint(ports_, static_cast<std::uint64_t>(entry.counter));
        append_varint(ports_, entry.amount.value_or(0));
        append_varint(ports_, entry.total.value_or(0));
    }
    append_varint(ports_, 0);
}

void Books::close(const CounterIds& ids, bool were_stored) {
    were_stored_ = were_stored;
    for (const auto& [name, id] : ids.by_name) {
        append_varint(names_, id);
        append_bytes(names_, name);
    }
}

std::map<PortId, Books::Page> Books::pages(CounterIds& ids) const {
    std::map<std::uint64_t, std::uint32_t> new_ids;
    for (Reader names(names_); !names.rest().empty();) {
        const std::uint64_t id = names.number();
        new_ids[id] = ids.id_of(names.text());
    }
    const auto renumbered = [&](std::uint64_t id) {
        return id < first_driver_counter ? static_cast<std::uint32_t>(id) : new_ids[id];
    };

    std::map<PortId, Page> found;
    for (Reader ports(ports_); !ports.rest().empty();) {
        PortId port{
            .device = ports.text(), .guid = {ports.number()}, .number = static_cast<PortNumber>(ports.number())};
        auto account = Account::decode(ports.bytes());

        std::vector<Entry> entries;
        while (const std::uint64_t kind = ports.number()) {
            Entry& entry = entries.emplace_back(
                Entry{counter_events.at((kind - 1) % counter_events.size()), renumbered(ports.number())});
            if (const std::uint64_t amount = ports.number()) entry.amount = amount;
            entry.total = ports.number();
        }
        if (!account) continue;

        for (Tally& tally : account->tallies) tally.counter = renumbered(tally.counter);
        found.emplace(std::move(port),
                      Page{std::move(*account), were_stored_ ? std::vector<Entry>() : std::move(entries)});
    }
    return found;
}

Books Books::load(const std::string& path) {
    const auto content = read_file(path, max_books_file_size);
    const std::size_t start = books_file_mark.size() + hash_line("", "").size();
    if (!content || content->size() <= start || !content->starts_with(books_file_mark)) return {};

    const Bytes body = Bytes(reinterpret_cast<const std::uint8_t*>(content->data()), content->size()).subspan(start);
    Reader reader(body);
    Books books;
    books.were_stored_ = reader.number() != 0;
    const Bytes names = reader.bytes();
    books.names_.assign(names.begin(), names.end());
    books.ports_.assign(reader.rest().begin(), reader.rest().end());

    const std::string_view head = std::string_view(*content).substr(start, body.size() - books.ports_.size());
    const bool is_whole =
        std::string_view(*content).substr(books_file_mark.size()).starts_with(hash_line(head, as_text(books.ports_)));
    return is_whole ? books : Books();
}

Result<void> Books::save(const std::string& path) const {
    std::vector<std::uint8_t> head;
    append_varint(head, were_stored_ ? 1 : 0);
    append_bytes(head, names_);

    ReplacementFile file(path);
    file.write(std::string(books_file_mark) + hash_line(as_text(head), as_text(ports_)));
    file.write(as_text(head));
    file.write(as_text(ports_));
    return file.commit();
}

void prepend_entries(std::vector<Entry>& entries, std::vector<Entry> earlier) {
    for (Entry& entry : entries) {
        const std::string_view kind = entry.kind;
        std::erase_if(earlier, [&](const Entry& old) {
            // Within one run, "unstuck" counts as the later of the two.
            const bool is_replaced =
                old.kind == kind || (kind == "saturated" && std::string_view(old.kind) == "unstuck");
            if (old.counter != entry.counter || !is_replaced) return false;

            if (old.amount) entry.amount = entry.amount.value_or(0) + *old.amount;
            return true;
        });
    }
    entries.insert(entries.begin(), earlier.begin(), earlier.end());
}

}  // namespace diag
