// A long text, kept compressed: a large fabric's metrics are hundreds of megabytes.
#pragma once

#include <memory>
#include <span>
#include <string>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace diag::cli {

struct Spool {
    std::string compressed;
    std::uint64_t size = 0;  // of the text
};

class SpoolWriter {
public:
    SpoolWriter();
    void write(std::string_view text);
    std::shared_ptr<const Spool> finish();

private:
    void compress(bool is_last);

    std::shared_ptr<ZSTD_CCtx_s> context_;
    std::string pending_;
    Spool spool_;
};

class SpoolReader {
public:
    explicit SpoolReader(std::shared_ptr<const Spool> spool);
    // How much of `buffer` it filled: 0 at the end.
    std::size_t read(std::span<char> buffer);

private:
    std::shared_ptr<const Spool> spool_;
    std::shared_ptr<ZSTD_DCtx_s> context_;
    std::size_t position_ = 0;
};

std::shared_ptr<const Spool> spool_of(std::string_view text);

}  // namespace diag::cli
