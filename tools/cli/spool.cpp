#include "cli/spool.hpp"

#include <algorithm>

#include "core/gzip.hpp"

namespace diag::cli {
namespace {

constexpr std::size_t block_size = std::size_t{128} * 1024;

}  // namespace

void SpoolWriter::write(std::string_view text) {
    while (!text.empty()) {
        const std::size_t taken = std::min(text.size(), block_size - pending_.size());
        pending_ += text.substr(0, taken);
        text.remove_prefix(taken);
        if (pending_.size() == block_size) pack_block();
    }
}

void SpoolWriter::pack_block() {
    std::string& block = spool_.blocks.emplace_back();
    const auto produce = [&](const ByteSink& plain) { plain(pending_); };
    const auto keep = [&](std::string_view packed) { block += packed; };
    gzip(produce, keep, Compression::fast).or_throw();
    block.shrink_to_fit();

    spool_.size += pending_.size();
    pending_.clear();
}

std::shared_ptr<const Spool> SpoolWriter::finish() {
    if (!pending_.empty()) pack_block();
    return std::make_shared<Spool>(std::move(spool_));
}

std::size_t SpoolReader::read(std::span<char> buffer) {
    if (position_ == block_.size() && next_block_ < spool_->blocks.size()) {
        block_.clear();
        position_ = 0;
        if (!gunzip(spool_->blocks[next_block_++], block_size, [&](std::string_view plain) { block_ += plain; }))
            return 0;
    }

    const std::size_t filled = block_.copy(buffer.data(), buffer.size(), position_);
    position_ += filled;
    return filled;
}

std::shared_ptr<const Spool> spool_of(std::string_view text) {
    SpoolWriter writer;
    writer.write(text);
    return writer.finish();
}

std::shared_ptr<const Spool> joined(std::initializer_list<std::shared_ptr<const Spool>> parts) {
    Spool whole;
    for (const auto& part : parts) {
        whole.blocks.insert(whole.blocks.end(), part->blocks.begin(), part->blocks.end());
        whole.size += part->size;
    }
    return std::make_shared<Spool>(std::move(whole));
}

}  // namespace diag::cli
