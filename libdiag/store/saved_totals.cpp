#include "store/saved_totals.hpp"

#include <map>
#include <string_view>

#include "core/files.hpp"
#include "core/output_file.hpp"
#include "store/varint.hpp"

namespace diag {
namespace {

// After this line, a file has a byte for `were_stored`, and then the ports.
constexpr std::string_view totals_file_mark = "fabric-diags totals 1\n";
constexpr std::size_t max_totals_file_size = 256 * mebibyte;

// Those above 0.
struct PortTotals {
    std::uint64_t resets = 0;
    std::map<std::uint64_t, std::uint64_t> standard{};  // by Counter
    std::map<std::string, std::uint64_t> driver{};
};

// A host's name is no label of its metrics, so their totals outlast a new one.
PortId without_host(PortId id) {
    id.host.clear();
    return id;
}

void append_text(std::vector<std::uint8_t>& bytes, const std::string& text) {
    append_varint(bytes, text.size());
    bytes.insert(bytes.end(), text.begin(), text.end());
}

// Each of the two lists is pairs of a total and its counter, and ends with a total of 0.
void append_port(std::vector<std::uint8_t>& bytes, const PortSample& port, const Totals& totals) {
    append_text(bytes, port.id.device);
    append_varint(bytes, port.id.guid.value);
    append_varint(bytes, port.id.number);
    append_varint(bytes, totals.resets);

    for (const CounterSpec& spec : all_counters()) {
        const auto total = totals.standard[spec.id];
        if (!total || total->raw == 0) continue;
        append_varint(bytes, total->raw);
        append_varint(bytes, static_cast<std::uint64_t>(spec.id));
    }
    append_varint(bytes, 0);

    for (std::size_t at = 0; at < totals.driver.size(); ++at) {
        if (totals.driver[at] == 0) continue;
        append_varint(bytes, totals.driver[at]);
        append_text(bytes, port.driver[at].name);
    }
    append_varint(bytes, 0);
}

// Past the end of a file that is cut short, every number is 0.
std::map<PortId, PortTotals> decode_ports(Bytes bytes) {
    const auto number = [&] { return take_varint(bytes).value_or(0); };
    const auto text = [&] {
        const std::uint64_t length = number();
        const Bytes letters = bytes.first(std::min<std::uint64_t>(length, bytes.size()));
        bytes = bytes.subspan(letters.size());
        return std::string(letters.begin(), letters.end());
    };

    std::map<PortId, PortTotals> ports;
    while (!bytes.empty()) {
        PortId id{.device = text(), .guid = {number()}, .number = static_cast<PortNumber>(number())};
        PortTotals totals{.resets = number()};
        while (const std::uint64_t total = number()) totals.standard[number()] = total;
        while (const std::uint64_t total = number()) totals.driver[text()] = total;
        ports.emplace(std::move(id), std::move(totals));
    }
    return ports;
}

Totals totals_for(const PortSample& port, const PortTotals& saved) {
    Totals totals{.resets = saved.resets};
    for (const auto& [counter, total] : saved.standard) {
        if (counter < counter_count) totals.standard.set(static_cast<Counter>(counter), {total});
    }

    for (const NamedCounter& counter : port.driver) {
        const auto found = saved.driver.find(counter.name);
        totals.driver.push_back(found == saved.driver.end() ? 0 : found->second);
    }
    return totals;
}

}  // namespace

SavedTotals::SavedTotals(const Sample& sample, const Recorder::Booked& booked)
    : were_stored_(static_cast<bool>(booked.stored)) {
    for (std::size_t at = 0; at < sample.ports.size(); ++at) append_port(ports_, sample.ports[at], booked.totals[at]);
    ports_.shrink_to_fit();
}

SavedTotals SavedTotals::load(const std::string& path) {
    SavedTotals totals;
    const auto content = read_file(path, max_totals_file_size);
    if (!content || content->size() <= totals_file_mark.size() || !content->starts_with(totals_file_mark))
        return totals;

    const std::string_view rest = std::string_view(*content).substr(totals_file_mark.size());
    totals.were_stored_ = rest.front() != 0;
    totals.ports_.assign(rest.begin() + 1, rest.end());
    return totals;
}

Result<void> SavedTotals::save(const std::string& path) const {
    ReplacementFile file(path);
    file.write(std::string(totals_file_mark) + (were_stored_ ? '\1' : '\0'));
    file.write({reinterpret_cast<const char*>(ports_.data()), ports_.size()});
    return file.commit();
}

Recorder::Floor SavedTotals::as_floor() const {
    return [ports = decode_ports(ports_)](const PortSample& port) {
        const auto found = ports.find(without_host(port.id));
        return found == ports.end() ? Totals() : totals_for(port, found->second);
    };
}

}  // namespace diag
