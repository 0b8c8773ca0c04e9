#include "core/gzip.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <new>

#include "core/files.hpp"

namespace diag {
namespace {

constexpr int gzip_window = 16 + MAX_WBITS;
constexpr int memory_level = 8;
constexpr std::size_t chunk_size = mebibyte / 4;

using Closer = std::unique_ptr<z_stream, int (*)(z_stream*)>;

void feed(z_stream& stream, std::string_view input) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(input.size());
}

// Runs one step into `chunk`, and hands on what it gave.
int step(z_stream& stream, int (*work)(z_stream*, int), int flush, std::string& chunk, const ByteSink& sink) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    const int status = work(&stream, flush);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    sink(std::string_view(chunk).substr(0, chunk.size() - stream.avail_out));
    return status;
}

}  // namespace

Result<void> gzip(const std::function<void(const ByteSink&)>& produce, const ByteSink& packed,
                  Compression compression) {
    const int level = compression == Compression::fast ? Z_BEST_SPEED : Z_DEFAULT_COMPRESSION;
    return capture([&] {
        z_stream stream{};
        if (deflateInit2(&stream, level, Z_DEFLATED, gzip_window, memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
            throw std::bad_alloc();
        const Closer closer(&stream, deflateEnd);
        std::string chunk(chunk_size, '\0');
        produce([&](std::string_view text) {
            feed(stream, text);
            while (stream.avail_in != 0) step(stream, deflate, Z_NO_FLUSH, chunk, packed);
        });
        while (step(stream, deflate, Z_FINISH, chunk, packed) == Z_OK) {
        }
    });
}

Result<void> gunzip(std::string_view packed, std::size_t limit, const ByteSink& plain) {
    return capture([&] {
        z_stream stream{};
        if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc();
        const Closer closer(&stream, inflateEnd);

        std::string chunk(chunk_size, '\0');
        feed(stream, packed);
        for (;;) {
            const int status = step(stream, inflate, Z_NO_FLUSH, chunk, plain);
            if (stream.total_out > limit)
                fail({Cause::bad_input, fmt::format("it unpacks to more than the limit of {} MiB", limit / mebibyte)});
            if (status == Z_STREAM_END) return;
            if (status != Z_OK)
                fail({Cause::bad_input, status == Z_BUF_ERROR ? "it is cut short" : "it is damaged",
                      "Copy it again, as a binary file"});
        }
    });
}

}  // namespace diag
