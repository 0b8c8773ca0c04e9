// A long text, kept compressed: a large fabric's metrics are hundreds of megabytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace diag::cli {

struct Spool {
    std::vector<std::string> blocks;  // each packed by itself, so that a reader holds only one unpacked
    std::uint64_t size = 0;           // of the text
};

class SpoolWriter {
public:
    void write(std::string_view text);
    std::shared_ptr<const Spool> finish();

private:
    void pack_block();

    std::string pending_;
    Spool spool_;
};

class SpoolReader {
public:
    explicit SpoolReader(std::shared_ptr<const Spool> spool) : spool_(std::move(spool)) {}

    // How much of `buffer` it filled: 0 at the end.
    std::size_t read(std::span<char> buffer);

private:
    std::shared_ptr<const Spool> spool_;
    std::size_t next_block_ = 0;
    std::string block_;
    std::size_t position_ = 0;  // in `block_`
};

std::shared_ptr<const Spool> spool_of(std::string_view text);
std::shared_ptr<const Spool> joined(std::initializer_list<std::shared_ptr<const Spool>> parts);

}  // namespace diag::cli
