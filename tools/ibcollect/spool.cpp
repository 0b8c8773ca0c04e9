#include "ibcollect/spool.hpp"

#include <zstd.h>

#include <array>

#include "core/error.hpp"

namespace diag::cli {
namespace {

std::size_t checked(std::size_t outcome) {
    if (ZSTD_isError(outcome) != 0) fail({Cause::io, std::string("zstd: ") + ZSTD_getErrorName(outcome)});
    return outcome;
}

}  // namespace

SpoolWriter::SpoolWriter() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    checked(ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1));
}

void SpoolWriter::write(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= ZSTD_BLOCKSIZE_MAX) compress(false);
}

void SpoolWriter::compress(bool is_last) {
    ZSTD_inBuffer input{pending_.data(), pending_.size(), 0};
    std::array<char, 16384> chunk{};
    for (bool done = false; !done;) {
        ZSTD_outBuffer output{chunk.data(), chunk.size(), 0};
        const std::size_t left =
            checked(ZSTD_compressStream2(context_.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue));
        spool_.compressed.append(chunk.data(), output.pos);
        done = is_last ? left == 0 : input.pos == input.size;
    }
    spool_.size += pending_.size();
    pending_.clear();
}

std::shared_ptr<const Spool> SpoolWriter::finish() {
    compress(true);
    return std::make_shared<Spool>(std::move(spool_));
}

SpoolReader::SpoolReader(std::shared_ptr<const Spool> spool)
    : spool_(std::move(spool)), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

std::size_t SpoolReader::read(std::span<char> buffer) {
    ZSTD_inBuffer input{spool_->compressed.data(), spool_->compressed.size(), position_};
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    const bool failed = ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)) != 0;
    position_ = input.pos;
    return failed ? 0 : output.pos;
}

std::shared_ptr<const Spool> spool_of(std::string_view text) {
    SpoolWriter writer;
    writer.write(text);
    return writer.finish();
}

}  // namespace diag::cli
