// The ports' accounts as of a collector's last sample. If its history could not take that sample, the next goes on from
// these, so that the metrics and the history have the same totals, and neither loses a count.
#pragma once

#include <string>
#include <vector>

#include "store/ledger.hpp"

namespace diag {

class Books {
public:
    struct Page {
        Account account;
        std::vector<Entry> entries;  // about counters, and not in the history
    };

    // Growing step by step would need their memory three times over.
    void reserve(std::size_t ports, std::size_t account_bytes) { ports_.reserve((16 * ports) + account_bytes); }
    void add(const PortId& port, Bytes account, const std::vector<Entry>& entries);
    void close(const CounterIds& ids, bool were_stored);
    void note_unstored() { were_stored_ = false; }

    [[nodiscard]] bool were_stored() const { return were_stored_; }

    // With the drivers' counters numbered as in `ids`. A host's name is no label of its metrics, so the keys lack it.
    [[nodiscard]] std::map<PortId, Page> pages(CounterIds& ids) const;

    // A file that is missing, damaged or of another format has no accounts.
    static Books load(const std::string& path);
    [[nodiscard]] Result<void> save(const std::string& path) const;

private:
    bool were_stored_ = true;
    std::vector<std::uint8_t> names_, ports_;  // encoded: they are seldom needed, and a large fabric has many
};

// Puts entries that could not be stored before those of a new sample, one for each counter and kind.
void prepend_entries(std::vector<Entry>& entries, std::vector<Entry> earlier);

}  // namespace diag
